package apply

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/klog/v2"

	"github.com/croft-dev/croft/internal/kube/openapi"
)

var (
	realApply = metav1.ApplyOptions{FieldManager: FieldManager, Force: true}
	dryApply  = metav1.ApplyOptions{FieldManager: FieldManager, Force: true, DryRun: []string{metav1.DryRunAll}}
	dryCreate = metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}}
)

// errUnseen says that an object which was taken to be new exists, and has values that the write would change.
var errUnseen = apierrors.NewConflict(schema.GroupResource{}, "", errors.New("it exists already"))

// writer brings one object to its content. It may outlive the pass, so it holds nothing that a pass changes.
type writer struct {
	cluster *Cluster
	mapped  mapping
	objects dynamic.ResourceInterface
	content *unstructured.Unstructured
	// findings are what a chart has got wrong.
	findings openapi.Findings
	takeover takeover
	// live is set if the object has been read, and exists.
	live *unstructured.Unstructured
	// unseen is set if only the watch says that there is no such object, which cannot see those that lack Croft's label.
	unseen bool
}

// write applies the content, and removes what the managers that it takes over from had added.
func (w writer) write(ctx context.Context) (*unstructured.Unstructured, error) {
	live, _, err := w.apply(ctx, false)
	if err != nil {
		return nil, err
	}
	w.live, err = w.takeover.run(ctx, w.objects, live)
	if w.live == nil || err != nil {
		return live, err
	}
	w.content, w.unseen = w.content.DeepCopy(), false
	w.content.SetResourceVersion("")
	live, _, err = w.apply(ctx, false)
	return live, err
}

// dryRun gives the object as write would leave it.
func (w writer) dryRun(ctx context.Context) (*unstructured.Unstructured, error) {
	applied, updated, err := w.apply(ctx, true)
	if err != nil || updated || w.live == nil {
		return applied, err
	}
	return w.afterTakeover(ctx, applied)
}

// apply is a server-side apply, or an update where that cannot get from the live object to the wanted one.
func (w writer) apply(ctx context.Context, dry bool) (_ *unstructured.Unstructured, updated bool, _ error) {
	if repeats := w.findings.Has(openapi.RepeatedKey); repeats || w.live != nil && hasEmpty(w.content.Object) {
		u, err := w.newUpdate(ctx)
		if err != nil {
			return nil, false, err
		}
		if repeats || u.empties() {
			written, err := u.run(ctx, dry)
			return w.orWithoutObstacles(ctx, dry, written, true, err)
		}
	}
	options := realApply
	if dry {
		options = dryApply
	}
	options.Force = !w.unseen
	applied, err := w.objects.Apply(ctx, w.content.GetName(), w.content, options)
	if w.unseen && apierrors.IsConflict(err) {
		return nil, false, errUnseen
	}
	return w.orWithoutObstacles(ctx, dry, applied, false, err)
}

func (u update) empties() bool {
	_, m := u.merged()
	return m.empties
}

// orWithoutObstacles passes on the result of a write, unless that was refused only for what the live object has left over.
func (w writer) orWithoutObstacles(ctx context.Context, dry bool, written *unstructured.Unstructured, updated bool, refusal error) (*unstructured.Unstructured, bool, error) {
	if !apierrors.IsInvalid(refusal) || isImmutable(refusal) {
		return written, updated, refusal
	}
	if w.live == nil {
		// An identity that may not read the object gets the refusal.
		w.live, _ = getIfExists(ctx, w.objects, w.content.GetName())
	}
	if w.live == nil {
		return nil, false, refusal
	}
	u, err := w.newUpdate(ctx)
	if err != nil {
		return nil, false, err
	}
	obstacles, found, err := u.obstacles(ctx, refusal)
	if !found || err != nil {
		return nil, false, cmp.Or(err, refusal)
	}
	if !dry && len(obstacles) > 0 {
		logr.FromContextOrDiscard(ctx).Info("removing fields that are in the way of a change", "kind", w.content.GetKind(), "object", klog.KObj(w.content), "fields", obstacles)
	}
	written, err = u.run(ctx, dry, obstacles...)
	return written, true, err
}

// hasEmpty reports whether a value has an empty map or list, which an apply could turn into null.
func hasEmpty(value any) bool {
	switch value := value.(type) {
	case map[string]any:
		return len(value) == 0 || slices.ContainsFunc(slices.Collect(maps.Values(value)), hasEmpty)
	case []any:
		return len(value) == 0 || slices.ContainsFunc(value, hasEmpty)
	}
	return false
}

// afterTakeover takes out of a dry run's result the fields that go with their managers. No dry run builds on another,
// so the server is then asked to patch the live object to that, which puts back the fields that have defaults.
func (w writer) afterTakeover(ctx context.Context, applied *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	stripped, err := w.takeover.without(applied)
	if stripped == nil || err != nil {
		return applied, err
	}
	stripped.SetManagedFields(w.live.GetManagedFields())
	// A patch that held a version would conflict with any write of a status meanwhile.
	stripped.SetResourceVersion(w.live.GetResourceVersion())
	from, _ := w.live.MarshalJSON() // Both were decoded from JSON.
	to, _ := stripped.MarshalJSON()
	patch, err := jsonpatch.CreateMergePatch(from, to)
	if err != nil {
		return nil, err
	}
	if defaulted, err := w.objects.Patch(ctx, w.live.GetName(), types.MergePatchType, patch, metav1.PatchOptions{DryRun: []string{metav1.DryRunAll}}); err == nil {
		return defaulted, nil
	}
	return stripped, nil
}
