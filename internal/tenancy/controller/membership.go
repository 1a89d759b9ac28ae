package controller

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	corev1apply "k8s.io/client-go/applyconfigurations/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	croftv1 "github.com/croft-dev/croft/api/v1"
	"github.com/croft-dev/croft/internal/tenancy"
	"github.com/croft-dev/croft/internal/tenancy/effective"
	"github.com/croft-dev/croft/internal/tenancy/rbac"
	"github.com/croft-dev/croft/internal/tenancy/resources"
	"github.com/croft-dev/croft/internal/tenancy/rules"
)

// fieldManager owns what Croft adds to a namespace, and nothing that another tool applies.
const fieldManager = "croft-tenancy"

// namespacesOf gives those that have a tenant's label, and the members that have lost it.
// They are from one snapshot: with two, a pass could release a namespace and then provide for it again.
func (r *reconciler) namespacesOf(ctx context.Context, tenant string) (labelled, leavers []corev1.Namespace, err error) {
	var list corev1.NamespaceList
	err = r.cached.List(ctx, &list, client.MatchingFields{tenancy.LabelledOrMemberIndex: tenant})
	for _, namespace := range list.Items {
		if namespace.Labels[croftv1.TenantLabel] == tenant {
			labelled = append(labelled, namespace)
		} else {
			leavers = append(leavers, namespace)
		}
	}
	return labelled, leavers, err
}

// createNamed creates the namespaces of spec.namespaces.names. It returns those that it must wait for, and those that it cannot have.
func (r *reconciler) createNamed(ctx context.Context, tenant *croftv1.Tenant) (pending, unavailable []string, err error) {
	for _, name := range rbac.ReservedNames(tenant) {
		namespace := &corev1.Namespace{}
		err := r.cached.Get(ctx, client.ObjectKey{Name: name}, namespace)
		switch holder := namespace.Labels[croftv1.TenantLabel]; {
		case apierrors.IsNotFound(err):
			namespace.ObjectMeta = metav1.ObjectMeta{Name: name, Labels: map[string]string{croftv1.TenantLabel: tenant.Name}}
			if err := r.cached.Create(ctx, namespace, client.FieldOwner("croft")); client.IgnoreAlreadyExists(err) != nil {
				return nil, nil, fmt.Errorf("creating namespace %s: %w", name, err)
			} else if err == nil {
				logr.FromContextOrDiscard(ctx).Info("created a namespace that the Tenant names", "member", name)
			}
			pending = append(pending, name)
		case err != nil:
			return nil, nil, err
		case namespace.DeletionTimestamp != nil:
			pending = append(pending, name)
		case name == r.instanceNamespace:
			unavailable = append(unavailable, fmt.Sprintf("namespace %s is Croft's own, and cannot join a tenant", name))
		case holder == "":
			unavailable = append(unavailable, fmt.Sprintf("namespace %s already exists; to adopt it: kubectl label namespace %s %s=%s", name, name, croftv1.TenantLabel, tenant.Name))
		case holder != tenant.Name:
			unavailable = append(unavailable, fmt.Sprintf("namespace %s belongs to tenant %s; to move it: kubectl label --overwrite namespace %[1]s %[3]s=%[4]s", name, holder, croftv1.TenantLabel, tenant.Name))
		}
	}
	return pending, unavailable, nil
}

// join puts the tenant's metadata on a namespace. Until it has joined, wait says when to try again, if no watch will.
func (r *reconciler) join(ctx context.Context, tenant *croftv1.Tenant, settings effectiveSettings, namespace *corev1.Namespace) (joined bool, wait time.Duration, err error) {
	previous := namespace.Annotations[croftv1.MemberOfAnnotation]
	if !settings.usable() {
		return previous == tenant.Name, 0, ignoreConflictOrGone(r.applyCordon(ctx, tenant, namespace))
	}
	since, known := r.origins.memberSince(namespace)
	if !known {
		return false, 0, nil
	}
	if wait := time.Until(since); previous == "" && wait > 0 && since.After(namespace.CreationTimestamp.Time) {
		logr.FromContextOrDiscard(ctx).V(1).Info("delaying an adoption until admission has seen the label", "member", namespace.Name, "wait", wait)
		return false, wait, nil
	}
	wanted := effective.ForNamespace(tenant, settings.metadata[effective.NameOf(effective.ProfileOf(tenant, namespace))], namespace.Name)
	annotations := wanted.Annotations
	annotations[croftv1.MemberSinceAnnotation] = since.UTC().Format(time.RFC3339)
	if previous != "" && annotations[croftv1.ProtectedProfileAnnotation] != namespace.Annotations[croftv1.ProtectedProfileAnnotation] {
		// Its Syncs now run as another user, for whom those written until then were not authorised.
		annotations[croftv1.ProfileSinceAnnotation] = time.Now().Add(admissionLag).UTC().Format(time.RFC3339)
	} else if recorded, has := namespace.Annotations[croftv1.ProfileSinceAnnotation]; has {
		annotations[croftv1.ProfileSinceAnnotation] = recorded
	}
	if _, recorded := namespace.Annotations[resources.InventoryAnnotation]; !recorded && previous == "" {
		// Recording the inventory here saves a separate write.
		maps.Copy(annotations, resources.FirstInventory(tenant, namespace))
	}
	err = r.applyMetadata(ctx, namespace, wanted.Labels, annotations)
	if err == nil && previous == "" {
		logr.FromContextOrDiscard(ctx).Info("a namespace joined the tenant", "member", namespace.Name)
	}
	if ignoreConflictOrGone(err) != nil {
		return previous == tenant.Name, 0, errors.Join(err, ignoreConflictOrGone(r.applyCordon(ctx, tenant, namespace)))
	}
	// Access waits until the watch shows the rules, by when the API server's own cache has them too.
	// After a conflict, the watch delivers the newer namespace and triggers another reconcile.
	return previous == tenant.Name, 0, nil
}

// applyCordon sets or lifts the cordon of a member whose rules cannot be brought up to date, and leaves those as they are.
func (r *reconciler) applyCordon(ctx context.Context, tenant *croftv1.Tenant, namespace *corev1.Namespace) error {
	if namespace.Annotations[croftv1.MemberOfAnnotation] != tenant.Name || rules.Of(namespace).Cordoned() == tenant.Spec.Cordoned {
		return nil
	}
	held, err := corev1apply.ExtractNamespace(namespace, fieldManager)
	if err != nil {
		return fmt.Errorf("reading namespace %s: %w", namespace.Name, err)
	}
	last := rules.Metadata{Labels: held.Labels, Annotations: held.Annotations}.WithCordon(tenant.Spec.Cordoned)
	return r.applyMetadata(ctx, namespace, last.Labels, last.Annotations)
}

// podSecurityLevels go from loose to strict.
var podSecurityLevels = []string{"privileged", "baseline", "restricted"}

// yieldPodSecurity leaves alone a stricter level that another tool has set, which would otherwise see drift.
func yieldPodSecurity(namespace *corev1.Namespace, held, wanted map[string]string) {
	for _, key := range []string{rules.EnforceLabel, rules.WarnLabel} {
		if _, ours := held[key]; !ours && slices.Index(podSecurityLevels, namespace.Labels[key]) > slices.Index(podSecurityLevels, wanted[key]) {
			delete(wanted, key)
		}
	}
}

// applyMetadata makes these the only labels and annotations that Croft holds on a namespace.
func (r *reconciler) applyMetadata(ctx context.Context, namespace *corev1.Namespace, labels, annotations map[string]string) error {
	held, err := corev1apply.ExtractNamespace(namespace, fieldManager)
	if err != nil {
		return fmt.Errorf("reading namespace %s: %w", namespace.Name, err)
	}
	if inventory, ours := held.Annotations[resources.InventoryAnnotation]; ours && annotations != nil {
		annotations[resources.InventoryAnnotation] = inventory
	}
	yieldPodSecurity(namespace, held.Labels, labels)
	if maps.Equal(held.Labels, labels) && maps.Equal(held.Annotations, annotations) {
		return nil
	}
	// The preconditions tie the write to the membership that was seen, and keep it from creating the namespace.
	wanted := corev1apply.Namespace(namespace.Name).WithUID(namespace.UID).WithResourceVersion(namespace.ResourceVersion).
		WithLabels(labels).WithAnnotations(annotations)
	if err := r.cached.Apply(ctx, wanted, client.FieldOwner(fieldManager), client.ForceOwnership); err != nil {
		return fmt.Errorf("marking namespace %s: %w", namespace.Name, err)
	}
	namespace.ResourceVersion = *wanted.ResourceVersion
	namespace.Labels = wanted.Labels
	return nil
}

// release removes what Croft added to the namespaces that have lost the tenant's label.
func (r *reconciler) release(ctx context.Context, tenant string, leavers []corev1.Namespace) error {
	for i := range leavers {
		namespace := &leavers[i]
		err := r.resources.Remove(ctx, tenant, namespace)
		if err == nil {
			err = r.applyMetadata(ctx, namespace, nil, nil)
		}
		if err == nil {
			// After a restore from backup these belong to another field manager.
			before := namespace.DeepCopy()
			maps.DeleteFunc(namespace.Annotations, func(key, _ string) bool { return key == croftv1.MemberSinceAnnotation || rules.Compiled(key) })
			maps.DeleteFunc(namespace.Labels, func(key, _ string) bool { return rules.Compiled(key) })
			err = r.cached.Patch(ctx, namespace, client.MergeFrom(before))
		}
		if err == nil {
			logr.FromContextOrDiscard(ctx).Info("a namespace left the tenant", "member", namespace.Name)
		}
		if err := ignoreConflictOrGone(err); err != nil {
			return err
		}
	}
	return nil
}

// releaseUnmarked is for the members that have lost Croft's annotations together with the label, as to kubectl replace.
// Only the Tenant's status and the objects that Croft has made still tell of them.
func (r *reconciler) releaseUnmarked(ctx context.Context, tenant *croftv1.Tenant, marked []corev1.Namespace, made []client.Object) error {
	names := namespacesWith(made).Insert(tenant.Status.Namespaces...)
	if failed, has := r.unreleased.LoadAndDelete(tenant.Name); has {
		names.Insert(failed.([]string)...)
	}
	for i := range marked {
		names.Delete(marked[i].Name)
	}
	var failed []string
	var failures []error
	for _, name := range sets.List(names) {
		namespace := &corev1.Namespace{}
		err := r.cached.Get(ctx, client.ObjectKey{Name: name}, namespace)
		if err == nil {
			err = r.resources.RemoveUnrecorded(ctx, tenant, namespace)
		}
		if client.IgnoreNotFound(err) != nil {
			failed, failures = append(failed, name), append(failures, fmt.Errorf("removing the resources from namespace %s: %w", name, err))
		}
	}
	if len(failed) > 0 {
		r.unreleased.Store(tenant.Name, failed)
	}
	return errors.Join(failures...)
}

func namespacesWith(objects []client.Object) sets.Set[string] {
	names := sets.New[string]()
	for _, object := range objects {
		names.Insert(object.GetNamespace())
	}
	return names.Delete("")
}

func ignoreConflictOrGone(err error) error {
	if apierrors.IsConflict(err) || namespaceGone(err) {
		return nil
	}
	return err
}
