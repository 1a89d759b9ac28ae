// Package delivery is the Sync controller. It takes each Sync from source to render to plan to apply.
package delivery

import (
	"context"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	eventsource "sigs.k8s.io/controller-runtime/pkg/source"

	croftv1 "github.com/croft-dev/croft/api/v1"
	"github.com/croft-dev/croft/internal/apply"
	"github.com/croft-dev/croft/internal/notify"
	"github.com/croft-dev/croft/internal/push"
	"github.com/croft-dev/croft/internal/render"
	"github.com/croft-dev/croft/internal/source"
	"github.com/croft-dev/croft/internal/state"
)

const workers = 16

// Options configure the controller.
type Options struct {
	// Namespace is the instance's.
	Namespace string
	// WatchNamespaces limits the instance to the Syncs of these namespaces.
	WatchNamespaces []string
	// ClusterName is what objects that name their clusters are matched against.
	ClusterName string

	Fetcher  source.Fetcher
	Renderer *render.Pool
	// Pushes receives push webhooks. Nil means that they are off.
	Pushes *push.Receiver
}

// Setup adds the Sync controller to a manager.
func Setup(mgr manager.Manager, options Options) error {
	live, err := client.New(mgr.GetConfig(), client.Options{HTTPClient: mgr.GetHTTPClient(), Scheme: mgr.GetScheme(), Mapper: mgr.GetRESTMapper()})
	if err != nil {
		return err
	}
	r := &reconciler{
		Options: options, cached: mgr.GetClient(), live: live, events: mgr.GetEventRecorder("croft"),
		store: state.Store{Client: live, Namespace: options.Namespace}, registry: newRegistry(),
	}
	return builder.ControllerManagedBy(mgr).For(&croftv1.Sync{}).
		WithOptions(controller.Options{
			MaxConcurrentReconciles: workers,
			RateLimiter:             workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](50*time.Millisecond, time.Minute),
		}).
		Watches(&croftv1.Sync{}, handler.EnqueueRequestsFromMapFunc(r.watchersOfSync)).
		Watches(&corev1.Namespace{}, handler.EnqueueRequestsFromMapFunc(r.syncsOfNamespace)).
		Watches(&croftv1.Tenant{}, handler.EnqueueRequestsFromMapFunc(r.syncsOfTenant)).
		WatchesRawSource(eventsource.Func(func(ctx context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
			return r.start(ctx, mgr, func(sync string) { queue.Add(requestFor(sync)) })
		})).
		Complete(r)
}

// start runs once this replica leads, before any Sync is reconciled.
func (r *reconciler) start(ctx context.Context, mgr manager.Manager, wake func(sync string)) (err error) {
	r.wake, r.registry.wake = wake, wake
	r.sender = notify.NewSender(ctx)
	r.feeds = source.NewFeeds(ctx, r.Fetcher, wake)
	r.cluster, err = apply.NewCluster(ctx, mgr.GetConfig(), mgr.GetHTTPClient(), apply.Options{Instance: r.Namespace, Scoped: r.scoped(), Wake: wake})
	if err != nil {
		return err
	}
	// Some of these may have been deleted while no controller ran.
	stored, err := r.store.Syncs(ctx)
	utilruntime.HandleError(err)
	for _, sync := range stored {
		wake(sync)
	}
	return nil
}

func (o Options) scoped() bool { return len(o.WatchNamespaces) > 0 }

// handles reports whether the Syncs of a namespace are this instance's.
func (o Options) handles(namespace *corev1.Namespace) bool {
	if o.scoped() && !slices.Contains(o.WatchNamespaces, namespace.Name) {
		return false
	}
	instance := namespace.Labels[croftv1.InstanceLabel]
	return instance == "" || instance == o.Namespace
}

// watchersOfSync are its parent, and the Syncs that wait for something of it.
func (r *reconciler) watchersOfSync(_ context.Context, sync client.Object) []reconcile.Request {
	var requests []reconcile.Request
	for _, waiter := range r.registry.takeWaiters(keyOf(sync)) {
		requests = append(requests, requestFor(waiter))
	}
	if parent := sync.GetAnnotations()[croftv1.SyncAnnotation]; r.registry.bulletin(parent) != nil {
		requests = append(requests, requestFor(parent))
	}
	return requests
}

func (r *reconciler) syncsOfNamespace(ctx context.Context, namespace client.Object) []reconcile.Request {
	return r.syncsIn(ctx, namespace.GetName())
}

func (r *reconciler) syncsOfTenant(ctx context.Context, tenant client.Object) []reconcile.Request {
	var requests []reconcile.Request
	for _, namespace := range tenant.(*croftv1.Tenant).Status.Namespaces {
		requests = append(requests, r.syncsIn(ctx, namespace)...)
	}
	return requests
}

func (r *reconciler) syncsIn(ctx context.Context, namespace string) []reconcile.Request {
	if r.scoped() && !slices.Contains(r.WatchNamespaces, namespace) {
		return nil
	}
	var syncs croftv1.SyncList
	utilruntime.HandleError(r.cached.List(ctx, &syncs, client.InNamespace(namespace), client.UnsafeDisableDeepCopy))
	requests := make([]reconcile.Request, len(syncs.Items))
	for i := range syncs.Items {
		requests[i].NamespacedName = client.ObjectKeyFromObject(&syncs.Items[i])
	}
	return requests
}

// keyOf is a Sync's namespace/name, by which every package knows it.
func keyOf(sync client.Object) string { return client.ObjectKeyFromObject(sync).String() }

func requestFor(sync string) reconcile.Request {
	namespace, name, _ := strings.Cut(sync, "/")
	return reconcile.Request{NamespacedName: client.ObjectKey{Namespace: namespace, Name: name}}
}
