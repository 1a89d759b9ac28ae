// Package resources keeps a Tenant's spec.resources in its namespaces.
package resources

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	croftv1 "github.com/croft-dev/croft/api/v1"
	"github.com/croft-dev/croft/internal/follow"
	"github.com/croft-dev/croft/internal/kube"
)

// InventoryAnnotation lists, on a namespace, the resources that may be in it: one KIND.GROUP/NAME a line.
const InventoryAnnotation = "croft.dev/resources"

const fieldManager = "croft-tenancy"

// absentVersion is ignored by a create, and an object that has appeared meanwhile cannot have it.
const absentVersion = "1"

// Keeper writes and removes resources.
type Keeper struct {
	// Platform acts as the platform's account, as resources may be of any kind. It has no cache.
	Platform client.Client
	// Namespaces reads namespaces, from a cache.
	Namespaces client.Reader

	// written maps each namespace's UID to its receipts, so that a quiet pass makes no request.
	written sync.Map
}

// receipt says what was last applied, and what came of it.
type receipt struct {
	input   [sha256.Size]byte
	version string
}

// Keep makes a namespace hold its tenant's resources and no others of Croft's. One failure does not stop the rest.
func (k *Keeper) Keep(ctx context.Context, pass *follow.Pass, tenant *croftv1.Tenant, namespace *corev1.Namespace) error {
	entries, err := entriesFor(tenant, namespace)
	if err != nil {
		return err
	}
	var wanted []ref
	for _, entry := range entries {
		wanted = append(wanted, refOf(entry.object))
	}
	// What will be written is recorded first.
	recorded := inventory(namespace)
	if err := k.record(ctx, namespace, slices.Concat(recorded, wanted)); err != nil {
		return err
	}
	stored, _ := k.written.Load(namespace.UID)
	before, _ := stored.(map[ref]receipt)
	receipts := map[ref]receipt{}
	var failures []error
	for i, entry := range entries {
		if receipts[wanted[i]], err = k.ensure(ctx, pass, tenant.Name, namespace.Name, entry, before[wanted[i]], slices.Contains(recorded, wanted[i])); err != nil {
			failures = append(failures, fmt.Errorf("keeping %s in namespace %s: %w", wanted[i], namespace.Name, err))
		}
	}
	k.written.Store(namespace.UID, receipts)
	return errors.Join(append(failures, k.prune(ctx, tenant.Name, namespace, func(r ref) bool { return slices.Contains(wanted, r) }))...)
}

// Remove takes all of a tenant's resources out of a namespace.
func (k *Keeper) Remove(ctx context.Context, tenant string, namespace *corev1.Namespace) error {
	k.Forget(namespace.UID)
	return k.prune(ctx, tenant, namespace, func(ref) bool { return false })
}

// RemoveAccess takes out those that grant rights, and leaves what workloads may need.
func (k *Keeper) RemoveAccess(ctx context.Context, tenant string, namespace *corev1.Namespace) error {
	return k.prune(ctx, tenant, namespace, func(r ref) bool { return r.Kind != "RoleBinding" })
}

// Forget drops what is remembered of a namespace.
func (k *Keeper) Forget(namespace types.UID) { k.written.Delete(namespace) }

func (k *Keeper) ensure(ctx context.Context, pass *follow.Pass, tenant, namespace string, entry entry, last receipt, recorded bool) (receipt, error) {
	object := entry.object
	kind := object.GroupVersionKind()
	mapping, err := k.Platform.RESTMapper().RESTMapping(kind.GroupKind(), kind.Version)
	if err != nil {
		return receipt{}, err
	}
	if mapping.Scope.Name() != meta.RESTScopeNameNamespace {
		return receipt{}, errors.New("this kind is not namespaced")
	}
	originalVersion := ""
	if entry.from != "" {
		if err := k.checkOutside(ctx, entry.from); err != nil {
			return receipt{}, err
		}
		originalVersion = pass.Version(follow.Target{Resource: mapping.Resource, Namespace: entry.from, Name: object.GetName()}, entry.from, object.GetName())
	}
	encoded, _ := json.Marshal([]any{object, entry.from, originalVersion}) // It was decoded from JSON.
	now := receipt{sha256.Sum256(encoded), pass.Version(follow.Target{Resource: mapping.Resource, TenantLabel: croftv1.ResourceOfLabel}, namespace, object.GetName())}
	if now == last {
		return last, nil
	}
	if entry.from != "" {
		if err := k.Platform.Get(ctx, client.ObjectKey{Namespace: entry.from, Name: object.GetName()}, object); err != nil {
			return receipt{}, fmt.Errorf("reading the original in namespace %s: %w", entry.from, err)
		}
		object = copyOf(object)
	}
	object.SetNamespace(namespace)
	object.SetLabels(labels.Merge(object.GetLabels(), labels.Set{croftv1.ResourceOfLabel: tenant}))
	if err := k.apply(ctx, tenant, object, recorded, last == receipt{}); err != nil {
		return receipt{}, err
	}
	now.version = object.GetResourceVersion()
	return now, nil
}

func (k *Keeper) checkOutside(ctx context.Context, name string) error {
	home := &corev1.Namespace{}
	if err := k.Namespaces.Get(ctx, client.ObjectKey{Name: name}, home); err != nil {
		return fmt.Errorf("reading the original's namespace: %w", err)
	}
	if holder := home.Labels[croftv1.TenantLabel]; holder != "" {
		return fmt.Errorf("the original is in namespace %s of tenant %s; move it outside every tenant", name, holder)
	}
	return nil
}

// apply never takes over an object that Croft did not make. seen says that it may have been written before, and unknown that there is no receipt for it.
func (k *Keeper) apply(ctx context.Context, tenant string, object *unstructured.Unstructured, seen, unknown bool) error {
	if !seen {
		// Mostly it is new. If it is not, this changes nothing.
		fresh := object.DeepCopy()
		fresh.SetResourceVersion(absentVersion)
		if kube.Apply(ctx, k.Platform, fresh, fieldManager) == nil {
			object.SetResourceVersion(fresh.GetResourceVersion())
			return nil
		}
	}
	current := &unstructured.Unstructured{}
	current.SetGroupVersionKind(object.GroupVersionKind())
	switch err := k.Platform.Get(ctx, client.ObjectKeyFromObject(object), current); {
	case apierrors.IsNotFound(err):
		object.SetResourceVersion(absentVersion)
	case err != nil:
		return err
	case current.GetLabels()[croftv1.ResourceOfLabel] != tenant:
		return errors.New("the namespace has an object of its own with this name; delete or rename one of them")
	default:
		object.SetUID(current.GetUID())
		// After a restart mostly nothing has changed, and nothing is written.
		if would := object.DeepCopy(); unknown && kube.Apply(ctx, k.Platform, would, fieldManager, client.DryRunAll) == nil && equality.Semantic.DeepEqual(would, current) {
			object.SetResourceVersion(current.GetResourceVersion())
			return nil
		}
	}
	err := kube.Apply(ctx, k.Platform, object, fieldManager)
	if apierrors.IsInvalid(err) && object.GetUID() != "" && slices.Contains(replaceable, refOf(object).GroupKind.String()) {
		return k.replace(ctx, object)
	}
	return err
}

// replaceable kinds have fields that cannot change in place, and hold nothing that the Tenant does not give.
var replaceable = []string{"ConfigMap", "Secret", "RoleBinding.rbac.authorization.k8s.io"}

// replace deletes an object and makes it anew, unless the new one is at fault itself.
func (k *Keeper) replace(ctx context.Context, object *unstructured.Unstructured) error {
	uid := object.GetUID()
	object.SetUID("")
	if err := k.Platform.Create(ctx, object.DeepCopy(), client.DryRunAll); client.IgnoreAlreadyExists(err) != nil {
		return err
	}
	if err := k.Platform.Delete(ctx, object, client.Preconditions{UID: &uid}); client.IgnoreNotFound(err) != nil {
		return err
	}
	object.SetResourceVersion(absentVersion)
	return kube.Apply(ctx, k.Platform, object, fieldManager)
}

func (k *Keeper) prune(ctx context.Context, tenant string, namespace *corev1.Namespace, keep func(ref) bool) error {
	var left []ref
	var failures []error
	for _, r := range inventory(namespace) {
		if keep(r) {
			left = append(left, r)
		} else if err := k.delete(ctx, tenant, namespace.Name, r); err != nil {
			left, failures = append(left, r), append(failures, fmt.Errorf("removing %s from namespace %s: %w", r, namespace.Name, err))
		}
	}
	return errors.Join(append(failures, k.record(ctx, namespace, left))...)
}

func (k *Keeper) delete(ctx context.Context, tenant, namespace string, r ref) error {
	mapping, err := k.Platform.RESTMapper().RESTMapping(r.GroupKind)
	if meta.IsNoMatchError(err) || err == nil && mapping.Scope.Name() != meta.RESTScopeNameNamespace {
		return nil
	} else if err != nil {
		return err
	}
	current := &unstructured.Unstructured{}
	current.SetGroupVersionKind(mapping.GroupVersionKind)
	err = k.Platform.Get(ctx, client.ObjectKey{Namespace: namespace, Name: r.name}, current)
	if err == nil && current.GetLabels()[croftv1.ResourceOfLabel] == tenant {
		err = k.Platform.Delete(ctx, current, client.Preconditions{UID: new(current.GetUID())}, client.PropagationPolicy("Background"))
	}
	return client.IgnoreNotFound(err)
}

func inventory(namespace *corev1.Namespace) []ref {
	var refs []ref
	for line := range strings.Lines(namespace.Annotations[InventoryAnnotation]) {
		refs = append(refs, parseRef(strings.TrimSuffix(line, "\n")))
	}
	return refs
}

// record holds an optimistic lock, so that an inventory is never replaced on the word of a stale one.
func (k *Keeper) record(ctx context.Context, namespace *corev1.Namespace, refs []ref) error {
	var lines []string
	for _, r := range refs {
		lines = append(lines, r.String())
	}
	slices.Sort(lines)
	text := strings.Join(slices.Compact(lines), "\n")
	if text == namespace.Annotations[InventoryAnnotation] {
		return nil
	}
	before := namespace.DeepCopy()
	if namespace.Annotations = labels.Merge(namespace.Annotations, labels.Set{InventoryAnnotation: text}); text == "" {
		delete(namespace.Annotations, InventoryAnnotation)
	}
	return k.Platform.Patch(ctx, namespace, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}), client.FieldOwner("croft-resources"))
}
