// Package resources keeps a Tenant's spec.resources in its namespaces.
package resources

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	croftv1 "github.com/croft-dev/croft/api/v1"
	"github.com/croft-dev/croft/internal/kube"
	"github.com/croft-dev/croft/internal/kube/manifest"
	"github.com/croft-dev/croft/internal/tenancy"
)

const fieldManager = "croft-tenancy"

// absentVersion makes an apply create-only: a create ignores it, and it conflicts with any existing object.
const absentVersion = "1"

// Applier writes and removes resources.
type Applier struct {
	// Platform acts as the platform's account, as resources may be of any kind. It has no cache.
	Platform client.Client
	// Namespaces reads namespaces, from a cache.
	Namespaces client.Reader

	// written maps each namespace's UID to its last applies, so that a reconcile with no change makes no request.
	written sync.Map
}

// lastApply holds a digest of what was last applied, and the resource version that resulted.
type lastApply struct {
	input   [sha256.Size]byte
	version string
}

// Apply makes a namespace hold its tenant's resources and no others of Croft's. One failure does not stop the rest.
func (a *Applier) Apply(ctx context.Context, pass *tenancy.Pass, tenant *croftv1.Tenant, namespace *corev1.Namespace) error {
	entries, err := entriesFor(tenant, namespace)
	if err != nil {
		return errors.Join(err, a.UpdateAccess(ctx, pass, tenant, namespace))
	}
	wanted := refsOf(entries)
	// What will be written is recorded first.
	if err := a.record(ctx, namespace, slices.Concat(inventory(namespace), wanted)); err != nil {
		return err
	}
	stored, _ := a.written.Load(namespace.UID)
	before, _ := stored.(map[ref]lastApply)
	applied := map[ref]lastApply{}
	var failures []error
	for i, entry := range entries {
		if applied[wanted[i]], err = a.ensure(ctx, pass, tenant.Name, namespace.Name, entry, before[wanted[i]]); err != nil {
			failures = append(failures, fmt.Errorf("keeping %s in namespace %s: %w", wanted[i], namespace.Name, err))
		}
	}
	a.written.Store(namespace.UID, applied)
	return errors.Join(append(failures, a.prune(ctx, tenant.Name, namespace, func(r ref) bool { return slices.Contains(wanted, r) }))...)
}

// Remove takes all of a tenant's resources out of a namespace.
func (a *Applier) Remove(ctx context.Context, tenant string, namespace *corev1.Namespace) error {
	a.Forget(namespace.UID)
	return a.prune(ctx, tenant, namespace, func(ref) bool { return false })
}

// RemoveUnrecorded is Remove for a namespace that has lost its inventory. It goes by what the Tenant gives to any namespace.
func (a *Applier) RemoveUnrecorded(ctx context.Context, tenant *croftv1.Tenant, namespace *corev1.Namespace) error {
	var failures []error
	for _, resource := range tenant.Spec.Resources {
		made, _, _ := entryFor(resource, tenant.Name, namespace) // A mistake may leave its name readable.
		if r := refOf(made.object); r.Kind != "" && r.name != "" {
			failures = append(failures, a.delete(ctx, tenant.Name, namespace.Name, r))
		}
	}
	return errors.Join(failures...)
}

// RemoveAccess takes out those that grant rights, and leaves what workloads may need.
func (a *Applier) RemoveAccess(ctx context.Context, tenant string, namespace *corev1.Namespace) error {
	return a.prune(ctx, tenant, namespace, func(r ref) bool { return r.Kind != "RoleBinding" })
}

// RemoveUnrecordedAccess is RemoveAccess for a namespace that may have lost its inventory.
func (a *Applier) RemoveUnrecordedAccess(ctx context.Context, tenant, namespace string) error {
	return a.Platform.DeleteAllOf(ctx, &rbacv1.RoleBinding{}, client.InNamespace(namespace), client.MatchingLabels{croftv1.ResourceOfLabel: tenant})
}

// Forget drops what is remembered of a namespace.
func (a *Applier) Forget(namespace types.UID) { a.written.Delete(namespace) }

// observe finds, from the watches, what an apply would start from. kept is the watch that shows the object.
func (a *Applier) observe(ctx context.Context, pass *tenancy.Pass, tenant, namespace string, entry entry) (now lastApply, kept tenancy.Target, _ error) {
	object := entry.object
	kind := object.GroupVersionKind()
	mapping, err := a.Platform.RESTMapper().RESTMapping(kind.GroupKind(), kind.Version)
	if err != nil {
		return now, kept, err
	}
	if mapping.Scope.Name() != meta.RESTScopeNameNamespace {
		return now, kept, errors.New("this kind is not namespaced")
	}
	originalVersion := ""
	if entry.from != "" {
		if err := a.checkOutside(ctx, entry.from); err != nil {
			return now, kept, err
		}
		originalVersion = pass.Version(tenancy.Target{Resource: mapping.Resource, Namespace: entry.from, Name: object.GetName()}, entry.from, object.GetName())
	}
	kept = tenancy.Target{Resource: mapping.Resource, TenantLabel: croftv1.ResourceOfLabel}
	encoded, _ := json.Marshal([]any{object, tenant, entry.from, originalVersion}) // It was decoded from JSON.
	return lastApply{sha256.Sum256(encoded), pass.Version(kept, namespace, object.GetName())}, kept, nil
}

func (a *Applier) ensure(ctx context.Context, pass *tenancy.Pass, tenant, namespace string, entry entry, last lastApply) (lastApply, error) {
	now, kept, err := a.observe(ctx, pass, tenant, namespace, entry)
	if err != nil || now == last {
		return now, err
	}
	object := entry.object
	if entry.from != "" {
		if err := a.Platform.Get(ctx, client.ObjectKey{Namespace: entry.from, Name: object.GetName()}, object); err != nil {
			return lastApply{}, fmt.Errorf("reading the original in namespace %s: %w", entry.from, err)
		}
		object = copyOf(object)
	}
	object.SetNamespace(namespace)
	object.SetLabels(labels.Merge(object.GetLabels(), labels.Set{croftv1.ResourceOfLabel: tenant}))
	if !pass.Lacks(kept, namespace, object.GetName()) || a.create(ctx, object) != nil {
		// With no record of an earlier apply, as after a restart, the object is probably unchanged.
		if err := a.update(ctx, tenant, object, last == lastApply{}); err != nil {
			return lastApply{}, err
		}
	}
	now.version = object.GetResourceVersion()
	return now, nil
}

func (a *Applier) checkOutside(ctx context.Context, name string) error {
	home := &corev1.Namespace{}
	if err := a.Namespaces.Get(ctx, client.ObjectKey{Name: name}, home); err != nil {
		return fmt.Errorf("reading the original's namespace: %w", err)
	}
	if holder := home.Labels[croftv1.TenantLabel]; holder != "" {
		return fmt.Errorf("the original is in namespace %s of tenant %s; move it outside every tenant", name, holder)
	}
	return nil
}

// create changes nothing if the object exists.
func (a *Applier) create(ctx context.Context, object *unstructured.Unstructured) error {
	fresh := object.DeepCopy()
	fresh.SetResourceVersion(absentVersion)
	err := kube.Apply(ctx, a.Platform, fresh, fieldManager)
	if err == nil {
		object.SetResourceVersion(fresh.GetResourceVersion())
		logChange(ctx, "Created a tenant's resource", object)
	}
	return err
}

// update never takes over an object that Croft did not make. With dryRunFirst, it writes only if a dry-run shows a change.
func (a *Applier) update(ctx context.Context, tenant string, object *unstructured.Unstructured, dryRunFirst bool) error {
	current := &unstructured.Unstructured{}
	current.SetGroupVersionKind(object.GroupVersionKind())
	switch err := a.Platform.Get(ctx, client.ObjectKeyFromObject(object), current); {
	case apierrors.IsNotFound(err):
		return a.create(ctx, object)
	case err != nil:
		return err
	case current.GetLabels()[croftv1.ResourceOfLabel] != tenant:
		return errors.New("the namespace has an object of its own with this name; delete or rename one of them")
	}
	object.SetUID(current.GetUID())
	if would := object.DeepCopy(); dryRunFirst && kube.Apply(ctx, a.Platform, would, fieldManager, client.DryRunAll) == nil && equality.Semantic.DeepEqual(would, current) {
		object.SetResourceVersion(current.GetResourceVersion())
		return nil
	}
	err := kube.Apply(ctx, a.Platform, object, fieldManager)
	if apierrors.IsInvalid(err) && slices.Contains(replaceable, refOf(object).GroupKind.String()) {
		return a.replace(ctx, object)
	}
	if err == nil && object.GetResourceVersion() != current.GetResourceVersion() {
		logChange(ctx, "Updated a tenant's resource", object)
	}
	return err
}

func logChange(ctx context.Context, message string, object *unstructured.Unstructured) {
	logr.FromContextOrDiscard(ctx).Info(message, "kind", object.GetKind(), "object", client.ObjectKeyFromObject(object).String())
}

// replaceable kinds have fields that cannot change in place, and hold nothing that the Tenant does not give.
var replaceable = []string{"ConfigMap", "Secret", "RoleBinding.rbac.authorization.k8s.io"}

// replace deletes and recreates an object, unless a dry run shows that the new one is invalid.
func (a *Applier) replace(ctx context.Context, object *unstructured.Unstructured) error {
	uid := object.GetUID()
	object.SetUID("")
	if err := a.Platform.Create(ctx, object.DeepCopy(), client.DryRunAll); client.IgnoreAlreadyExists(err) != nil {
		return err
	}
	if err := a.Platform.Delete(ctx, object, client.Preconditions{UID: &uid}); client.IgnoreNotFound(err) != nil {
		return err
	}
	return a.create(ctx, object)
}

func (a *Applier) prune(ctx context.Context, tenant string, namespace *corev1.Namespace, keep func(ref) bool) error {
	var left []ref
	var failures []error
	for _, r := range inventory(namespace) {
		if keep(r) {
			left = append(left, r)
		} else if err := a.delete(ctx, tenant, namespace.Name, r); err != nil {
			left = append(left, r)
			failures = append(failures, fmt.Errorf("removing %s from namespace %s: %w", r, namespace.Name, err))
		}
	}
	return errors.Join(append(failures, a.record(ctx, namespace, left))...)
}

func (a *Applier) delete(ctx context.Context, tenant, namespace string, r ref) error {
	mapping, err := a.Platform.RESTMapper().RESTMapping(r.GroupKind)
	if meta.IsNoMatchError(err) || err == nil && mapping.Scope.Name() != meta.RESTScopeNameNamespace {
		return nil
	} else if err != nil {
		return err
	}
	current := &unstructured.Unstructured{}
	current.SetGroupVersionKind(mapping.GroupVersionKind)
	err = a.Platform.Get(ctx, client.ObjectKey{Namespace: namespace, Name: r.name}, current)
	// Nobody is asked to approve what a Tenant's selector or list drops, so data stays unless its resource says otherwise.
	if err == nil && r.GroupKind == manifest.ClaimKind && current.GetAnnotations()["croft.dev/prune"] != "allow" {
		logChange(ctx, "Kept a claim that is no longer among a tenant's resources", current)
	} else if err == nil && current.GetLabels()[croftv1.ResourceOfLabel] == tenant {
		err = a.Platform.Delete(ctx, current, client.Preconditions{UID: new(current.GetUID())}, client.PropagationPolicy("Background"))
		if err == nil {
			logChange(ctx, "Pruned a tenant's resource", current)
		}
	}
	return client.IgnoreNotFound(err)
}
