package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	croftv1 "github.com/croft-dev/croft/api/v1"
	"github.com/croft-dev/croft/internal/manifest"
	"github.com/croft-dev/croft/internal/plan"
	"github.com/croft-dev/croft/internal/render"
	"github.com/croft-dev/croft/internal/source"
)

const rootUsage = "the root of the source (default: the Git top level, or the nearest folder with " + source.RootMarker + ")"

type renderOptions struct {
	namespace, root, name   string
	vars, valuesFiles, keys []string
	clusterName             string
	verbose, convert        bool
	fetcher                 source.Fetcher
	limits                  render.Limits
}

func newRender() *cobra.Command {
	var options renderOptions
	command := &cobra.Command{
		Use: "render PATH", Short: "Print the objects that a Sync of a folder would apply", Args: cobra.ExactArgs(1),
		Example: "  croft render examples/platform\n  croft render deploy/prod -n oil-prod --var REGION=eu\n  croft render charts/shop -f prod.yaml",
		RunE:    func(command *cobra.Command, arguments []string) error { return options.run(command, arguments[0]) },
	}
	flags := command.Flags()
	flags.StringVarP(&options.namespace, "namespace", "n", "default", "the namespace of objects that name none")
	flags.StringVar(&options.root, "root", "", rootUsage)
	flags.StringVar(&options.name, "name", "", "the name of the Sync, and so of a release (default: the folder's)")
	flags.Var(&options.fetcher.Mirrors, "mirror", mirrorUsage)
	flags.StringArrayVar(&options.vars, "var", nil, "set a variable, as NAME=VALUE; may be repeated")
	flags.StringArrayVarP(&options.valuesFiles, "values", "f", nil, "a values file of the source, for a chart; may be repeated")
	flags.StringArrayVar(&options.keys, "sops-key", nil, "a file with age identities or a PGP private key; may be repeated")
	flags.StringVar(&options.clusterName, "cluster-name", "", clusterNameUsage)
	flags.BoolVar(&options.convert, "convert", false, convertUsage)
	flags.BoolVarP(&options.verbose, "verbose", "v", false, "list the files that were passed over")
	addSourceLimitFlags(flags, &options.fetcher.Limits)
	addRenderLimitFlags(flags, &options.limits)
	return command
}

func (o renderOptions) run(command *cobra.Command, path string) error {
	found, err := findFolder(path, o.root)
	if err != nil {
		return err
	}
	request, err := o.request(found)
	if err != nil {
		return err
	}
	if o.convert {
		return o.printConverted(command, found, request)
	}
	renderer := &render.Standalone{Pool: render.NewPool(o.limits), Fetcher: o.fetcher}
	defer renderer.Pool.Close()
	renderer.Pool.Warm()
	tree, err := source.ReadFolder(command.Context(), found.root, o.fetcher.Limits, nil)
	if err != nil {
		return err
	}
	inputs := render.Inputs{View: tree.View()}
	if inputs.Keys, err = readFiles(o.keys); err != nil {
		return err
	}
	result, err := renderer.Objects(command.Context(), inputs, request)
	if err != nil {
		return err
	}
	if o.verbose {
		for _, name := range result.PassedOver {
			fmt.Fprintln(command.ErrOrStderr(), "passed over", name)
		}
	}
	objects, err := plan.Applied(result.Objects, plan.Options{Cluster: o.clusterName})
	if err != nil {
		return err
	}
	return manifest.Print(command.OutOrStdout(), objects)
}

func (o renderOptions) request(found folder) (render.Request, error) {
	request := render.Request{Path: found.path, Name: cmp.Or(o.name, found.name), Namespace: o.namespace}
	request.Spec.Vars = map[string]string{}
	for _, setting := range o.vars {
		name, value, isPair := strings.Cut(setting, "=")
		if !isPair {
			return request, errors.New("write --var as NAME=VALUE")
		}
		request.Spec.Vars[name] = value
	}
	if len(o.valuesFiles) > 0 {
		request.Spec.Helm = &croftv1.HelmSpec{}
	}
	for _, file := range o.valuesFiles {
		holder, err := findFolder(filepath.Dir(file), found.root)
		if err != nil {
			return request, err
		}
		request.Spec.Helm.ValuesFiles = append(request.Spec.Helm.ValuesFiles, "/"+holder.path+"/"+filepath.Base(file))
	}
	return request, nil
}

// readFiles is nil for no names.
func readFiles(names []string) (contents map[string][]byte, err error) {
	if len(names) > 0 {
		contents = map[string][]byte{}
	}
	for _, name := range names {
		if contents[name], err = os.ReadFile(name); err != nil {
			return nil, err
		}
	}
	return contents, nil
}
