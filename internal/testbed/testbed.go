// Package testbed gives a package's tests one real control plane with Croft installed, real Git, and the real command.
package testbed

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/go-logr/logr"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/croft-dev/croft/internal/install"
	"github.com/croft-dev/croft/internal/kube"
	"github.com/croft-dev/croft/internal/kube/identity"
	"github.com/croft-dev/croft/internal/manager"
	"github.com/croft-dev/croft/internal/sandbox"
	"github.com/croft-dev/croft/internal/testbed/tool"
)

// Namespace is the instance's. It is not the default, so that the tests notice one that is written in.
const Namespace = "croft-under-test"

// Bed is a sandbox with Croft installed, and its controller running in this process on its own account's rights.
type Bed struct {
	*sandbox.Sandbox
	// Client acts as a cluster-admin, and has no cache.
	Client client.WithWatch
	// Options are those with which the controller is next started.
	Options manager.Options

	stop   func() error
	passes *passes
	sent   atomic.Int64
}

// Main runs a package's tests on a shared bed. After a failure it keeps the logs, and says where. Under -short it runs none.
func Main(m *testing.M, shared **Bed) {
	ServeIfChild()
	tool.ExitIfShort("a control plane")
	dir, err := os.MkdirTemp("", "croft-test-")
	if err == nil {
		*shared, err = start(context.Background(), dir)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "starting the test bed:", err)
		os.Exit(1)
	}
	code := m.Run()
	if err := (*shared).close(); err != nil {
		fmt.Fprintln(os.Stderr, "the controller failed:", err)
		code = 1
	}
	if code == 0 {
		_ = os.RemoveAll(dir)
	} else {
		fmt.Fprintln(os.Stderr, "logs are in", filepath.Join(dir, "logs"))
	}
	os.Exit(code)
}

// New starts a bed for one test, which may then do harm to it. TestMain must call ServeIfChild. Under -short it skips the test.
func New(t testing.TB) *Bed {
	t.Helper()
	tool.SkipIfShort(t, "a control plane")
	bed, err := start(context.Background(), t.TempDir())
	Must(t, err)
	t.Cleanup(func() { _ = bed.close() })
	return bed
}

func start(ctx context.Context, dir string) (*Bed, error) {
	if err := os.MkdirAll(filepath.Join(dir, "logs"), 0o700); err != nil {
		return nil, err
	}
	logFile, err := os.Create(filepath.Join(dir, "logs", "croft.log"))
	if err != nil {
		return nil, err
	}
	seen := &passes{latest: map[string]pass{}}
	logger := logr.FromSlogHandler(passLog{Handler: slog.NewTextHandler(logFile, &slog.HandlerOptions{Level: slog.Level(-1)}), passes: seen})
	if loggersSet.CompareAndSwap(false, true) {
		log.SetLogger(logger)
		klog.SetLogger(logger)
	}
	// The loggers are globals, which the sandbox's informers read from their start.
	box, err := sandbox.Start(ctx, dir, os.Stderr)
	if err != nil {
		return nil, err
	}
	bed := &Bed{Sandbox: box, passes: seen, Options: manager.Options{Namespace: Namespace, AllowLoopback: true, Log: logger}}
	if err = install.Apply(ctx, box.Admin, install.Options{Namespace: Namespace}); err == nil {
		bed.Client, err = kube.NewClient(box.Admin)
	}
	if err == nil {
		err = bed.startController(ctx)
	}
	if err != nil {
		box.Stop()
	}
	return bed, err
}

var loggersSet atomic.Bool

// ControllerConfig authenticates as the controller's ServiceAccount.
func (b *Bed) ControllerConfig() (*rest.Config, error) {
	return b.ConfigForAccount(Namespace, identity.ControllerAccount)
}

func (b *Bed) startController(ctx context.Context) error {
	config, err := b.ControllerConfig()
	if err != nil {
		return err
	}
	config.Wrap(CountRequests(&b.sent))
	ctx, cancel := context.WithCancel(ctx)
	ended, options := make(chan error, 1), b.Options
	go func() { ended <- manager.Run(ctx, config, options) }()
	b.stop = func() error {
		cancel()
		if err := <-ended; !errors.Is(err, context.Canceled) {
			return err
		}
		return nil
	}
	return nil
}

// ControllerRequests counts those that the controller has sent to the API server, as any identity.
func (b *Bed) ControllerRequests() int64 { return b.sent.Load() }

func (b *Bed) stopController() error {
	stop := b.stop
	b.stop = nil
	if stop == nil {
		return nil
	}
	return stop()
}

// StopController stops the controller until StartController, or the end of the test. The test must not be parallel.
func (b *Bed) StopController(t testing.TB) {
	t.Helper()
	t.Cleanup(func() { b.StartController(t) })
	Must(t, b.stopController())
}

// HaltController stops a controller that may have lost its rights, until StartController.
func (b *Bed) HaltController() { _ = b.stopController() }

// StartController starts the controller, unless it is running.
func (b *Bed) StartController(t testing.TB) {
	t.Helper()
	if b.stop == nil {
		Must(t, b.startController(context.Background()))
	}
}

func (b *Bed) close() error {
	defer b.Stop()
	return b.stopController()
}

// As makes a client for a user in groups.
func (b *Bed) As(t testing.TB, user string, groups ...string) client.WithWatch {
	t.Helper()
	config, err := b.ConfigFor(user, groups...)
	Must(t, err)
	c, err := kube.NewClient(config)
	Must(t, err)
	return c
}

// AsAccount makes a client for a ServiceAccount.
func (b *Bed) AsAccount(t testing.TB, namespace, name string) client.WithWatch {
	t.Helper()
	return b.As(t, string(identity.Account(namespace, name)), "system:serviceaccounts", "system:serviceaccounts:"+namespace)
}

var names atomic.Int64

// Name is unique within the process, and no such name is the prefix of another.
func Name(stem string) string { return fmt.Sprintf("%s%04d", stem, names.Add(1)) }
