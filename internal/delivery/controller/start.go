package controller

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	croftv1 "github.com/croft-dev/croft/api/v1"
	"github.com/croft-dev/croft/internal/delivery/budget"
	"github.com/croft-dev/croft/internal/delivery/graph"
	"github.com/croft-dev/croft/internal/delivery/health"
	"github.com/croft-dev/croft/internal/delivery/notify"
	"github.com/croft-dev/croft/internal/delivery/render"
	"github.com/croft-dev/croft/internal/delivery/source"
	"github.com/croft-dev/croft/internal/delivery/source/fetch"
	"github.com/croft-dev/croft/internal/delivery/stages"
	"github.com/croft-dev/croft/internal/delivery/state"
	"github.com/croft-dev/croft/internal/delivery/syncset"
	"github.com/croft-dev/croft/internal/kube"
	"github.com/croft-dev/croft/internal/kube/metrics"
)

// start runs once this replica leads. No pass runs before it has returned, by when the graph holds every Sync and its stored facts.
func (r *reconciler) start(ctx context.Context, mgr manager.Manager, queue workqueue.TypedInterface[graph.Key]) (err error) {
	r.wake = func(sync graph.Key, cause string) {
		r.noteCause(sync, cause)
		if !r.promotions.take(sync) {
			queue.Add(sync)
		}
	}
	r.shares, r.reports = newShares(queue.Add), newShares(queue.Add)
	r.graph = graph.NewStore(func(namespace string) bool { return r.Scope.Handles(r.namespace(ctx, namespace)) }, r.wake)
	limits := &notify.Limits{}
	r.newSender = func(sync graph.Key) *notify.Sender {
		return notify.NewSender(ctx, clock.RealClock{}, limits, func() { r.wake(sync, "a notification was sent or given up") })
	}
	// The worker's start then overlaps with the download.
	r.Fetcher.OnDownload = r.Renderer.Warm
	r.feeds = fetch.NewFeeds(ctx, r.Fetcher, func(sync graph.Key) { r.wake(sync, "a fetch finished") })
	r.feeds.Budget = budget.NewLedger(r.Settings.Limits.Tenant(), func(sync graph.Key) { r.wake(sync, "its tenant has room again") })
	r.comments = &comments{life: ctx, options: source.Options(r.Fetcher), sets: map[graph.Key]*commenter{}, done: r.commented}
	r.env = &stages.Env{
		HistoryLimit: r.Settings.HistoryLimit, Comments: r.comments,
		Instance: r.instance(), ClusterName: r.ClusterName, Overrides: r.Settings.Workloads, Mirrors: r.Fetcher.Mirrors, Plugins: r.Settings.Plugins, Clouds: r.Fetcher.Clouds, AllowsSource: r.AllowsSource,
		Clock: r.Clock, Graph: r.graph, Cached: r.cached, Live: r.live, Feeds: r.feeds, Renderer: renderer{r}, Budget: r.feeds.Budget, Board: r.Board,
	}
	r.graph.IsLocal = func(cluster string) bool { return r.env.IsLocal(ctx, cluster) }
	if r.env.HealthChecks, err = health.Compile(r.Settings.Health.Checks); err != nil {
		return err
	}
	if r.clusters, err = newClusters(ctx, mgr, r.Options, r.wake); err != nil {
		return err
	}
	if r.credentials, err = newCredentials(ctx, mgr, r.Options, r.wake); err != nil {
		return err
	}
	if r.Board != nil {
		r.Board.OnRoute(func(cluster string) {
			for _, sync := range r.syncsFor(ctx, cluster) {
				r.wake(sync, "the way to its cluster changed")
			}
		})
	}
	if err = r.followSyncs(ctx, mgr); err == nil {
		err = kube.Retry(ctx, time.Second, func() error { return r.restore(ctx) })
	}
	if ctx.Err() != nil {
		return nil
	} else if err == nil {
		close(r.started)
	}
	return err
}

// followSyncs feeds the graph from the cache, and returns once it has caught up.
func (r *reconciler) followSyncs(ctx context.Context, mgr manager.Manager) error {
	observe := func(object any) {
		sync, isSync := object.(*croftv1.Sync)
		if !isSync {
			sync = syncset.AsSync(object.(*croftv1.SyncSet))
		}
		if r.graph.Observe(sync) {
			r.wake(graph.KeyOf(sync), "it changed")
		}
	}
	handlers := cache.ResourceEventHandlerFuncs{AddFunc: observe, UpdateFunc: func(_, object any) { observe(object) }, DeleteFunc: func(object any) {
		if last, missed := object.(cache.DeletedFinalStateUnknown); missed {
			object = last.Obj
		}
		key := graph.KeyOf(object.(client.Object))
		r.graph.Remove(key)
		r.wake(key, "it was deleted")
	}}
	// The graph asks which namespaces are this instance's.
	if _, err := mgr.GetCache().GetInformer(ctx, &corev1.Namespace{}); err != nil {
		return err
	}
	for _, kind := range []client.Object{&croftv1.Sync{}, &croftv1.SyncSet{}} {
		var registration cache.ResourceEventHandlerRegistration
		// Discovery lists a new CRD a moment after it is established.
		if err := kube.Retry(ctx, 100*time.Millisecond, func() error {
			informer, err := mgr.GetCache().GetInformer(ctx, kind)
			if err == nil {
				registration, err = informer.AddEventHandler(handlers)
			}
			return err
		}); err != nil {
			return err
		}
		if !cache.WaitForCacheSync(ctx.Done(), registration.HasSynced) {
			return ctx.Err()
		}
	}
	return nil
}

// restore loads the state of every Sync, a page of Secrets at a time.
func (r *reconciler) restore(ctx context.Context) error {
	restored := map[*tracked]*croftv1.Sync{}
	err := r.store.Each(ctx, func(key graph.Key, file *state.File) error {
		r.stored.Insert(key)
		sync, namespace := r.graph.Sync(key), r.namespace(ctx, key.Namespace)
		if sync == nil || !r.Scope.Handles(namespace) {
			r.wake(key, "it has state, and may have been deleted while no controller ran")
			return nil
		}
		one := r.newTracked(sync, file)
		r.syncs[key], restored[one] = one, sync
		return one.runner.Restore(ctx, sync, namespace)
	})
	if err != nil {
		r.log.Error(err, "reading the stored state")
		return err
	}
	for one, sync := range restored {
		one.runner.RestorePlans(ctx, sync, r.namespace(ctx, sync.Namespace))
	}
	r.log.Info("stored state restored", "syncs", len(restored))
	return nil
}

// renderer is the pool as the stages see it.
type renderer struct{ *reconciler }

func (r renderer) Start(ctx context.Context, sync graph.Key, owner string, inputs render.Inputs, request render.Request) stages.Job {
	metrics.Renders.Inc()
	return r.Renderer.Start(ctx, owner, inputs, request, func() { r.wake(sync, "its render finished") })
}
