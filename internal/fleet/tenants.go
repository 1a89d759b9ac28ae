package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	croftv1 "github.com/croft-dev/croft/api/v1"
	"github.com/croft-dev/croft/internal/identity"
)

// tenantsFor lists the tenants of a cluster as they are to be there. inUse holds the hub's namespaces that have a Sync for it.
func tenantsFor(cluster *croftv1.Cluster, tenants []croftv1.Tenant, inUse map[string]bool) []Tenant {
	var placed []Tenant
	for i := range tenants {
		tenant := &tenants[i]
		if !Selects(tenant, cluster) || tenant.DeletionTimestamp != nil {
			continue
		}
		spec := *tenant.Spec.DeepCopy()
		// Changing a selector must never delete a namespace.
		spec.Clusters, spec.DeletionPolicy = nil, croftv1.DeletionKeep
		own := labels.Merge(tenant.Labels, nil)
		delete(own, croftv1.AppliedByLabel)
		namespaces := slices.DeleteFunc(slices.Clone(tenant.Status.Namespaces), func(name string) bool { return !inUse[name] })
		placed = append(placed, Tenant{Name: tenant.Name, Labels: own, Spec: spec, Namespaces: namespaces})
	}
	slices.SortFunc(placed, func(a, b Tenant) int { return cmp.Compare(a.Name, b.Name) })
	return placed
}

// placer puts tenants on one member, as a platform identity there.
type placer struct {
	client client.Client
	// placed holds the digest and the generation of each Tenant as it was last applied.
	placed map[string]string
}

func newPlacer(c client.Client) *placer { return &placer{client: c, placed: map[string]string{}} }

func (p *placer) placeTenants(ctx context.Context, assignment *Assignment) error {
	var there croftv1.TenantList
	if err := p.client.List(ctx, &there); meta.IsNoMatchError(err) && len(assignment.Tenants) > 0 {
		return errors.New("tenants select this cluster, and need Croft there; run croft install on it")
	} else if err != nil && !meta.IsNoMatchError(err) {
		return err
	}
	existing := map[string]*croftv1.Tenant{}
	for i := range there.Items {
		existing[there.Items[i].Name] = &there.Items[i]
	}
	var failures []error
	for i := range assignment.Tenants {
		tenant := &assignment.Tenants[i]
		if err := p.place(ctx, assignment, tenant, existing[tenant.Name]); err != nil {
			failures = append(failures, fmt.Errorf("placing tenant %s: %w", tenant.Name, err))
		}
		delete(existing, tenant.Name)
	}
	for _, left := range existing {
		if left.Labels[croftv1.HubLabel] == string(assignment.Hub) && left.Spec.DeletionPolicy != croftv1.DeletionDelete {
			failures = append(failures, client.IgnoreNotFound(p.client.Delete(ctx, left)))
		}
	}
	return errors.Join(failures...)
}

func (p *placer) place(ctx context.Context, assignment *Assignment, tenant *Tenant, live *croftv1.Tenant) error {
	stamp := func(live *croftv1.Tenant) string {
		return fmt.Sprint(assignment.Hub, Digest(tenant), live.UID, live.Generation)
	}
	if live != nil && live.Labels[croftv1.HubLabel] == "" {
		return errors.New("the member has a Tenant of that name of its own; to hand it over, give it the label " + croftv1.HubLabel + "=adopt")
	} else if live != nil && p.placed[tenant.Name] == stamp(live) {
		return nil
	}
	wanted := &croftv1.Tenant{Spec: tenant.Spec, ObjectMeta: metav1.ObjectMeta{
		Name: tenant.Name, Labels: labels.Merge(tenant.Labels, labels.Set{croftv1.HubLabel: string(assignment.Hub)}),
	}}
	if err := applyTyped(ctx, p.client, wanted); err != nil {
		return err
	}
	for _, name := range tenant.Namespaces {
		// A namespace that is there already is never taken.
		namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{croftv1.TenantLabel: tenant.Name}}}
		if err := p.client.Create(ctx, namespace); client.IgnoreAlreadyExists(err) != nil {
			return err
		}
	}
	p.placed[tenant.Name] = stamp(wanted)
	return nil
}

// grants gives each tenant's owners, and its Syncs, the verb use on the clusters that it selects.
type grants struct {
	cached, platform client.Client
}

func (g grants) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	tenant, clusters := &croftv1.Tenant{}, &croftv1.ClusterList{}
	if err := g.cached.Get(ctx, request.NamespacedName, tenant); err != nil {
		// The Tenant owns its grants, so they go with it.
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	if err := g.cached.List(ctx, clusters, client.UnsafeDisableDeepCopy); err != nil {
		return reconcile.Result{}, err
	}
	name := metav1.ObjectMeta{Name: "croft:fleet:tenant:" + tenant.Name, OwnerReferences: ownedBy("Tenant", tenant)}
	role := &rbacv1.ClusterRole{ObjectMeta: name}
	var usable []string
	for i := range clusters.Items {
		if Selects(tenant, &clusters.Items[i]) {
			usable = append(usable, clusters.Items[i].Name)
		}
	}
	// A rule with no names would stand for every cluster.
	if slices.Sort(usable); len(usable) == 0 {
		if err := g.cached.Get(ctx, client.ObjectKeyFromObject(role), role); apierrors.IsNotFound(err) && tenant.Spec.Clusters == nil {
			return reconcile.Result{}, nil
		}
		return reconcile.Result{}, client.IgnoreNotFound(g.platform.Delete(ctx, role))
	}
	role.Rules = []rbacv1.PolicyRule{{APIGroups: []string{croftv1.Group}, Resources: []string{"clusters"}, ResourceNames: usable, Verbs: []string{croftv1.VerbUse}}}
	subjects := []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: string(identity.Tenant(tenant.Name))}}
	for _, owner := range tenant.Spec.Owners {
		subject := rbacv1.Subject{Kind: string(owner.Kind), Name: owner.Name, Namespace: string(owner.Namespace)}
		if _, _, isFullName := identity.User(owner.Name).Account(); isFullName {
			subject = rbacv1.Subject{Kind: rbacv1.UserKind, Name: owner.Name}
		}
		subjects = append(subjects, subject)
	}
	binding := &rbacv1.ClusterRoleBinding{ObjectMeta: name, RoleRef: rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: name.Name}, Subjects: subjects}
	return reconcile.Result{}, errors.Join(applyTyped(ctx, g.platform, role), applyTyped(ctx, g.platform, binding))
}
