// Package tenancy is the Tenant controller: it gives each tenant its namespaces, and its people their access.
package tenancy

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	croftv1 "github.com/croft-dev/croft/api/v1"
	"github.com/croft-dev/croft/internal/condition"
)

// allTenants stands for a tenant's name on the objects that all tenants share.
const allTenants = ""

type reconciler struct {
	cached            client.Client
	live              client.Reader
	instanceNamespace string
	guard             *Guard
	keeper            keeper
	arrivals          arrivals
}

// progress is what one pass made of a tenant's namespaces.
type progress struct {
	// members have joined. Those among them that are not terminating are open.
	members, open        []string
	pending, unavailable []string
	retryIn              time.Duration
}

func (r *reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	guard := r.guard.state.Load()
	if guard == nil {
		return reconcile.Result{}, nil
	}
	if request.Name == allTenants {
		return reconcile.Result{}, r.keeper.converge(ctx, allTenants, sharedRoles(*guard))
	}
	tenant := &croftv1.Tenant{}
	if err := r.cached.Get(ctx, request.NamespacedName, tenant); apierrors.IsNotFound(err) {
		return reconcile.Result{}, r.revoke(ctx, request.Name)
	} else if err != nil {
		return reconcile.Result{}, err
	}
	if tenant.DeletionTimestamp != nil {
		return reconcile.Result{}, r.finalize(ctx, tenant)
	}
	if err := r.setFinalizer(ctx, tenant, tenant.Spec.DeletionPolicy == croftv1.DeletionDelete); err != nil {
		return reconcile.Result{}, ignoreOvertaken(err)
	}

	done, err := r.provide(ctx, tenant, *guard)
	outcome := r.judge(ctx, tenant, *guard, done, err)
	if err := errors.Join(err, r.writeStatus(ctx, tenant, done, outcome)); err != nil {
		return reconcile.Result{}, err
	}
	if len(tenant.Status.Reservations) > 0 && done.retryIn == 0 {
		done.retryIn = reservationLife / 4
	}
	return reconcile.Result{RequeueAfter: done.retryIn}, nil
}

// provide goes as far as it can despite errors, so that one namespace holds up neither the others nor a revocation.
func (r *reconciler) provide(ctx context.Context, tenant *croftv1.Tenant, guard GuardState) (progress, error) {
	pending, unavailable, createErr := r.createNamed(ctx, tenant)
	done, joinErr := r.joinAll(ctx, tenant)
	done.pending, done.unavailable = append(done.pending, pending...), append(done.unavailable, unavailable...)

	wanted := clusterAccess(tenant, guard)
	for _, namespace := range done.open {
		wanted = append(wanted, namespaceAccess(tenant, namespace, guard)...)
	}
	if err := r.keeper.converge(ctx, tenant.Name, wanted); err != nil {
		return done, errors.Join(createErr, joinErr, err)
	}
	return done, errors.Join(createErr, joinErr, r.release(ctx, tenant.Name))
}

func (r *reconciler) joinAll(ctx context.Context, tenant *croftv1.Tenant) (progress, error) {
	var labelled corev1.NamespaceList
	failures := []error{r.cached.List(ctx, &labelled, client.MatchingFields{tenantIndex: tenant.Name})}
	var done progress
	for i := range labelled.Items {
		namespace := &labelled.Items[i]
		if !r.mayJoin(namespace.Name) {
			done.unavailable = append(done.unavailable, "namespace "+namespace.Name+" is the platform's and cannot join a tenant; remove its label")
			continue
		}
		joined, wait, err := r.join(ctx, tenant, namespace)
		failures, done.retryIn = append(failures, err), max(done.retryIn, wait)
		if !joined {
			done.pending = append(done.pending, namespace.Name)
			continue
		}
		done.members = append(done.members, namespace.Name)
		if namespace.DeletionTimestamp == nil {
			done.open = append(done.open, namespace.Name)
		}
	}
	slices.Sort(done.members)
	return done, errors.Join(failures...)
}

func (r *reconciler) judge(ctx context.Context, tenant *croftv1.Tenant, guard GuardState, done progress, err error) condition.Outcome {
	labels, annotations := memberMetadata(tenant, time.Time{})
	path := field.NewPath("spec", "namespaces")
	invalid := append(metavalidation.ValidateLabels(labels, path.Child("labels")), apivalidation.ValidateAnnotations(annotations, path.Child("annotations"))...)
	missingRole := r.missingRole(ctx, tenant)
	slices.Sort(done.pending)
	slices.Sort(done.unavailable)
	switch {
	case len(invalid) > 0:
		return condition.Stalled(croftv1.ReasonInvalidSpec, "%v", invalid[0])
	case err != nil:
		return condition.Failing(croftv1.ReasonApplyFailed, "%v", err)
	case !guard.InForce:
		return condition.Waiting(croftv1.ReasonGuardNotInForce,
			"owners cannot create or change namespaces until the policy croft-namespace-guard and its binding are in force; croft install restores them")
	case len(done.unavailable) > 0:
		return condition.Waiting(croftv1.ReasonNamespaceUnavailable, "%s", condition.Summary(done.unavailable))
	case missingRole != "":
		return condition.Waiting(croftv1.ReasonRoleNotFound, "the ClusterRole %s does not exist; create it, or name another", missingRole)
	case len(done.pending) > 0:
		return condition.Waiting(croftv1.ReasonProgressing, "waiting for namespace %s", condition.Summary(slices.Compact(done.pending)))
	}
	return condition.Ready("access is in place")
}

func (r *reconciler) missingRole(ctx context.Context, tenant *croftv1.Tenant) string {
	for _, role := range slices.Sorted(maps.Keys(roleHolders(tenant))) {
		if apierrors.IsNotFound(r.cached.Get(ctx, client.ObjectKey{Name: role}, &rbacv1.ClusterRole{})) {
			return role
		}
	}
	return ""
}

// writeStatus holds an optimistic lock, because the webhook adds reservations to the same status.
func (r *reconciler) writeStatus(ctx context.Context, tenant *croftv1.Tenant, done progress, outcome condition.Outcome) error {
	status := &tenant.Status
	before := status.DeepCopy()
	status.ObservedGeneration = tenant.Generation
	status.Namespaces, status.NamespaceCount = done.members, int32(len(done.members))
	status.Reservations = slices.DeleteFunc(status.Reservations, func(held croftv1.Reservation) bool {
		return expired(held) || slices.Contains(done.members, held.Name)
	})
	outcome.Write(&status.Conditions, tenant.Generation)
	if equality.Semantic.DeepEqual(before, status) {
		return nil
	}
	return ignoreOvertaken(r.cached.Status().Update(ctx, tenant))
}
