package hub

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	croftv1 "github.com/croft-dev/croft/api/v1"
	"github.com/croft-dev/croft/internal/fleet/protocol"
	"github.com/croft-dev/croft/internal/kube"
	"github.com/croft-dev/croft/internal/kube/watch"
)

// hubWorkers outnumber the writers of statuses, so that a busy API server takes a commit's assignments first.
const hubWorkers = 24

func clusterOf(sync client.Object) []string {
	if cluster := sync.(*croftv1.Sync).Spec.Cluster; cluster != "" {
		return []string{string(cluster)}
	}
	return nil
}

// Setup adds the hub's controllers to a manager. platform acts as the instance's platform account.
func Setup(ctx context.Context, mgr manager.Manager, clients kubernetes.Interface, namespace string, platform client.Client, board *protocol.Board, clouds Clouds) error {
	return errors.Join(
		mgr.GetFieldIndexer().IndexField(ctx, &croftv1.Sync{}, protocol.ClusterIndex, clusterOf),
		mgr.GetFieldIndexer().IndexField(ctx, &croftv1.Cluster{}, protocol.LocalIndex, func(cluster client.Object) []string {
			return []string{strconv.FormatBool(cluster.(*croftv1.Cluster).Spec.Local)}
		}),
		setUpClusters(mgr, clients, &hub{namespace: namespace, cached: mgr.GetClient(), platform: platform, board: board, clouds: clouds, renewals: newRenewals()}),
		setUpUsage(mgr, platform),
		builder.ControllerManagedBy(mgr).Named("fleet-grants").For(&croftv1.Tenant{}, builder.WithPredicates(protocol.Relabelled)).WithOptions(protocol.WithWorkers(1)).
			Watches(&croftv1.Cluster{}, everyOne(mgr.GetClient(), &croftv1.TenantList{}), builder.WithPredicates(protocol.Relabelled)).
			Complete(grants{cached: mgr.GetClient(), platform: platform}))
}

func setUpClusters(mgr manager.Manager, clients kubernetes.Interface, h *hub) error {
	return builder.ControllerManagedBy(mgr).For(&croftv1.Cluster{}).WithOptions(protocol.WithWorkers(hubWorkers)).
		Watches(&croftv1.Tenant{}, everyOne(h.cached, &croftv1.ClusterList{}), builder.WithPredicates(predicate.Funcs{UpdateFunc: placementChanged})).
		Watches(&croftv1.Sync{}, handler.EnqueueRequestsFromMapFunc(func(_ context.Context, sync client.Object) (requests []reconcile.Request) {
			for _, cluster := range clusterOf(sync) {
				requests = append(requests, requestFor(cluster))
			}
			return requests
		}), builder.WithPredicates(kube.Replaced)).
		Watches(&croftv1.Sync{}, handler.Funcs{UpdateFunc: h.afterRelease}).
		Watches(&croftv1.Freeze{}, everyOne(h.cached, &croftv1.ClusterList{})).
		WatchesRawSource(source.Func(func(ctx context.Context, work protocol.Queue) error {
			h.gathering = &gathering{release: func(cluster string) { work.Add(requestFor(cluster)) }}
			h.board.OnPost(h.gathering.add)
			h.secrets = protocol.WatchSecrets(ctx, clients, watch.Selector{Namespace: h.namespace, Labels: protocol.MemberLabel},
				func(secret *corev1.Secret) { work.Add(requestFor(secret.Labels[protocol.MemberLabel])) })
			_ = h.secrets.WaitForSync(ctx) // It fails only when the manager stops.
			return nil
		})).Complete(h)
}

func placementChanged(change event.UpdateEvent) bool {
	before, after := change.ObjectOld.(*croftv1.Tenant), change.ObjectNew.(*croftv1.Tenant)
	return (protocol.ClustersOf(before) != nil || protocol.ClustersOf(after) != nil) &&
		(protocol.Relabelled.Update(change) || !slices.Equal(before.Status.Namespaces, after.Status.Namespaces) || !reflect.DeepEqual(before.Status.Profiles, after.Status.Profiles))
}

// afterRelease looks at what the tenants of a member that the hub pushes to use, once a Sync has changed that.
func (h *hub) afterRelease(_ context.Context, change event.UpdateEvent, work protocol.Queue) {
	before, after := change.ObjectOld.(*croftv1.Sync), change.ObjectNew.(*croftv1.Sync)
	if cluster := string(after.Spec.Cluster); cluster != "" && before.Status.Revision != after.Status.Revision && h.board.Route(cluster) != nil {
		work.AddAfter(requestFor(cluster), lookAgain)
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
