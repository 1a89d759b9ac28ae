package fleet

import (
	"context"
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	croftv1 "github.com/croft-dev/croft/api/v1"
	"github.com/croft-dev/croft/internal/identity"
	"github.com/croft-dev/croft/internal/kube"
)

const (
	// ClusterIndex finds the Syncs for a cluster in the manager's cache.
	ClusterIndex = "cluster"
	hubWorkers   = 8
	// gatherTime lets the Syncs that one commit changes reach a member in one write.
	gatherTime = 200 * time.Millisecond
)

type queue = workqueue.TypedRateLimitingInterface[reconcile.Request]

// Relabelled passes the events that can change which clusters or tenants a selector matches.
var Relabelled = predicate.Or[client.Object](kube.Replaced, predicate.GenerationChangedPredicate{}, predicate.LabelChangedPredicate{})

// Setup lets a cluster-wide instance be a hub, an agent, or both. Neither costs anything until there is a Cluster or a join token.
func Setup(ctx context.Context, mgr manager.Manager, namespace string, board *Board) error {
	as := func(user identity.User) (client.Client, error) {
		asUser, err := user.Client(mgr.GetHTTPClient())
		if err != nil {
			return nil, err
		}
		return client.New(mgr.GetConfig(), client.Options{HTTPClient: asUser, Scheme: mgr.GetScheme(), Mapper: mgr.GetRESTMapper()})
	}
	platform, err := as(identity.Account(namespace, identity.PlatformAccount))
	if err != nil {
		return err
	}
	clients, err := kubernetes.NewForConfigAndClient(mgr.GetConfig(), mgr.GetHTTPClient())
	if err != nil {
		return err
	}
	return errors.Join(
		mgr.GetFieldIndexer().IndexField(ctx, &croftv1.Sync{}, ClusterIndex, clusterOf),
		setUpHub(mgr, clients, &hub{namespace: namespace, cached: mgr.GetClient(), platform: platform, board: board}),
		setUpAgent(mgr, clients, &agent{namespace: namespace, cached: mgr.GetClient(), platform: platform, as: as, events: mgr.GetEventRecorder("croft"), placer: newPlacer(platform)}),
		builder.ControllerManagedBy(mgr).Named("fleet-grants").For(&croftv1.Tenant{}, builder.WithPredicates(Relabelled)).WithOptions(withWorkers(1)).
			Watches(&croftv1.Cluster{}, everyOne(mgr.GetClient(), &croftv1.TenantList{}), builder.WithPredicates(Relabelled)).
			Complete(grants{cached: mgr.GetClient(), platform: platform}))
}

func clusterOf(sync client.Object) []string {
	if cluster := sync.(*croftv1.Sync).Spec.Cluster; cluster != "" {
		return []string{string(cluster)}
	}
	return nil
}

func setUpHub(mgr manager.Manager, clients kubernetes.Interface, h *hub) error {
	return builder.ControllerManagedBy(mgr).For(&croftv1.Cluster{}).WithOptions(withWorkers(hubWorkers)).
		Watches(&croftv1.Tenant{}, everyOne(h.cached, &croftv1.ClusterList{}), builder.WithPredicates(predicate.Funcs{UpdateFunc: placementChanged})).
		Watches(&croftv1.Sync{}, handler.EnqueueRequestsFromMapFunc(func(_ context.Context, sync client.Object) (requests []reconcile.Request) {
			for _, cluster := range clusterOf(sync) {
				requests = append(requests, requestFor(cluster))
			}
			return requests
		}), builder.WithPredicates(kube.Replaced)).
		WatchesRawSource(source.Func(func(ctx context.Context, work queue) error {
			h.board.onPost(func(cluster string) { work.AddAfter(requestFor(cluster), gatherTime) })
			h.secrets = watchSecrets(clients, h.namespace, func(options *metav1.ListOptions) { options.LabelSelector = memberLabel },
				func(secret *corev1.Secret) { work.Add(requestFor(secret.Labels[memberLabel])) })
			return h.secrets.start(ctx)
		})).Complete(h)
}

func placementChanged(change event.UpdateEvent) bool {
	before, after := change.ObjectOld.(*croftv1.Tenant), change.ObjectNew.(*croftv1.Tenant)
	return (before.Spec.Clusters != nil || after.Spec.Clusters != nil) && (Relabelled.Update(change) || !slices.Equal(before.Status.Namespaces, after.Status.Namespaces))
}

func setUpAgent(mgr manager.Manager, clients kubernetes.Interface, a *agent) error {
	placed := handler.EnqueueRequestsFromMapFunc(func(_ context.Context, object client.Object) []reconcile.Request {
		if object.GetLabels()[croftv1.HubLabel] == "" {
			return nil
		}
		return []reconcile.Request{{}}
	})
	return builder.ControllerManagedBy(mgr).Named("agent").WithOptions(withWorkers(1)).
		Watches(&croftv1.Sync{}, placed).Watches(&croftv1.Tenant{}, placed).
		WatchesRawSource(source.Func(func(ctx context.Context, work queue) error {
			a.life, a.wake = ctx, func() { work.Add(reconcile.Request{}) }
			a.secrets = watchSecrets(clients, a.namespace, named(HubSecret), func(*corev1.Secret) { a.wake() })
			return a.secrets.start(ctx)
		})).Complete(a)
}

func (w *secretWatch) start(ctx context.Context) error {
	go w.informer.RunWithContext(ctx)
	cache.WaitForCacheSync(ctx.Done(), w.informer.HasSynced)
	return nil
}

func withWorkers(workers int) controller.Options {
	return controller.Options{
		MaxConcurrentReconciles: workers,
		RateLimiter:             workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](100*time.Millisecond, Heartbeat/4),
	}
}

// everyOne enqueues all the objects of a cluster-scoped kind.
func everyOne(cached client.Reader, kind client.ObjectList) handler.EventHandler {
	return handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, _ client.Object) (requests []reconcile.Request) {
		list := kind.DeepCopyObject().(client.ObjectList)
		utilruntime.HandleError(errors.Join(cached.List(ctx, list, client.UnsafeDisableDeepCopy), meta.EachListItem(list, func(item runtime.Object) error {
			requests = append(requests, requestFor(item.(client.Object).GetName()))
			return nil
		})))
		return requests
	})
}

func requestFor(name string) reconcile.Request {
	return reconcile.Request{NamespacedName: client.ObjectKey{Name: name}}
}
