package cli

import (
	"context"
	"fmt"
	"io"

	"github.com/croft-dev/croft/internal/overview"
	"github.com/croft-dev/croft/internal/sandbox"
)

// showDashboard starts the dashboard, and prints a link for the admin and for an owner of each tenant.
func showDashboard(ctx context.Context, table io.Writer, box *sandbox.Sandbox, seen overview.Overview) error {
	link, err := serveDashboard(ctx, box.Admin)
	if err != nil {
		return err
	}
	fmt.Fprintf(table, "\nDashboard:\n  as the admin\t%s\n", link(box.Admin))
	for _, tenant := range seen.Tenants {
		if len(tenant.Spec.Owners) == 0 {
			continue
		}
		owner, err := configOf(box, tenant.Spec.Owners[0].Subject, tenant.Name)
		if err != nil {
			return err
		}
		fmt.Fprintf(table, "  as an owner of %s\t%s\n", tenant.Name, link(owner))
	}
	return nil
}
