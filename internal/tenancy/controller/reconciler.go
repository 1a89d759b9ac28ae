// Package controller is the Tenant controller: it gives each tenant its namespaces, their rules, quotas and
// resources, and last its people their access.
package controller

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/metadata"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	croftv1 "github.com/croft-dev/croft/api/v1"
	"github.com/croft-dev/croft/internal/config"
	"github.com/croft-dev/croft/internal/tenancy"
	"github.com/croft-dev/croft/internal/tenancy/effective"
	"github.com/croft-dev/croft/internal/tenancy/ledger"
	"github.com/croft-dev/croft/internal/tenancy/quota"
	"github.com/croft-dev/croft/internal/tenancy/rbac"
	"github.com/croft-dev/croft/internal/tenancy/resources"
	"github.com/croft-dev/croft/internal/tenancy/rules"
)

type reconciler struct {
	cached            client.Client
	live              client.Reader
	instanceNamespace string
	guard             *tenancy.Guard
	objects           objectManager
	origins           origins
	config            *config.Live
	metadata          metadata.Interface
	// watches exist once the controller has started.
	watches      tenancy.Watches
	balancer     quota.Balancer
	reservations ledger.Store[croftv1.Reservation]
	resources    resources.Applier
	clean        cleanNamespaces
	queue        requestQueue
	// progressing maps a tenant's name to when it began to wait for something that the status does not show yet.
	progressing sync.Map
	// unreleased maps a tenant's name to the namespaces in which releaseUnmarked has failed.
	unreleased sync.Map
}

// progress is the result of one reconcile of a tenant's namespaces.
type progress struct {
	// members have joined, and their users have access. governed also includes the namespaces that are still joining.
	members, governed []string
	// pooled are the namespaces of governed.
	pooled   []corev1.Namespace
	profiles []croftv1.ProfileStatus
	// joined carry the tenant's rules.
	joined               []*corev1.Namespace
	pending, unavailable []string
	pools                quota.Report
	isolation            croftv1.Isolation
	digests              croftv1.TenantDigests
	retryIn              time.Duration
}

// retryWithin keeps the earliest time that is asked for.
func (p *progress) retryWithin(wait time.Duration) {
	if wait > 0 && (p.retryIn == 0 || wait < p.retryIn) {
		p.retryIn = wait
	}
}

// Reconcile logs a pass as the Sync controller does.
func (r *reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	log := logr.FromContextOrDiscard(ctx).WithValues("tenant", request.Name)
	log.V(1).Info("pass started")
	gone := apierrors.IsNotFound(r.cached.Get(ctx, request.NamespacedName, &croftv1.Tenant{}, client.UnsafeDisableDeepCopy))
	result, err := r.reconcile(logr.NewContext(ctx, log), request)
	log.V(1).Info("pass finished", "retryAfter", result.RequeueAfter, "gone", gone && err == nil)
	return result, err
}

func (r *reconciler) reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	guard := r.guard.State.Load()
	if guard == nil {
		return reconcile.Result{}, nil
	}
	if request.Name == rbac.AllTenants {
		return reconcile.Result{}, r.reconcileShared(ctx, *guard)
	}
	pass := r.watches.Begin(request.Name)
	stored := &croftv1.Tenant{}
	if err := r.cached.Get(ctx, request.NamespacedName, stored); apierrors.IsNotFound(err) {
		pass.End()
		r.progressing.Delete(request.Name)
		r.unreleased.Delete(request.Name)
		r.clean.forgetTenant(request.Name)
		return reconcile.Result{}, r.revoke(ctx, request.Name)
	} else if err != nil {
		return reconcile.Result{}, err
	}
	if stored.DeletionTimestamp != nil {
		return reconcile.Result{}, r.finalize(ctx, stored)
	}
	if err := r.setFinalizer(ctx, stored, stored.Spec.DeletionPolicy == croftv1.DeletionDelete); err != nil {
		return reconcile.Result{}, ignoreConflictOrGone(err)
	}
	hasClass, err := r.takeClass(ctx, stored)
	if err != nil {
		return reconcile.Result{}, ignoreConflictOrGone(err)
	}
	instance, err := r.config.Get(ctx)
	if err != nil {
		return reconcile.Result{}, err
	}
	defer pass.End()
	tenant := effective.Of(stored)
	settings := r.settingsFor(ctx, pass, stored, tenant, instance.Tenancy)
	done, err := r.provision(ctx, tenant, settings, *guard)
	err = errors.Join(settings.unknown, err, r.applyResources(ctx, pass, tenant, settings, &done))
	err = errors.Join(err, ignoreConflictOrGone(tenancy.Confirm(ctx, r.cached, r.reservations, stored, done.members)))
	var auditErr error
	done.digests.Audit, auditErr = r.clean.recallAndDigest(ctx, r.cached, stored)
	done.isolation = rules.IsolationOf(tenant, instance.Tenancy.DefaultIsolation)
	outcome := r.summarize(ctx, tenant, settings, *guard, done, err)
	if !hasClass {
		outcome = missingClass(stored)
	}
	logr.FromContextOrDiscard(ctx).V(1).Info("reconciled the tenant", "reason", outcome.Reason, "members", len(done.members), "pending", done.pending)
	if err := errors.Join(err, auditErr, r.writeStatus(ctx, stored, done, outcome)); err != nil {
		return reconcile.Result{}, r.retryFailure(tenant.Name, done, err)
	}
	if len(stored.Status.Reservations) > 0 {
		done.retryWithin(tenancy.ReservationLife / 4)
	}
	if settings.policies.unbound != "" {
		done.retryWithin(bindingLoadTime / 4)
	}
	done.retryWithin(settings.retryIn)
	return reconcile.Result{RequeueAfter: done.retryIn}, nil
}

// provision takes an effective Tenant. It continues after an error, so that one namespace blocks neither the others nor a revocation.
func (r *reconciler) provision(ctx context.Context, tenant *croftv1.Tenant, settings effectiveSettings, guard rbac.GuardState) (progress, error) {
	pending, unavailable, createErr := r.createNamed(ctx, tenant)
	labelled, leavers, err := r.namespacesOf(ctx, tenant.Name)
	if err != nil {
		return progress{}, err
	}
	done, joinErr := r.joinAll(ctx, tenant, settings, labelled)
	done.pending = append(done.pending, pending...)
	done.unavailable = append(done.unavailable, unavailable...)
	kept, err := r.objects.existing(ctx, tenant.Name)
	if err != nil {
		return done, err
	}
	unmarkedErr := r.releaseUnmarked(ctx, tenant, slices.Concat(labelled, leavers), kept)
	existing, hasAccess, quotas := indexManaged(kept)
	limitsOf := func(namespace *corev1.Namespace) []client.Object {
		there := effective.In(tenant, effective.ProfileOf(tenant, namespace))
		return append(namespacePolicies(there, namespace, settings.platform), outgoingQuotas(there, namespace.Name, existing, quotas)...)
	}
	var wanted []client.Object
	for i := range done.pooled {
		wanted = append(wanted, limitsOf(&done.pooled[i])...)
	}
	wanted = append(wanted, clientObjects(rbac.ClusterAccess(tenant, guard))...)
	inProfile := map[*croftv1.Profile][]string{}
	for _, namespace := range done.joined {
		profile := effective.ProfileOf(tenant, namespace)
		access := clientObjects(rbac.NamespaceAccess(tenant, profile, namespace.Name, guard))
		switch {
		case namespace.DeletionTimestamp != nil:
			wanted = append(wanted, whileTerminating(append(limitsOf(namespace), access...), existing)...)
		// A namespace that already has access keeps it while its limits change.
		case hasAccess[namespace.Name], settings.policies.unbound == "" && limitsActive(effective.In(tenant, profile), namespace.Name, existing, settings.platform):
			wanted = append(wanted, access...)
		default:
			done.pending = append(done.pending, namespace.Name)
			continue
		}
		done.members, inProfile[profile] = append(done.members, namespace.Name), append(inProfile[profile], namespace.Name)
	}
	for _, profile := range effective.Profiles(tenant)[1:] {
		done.profiles = append(done.profiles, croftv1.ProfileStatus{Name: string(profile.Name), Protected: effective.Protected(tenant, profile), Namespaces: inProfile[profile]})
	}
	if settings.unresolved != nil {
		wanted = onlyRevocations(wanted, existing, slices.Concat(done.governed, done.members))
	}
	err = r.objects.converge(ctx, tenant.Name, wanted)
	// A namespace keeps its rules until the access to it is gone, but does not wait for a write that fails elsewhere.
	if !errors.Is(err, errRevoking) {
		err = errors.Join(err, r.release(ctx, tenant.Name, leavers))
	}
	var poolErr error
	done.pools, poolErr = r.balancer.Balance(ctx, tenant, done.pooled, quotas)
	done.retryWithin(done.pools.RetryIn)
	return done, errors.Join(createErr, joinErr, unmarkedErr, err, poolErr)
}

// retryFailure keeps a lasting failure's back-off from delaying the work that is due sooner.
func (r *reconciler) retryFailure(tenant string, done progress, err error) error {
	if done.retryIn > 0 {
		r.queue.AddAfter(requestFor(tenant), done.retryIn)
	}
	return err
}

func (r *reconciler) joinAll(ctx context.Context, tenant *croftv1.Tenant, settings effectiveSettings, labelled []corev1.Namespace) (progress, error) {
	var done progress
	var failures []error
	for i := range labelled {
		namespace := &labelled[i]
		if !tenancy.MayJoin(r.instanceNamespace, namespace.Name) {
			done.unavailable = append(done.unavailable, "namespace "+namespace.Name+" is the platform's and cannot join a tenant; remove its label")
			continue
		}
		if previous := namespace.Annotations[croftv1.MemberOfAnnotation]; previous != "" && previous != tenant.Name {
			done.pending = append(done.pending, namespace.Name) // The other tenant must release it first.
			continue
		}
		if namespace.DeletionTimestamp == nil {
			done.governed, done.pooled = append(done.governed, namespace.Name), append(done.pooled, *namespace)
		}
		joined, wait, err := r.join(ctx, tenant, settings, namespace)
		failures = append(failures, err)
		done.retryWithin(wait)
		if joined {
			done.joined = append(done.joined, namespace)
		} else {
			done.pending = append(done.pending, namespace.Name)
		}
	}
	slices.SortFunc(done.joined, func(a, b *corev1.Namespace) int { return cmp.Compare(a.Name, b.Name) })
	return done, errors.Join(failures...)
}

// applyResources applies spec.resources to the namespaces that have joined. Where it cannot, it still takes access away.
func (r *reconciler) applyResources(ctx context.Context, pass *tenancy.Pass, tenant *croftv1.Tenant, settings effectiveSettings, done *progress) error {
	r.resources.Recall(ctx, pass, tenant, done.joined)
	var failures []error
	for _, namespace := range done.joined {
		apply := r.resources.Apply
		if settings.invalid != nil || settings.unresolved != nil || namespace.DeletionTimestamp != nil {
			apply = r.resources.UpdateAccess
		}
		if err := apply(ctx, pass, tenant, namespace); apierrors.IsConflict(err) {
			done.pending = append(done.pending, namespace.Name)
			done.retryWithin(time.Second)
		} else {
			failures = append(failures, err)
		}
	}
	done.digests.Resources = r.resources.Digest(done.joined)
	return errors.Join(failures...)
}
