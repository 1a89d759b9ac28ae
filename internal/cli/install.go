package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/croft-dev/croft/internal/install"
	"github.com/croft-dev/croft/internal/manifest"
)

const instanceNamespaceUsage = "the instance's namespace (default " + install.DefaultNamespace + ")"

func newInstall() *cobra.Command {
	var options install.Options
	var dryRun bool
	var timeout time.Duration
	command := &cobra.Command{
		Use: "install", Short: "Install Croft in a cluster, or upgrade it in place", Args: cobra.NoArgs,
		Example: `  croft install --image registry.example.com/croft:v1
  croft install -n platform --dry-run > croft.yaml
  croft install --controller=false && croft controller`,
	}
	cluster := addClusterFlags(command, instanceNamespaceUsage)
	flags := command.Flags()
	flags.StringSliceVar(&options.WatchNamespaces, "watch-namespaces", nil, "handle the Syncs of these namespaces only")
	flags.BoolVar(&options.Controller, "controller", true, "include the Deployment and what needs it")
	flags.StringVar(&options.Image, "image", "", "the controller's image, as REPOSITORY[:TAG]")
	flags.BoolVar(&dryRun, "dry-run", false, "print the objects, with no cluster")
	flags.DurationVar(&timeout, "timeout", 5*time.Minute, "time to wait for Croft to be ready")
	command.RunE = func(command *cobra.Command, _ []string) error {
		options.Namespace = cluster.namespaceOr(install.DefaultNamespace)
		if dryRun {
			objects, err := install.Objects(options)
			if err != nil {
				return err
			}
			return manifest.Print(command.OutOrStdout(), objects)
		}
		config, err := cluster.config()
		if err != nil {
			return err
		}
		ctx, cancel := context.WithTimeout(command.Context(), timeout)
		defer cancel()
		if err := install.Apply(ctx, config, options); err != nil {
			return err
		}
		fmt.Fprintf(command.ErrOrStderr(), "Croft is installed in namespace %s\n", options.Namespace)
		return nil
	}
	return command
}
