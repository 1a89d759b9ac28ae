// Package overview reads the Tenants and Syncs that its caller may see, and lays them out.
package overview

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
	"unicode"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	croftv1 "github.com/croft-dev/croft/api/v1"
	"github.com/croft-dev/croft/internal/condition"
)

// Overview is the Tenants and Syncs of a cluster.
type Overview struct {
	Tenants []croftv1.Tenant `json:"tenants"`
	Syncs   []croftv1.Sync   `json:"syncs"`
}

// Filter narrows an overview. The zero Filter is everything.
type Filter struct {
	Namespace string
	Labels    labels.Selector
}

// Read lists the Syncs, and the Tenants if the reader may.
func Read(ctx context.Context, reader client.Reader, filter Filter) (Overview, error) {
	tenants, syncs := croftv1.TenantList{Items: []croftv1.Tenant{}}, croftv1.SyncList{Items: []croftv1.Sync{}}
	err := reader.List(ctx, &syncs, &client.ListOptions{Namespace: filter.Namespace, LabelSelector: filter.Labels})
	if meta.IsNoMatchError(err) {
		return Overview{}, errors.New("this cluster has no Croft; install it with croft install")
	} else if err != nil {
		return Overview{}, err
	}
	if err := reader.List(ctx, &tenants, &client.ListOptions{LabelSelector: filter.Labels}); err != nil && !apierrors.IsForbidden(err) {
		return Overview{}, err
	}
	shown := slices.DeleteFunc(tenants.Items, func(tenant croftv1.Tenant) bool {
		return filter.Namespace != "" && !slices.Contains(tenant.Status.Namespaces, filter.Namespace)
	})
	return Overview{Tenants: shown, Syncs: syncs.Items}, nil
}

// Standing is how one Tenant or Sync stands.
type Standing struct {
	// Name reads like "Sync oil-prod/shop".
	Name string
	condition.Outcome
}

// Standings lists how everything stands.
func (o Overview) Standings() []Standing {
	var standings []Standing
	for _, tenant := range o.Tenants {
		standings = append(standings, Standing{"Tenant " + tenant.Name, condition.Read(tenant.Status.Conditions, tenant.Generation)})
	}
	for _, sync := range o.Syncs {
		standings = append(standings, Standing{"Sync " + sync.Namespace + "/" + sync.Name, condition.Read(sync.Status.Conditions, sync.Generation)})
	}
	return standings
}

// Print writes a table of the Tenants, and a tree of the Syncs.
func (o Overview) Print(out io.Writer) error {
	table := tabwriter.NewWriter(out, 0, 0, 3, ' ', 0)
	if len(o.Tenants) > 0 {
		fmt.Fprintln(table, "TENANT\tSTATUS\tNAMESPACES\tMESSAGE")
		for _, tenant := range o.Tenants {
			outcome := condition.Read(tenant.Status.Conditions, tenant.Generation)
			fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", tenant.Name, outcome.Reason, shortList(tenant.Status.Namespaces), Remark(outcome))
		}
		fmt.Fprintln(table)
	}
	if len(o.Syncs) == 0 {
		fmt.Fprintln(table, "No Syncs.")
		return table.Flush()
	}
	fmt.Fprintln(table, "SYNC\tSTATUS\tOBJECTS\tREVISION\tMESSAGE")
	for _, node := range o.Tree() {
		sync := node.Sync
		outcome := condition.Read(sync.Status.Conditions, sync.Generation)
		fmt.Fprintf(table, "%s%s/%s\t%s\t%d\t%s\t%s\n", node.Branch, sync.Namespace, sync.Name, outcome.Reason, sync.Status.Objects, ShortRevision(sync.Status.Revision), Remark(outcome))
	}
	return table.Flush()
}

// Remark is the message of an outcome that needs one, on one line and safe for a terminal.
func Remark(outcome condition.Outcome) string {
	if outcome.OK() {
		return ""
	}
	return Printable(outcome.Message)
}

// Printable replaces the control characters that a repository's text may hold.
func Printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, text)
}

// ShortRevision keeps eight digits of a revision's hash.
func ShortRevision(revision string) string {
	const digits = 8
	if colon := strings.LastIndex(revision, ":"); colon >= 0 && len(revision) > colon+1+digits {
		revision = revision[:colon+1+digits]
	}
	return Printable(revision)
}

func shortList(names []string) string {
	const shown = 4
	if len(names) <= shown {
		return strings.Join(names, ",")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ","), len(names)-shown)
}
