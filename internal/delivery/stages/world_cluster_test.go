package stages_test

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	croftv1 "github.com/croft-dev/croft/api/v1"
	"github.com/croft-dev/croft/internal/delivery/graph"
	"github.com/croft-dev/croft/internal/delivery/health"
	"github.com/croft-dev/croft/internal/delivery/plan"
	"github.com/croft-dev/croft/internal/kube/identity"
	"github.com/croft-dev/croft/internal/kube/manifest"
)

// cluster is what the API server holds.
type cluster struct {
	// syncs are never changed in place.
	syncs   map[graph.Key]*croftv1.Sync
	objects map[manifest.Ref]*object
	// others are read by the controller, and applied by nobody.
	others  map[string]client.Object
	version int
	// refusals are the answers to every write of an object.
	refusals map[manifest.Ref]health.Status
	// frozen objects fail the dry run of any change.
	frozen map[manifest.Ref]bool
	// accountless Syncs run as an account that does not exist.
	accountless  map[graph.Key]bool
	cascadeError error
	// powerless identities may write nothing of another Sync's, and use no Cluster.
	powerless map[identity.User]bool
	// writes counts those to objects that Syncs apply.
	writes int
}

// object is one that a Sync has applied.
type object struct {
	manifest.Ref
	uid    types.UID
	holder graph.Key
	json   json.RawMessage
	digest string
	// crashed is a failure that no commit has caused.
	crashed bool
	// These are what others have done to it.
	ownsClaim, finalizer bool
	asks                 plan.OptOut
}

func newCluster() cluster {
	return cluster{
		syncs: map[graph.Key]*croftv1.Sync{}, objects: map[manifest.Ref]*object{}, others: map[string]client.Object{},
		refusals: map[manifest.Ref]health.Status{}, powerless: map[identity.User]bool{},
		frozen: map[manifest.Ref]bool{}, accountless: map[graph.Key]bool{},
	}
}

func (c *cluster) nextVersion() string {
	c.version++
	return strconv.Itoa(c.version)
}

// update creates or changes a Sync.
func (w *world) update(key graph.Key, change func(*croftv1.Sync)) *croftv1.Sync {
	before := w.syncs[key]
	if before == nil {
		before = &croftv1.Sync{ObjectMeta: metav1.ObjectMeta{
			Namespace: key.Namespace, Name: key.Spelling(), UID: types.UID(w.nextVersion()), Annotations: map[string]string{},
			CreationTimestamp: metav1.NewTime(w.now()).Rfc3339Copy(),
		}}
	}
	sync := before.DeepCopy()
	change(sync)
	if !reflect.DeepEqual(sync.Spec, before.Spec) {
		sync.Generation++
	}
	sync.ResourceVersion, w.syncs[key] = w.nextVersion(), sync
	if set, isSet := w.others[otherKey(&croftv1.SyncSet{}, client.ObjectKey{Namespace: key.Namespace, Name: key.Name})]; isSet && key.Set {
		set.SetGeneration(sync.Generation)
	}
	w.showSync(key)
	return sync
}

func (w *world) annotate(key graph.Key, name, value string) {
	w.logf("%s gets %s=%s", key, name, value)
	w.update(key, func(sync *croftv1.Sync) { sync.Annotations[name] = value })
}

func (w *world) suspend(key graph.Key, suspend bool) {
	w.logf("%s gets suspend: %v", key, suspend)
	w.update(key, func(sync *croftv1.Sync) { sync.Spec.Suspend = suspend })
}

// deleteSync leaves it to the controller to take the finalizer off.
func (w *world) deleteSync(key graph.Key) {
	w.update(key, func(sync *croftv1.Sync) {
		sync.DeletionTimestamp, sync.Finalizers = &metav1.Time{Time: w.now()}, []string{croftv1.CascadeFinalizer}
	})
}

func (w *world) removeSync(key graph.Key) {
	w.logf("%s is gone", key)
	delete(w.syncs, key)
	delete(w.objects, key.Ref())
	w.showSync(key)
}

// showSync is the informer, which lags.
func (w *world) showSync(key graph.Key) {
	w.soon(func() {
		if sync := w.syncs[key]; sync == nil {
			w.env.Graph.Remove(key)
			w.enqueue(key)
		} else if w.env.Graph.Observe(sync) {
			w.enqueue(key)
		}
		w.objectChanged(key.Ref())
	})
}

func (w *world) objectChanged(ref manifest.Ref) {
	for _, key := range w.watchers[ref] {
		w.wake(key, ref.Name)
	}
}

func otherKey(object client.Object, key client.ObjectKey) string {
	return fmt.Sprintf("%T %s", object, key)
}

// put stores an object that the controller reads, and wakes every Sync.
func (w *world) put(object client.Object) {
	w.others[otherKey(object, client.ObjectKeyFromObject(object))] = object
	for _, key := range slices.SortedFunc(maps.Keys(w.syncs), graph.Key.Compare) {
		w.enqueue(key)
	}
}

// reader has Croft's CRDs, its namespace and every ServiceAccount, besides what has been put.
type reader struct{ *world }

func (r reader) Get(_ context.Context, key client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	if found, has := r.others[otherKey(into, key)]; has {
		reflect.ValueOf(into).Elem().Set(reflect.ValueOf(found.DeepCopyObject()).Elem())
		return nil
	}
	switch into.(type) {
	case *metav1.PartialObjectMetadata, *corev1.ServiceAccount:
		return nil
	}
	return apierrors.NewNotFound(schema.GroupResource{}, key.Name)
}

func (r reader) List(_ context.Context, into client.ObjectList, _ ...client.ListOption) error {
	var items []runtime.Object
	for _, key := range slices.Sorted(maps.Keys(r.others)) {
		if fmt.Sprintf("%TList", r.others[key]) == fmt.Sprintf("%T", into) {
			items = append(items, r.others[key])
		}
	}
	return meta.SetList(into, items)
}

// liveReader asks the API server, which takes time.
type liveReader struct{ reader }

func (r liveReader) Get(ctx context.Context, key client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	r.overlap()
	return r.reader.Get(ctx, key, into)
}
