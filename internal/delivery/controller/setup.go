// Package controller is the Sync controller: the shell that connects the stages to the API server.
// It decides when a pass runs, gives it its clients, and writes down what it returned.
package controller

import (
	"context"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	eventsource "sigs.k8s.io/controller-runtime/pkg/source"

	croftv1 "github.com/croft-dev/croft/api/v1"
	"github.com/croft-dev/croft/internal/auth/cloud"
	"github.com/croft-dev/croft/internal/config"
	"github.com/croft-dev/croft/internal/delivery/graph"
	"github.com/croft-dev/croft/internal/delivery/promotion"
	"github.com/croft-dev/croft/internal/delivery/render"
	"github.com/croft-dev/croft/internal/delivery/source/fetch"
	"github.com/croft-dev/croft/internal/delivery/source/webhook"
	"github.com/croft-dev/croft/internal/delivery/state"
	"github.com/croft-dev/croft/internal/delivery/syncset"
	"github.com/croft-dev/croft/internal/fleet/protocol"
	"github.com/croft-dev/croft/internal/kube/identity"
	"github.com/croft-dev/croft/internal/kube/scope"
)

// workers are goroutines, most of which wait for a status write. It is the shares that bound the work.
const workers = 128

// startTimeout bounds the wait for the caches and the stored state of every Sync.
const startTimeout = 15 * time.Minute

// Options configure the controller.
type Options struct {
	// Namespace is the instance's.
	Namespace string
	// Scope says whose Syncs are this instance's.
	Scope scope.Scope
	// Settings stay as they are for as long as the controller runs.
	Settings config.Delivery
	// ClusterName is what objects that name their clusters are matched against.
	ClusterName string
	// Board leads to the fleet. It is nil in an instance that has none.
	Board *protocol.Board

	// Accounts prove the right to a cloud identity. The Fetcher's Clouds act for it.
	Accounts *cloud.Accounts
	Fetcher  fetch.Fetcher
	Renderer *render.Pool
	// AllowsSource refuses a URL that the rules of a namespace's tenant forbid.
	AllowsSource func(namespace *corev1.Namespace, url string) error
	// Pushes receives push webhooks. Nil means that they are off.
	Pushes *webhook.Receiver
	// Review checks what a Promotion is about to write.
	Review promotion.Reviewer
	Clock  clock.PassiveClock
}

func (o Options) instance() identity.Instance {
	return identity.Instance{Namespace: o.Namespace, DefaultAccount: o.Settings.DefaultServiceAccount, Scoped: o.Scope.Namespaced}
}

// Setup adds the Sync and the Promotion controller to a manager.
func Setup(mgr manager.Manager, options Options) error {
	live, err := client.New(mgr.GetConfig(), client.Options{HTTPClient: mgr.GetHTTPClient(), Scheme: mgr.GetScheme(), Mapper: mgr.GetRESTMapper()})
	if err != nil {
		return err
	}
	if err := mgr.GetFieldIndexer().IndexField(context.Background(), &croftv1.Sync{}, selectingIndex, indexSelecting); err != nil {
		return err
	}
	r := &reconciler{
		Options: options, log: mgr.GetLogger().WithName("sync"), cached: mgr.GetClient(), live: syncset.Client{Client: live},
		events: syncset.Recorder{EventRecorder: mgr.GetEventRecorder("croft")},
		store:  state.Store{Client: live, Namespace: options.Namespace, HistoryLimit: options.Settings.HistoryLimit}, statusWrites: make(chan struct{}, statusWriters),
		syncs: map[graph.Key]*tracked{}, stored: sets.New[graph.Key](), causes: map[graph.Key][]string{}, started: make(chan struct{}),
	}
	if err := r.setUpPromotions(mgr); err != nil {
		return err
	}
	syncs := builder.TypedControllerManagedBy[graph.Key](mgr).Named("sync").
		WithOptions(controller.TypedOptions[graph.Key]{
			MaxConcurrentReconciles: workers, CacheSyncTimeout: startTimeout,
			RateLimiter: workqueue.NewTypedItemExponentialFailureRateLimiter[graph.Key](50*time.Millisecond, time.Minute),
		}).
		WatchesRawSource(eventsource.TypedFunc[graph.Key](func(ctx context.Context, queue workqueue.TypedRateLimitingInterface[graph.Key]) error {
			return r.start(logr.NewContext(ctx, r.log), mgr, queue)
		})).
		Watches(&corev1.Namespace{}, r.wakes("its namespace changed", func(ctx context.Context, namespace client.Object) []graph.Key {
			return append(r.syncsIn(ctx, namespace.GetName()), r.selectingSyncs(ctx)...)
		}))
	if !options.Scope.Namespaced {
		syncs = syncs.Watches(&croftv1.Tenant{}, r.wakes("its Tenant changed", r.syncsOfTenant)).
			Watches(&croftv1.Freeze{}, r.wakes("a Freeze changed", r.everySync))
	}
	if options.Board != nil {
		everySet := r.wakes("a generator's input changed", func(ctx context.Context, _ client.Object) []graph.Key { return r.keysOf(ctx, &croftv1.SyncSetList{}) })
		syncs = syncs.
			Watches(&croftv1.Cluster{}, r.wakes("its Cluster changed", func(ctx context.Context, cluster client.Object) []graph.Key {
				return r.syncsFor(ctx, cluster.GetName())
			}), builder.WithPredicates(predicate.Funcs{UpdateFunc: func(change event.UpdateEvent) bool { return !onlyReports(change) }})).
			Watches(&croftv1.Cluster{}, handler.TypedFuncs[client.Object, graph.Key]{UpdateFunc: r.takeReport}).
			Watches(&croftv1.Cluster{}, r.wakes("a Freeze may select otherwise", r.everySyncIfFrozen), builder.WithPredicates(protocol.Relabelled)).
			Watches(&croftv1.Tenant{}, r.wakes("a Freeze may select otherwise", r.everySyncIfFrozen), builder.WithPredicates(predicate.Funcs{
				CreateFunc: func(event.CreateEvent) bool { return false }, UpdateFunc: predicate.LabelChangedPredicate{}.Update,
			})).
			Watches(&croftv1.Cluster{}, everySet, builder.WithPredicates(protocol.Relabelled)).
			Watches(&croftv1.Tenant{}, everySet, builder.WithPredicates(protocol.Relabelled))
	}
	return syncs.Complete(r)
}

// wakes is a handler that queues the Syncs that an object concerns.
func (r *reconciler) wakes(cause string, concerned func(context.Context, client.Object) []graph.Key) handler.TypedEventHandler[client.Object, graph.Key] {
	return handler.TypedEnqueueRequestsFromMapFunc(func(ctx context.Context, object client.Object) []graph.Key {
		keys := concerned(ctx, object)
		for _, key := range keys {
			r.noteCause(key, cause)
		}
		return keys
	})
}

func (r *reconciler) everySync(ctx context.Context, _ client.Object) []graph.Key {
	return append(r.keysOf(ctx, &croftv1.SyncList{}), r.keysOf(ctx, &croftv1.SyncSetList{})...)
}

func (r *reconciler) everySyncIfFrozen(ctx context.Context, changed client.Object) []graph.Key {
	if len(r.keysOf(ctx, &croftv1.FreezeList{})) == 0 {
		return nil
	}
	return r.everySync(ctx, changed)
}

func (r *reconciler) syncsOfTenant(ctx context.Context, tenant client.Object) (keys []graph.Key) {
	for _, namespace := range tenant.(*croftv1.Tenant).Status.Namespaces {
		keys = append(keys, r.syncsIn(ctx, namespace)...)
	}
	return keys
}

func (r *reconciler) syncsIn(ctx context.Context, namespace string) []graph.Key {
	if !r.Scope.Watches(namespace) {
		return nil
	}
	return append(r.keysOf(ctx, &croftv1.SyncList{}, client.InNamespace(namespace)), r.keysOf(ctx, &croftv1.SyncSetList{}, client.InNamespace(namespace))...)
}

func (r *reconciler) syncsFor(ctx context.Context, cluster string) []graph.Key {
	return r.keysOf(ctx, &croftv1.SyncList{}, client.MatchingFields{protocol.ClusterIndex: cluster})
}

// keysOf lists Syncs or SyncSets from the cache.
func (r *reconciler) keysOf(ctx context.Context, list client.ObjectList, options ...client.ListOption) (keys []graph.Key) {
	utilruntime.HandleError(r.cached.List(ctx, list, append(options, client.UnsafeDisableDeepCopy)...))
	utilruntime.HandleError(meta.EachListItem(list, func(item runtime.Object) error {
		keys = append(keys, graph.KeyOf(item.(client.Object)))
		return nil
	}))
	return keys
}
