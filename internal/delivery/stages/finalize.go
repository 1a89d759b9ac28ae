package stages

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	croftv1 "github.com/croft-dev/croft/api/v1"
	"github.com/croft-dev/croft/internal/delivery/apply"
	"github.com/croft-dev/croft/internal/delivery/desired"
	"github.com/croft-dev/croft/internal/delivery/plan"
	"github.com/croft-dev/croft/internal/delivery/state"
	"github.com/croft-dev/croft/internal/kube/condition"
	"github.com/croft-dev/croft/internal/kube/teardown"
)

const identityChanged = "the identity that it ran as has changed"

// reasonToKeep says why the objects of a Sync that is being deleted must stay, or nothing. It also gives the Cluster that the Sync names.
// Previews stay only where they cannot be deleted.
func reasonToKeep(ctx context.Context, p pass, pinned Identified, ofPreviews bool) (reason string, member *croftv1.Cluster, err error) {
	if leaving, err := teardown.UnderWay(ctx, p.Live, p.Instance.Namespace); leaving || err != nil {
		return "Croft is being removed", nil, err
	}
	switch {
	case ofPreviews && pinned.OK():
	case ofPreviews:
		return identityChanged, nil, nil
	case p.sync.Spec.DeletionPolicy != croftv1.DeletionDelete:
		return "its deletionPolicy is Keep", nil, nil
	case p.sync.Spec.Suspend:
		return "it is suspended", nil, nil
	case p.namespace.DeletionTimestamp != nil:
		return "its namespace is being deleted, and its rights with it", nil, nil
	case !pinned.OK():
		return identityChanged, nil, nil
	}
	member, found := findMember(ctx, p, pinned.User)
	if found.Kind == condition.KindFailing {
		return "", nil, found.Err()
	} else if !found.OK() {
		return found.Message, nil, nil
	}
	var holder client.Object = &croftv1.Tenant{}
	if tenant, isTenant := pinned.User.Tenant(); isTenant {
		holder.SetName(tenant)
	} else {
		namespace, name, _ := pinned.User.Account()
		holder = &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}}
	}
	err = p.Live.Get(ctx, client.ObjectKeyFromObject(holder), holder)
	if apierrors.IsNotFound(err) {
		return fmt.Sprintf("its identity, %s, is gone", pinned.User), nil, nil
	}
	return "", member, err
}

// cascade takes all of a Sync's objects away: approval, hooks, the objects, hooks again, and last what those needed.
func cascade(ctx context.Context, p pass, s state.State, active *desired.Plan, deletedSince time.Time) Pruned {
	out := Pruned{state: s.Clone()}
	s = out.state
	if p.requested() {
		s.Hooks.Retry()
	}
	// An agent is not told whether its hub prunes the Sync or a person deletes it.
	removalOf, byParent := plan.OnDelete, p.approved(apply.ParentsApproval(p.Instance.Namespace, p.sync.UID))
	if byParent || p.sync.Labels[croftv1.HubLabel] != "" || p.sync.DeletionTimestamp == nil {
		removalOf = plan.OnEither
	}
	look := func() inspection {
		found := inspect(ctx, p, s.Inventory.Entries(), removalOf, "", nil)
		for _, ref := range found.lost {
			delete(s.Inventory, ref)
		}
		return found
	}
	found := look()
	if byParent {
		deletedSince = time.Time{}
	}
	withHooks, known := seekSuccessor(ctx, p, active, deletedSince)
	if out.Step = cmp.Or(awaitState(found.unreadableClaimant(ctx, p)), known); !out.OK() {
		return out
	}
	// A parent has counted these objects in its own plan.
	_, undecided := found.unclaimed.split(func(going removal) bool { return going.Marked || byParent })
	undecided = undecided.withCascades(ctx, p, nil)
	if out.Step = cmp.Or(found.unclaimed.uncertain(), undecided.uncertain()); !out.OK() {
		out.Reason = croftv1.ReasonDeleting
		return out
	}
	var shownHooks []croftv1.PendingChange
	if withHooks && len(undecided) > 0 {
		shownHooks = describeHooks(active.HooksOf(plan.BeforeDelete, plan.AfterDelete), active.Render.Secrets, "")
	}
	decided := holdUnlessApproved(p, s, "", undecided, undecided.deletes().NeedsApproval(), shownHooks)
	out.Verdict = decided.Verdict
	out.Step = cmp.Or(mark(ctx, p, s, decided.cleared, decided.held), out.Step)
	if !out.OK() {
		return out
	}

	hooks := func(event plan.HookEvent) Step {
		if !withHooks {
			return Step{}
		}
		report, saved := converge(ctx, p, s, active, event, peers{pass: p}, false)
		out.Changes = append(out.Changes, report.Changes...)
		return cmp.Or(saved, stepOf(report, croftv1.ReasonApplyFailed))
	}
	remove := func(going removals) Step {
		report := p.target.Prune(ctx, apply.Removal{Inventory: s.Inventory, Entries: going.entries(), Of: removalOf, Tenancy: p.tenancyOf(ctx, nil)})
		out.Changes = append(out.Changes, report.Changes...)
		return stepOf(report, croftv1.ReasonPruneFailed)
	}
	_, ordinary := found.unclaimed.split(func(going removal) bool { return going.Hook || plan.RankOf(going.GroupKind()) == plan.Foundations })
	for _, next := range []func() Step{
		func() Step { return hooks(plan.BeforeDelete) },
		func() Step { return remove(ordinary) },
		func() Step { return hooks(plan.AfterDelete) },
		func() Step { return remove(look().unclaimed) },
	} {
		if step := next(); !step.OK() {
			if step.Kind == condition.KindWaiting {
				step.Reason = croftv1.ReasonDeleting
			}
			out.Step = step
			break
		}
	}
	return out
}

func drained(member *croftv1.Cluster) Step {
	return Step{Outcome: condition.Paused(croftv1.ReasonDrained, "its objects are gone from cluster %s, which has spec.drain", member.Name)}
}

// finalize deletes the objects of a Sync that is being deleted, where that is both wanted and safe.
func (r *Runner) finalize(ctx context.Context, p pass, out Result, loaded Step) Result {
	p.leaveFeeds()
	out.Identified = pin(p)
	p.user = out.Identified.User
	if !slices.Contains(p.sync.Finalizers, croftv1.CascadeFinalizer) {
		out.Finalized = true
		return out
	}
	if p.key.Set {
		if out = r.removePreviews(ctx, p, out, loaded); !out.Halted.OK() || p.sync.Spec.DeletionPolicy != croftv1.DeletionDelete {
			out.Finalized = out.Halted.OK()
			return out
		}
	}
	reason, member, err := reasonToKeep(ctx, p, out.Identified, false)
	p.member = member
	switch {
	case err != nil:
		out.Halted = failing(croftv1.ReasonPruneFailed, "%v", err)
	case reason != "":
		out.Events = append(out.Events, Event{corev1.EventTypeWarning, "Orphaned", "its objects are left in place, because " + reason})
	case len(p.freezes) > 0, !awaitCordon(ctx, p).OK():
		out.Halted = cmp.Or(p.frozen("the deletion of its objects"), awaitCordon(ctx, p))
	case hasAgent(member):
		out.Delegated = new(delegateDeletion(p, r.posted))
		r.posted, out.Finalized = out.Delegated.posted, out.Delegated.OK()
		return out
	case !loaded.OK():
		out.Halted = loaded
	default:
		out = r.cascade(ctx, p, out)
	}
	out.Finalized = out.Halted.OK()
	p.logStage("finalize", out.Halted)
	return out
}

// ForeignFinalizers keep a Sync after Croft is done with it.
func ForeignFinalizers(sync *croftv1.Sync) []string {
	return slices.DeleteFunc(slices.Clone(sync.Finalizers), func(name string) bool { return name == croftv1.CascadeFinalizer })
}

// removePreviews deletes a SyncSet's previews whatever its deletionPolicy says, since nothing else ever would. It leaves out.Halted OK once they are gone.
func (r *Runner) removePreviews(ctx context.Context, p pass, out Result, loaded Step) Result {
	reason, _, err := reasonToKeep(ctx, p, out.Identified, true)
	switch {
	case len(previewsAmong(ctx, p, r.state.Inventory.Entries())) == 0 && (loaded.OK() || len(p.sync.Status.Previews) == 0):
	case err != nil:
		out.Halted = failing(croftv1.ReasonPruneFailed, "%v", err)
	case reason != "":
		out.Events = append(out.Events, Event{corev1.EventTypeWarning, "Orphaned", "its previews are left in place, because " + reason})
		return out
	case len(p.freezes) > 0, !loaded.OK():
		out.Halted = cmp.Or(loaded, p.frozen("the deletion of its previews"))
	default:
		if p, out.Halted = r.open(p); p.target != nil {
			r.state = r.state.Clone()
			_, report := prunePreviews(ctx, p, r.state.Inventory, r.state.Inventory.Entries())
			out.Pruned.Changes, out.Halted = report.Changes, stepOf(report, croftv1.ReasonPruneFailed)
		}
		// Its rights may go with its own namespace, which it must not hold up.
		if out.Halted.Trouble() && p.namespace.DeletionTimestamp != nil {
			out.Halted = Step{}
			return out
		} else if out.Halted.Kind == condition.KindWaiting {
			out.Halted.Reason, out.Halted.RetryAfter = croftv1.ReasonDeleting, blockedPoll
		}
	}
	if out.Halted.OK() || out.Halted.Reason == croftv1.ReasonDeleting {
		sayFarewell(p)
	}
	return out
}

// drain takes the Sync's objects off its member, and leaves the Sync.
func (r *Runner) drain(ctx context.Context, p pass, out Result) Result {
	p.leaveFeeds()
	if len(r.state.Inventory) > 0 && len(p.freezes) > 0 {
		out.Halted = p.frozen("the deletion of its objects")
	} else if len(r.state.Inventory) > 0 {
		out = r.cascade(ctx, p, out)
	}
	if out.Halted.OK() {
		r.state, r.plans = state.New(p.sync.UID), plans{}
		r.facts.Active, r.facts.Latest = nil, nil
		out.Halted = cmp.Or(r.store.save(ctx, r.state), drained(p.member))
	}
	return r.halt(ctx, p, out, out.Halted)
}

// cascade leaves out.Halted OK once the Sync's objects are gone.
func (r *Runner) cascade(ctx context.Context, p pass, out Result) Result {
	p, opened := r.open(p)
	if p.target == nil {
		out.Halted = opened
		return out
	}
	current, err := planState(ctx, p, r.state, r.plans)
	if err != nil {
		out.Halted = failing(croftv1.ReasonApplyFailed, "%v", err)
		return out
	} else if !opened.OK() && current.active != nil && len(current.active.Hooks()) > 0 {
		// Only hooks need the health checks.
		out.Halted = opened
		return out
	}
	if p.requested() {
		out.Answered = new(p.sync.Annotations[croftv1.RequestedAtAnnotation])
	}
	if p.sync.DeletionTimestamp != nil && r.deletedSince.IsZero() {
		r.deletedSince = p.now
	}
	out.Pruned = cascade(ctx, p, r.state, current.active, r.deletedSince)
	r.state, r.plans, out.Halted = out.Pruned.state, current, out.Pruned.Step
	if !out.Halted.OK() {
		out.Saved = r.store.save(ctx, r.state)
	}
	r.publish(p, r.facts)
	return out
}
