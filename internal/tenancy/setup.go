package tenancy

import (
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/labels"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	croftv1 "github.com/croft-dev/croft/api/v1"
)

const workers = 8

// Cache indexes.
const (
	tenantIndex     = "tenant"
	memberOfIndex   = "memberOf"
	managedForIndex = "managedFor"
	namesIndex      = "names"
	rolesIndex      = "roles"
)

// CacheRules keep what Croft does not manage out of the manager's cache.
func CacheRules() map[client.Object]cache.ByObject {
	ours, err := labels.Parse(croftv1.ManagedForLabel)
	utilruntime.Must(err)
	return map[client.Object]cache.ByObject{
		&rbacv1.RoleBinding{}:        {Label: ours},
		&rbacv1.ClusterRoleBinding{}: {Label: ours},
		&rbacv1.ClusterRole{}:        {Transform: dropForeignRules},
		// A namespace's managedFields say when it was labelled, and what Croft has put on it.
		&corev1.Namespace{}: {Transform: func(object any) (any, error) { return object, nil }},
	}
}

// dropForeignRules leaves of other ClusterRoles only the fact that they exist.
func dropForeignRules(object any) (any, error) {
	if role, ok := object.(*rbacv1.ClusterRole); ok {
		role.ManagedFields, role.Annotations = nil, nil
		if _, ours := role.Labels[croftv1.ManagedForLabel]; !ours {
			role.Rules = nil
		}
	}
	return object, nil
}

// Setup adds the Tenant controller to a manager whose cache follows CacheRules.
func Setup(ctx context.Context, mgr manager.Manager, instanceNamespace string, guard *Guard) error {
	if err := addIndexes(ctx, mgr.GetFieldIndexer()); err != nil {
		return err
	}
	r := &reconciler{
		cached: mgr.GetClient(), live: mgr.GetAPIReader(), instanceNamespace: instanceNamespace, guard: guard,
		keeper: keeper{cached: mgr.GetClient(), live: mgr.GetAPIReader()},
	}
	watches := builder.ControllerManagedBy(mgr).For(&croftv1.Tenant{}).
		WithOptions(controller.Options{
			MaxConcurrentReconciles: workers,
			RateLimiter:             workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](50*time.Millisecond, time.Minute),
		}).
		Watches(&corev1.Namespace{}, handler.EnqueueRequestsFromMapFunc(r.tenantsOfNamespace), builder.WithPredicates(r.noteArrivals())).
		WatchesRawSource(source.Channel(guard.changed, handler.TypedEnqueueRequestsFromMapFunc(r.everyTenant)))
	for _, kind := range keptKinds {
		watches = watches.Watches(kind.object, handler.EnqueueRequestsFromMapFunc(r.tenantsOfKept))
	}
	return watches.Complete(r)
}

func addIndexes(ctx context.Context, indexer client.FieldIndexer) error {
	failures := []error{
		indexer.IndexField(ctx, &corev1.Namespace{}, tenantIndex, func(o client.Object) []string { return valueOf(o.GetLabels(), croftv1.TenantLabel) }),
		indexer.IndexField(ctx, &corev1.Namespace{}, memberOfIndex, func(o client.Object) []string {
			return valueOf(o.GetAnnotations(), croftv1.MemberOfAnnotation)
		}),
		indexer.IndexField(ctx, &croftv1.Tenant{}, namesIndex, func(o client.Object) []string { return reservedNames(o.(*croftv1.Tenant)) }),
		indexer.IndexField(ctx, &croftv1.Tenant{}, rolesIndex, func(o client.Object) (roles []string) {
			for role := range roleHolders(o.(*croftv1.Tenant)) {
				roles = append(roles, role)
			}
			return roles
		}),
	}
	for _, kind := range keptKinds {
		failures = append(failures, indexer.IndexField(ctx, kind.object, managedForIndex, func(o client.Object) []string {
			return valueOf(o.GetLabels(), croftv1.ManagedForLabel)
		}))
	}
	return errors.Join(failures...)
}

func valueOf(entries map[string]string, key string) []string {
	if value, has := entries[key]; has {
		return []string{value}
	}
	return nil
}

func (r *reconciler) noteArrivals() predicate.Predicate {
	return predicate.Funcs{
		CreateFunc: func(e event.CreateEvent) bool {
			r.arrivals.appeared(e.Object.(*corev1.Namespace), e.IsInInitialList)
			return true
		},
		UpdateFunc: func(e event.UpdateEvent) bool {
			r.arrivals.changed(e.ObjectNew.(*corev1.Namespace))
			return true
		},
		DeleteFunc: func(e event.DeleteEvent) bool {
			r.arrivals.left(e.Object.(*corev1.Namespace))
			return true
		},
	}
}

func (r *reconciler) tenantsOfNamespace(ctx context.Context, namespace client.Object) []reconcile.Request {
	requests := r.tenantsWhere(ctx, client.MatchingFields{namesIndex: namespace.GetName()})
	for _, name := range []string{namespace.GetLabels()[croftv1.TenantLabel], namespace.GetAnnotations()[croftv1.MemberOfAnnotation]} {
		if name != "" {
			requests = append(requests, requestFor(name))
		}
	}
	return requests
}

func (r *reconciler) tenantsOfKept(ctx context.Context, object client.Object) []reconcile.Request {
	r.keeper.seen(object)
	if tenant, ours := object.GetLabels()[croftv1.ManagedForLabel]; ours {
		return []reconcile.Request{requestFor(tenant)}
	}
	return r.tenantsWhere(ctx, client.MatchingFields{rolesIndex: object.GetName()})
}

// everyTenant includes those that are gone but still have grants.
func (r *reconciler) everyTenant(ctx context.Context, _ struct{}) []reconcile.Request {
	requests := append([]reconcile.Request{requestFor(allTenants)}, r.tenantsWhere(ctx)...)
	var grants rbacv1.ClusterRoleBindingList
	var namespaces corev1.NamespaceList
	utilruntime.HandleError(errors.Join(r.cached.List(ctx, &grants), r.cached.List(ctx, &namespaces)))
	for _, grant := range grants.Items {
		requests = append(requests, requestFor(grant.Labels[croftv1.ManagedForLabel]))
	}
	for _, namespace := range namespaces.Items {
		requests = append(requests, requestFor(namespace.Annotations[croftv1.MemberOfAnnotation]))
	}
	return requests
}

func (r *reconciler) tenantsWhere(ctx context.Context, options ...client.ListOption) []reconcile.Request {
	var tenants croftv1.TenantList
	utilruntime.HandleError(r.cached.List(ctx, &tenants, append(options, client.UnsafeDisableDeepCopy)...))
	requests := make([]reconcile.Request, len(tenants.Items))
	for i := range tenants.Items {
		requests[i] = requestFor(tenants.Items[i].Name)
	}
	return requests
}

func requestFor(tenant string) reconcile.Request {
	return reconcile.Request{NamespacedName: client.ObjectKey{Name: tenant}}
}
