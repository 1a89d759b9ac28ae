package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/croft-dev/croft/internal/overview"
)

type statusOptions struct {
	cluster          *clusterFlags
	all              bool
	selector, output string
}

func newStatus() *cobra.Command {
	var options statusOptions
	command := &cobra.Command{
		Use: "status", Short: "Show the Tenants, and the tree of Syncs", Args: cobra.NoArgs,
		Long:    "Show the Tenants, and the tree of Syncs: of the whole cluster if you may see it, else of your context's namespace.",
		Example: "  croft status\n  croft status -n oil-prod -o json",
	}
	options.cluster = addClusterFlags(command, "show this namespace only")
	command.Flags().BoolVarP(&options.all, "all-namespaces", "A", false, "show every namespace, or fail")
	command.Flags().StringVarP(&options.selector, "selector", "l", "", "show what matches this label selector")
	command.Flags().StringVarP(&options.output, "output", "o", "", "json or yaml")
	command.RunE = func(command *cobra.Command, _ []string) error {
		seen, err := options.read(command.Context())
		if err != nil {
			return err
		}
		return printAs(command.OutOrStdout(), options.output, seen, seen.Print)
	}
	return command
}

func (o statusOptions) read(ctx context.Context) (overview.Overview, error) {
	selector, err := labels.Parse(o.selector)
	if err != nil {
		return overview.Overview{}, fmt.Errorf("--selector: %w", err)
	}
	reader, err := o.cluster.client()
	if err != nil {
		return overview.Overview{}, err
	}
	filter := overview.Filter{Labels: selector}
	if !o.all {
		filter.Namespace = o.cluster.namespaceOr("")
	}
	seen, err := overview.Read(ctx, reader, filter)
	if !apierrors.IsForbidden(err) || o.all || filter.Namespace != "" {
		return seen, err
	}
	if filter.Namespace, err = o.cluster.namespace(); err != nil {
		return seen, err
	}
	return overview.Read(ctx, reader, filter)
}
