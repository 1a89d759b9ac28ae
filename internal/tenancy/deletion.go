package tenancy

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	croftv1 "github.com/croft-dev/croft/api/v1"
	"github.com/croft-dev/croft/internal/teardown"
)

// revoke removes the access of a Tenant that is gone. Its namespaces keep their label, and rejoin if it returns.
func (r *reconciler) revoke(ctx context.Context, tenant string) error {
	existing, err := r.keeper.existing(ctx, tenant)
	if err != nil {
		return err
	}
	if len(existing) > 0 {
		if leaving, err := teardown.UnderWay(ctx, r.live, r.instanceNamespace); leaving || err != nil {
			return err
		}
		if err := r.keeper.converge(ctx, tenant, nil); err != nil {
			return err
		}
	}
	return r.release(ctx, tenant)
}

// finalize does not wait for the namespaces to go, so a stuck one cannot hold the Tenant.
func (r *reconciler) finalize(ctx context.Context, tenant *croftv1.Tenant) error {
	if !controllerutil.ContainsFinalizer(tenant, croftv1.CascadeFinalizer) {
		return r.revoke(ctx, tenant.Name)
	}
	leaving, err := teardown.UnderWay(ctx, r.live, r.instanceNamespace)
	if err == nil && !leaving && tenant.Spec.DeletionPolicy == croftv1.DeletionDelete {
		err = r.deleteNamespaces(ctx, tenant.Name)
	}
	if err != nil {
		return err
	}
	return ignoreOvertaken(r.setFinalizer(ctx, tenant, false))
}

func (r *reconciler) deleteNamespaces(ctx context.Context, tenant string) error {
	var members corev1.NamespaceList
	if err := r.live.List(ctx, &members, client.MatchingLabels{croftv1.TenantLabel: tenant}); err != nil {
		return err
	}
	for i := range members.Items {
		namespace := &members.Items[i]
		if namespace.DeletionTimestamp != nil || !r.mayJoin(namespace.Name) {
			continue
		}
		unchanged := client.Preconditions{UID: &namespace.UID, ResourceVersion: &namespace.ResourceVersion}
		if err := r.cached.Delete(ctx, namespace, unchanged); client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("deleting namespace %s: %w", namespace.Name, err)
		}
	}
	return nil
}

func (r *reconciler) setFinalizer(ctx context.Context, tenant *croftv1.Tenant, wanted bool) error {
	before, change := tenant.DeepCopy(), controllerutil.RemoveFinalizer
	if wanted {
		change = controllerutil.AddFinalizer
	}
	if !change(tenant, croftv1.CascadeFinalizer) {
		return nil
	}
	return r.cached.Patch(ctx, tenant, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}))
}
