package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	croftv1 "github.com/croft-dev/croft/api/v1"
	"github.com/croft-dev/croft/internal/controller"
	"github.com/croft-dev/croft/internal/identity"
	"github.com/croft-dev/croft/internal/install"
	"github.com/croft-dev/croft/internal/kube"
	"github.com/croft-dev/croft/internal/render"
	"github.com/croft-dev/croft/internal/sandbox"
	"github.com/croft-dev/croft/internal/source"
	"github.com/croft-dev/croft/internal/walk"
)

// workingTreeURL stands for the working tree. A mirror maps it to the folder, and the name can never resolve.
const workingTreeURL = "https://working-tree.invalid"

type upOptions struct {
	dir, root string
	once      bool
	convert   bool
	members   int
	timeout   time.Duration
	mirrors   source.Mirrors

	folder        folder
	out, progress io.Writer
}

func newUp() *cobra.Command {
	var options upOptions
	command := &cobra.Command{
		Use: "up [PATH]", Short: "Start a local cluster, and keep it in sync with a folder", Args: cobra.MaximumNArgs(1),
		Long: "Start a real Kubernetes control plane on loopback, install Croft, sync PATH from the working tree, and follow edits.\n" +
			"Pods are simulated. Your own kubeconfig and clusters are never touched.",
		Example: `  croft up examples/platform
  croft up clusters/prod --once
  croft up clusters/prod --convert
  croft up examples/fleet --clusters 2
  croft up . --mirror https://git.example.com/oil/shop=../shop`,
	}
	flags := command.Flags()
	flags.BoolVar(&options.once, "once", false, "exit when all is Ready (0) or cannot be (1)")
	flags.DurationVar(&options.timeout, "timeout", 5*time.Minute, "with --once, the longest to wait for the Syncs")
	flags.StringVar(&options.dir, "dir", "", "keep the cluster's state and kubeconfig here (default: a temporary folder)")
	flags.IntVar(&options.members, "clusters", 0, "also start this many members, member-1 and so on, with this cluster as their hub")
	flags.BoolVar(&options.convert, "convert", false, convertUsage)
	flags.StringVar(&options.root, "root", "", rootUsage)
	flags.Var(&options.mirrors, "mirror", mirrorUsage)
	command.RunE = func(command *cobra.Command, arguments []string) (err error) {
		if options.folder, err = findFolder(cmp.Or(append(arguments, ".")...), options.root); err != nil {
			return err
		}
		if options.members < 0 || options.members > maxMembers {
			return fmt.Errorf("--clusters is from 0 to %d", maxMembers)
		}
		options.out, options.progress = command.OutOrStdout(), command.ErrOrStderr()
		err = options.run(command.Context())
		if command.Context().Err() != nil && !options.once {
			return nil
		}
		return err
	}
	return command
}

func (o upOptions) run(ctx context.Context) error {
	dir, cleanUp, err := o.stateFolder()
	if err != nil {
		return err
	}
	defer cleanUp()
	if err := o.mirrorWorkingTree(ctx); err != nil {
		return err
	}
	fmt.Fprintln(o.progress, "Starting etcd, kube-apiserver and kube-controller-manager on loopback. Pods are simulated: no container runs.")
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	box, stop, err := o.startCluster(ctx, dir, end)
	if err != nil {
		return err
	}
	defer stop()
	for number := 1; number <= o.members; number++ {
		fmt.Fprintln(o.progress, "Starting", memberName(number))
		member, stop, err := o.startCluster(ctx, memberFolder(box, number), end)
		if err != nil {
			return err
		}
		defer stop()
		if err := o.enrol(ctx, box, member, number); err != nil {
			return fmt.Errorf("adding %s to the fleet: %w", memberName(number), err)
		}
	}
	fmt.Fprintf(o.progress, "Syncing %s\n", filepath.Join(o.folder.root, o.folder.path))
	admin, err := o.syncWorkingTree(ctx, box)
	if err != nil {
		return err
	}
	return o.follow(ctx, box, admin)
}

// mirrorWorkingTree also has the tree stand for its own URLs when converting, since other tools name their own repository by URL.
func (o *upOptions) mirrorWorkingTree(ctx context.Context) error {
	urls := []string{workingTreeURL}
	if o.convert {
		walker := &walk.Walker{Instance: identity.Instance{Namespace: install.DefaultNamespace}, World: walk.NewWorld()}
		tree := treeFlags{offline: true, fetcher: source.Fetcher{Mirrors: o.mirrors, Limits: source.DefaultLimits}, limits: render.DefaultLimits}
		// The Sync reports what is wrong with the files.
		_, _ = tree.walk(ctx, o.folder, walker, o.folder.convertingSync(install.DefaultNamespace, metav1.NamespaceDefault))
		tellGuesses(o.progress, walker)
		for _, url := range walker.URLs {
			urls = append(urls, source.Spellings(url)...)
		}
	}
	for _, url := range urls {
		if _, mirrored := o.mirrors.Resolve(url); mirrored {
			continue
		}
		if err := o.mirrors.Set(url + "=" + o.folder.root); err != nil {
			return err
		}
	}
	return nil
}

// startCluster leaves Croft running on a new control plane. If either fails later, it calls end.
func (o upOptions) startCluster(ctx context.Context, dir string, end context.CancelCauseFunc) (box *sandbox.Sandbox, stop func(), err error) {
	if box, err = sandbox.Start(ctx, dir, o.progress); err != nil {
		return nil, nil, err
	}
	go func() {
		<-box.Done()
		end(box.Err())
	}()
	fmt.Fprintln(o.progress, "Installing Croft")
	if err := install.Apply(ctx, box.Admin, install.Options{Namespace: install.DefaultNamespace}); err != nil {
		box.Stop()
		return nil, nil, err
	}
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		end(o.runController(ctx, box))
	}()
	return box, func() {
		end(nil)
		<-stopped
		box.Stop()
	}, nil
}

// stateFolder keeps a folder inside the working tree out of both commits and renders.
func (o upOptions) stateFolder() (dir string, cleanUp func(), err error) {
	if o.dir == "" {
		dir, err = os.MkdirTemp("", "croft-up-")
		return dir, func() { _ = os.RemoveAll(dir) }, err
	}
	entries, _ := os.ReadDir(o.dir)
	if _, err := os.Stat(filepath.Join(o.dir, "pki")); err == nil {
		return o.dir, func() {}, nil
	} else if len(entries) > 0 {
		if _, err := os.Stat(filepath.Join(o.dir, "kubeconfig")); err == nil {
			return "", nil, fmt.Errorf("%s holds a kubeconfig that croft up did not write; give --dir a folder of its own", o.dir)
		}
		return o.dir, func() {}, nil
	}
	return o.dir, func() {}, errors.Join(os.MkdirAll(o.dir, 0o700), os.WriteFile(filepath.Join(o.dir, ".gitignore"), []byte("*\n"), 0o600))
}

// syncWorkingTree makes the root Sync, and asks it for a fresh look.
func (o upOptions) syncWorkingTree(ctx context.Context, box *sandbox.Sandbox) (client.Client, error) {
	admin, err := kube.NewClient(box.Admin)
	if err != nil {
		return nil, err
	}
	root := &croftv1.Sync{ObjectMeta: metav1.ObjectMeta{Namespace: install.DefaultNamespace, Name: o.folder.name}}
	// Discovery lists a new CRD a moment after it is established.
	return admin, kube.Retry(ctx, 100*time.Millisecond, func() error {
		_, err := controllerutil.CreateOrUpdate(ctx, admin, root, func() error {
			metav1.SetMetaDataAnnotation(&root.ObjectMeta, croftv1.RequestedAtAnnotation, time.Now().Format(time.RFC3339Nano))
			root.Spec.Source = croftv1.Source{Git: &croftv1.GitSource{URL: workingTreeURL}, Path: croftv1.SourcePath(o.folder.path)}
			root.Spec.TargetNamespace, root.Spec.Convert = metav1.NamespaceDefault, o.convert
			return nil
		})
		return err
	})
}

func (o upOptions) runController(ctx context.Context, box *sandbox.Sandbox) error {
	config, err := box.ConfigForAccount(install.DefaultNamespace, identity.ControllerAccount)
	if err != nil {
		return err
	}
	// The file stays open, since libraries log until the process ends.
	logFile, err := os.Create(filepath.Join(box.Dir, "logs", "croft.log"))
	if err != nil {
		return err
	}
	return controller.Run(ctx, config, controller.Options{Namespace: install.DefaultNamespace, AllowLoopback: true, Mirrors: o.mirrors, Log: logTo(logFile)})
}
