package delivery

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	croftv1 "github.com/croft-dev/croft/api/v1"
	"github.com/croft-dev/croft/internal/apply"
	"github.com/croft-dev/croft/internal/condition"
	"github.com/croft-dev/croft/internal/identity"
)

// run is one reconciliation of one Sync.
type run struct {
	*reconciler
	*record
	key       string
	sync      *croftv1.Sync
	namespace *corev1.Namespace

	user identity.User
	// parent is the Sync whose source this one inherits.
	parent string
	// asOf is the latest request for a fresh look that the source has answered.
	asOf time.Time
	// current is set when the stored render is that of the source's latest revision.
	current bool
	// undecided keeps the status as it is, while it cannot yet be said whether it still holds.
	undecided bool
	changes   []apply.Change
	// again asks for a retry, with back-off, whatever the outcome.
	again   bool
	retryIn time.Duration
	// err is a failure to write the Sync itself.
	err error
}

// perform goes on with the last good render when the source or the next render fails.
func (u *run) perform(ctx context.Context) condition.Outcome {
	if u.sync.DeletionTimestamp != nil {
		return u.finalize(ctx)
	}
	if u.err = u.setFinalizer(ctx, u.sync.Spec.DeletionPolicy == croftv1.DeletionDelete); u.err != nil {
		return condition.Waiting(croftv1.ReasonProgressing, "updating its finalizer")
	}
	if outcome := u.prepare(ctx); !outcome.OK() {
		return u.standBy(outcome)
	}
	if u.sync.Spec.Suspend {
		u.feeds.Leave(u.key)
		return u.standBy(condition.Paused(croftv1.ReasonSuspended, "suspended: nothing is applied, pruned or repaired"))
	}
	u.noteRequest()
	refreshed := u.refresh(ctx)
	enforced := u.enforce(ctx, refreshed)
	if refreshed.OK() {
		return enforced
	}
	u.again = u.again || enforced.Kind == condition.KindFailing
	return refreshed
}

// prepare settles who the Sync runs as, and what it remembers.
func (u *run) prepare(ctx context.Context) condition.Outcome {
	u.sync.Status.Parent = u.sync.Annotations[croftv1.SyncAnnotation]
	var outcome condition.Outcome
	if u.user, outcome = identity.Pin(u.sync, u.namespace, u.Namespace); !outcome.OK() {
		return outcome
	}
	if outcome = u.awaitAccess(ctx); !outcome.OK() {
		return outcome
	}
	return u.open(ctx)
}

// awaitAccess spares a tenant's Sync the refusals that it would meet before its namespace has joined.
func (u *run) awaitAccess(ctx context.Context) condition.Outcome {
	name, isTenant := u.user.Tenant()
	if !isTenant {
		return condition.Outcome{}
	}
	tenant := &croftv1.Tenant{}
	if err := u.cached.Get(ctx, client.ObjectKey{Name: name}, tenant); err != nil || !slices.Contains(tenant.Status.Namespaces, u.sync.Namespace) {
		return condition.Waiting(croftv1.ReasonWaiting, "waiting for tenant %s to take in namespace %s", name, u.sync.Namespace)
	}
	return condition.Outcome{}
}

// standBy tells the other Syncs that this one will not move.
func (u *run) standBy(outcome condition.Outcome) condition.Outcome {
	last := bulletin{}
	if published := u.registry.bulletin(u.key); published != nil {
		last = *published
	}
	if last.asOf = u.registry.demanded(u.key); u.plan != nil {
		last.plan = u.plan
	}
	if last.plan != nil || !last.asOf.IsZero() {
		u.registry.publish(u.key, &last)
	}
	return outcome
}

func (u *run) noteRequest() {
	if request := u.sync.Annotations[croftv1.RequestedAtAnnotation]; request != u.request && request != u.sync.Status.LastHandledRequest {
		u.request, u.requested, u.failed, u.backoff = request, time.Now(), failedRender{}, 0
	}
}

// asked reports whether a request for a sync is still to be answered.
func (u *run) asked() bool {
	return u.sync.Annotations[croftv1.RequestedAtAnnotation] != u.sync.Status.LastHandledRequest
}

func (u *run) retryAfter(wait time.Duration) {
	if wait > 0 && (u.retryIn == 0 || wait < u.retryIn) {
		u.retryIn = wait
	}
}
