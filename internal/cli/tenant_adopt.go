package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	croftv1 "github.com/croft-dev/croft/api/v1"
	"github.com/croft-dev/croft/internal/audit"
	"github.com/croft-dev/croft/internal/config"
	"github.com/croft-dev/croft/internal/kube"
	"github.com/croft-dev/croft/internal/quota"
	"github.com/croft-dev/croft/internal/rules"
	"github.com/croft-dev/croft/internal/tenancy"
)

// move is a namespace on its way into or out of a tenant.
type move struct {
	cluster   *clusterFlags
	client    client.Client
	tenant    *croftv1.Tenant
	namespace *corev1.Namespace
	dryRun    bool
	// fromCapsule also takes namespaces from Capsule.
	fromCapsule bool
	out         io.Writer
}

func (m *move) command(command *cobra.Command, namespaceUsage string, run func(context.Context) error) *cobra.Command {
	timeout := time.Minute
	m.cluster, m.namespace = addClusterFlags(command, namespaceUsage), &corev1.Namespace{}
	command.ValidArgsFunction = completeTenant(m.cluster)
	command.Args = func(command *cobra.Command, args []string) error {
		if m.fromCapsule {
			return cobra.RangeArgs(1, 2)(command, args)
		}
		return cobra.ExactArgs(2)(command, args)
	}
	command.Flags().BoolVar(&m.dryRun, "dry-run", false, "show what would happen, and change nothing")
	command.Flags().DurationVar(&timeout, "timeout", timeout, "how long to wait")
	command.RunE = func(command *cobra.Command, args []string) (err error) {
		ctx, cancel := context.WithTimeout(command.Context(), timeout)
		defer cancel()
		if m.client, m.tenant, err = openTenant(ctx, m.cluster, args[0]); err != nil {
			return err
		}
		if m.out = command.OutOrStdout(); m.fromCapsule {
			return m.adoptFromCapsule(ctx, args[1:])
		}
		if err := m.client.Get(ctx, client.ObjectKey{Name: args[1]}, m.namespace); err != nil {
			return err
		}
		return run(ctx)
	}
	return command
}

func newTenantAdopt() *cobra.Command {
	m := &move{}
	command := m.command(&cobra.Command{
		Use: "adopt TENANT NAMESPACE", Short: "Move an existing namespace into a tenant",
		Long:    "Move an existing namespace into a tenant, and show who gains access, what in it breaks the rules, and what it draws from the pools.\nNothing that runs is stopped.",
		Example: "  croft tenant adopt oil legacy --dry-run\n  croft tenant adopt oil --from-capsule --dry-run",
	}, instanceNamespaceUsage, m.adopt)
	command.Flags().BoolVar(&m.fromCapsule, "from-capsule", false, "first free the namespace from Capsule; with no NAMESPACE, all those of its Tenant of this name")
	return command
}

func newTenantRelease() *cobra.Command {
	m := &move{}
	return m.command(&cobra.Command{
		Use: "release TENANT NAMESPACE", Short: "Take a namespace out of its tenant, and leave its workloads",
		Example: "  croft tenant release oil legacy",
	}, "", m.release)
}

func (m *move) adopt(ctx context.Context) error {
	switch holder := m.namespace.Labels[croftv1.TenantLabel]; holder {
	case "":
	case m.tenant.Name:
		fmt.Fprintf(m.out, "namespace %s already belongs to tenant %s\n", m.namespace.Name, holder)
		return nil
	default:
		return fmt.Errorf("namespace %[1]s belongs to tenant %[2]s; first run croft tenant release %[2]s %[1]s", m.namespace.Name, holder)
	}
	if err := m.relabel(ctx, m.tenant.Name, client.DryRunAll); err != nil {
		return err
	}
	violations, auditErr := m.violations(ctx)
	draw, drawErr := m.draw(ctx)
	if err := errors.Join(auditErr, drawErr); err != nil {
		return err
	}
	printSection(m.out, "Who gains access", m.access())
	printSection(m.out, "What breaks the rules (it keeps running, but under Enforce cannot be created again)", violations)
	printSection(m.out, "What it draws from the pools", draw)
	if m.dryRun {
		return nil
	}
	return m.complete(ctx, m.tenant.Name, "has joined")
}

func (m *move) release(ctx context.Context) error {
	if m.namespace.Labels[croftv1.TenantLabel] != m.tenant.Name {
		return fmt.Errorf("namespace %s does not belong to tenant %s", m.namespace.Name, m.tenant.Name)
	}
	if slices.Contains(m.tenant.Spec.Namespaces.Names, croftv1.DNSLabel(m.namespace.Name)) {
		return fmt.Errorf("tenant %s lists namespace %s in spec.namespaces.names; remove it there first", m.tenant.Name, m.namespace.Name)
	}
	remaining, err := ownBindings(ctx, m.client, m.namespace.Name)
	if err != nil {
		return err
	}
	printSection(m.out, "Who loses access", m.access())
	printSection(m.out, "The team's own RoleBindings that remain", remaining)
	if m.dryRun {
		return nil
	}
	return m.complete(ctx, "", "has left")
}

func (m *move) relabel(ctx context.Context, tenant string, options ...client.PatchOption) error {
	changed := m.namespace.DeepCopy()
	if changed.Labels = labels.Merge(changed.Labels, labels.Set{croftv1.TenantLabel: tenant}); tenant == "" {
		delete(changed.Labels, croftv1.TenantLabel)
	}
	return m.client.Patch(ctx, changed, client.MergeFromWithOptions(m.namespace, client.MergeFromWithOptimisticLock{}), options...)
}

func (m *move) complete(ctx context.Context, label, done string) error {
	if err := m.relabel(ctx, label); err != nil {
		return err
	}
	err := kube.Retry(ctx, tenantPoll, func() error {
		tenant := &croftv1.Tenant{}
		if err := m.client.Get(ctx, client.ObjectKeyFromObject(m.tenant), tenant); err != nil || slices.Contains(tenant.Status.Namespaces, m.namespace.Name) == (label != "") {
			return err
		}
		return fmt.Errorf("the label is changed, but Croft has not finished; see kubectl describe tenant %s", m.tenant.Name)
	})
	if err == nil {
		fmt.Fprintf(m.out, "namespace %s %s tenant %s\n", m.namespace.Name, done, m.tenant.Name)
	}
	return err
}

func (m *move) access() []string {
	var lines []string
	for role, subjects := range tenancy.RoleHolders(m.tenant) {
		for _, subject := range subjects {
			lines = append(lines, describeSubject(subject)+": "+role)
		}
	}
	slices.Sort(lines)
	return lines
}

func (m *move) violations(ctx context.Context) ([]string, error) {
	environment, err := m.environment(ctx)
	if err != nil {
		return nil, err
	}
	compiled, err := rules.Compile(m.tenant, environment)
	if err != nil {
		return nil, fmt.Errorf("tenant %s is invalid: %w", m.tenant.Name, err)
	}
	cluster, err := m.cluster.config()
	if err != nil {
		return nil, err
	}
	auditor, err := audit.New(cluster)
	if err != nil {
		return nil, err
	}
	found, err := auditor.Namespace(ctx, m.namespace, compiled)
	var lines []string
	for _, violation := range found {
		lines = append(lines, violation.Object+": "+violation.Message)
	}
	return lines, err
}

func (m *move) environment(ctx context.Context) (rules.Environment, error) {
	instance, err := m.cluster.instance(ctx, m.client)
	if err != nil {
		return rules.Environment{}, err
	}
	settings, err := config.Inspect(ctx, m.client, instance)
	failures, environment := []error{err}, settings.Config.Tenancy.Environment()
	environment.Classes = map[schema.GroupKind][]metav1.ObjectMeta{}
	for _, class := range rules.Classes(&m.tenant.Spec.Rules) {
		if class.Spec.Selector == nil {
			continue
		}
		found, err := kube.ListKind[metav1.PartialObjectMetadata](ctx, m.client, class.Kind, "")
		for _, object := range found {
			environment.Classes[class.Kind] = append(environment.Classes[class.Kind], object.ObjectMeta)
		}
		failures = append(failures, err)
	}
	return environment, errors.Join(failures...)
}

func (m *move) draw(ctx context.Context) ([]string, error) {
	var lines []string
	for _, pool := range m.tenant.Spec.Quotas {
		added, err := quota.Estimate(ctx, m.client, pool, m.namespace.Name)
		if err != nil {
			return nil, err
		}
		var used corev1.ResourceList
		for _, status := range m.tenant.Status.Quotas {
			if status.Name == string(pool.Name) {
				used = status.Used
			}
		}
		for _, name := range slices.Sorted(maps.Keys(pool.Hard)) {
			more, known := added[name]
			after := used[name].DeepCopy()
			after.Add(more)
			line := fmt.Sprintf("%s + %s = %s of %s", new(used[name]), &more, &after, new(pool.Hard[name]))
			if !known {
				line = "known only once it has joined"
			} else if after.Cmp(pool.Hard[name]) > 0 {
				line += "; over the limit, so nothing is evicted and nothing more is admitted"
			}
			lines = append(lines, fmt.Sprintf("%s %s: %s", pool.Name, name, line))
		}
	}
	return lines, nil
}
