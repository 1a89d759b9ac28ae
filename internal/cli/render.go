package cli

import (
	"github.com/spf13/cobra"

	"github.com/croft-dev/croft/internal/manifest"
	"github.com/croft-dev/croft/internal/render"
	"github.com/croft-dev/croft/internal/source"
)

const rootUsage = "the root of the source (default: the Git top level, or the nearest folder with " + source.RootMarker + ")"

func newRender() *cobra.Command {
	var namespace, root string
	var mirrors source.Mirrors
	command := &cobra.Command{
		Use: "render PATH", Short: "Print the objects that a Sync of a folder would apply", Args: cobra.ExactArgs(1),
		Example: "  croft render examples/platform\n  croft render deploy/prod -n oil-prod",
	}
	command.Flags().StringVarP(&namespace, "namespace", "n", "default", "the namespace of objects that name none")
	command.Flags().StringVar(&root, "root", "", rootUsage)
	command.Flags().Var(&mirrors, "mirror", mirrorUsage)
	command.RunE = func(command *cobra.Command, arguments []string) error {
		found, err := findFolder(arguments[0], root)
		if err != nil {
			return err
		}
		tree, err := source.ReadFolder(command.Context(), found.root, source.DefaultLimits, nil)
		if err != nil {
			return err
		}
		pool := render.NewPool(render.DefaultLimits)
		defer pool.Close()
		result, err := pool.Render(command.Context(), tree.View(), render.Request{Path: found.path, Name: found.name, Namespace: namespace})
		if err != nil {
			return err
		}
		objects, err := manifest.Place(result.Objects, namespace, manifest.BuiltinScopes)
		if err != nil {
			return err
		}
		return manifest.Print(command.OutOrStdout(), objects)
	}
	return command
}
