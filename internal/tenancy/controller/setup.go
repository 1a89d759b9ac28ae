package controller

import (
	"context"
	"errors"
	"slices"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/metadata"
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
	"github.com/croft-dev/croft/internal/config"
	"github.com/croft-dev/croft/internal/kube/identity"
	"github.com/croft-dev/croft/internal/tenancy"
	"github.com/croft-dev/croft/internal/tenancy/effective"
	"github.com/croft-dev/croft/internal/tenancy/ledger"
	"github.com/croft-dev/croft/internal/tenancy/quota"
	"github.com/croft-dev/croft/internal/tenancy/rbac"
	"github.com/croft-dev/croft/internal/tenancy/resources"
	"github.com/croft-dev/croft/internal/tenancy/rules"
)

const workers = 8

type requestQueue = workqueue.TypedRateLimitingInterface[reconcile.Request]

// CacheRules keep what Croft does not manage out of the manager's cache.
func CacheRules(instanceNamespace string) map[client.Object]cache.ByObject {
	ours, err := labels.Parse(croftv1.ManagedForLabel)
	ledgers, ledgersErr := labels.Parse(ledger.Label)
	utilruntime.Must(errors.Join(err, ledgersErr))
	return map[client.Object]cache.ByObject{
		&coordinationv1.Lease{}:       {Namespaces: map[string]cache.Config{instanceNamespace: {LabelSelector: ledgers}}},
		&rbacv1.RoleBinding{}:         {Label: ours},
		&rbacv1.ClusterRoleBinding{}:  {Label: ours},
		&corev1.ResourceQuota{}:       {Label: ours},
		&networkingv1.NetworkPolicy{}: {Label: ours},
		&rbacv1.ClusterRole{}:         {Transform: dropForeignRules},
		&corev1.Namespace{}:           {Transform: trimUnmanaged},
	}
}

// trimUnmanaged keeps managedFields only on a tenant's namespaces, where they say when it was labelled, and what Croft has put on it.
func trimUnmanaged(object any) (any, error) {
	if namespace, ok := object.(*corev1.Namespace); ok && namespace.Labels[croftv1.TenantLabel] == "" && namespace.Annotations[croftv1.MemberOfAnnotation] == "" {
		namespace.ManagedFields = nil
	}
	return object, nil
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

// Setup adds the Tenant controller to a manager whose cache follows CacheRules, and whose transport outages wraps.
func Setup(ctx context.Context, mgr manager.Manager, instanceNamespace string, guard *tenancy.Guard, settings *config.Live, outages *quota.Outages) error {
	if err := addIndexes(ctx, mgr.GetFieldIndexer()); err != nil {
		return err
	}
	r, err := newReconciler(mgr, instanceNamespace, guard, settings, outages)
	if err != nil {
		return err
	}
	audited := make(chan event.GenericEvent)
	watches := builder.ControllerManagedBy(mgr).For(&croftv1.Tenant{}).
		WithOptions(controller.Options{
			MaxConcurrentReconciles: workers,
			RateLimiter:             workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](50*time.Millisecond, time.Minute),
		}).
		Watches(&corev1.Namespace{}, handler.EnqueueRequestsFromMapFunc(r.tenantsOfNamespace), builder.WithPredicates(r.recordOrigins())).
		Watches(&croftv1.TenantClass{}, handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, class client.Object) []reconcile.Request {
			return r.tenantsWhere(ctx, client.MatchingFields{tenancy.ClassIndex: class.GetName()})
		})).
		Watches(&croftv1.Tenant{}, whenPolicyDropped(func(o client.Object) []croftv1.PolicyName {
			return effective.Policies(effective.Of(o.(*croftv1.Tenant)))
		})).
		Watches(&corev1.Namespace{}, whenPolicyDropped(func(o client.Object) []croftv1.PolicyName { return rules.Of(o.(*corev1.Namespace)).Policies() })).
		Watches(&coordinationv1.Lease{}, handler.EnqueueRequestsFromMapFunc(func(_ context.Context, lease client.Object) []reconcile.Request {
			return []reconcile.Request{requestFor(lease.GetLabels()[ledger.Label])}
		})).
		WatchesRawSource(source.Channel(audited, &handler.EnqueueRequestForObject{})).
		WatchesRawSource(source.Channel(guard.Changed, handler.TypedEnqueueRequestsFromMapFunc(r.everyTenant))).
		WatchesRawSource(source.Func(r.start)).
		Watches(&corev1.ResourceQuota{}, handler.Funcs{UpdateFunc: debounceUsage})
	notJustUse := predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool { return !onlyUseChanged(e) }}
	for _, kind := range managedKinds {
		watches = watches.Watches(kind.object, handler.EnqueueRequestsFromMapFunc(r.tenantsOfManaged), builder.WithPredicates(notJustUse))
	}
	return errors.Join(watches.Complete(r), setupInspector(mgr, &r.clean, audited))
}

func newReconciler(mgr manager.Manager, instanceNamespace string, guard *tenancy.Guard, settings *config.Live, outages *quota.Outages) (*reconciler, error) {
	asPlatform, err := identity.Account(instanceNamespace, identity.PlatformAccount).Client(mgr.GetHTTPClient())
	if err != nil {
		return nil, err
	}
	platform, platformErr := client.New(mgr.GetConfig(), client.Options{HTTPClient: asPlatform, Scheme: mgr.GetScheme(), Mapper: mgr.GetRESTMapper()})
	watcher, watcherErr := metadata.NewForConfigAndClient(mgr.GetConfig(), mgr.GetHTTPClient())
	cached := mgr.GetClient()
	live := mgr.GetAPIReader()
	return &reconciler{
		cached: cached, live: live, instanceNamespace: instanceNamespace, guard: guard, config: settings, metadata: watcher,
		clean:        cleanNamespaces{at: map[types.UID]string{}, recalled: map[string]bool{}},
		objects:      objectManager{cached: cached, live: live},
		balancer:     quota.Balancer{Writer: cached, Live: live, Claims: ledger.Claims(cached, instanceNamespace), Outages: outages},
		reservations: ledger.Reservations(cached, instanceNamespace),
		resources:    resources.Applier{Platform: platform, Namespaces: cached},
	}, errors.Join(platformErr, watcherErr)
}

// start connects the triggers that are not in the manager's cache.
func (r *reconciler) start(ctx context.Context, queue requestQueue) error {
	wake := func(tenant string) { queue.Add(requestFor(tenant)) }
	r.queue = queue
	r.objects.wake = wake
	r.watches = tenancy.NewWatches(ctx, r.metadata, wake)
	r.config.OnChange(func() {
		for _, request := range r.tenantsWhere(ctx) {
			queue.Add(request)
		}
	})
	return nil
}

// debounceUsage turns a burst of Pods, each of which changes a quota's usage, into one reconcile.
func debounceUsage(_ context.Context, e event.UpdateEvent, queue requestQueue) {
	if onlyUseChanged(e) {
		queue.AddAfter(requestFor(e.ObjectNew.GetLabels()[croftv1.ManagedForLabel]), quota.QuietPeriod/2)
	}
}

func onlyUseChanged(e event.UpdateEvent) bool {
	before, isQuota := e.ObjectOld.(*corev1.ResourceQuota)
	after, _ := e.ObjectNew.(*corev1.ResourceQuota)
	return isQuota && !equality.Semantic.DeepEqual(before.Status.Used, after.Status.Used) && equality.Semantic.DeepEqual(before.Status.Hard, after.Status.Hard)
}

func addIndexes(ctx context.Context, indexer client.FieldIndexer) error {
	failures := []error{
		indexer.IndexField(ctx, &corev1.Namespace{}, tenancy.TenantIndex, func(o client.Object) []string { return valueOf(o.GetLabels(), croftv1.TenantLabel) }),
		indexer.IndexField(ctx, &corev1.Namespace{}, tenancy.LabelledOrMemberIndex, func(o client.Object) []string {
			return slices.Compact(append(valueOf(o.GetLabels(), croftv1.TenantLabel), valueOf(o.GetAnnotations(), croftv1.MemberOfAnnotation)...))
		}),
		indexer.IndexField(ctx, &croftv1.Tenant{}, tenancy.NamesIndex, func(o client.Object) []string { return rbac.ReservedNames(o.(*croftv1.Tenant)) }),
		indexer.IndexField(ctx, &croftv1.Tenant{}, tenancy.OwnersIndex, func(o client.Object) []string { return rbac.KeysOfOwners(o.(*croftv1.Tenant)) }),
		indexer.IndexField(ctx, &croftv1.Tenant{}, tenancy.RolesIndex, func(o client.Object) []string { return rbac.Roles(effective.Of(o.(*croftv1.Tenant))) }),
		indexer.IndexField(ctx, &croftv1.Tenant{}, tenancy.ClassIndex, func(o client.Object) []string { return []string{string(o.(*croftv1.Tenant).Spec.ClassName)} }),
	}
	for _, kind := range managedKinds {
		failures = append(failures, indexer.IndexField(ctx, kind.object, tenancy.ManagedForIndex, func(o client.Object) []string {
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

func (r *reconciler) recordOrigins() predicate.Predicate {
	return predicate.Funcs{
		CreateFunc: func(e event.CreateEvent) bool {
			r.origins.appeared(e.Object.(*corev1.Namespace), e.IsInInitialList)
			return true
		},
		UpdateFunc: func(e event.UpdateEvent) bool {
			r.origins.changed(e.ObjectNew.(*corev1.Namespace))
			return true
		},
		DeleteFunc: func(e event.DeleteEvent) bool {
			r.origins.left(e.Object.(*corev1.Namespace))
			r.resources.Forget(e.Object.GetUID())
			return true
		},
	}
}

func (r *reconciler) tenantsOfNamespace(ctx context.Context, namespace client.Object) []reconcile.Request {
	requests := r.tenantsWhere(ctx, client.MatchingFields{tenancy.NamesIndex: namespace.GetName()})
	for _, name := range []string{namespace.GetLabels()[croftv1.TenantLabel], namespace.GetAnnotations()[croftv1.MemberOfAnnotation]} {
		if name != "" {
			requests = append(requests, requestFor(name))
		}
	}
	return requests
}

func (r *reconciler) tenantsOfManaged(ctx context.Context, object client.Object) []reconcile.Request {
	r.objects.seen(object)
	if tenant, ours := object.GetLabels()[croftv1.ManagedForLabel]; ours {
		return []reconcile.Request{requestFor(tenant)}
	}
	return r.tenantsWhere(ctx, client.MatchingFields{tenancy.RolesIndex: object.GetName()})
}

// everyTenant includes those that are gone but still have grants.
func (r *reconciler) everyTenant(ctx context.Context, _ struct{}) []reconcile.Request {
	requests := append([]reconcile.Request{requestFor(rbac.AllTenants)}, r.tenantsWhere(ctx)...)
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
