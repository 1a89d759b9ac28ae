package controller

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	croftv1 "github.com/croft-dev/croft/api/v1"
	"github.com/croft-dev/croft/internal/kube/condition"
	"github.com/croft-dev/croft/internal/kube/teardown"
	"github.com/croft-dev/croft/internal/tenancy"
)

// revoke removes the access and the quotas of a Tenant that is gone. Its namespaces keep their label,
// and rejoin if it returns. Until they are released they keep their rules, isolation and resources too.
func (r *reconciler) revoke(ctx context.Context, tenant string) error {
	r.balancer.Forget(tenant)
	labelled, leavers, listErr := r.namespacesOf(ctx, tenant)
	existing, err := r.objects.existing(ctx, tenant)
	if err := errors.Join(listErr, err); err != nil {
		return err
	}
	isolation := slices.DeleteFunc(slices.Clone(existing), func(object client.Object) bool {
		_, isolates := object.(*networkingv1.NetworkPolicy)
		return !isolates || !slices.ContainsFunc(labelled, func(namespace corev1.Namespace) bool { return namespace.Name == object.GetNamespace() })
	})
	if len(existing) > len(isolation) {
		if leaving, err := teardown.UnderWay(ctx, r.live, r.instanceNamespace); leaving || err != nil {
			return err
		}
		if err := r.removeResourceAccess(ctx, tenant, labelled, existing); err != nil {
			return err
		}
		if err := r.objects.converge(ctx, tenant, isolation); err != nil {
			return err
		}
	}
	return r.release(ctx, tenant, leavers)
}

// removeResourceAccess takes a gone Tenant's RoleBindings from its members, and from wherever else Croft has made objects for it.
func (r *reconciler) removeResourceAccess(ctx context.Context, tenant string, labelled []corev1.Namespace, made []client.Object) error {
	others := namespacesWith(made)
	for i := range labelled {
		// One that has yet to leave another tenant holds that one's inventory.
		if member := &labelled[i]; member.Annotations[croftv1.MemberOfAnnotation] == tenant {
			others.Delete(member.Name)
			if err := r.resources.RemoveAccess(ctx, tenant, member); client.IgnoreNotFound(err) != nil {
				return err
			}
		}
	}
	for _, name := range sets.List(others) {
		if err := r.resources.RemoveUnrecordedAccess(ctx, tenant, name); client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	return nil
}

// finalize does not wait for the namespaces to go, so a stuck one cannot hold the Tenant.
func (r *reconciler) finalize(ctx context.Context, tenant *croftv1.Tenant) error {
	if !controllerutil.ContainsFinalizer(tenant, croftv1.CascadeFinalizer) {
		return r.revoke(ctx, tenant.Name)
	}
	leaving, err := teardown.UnderWay(ctx, r.live, r.instanceNamespace)
	if err == nil && !leaving && tenant.Spec.DeletionPolicy == croftv1.DeletionDelete {
		err = r.deleteNamespaces(ctx, tenant.Name)
		// The hub has the members delete theirs, and lists each until it has.
		if err == nil && len(tenant.Status.Clusters) > 0 {
			return errors.Join(r.revoke(ctx, tenant.Name), r.awaitMembers(ctx, tenant))
		}
	}
	if err != nil {
		return err
	}
	return ignoreConflictOrGone(r.setFinalizer(ctx, tenant, false))
}

// awaitMembers says in the status what holds the Tenant.
func (r *reconciler) awaitMembers(ctx context.Context, tenant *croftv1.Tenant) error {
	outcome := condition.Waiting(croftv1.ReasonDeleting, "waiting for cluster %s to delete its namespaces; if that is gone for good, remove its Cluster", tenant.Status.Clusters[0].Name)
	if condition.Read(tenant.Status.Conditions, tenant.Generation) == outcome {
		return nil
	}
	tenant.Status.ObservedGeneration = tenant.Generation
	outcome.Write(&tenant.Status.Conditions, tenant.Generation)
	return ignoreConflictOrGone(r.cached.Status().Update(ctx, tenant))
}

func (r *reconciler) deleteNamespaces(ctx context.Context, tenant string) error {
	var members corev1.NamespaceList
	var tenants croftv1.TenantList
	if err := errors.Join(r.live.List(ctx, &members, client.MatchingLabels{croftv1.TenantLabel: tenant}), r.live.List(ctx, &tenants)); err != nil {
		return err
	}
	for i := range members.Items {
		namespace := &members.Items[i]
		if namespace.DeletionTimestamp != nil || !tenancy.MayJoin(r.instanceNamespace, namespace.Name) {
			continue
		} else if reason := teardown.Spares(tenant, namespace, tenants.Items); reason != "" {
			logr.FromContextOrDiscard(ctx).Info("kept a namespace of a deleted tenant", "member", namespace.Name, "reason", reason)
			continue
		}
		unchanged := client.Preconditions{UID: &namespace.UID, ResourceVersion: &namespace.ResourceVersion}
		if err := r.cached.Delete(ctx, namespace, unchanged); client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("deleting namespace %s: %w", namespace.Name, err)
		}
		logr.FromContextOrDiscard(ctx).Info("deleted a namespace with its tenant", "member", namespace.Name)
	}
	return nil
}

func (r *reconciler) setFinalizer(ctx context.Context, tenant *croftv1.Tenant, wanted bool) error {
	before := tenant.DeepCopy()
	change := controllerutil.RemoveFinalizer
	if wanted {
		change = controllerutil.AddFinalizer
	}
	if !change(tenant, croftv1.CascadeFinalizer) {
		return nil
	}
	return r.cached.Patch(ctx, tenant, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}))
}
