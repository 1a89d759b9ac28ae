package stages

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	croftv1 "github.com/croft-dev/croft/api/v1"
	"github.com/croft-dev/croft/internal/delivery/apply"
	"github.com/croft-dev/croft/internal/delivery/freeze"
	"github.com/croft-dev/croft/internal/delivery/health"
	"github.com/croft-dev/croft/internal/delivery/render"
	"github.com/croft-dev/croft/internal/kube/condition"
)

// Status is a Sync's status after a pass, and the outcome that its Ready condition holds. It is a pure function.
func Status(sync *croftv1.Sync, r Result, now time.Time) (croftv1.SyncStatus, condition.Outcome) {
	status := *sync.Status.DeepCopy()
	status.ObservedGeneration, status.Parent = sync.Generation, sync.Annotations[croftv1.SyncAnnotation]
	status.Identity, status.DefaultIdentity = r.Identified.Pinned, r.Identified.Default
	if r.Answered != nil {
		status.LastHandledRequest = *r.Answered
	}
	last := lastConditions{sync.Status.Conditions, sync.Generation}
	var said conditions
	switch {
	case r.Finalized:
		held := condition.Waiting(croftv1.ReasonDeleting, "Croft is done with it; waiting for the finalizer %s", condition.Summary(ForeignFinalizers(sync)))
		said, status.Objects, status.Pending, status.AwaitsTurn = unknownConditions(held), 0, nil, ""
	case r.Delegated != nil:
		said = delegatedConditions(*r.Delegated, last)
		copyReport(&status, r.Delegated.Reported)
		if !r.Delegated.Held.Pending {
			status.AwaitsTurn = r.Delegated.turn
		}
	case !r.Halted.OK():
		said, status.AwaitsTurn = unknownConditions(r.Halted.Outcome), ""
		if r.RolledBackSuspended {
			describeRelease(&status, sync, r)
		}
		// A plan that was waiting can still be looked at while the Sync is suspended.
		if r.Pruned.state.Inventory != nil {
			status.Pending = r.Pruned.Approval
		}
	default:
		describeRelease(&status, sync, r)
		said = stageConditions(r, status, sync.Status, last)
		status.Pending = cmp.Or(r.Gated.Approval, r.Pruned.Approval, r.RolledOut.Approval)
		if said.keepsApproval && status.Pending == nil {
			status.Pending = sync.Status.Pending.DeepCopy()
		}
		if !said.keepsApproval || !r.Gated.Pending {
			status.AwaitsTurn = r.Gated.turn
		}
		if r.Commented.Known {
			status.Previews = r.Commented.Previews
		}
	}
	// Whatever else fails may fail for this.
	if account := r.Identified.Account; !account.OK() && r.Halted.OK() && r.Delegated == nil && !r.Finalized {
		said.ready = account.Outcome
	}
	// An agent's message names them already.
	status.Freezes = r.Freezes.Active
	if named := freeze.Describe(status.Freezes); named != "" && !strings.Contains(said.ready.Message, named) {
		said.ready.Message += "; frozen by " + named
	}
	status.LastHandledAction = actedOf(sync)
	status.Actions, status.HealthySince = actionsOf(sync, status, r, now), healthySince(sync.Status, status, said.healthy, now)
	if r.Delegated != nil && r.Delegated.Reported != nil {
		status.History = withHubsActors(status.History, sync.Status.History, status.Actions)
		status.History = withStageApprovals(status.History, sync.Status.History, *r.Delegated)
	}
	said.write(&status.Conditions, sync.Generation, now)
	return status, said.ready
}

// describeRelease reports nothing that the state does not hold.
func describeRelease(status *croftv1.SyncStatus, sync *croftv1.Sync, r Result) {
	if !r.Saved.OK() {
		return
	}
	status.LastHandledRollback = r.Gated.HandledRollback
	applied := r.Applied
	if applied.Report == nil {
		return
	}
	status.History, status.Drifted = r.Pruned.state.Releases(), nil
	for _, ref := range applied.Report.Drifted[:min(len(applied.Report.Drifted), namesShown)] {
		status.Drifted = append(status.Drifted, ref.String())
	}
	status.OptedOut, status.HookDigest = applied.OptedOut, applied.plans.active.HookDigest
	status.Warnings = nil
	for _, warning := range applied.Report.Warnings[:min(len(applied.Report.Warnings), namesShown)] {
		status.Warnings = append(status.Warnings, render.Mask(warning, applied.plans.active.Render.Secrets))
	}
	if applied.Complete {
		status.Objects, status.Revision, status.Images = applied.Objects, cmp.Or(applied.Revision, status.Revision), applied.plans.active.Images
	}
	if applied.Current {
		status.Loan = sync.Annotations[croftv1.LoanAnnotation]
	}
}

// copyReport copies what an agent says, but never the identity, which is the hub's to pin.
func copyReport(status, there *croftv1.SyncStatus) {
	if there != nil {
		status.Revision, status.Objects, status.Pending, status.History, status.Drifted = there.Revision, there.Objects, there.Pending, there.History, there.Drifted
		status.OptedOut, status.Warnings, status.Images = there.OptedOut, there.Warnings, there.Images
		status.LastHandledRequest, status.LastHandledRollback = there.LastHandledRequest, there.LastHandledRollback
	}
}

// stageConditions puts the stages' results together. For a stage that is pending, it takes what the status last said of that stage.
func stageConditions(r Result, status, before croftv1.SyncStatus, last lastConditions) conditions {
	var said conditions
	followed, sourcePending := r.source(), r.source().Pending
	said.sourceReady = factOf(cmp.Or(followed.Outcome, r.Rendered.Incomplete), "rendered %s", r.Rendered.Revision)
	if known, has := last.fact(croftv1.ConditionSourceReady); sourcePending && has {
		said.sourceReady = known
	} else if r.Rendered.Kept && r.Resolved.Offered == before.Revision {
		said.sourceReady = factOf(condition.Outcome{}, "rendered %s", before.Revision)
	}

	held := r.Gated.Outcome
	// A status has room for one plan, and the deletes' comes first.
	if held.OK() && r.Pruned.Approval == nil {
		held = r.RolledOut.Outcome
	}
	if known, has := last.fact(croftv1.ConditionUpToDate); sourcePending && r.Gated.Pending && has && !known.OK() {
		held, said.keepsApproval = known.Outcome, true
	}

	pruned, note := r.Pruned.Outcome, r.Pruned.Note
	if known, has := last.fact(croftv1.ConditionApplied); sourcePending && r.Pruned.Pending && has && status.Revision == before.Revision {
		pruned, said.keepsApproval = known.Outcome, true
		if known.OK() {
			pruned, note = condition.Outcome{}, "pruning waits for other Syncs of its repository"
		}
	}

	enforced := enforcedOutcome(r, pruned)
	said.applied, said.healthy = appliedFact(r, pruned, note), healthyFact(r.Applied)
	said.upToDate = upToDateFact(r, held, last)
	said.ready = readyOutcome(r, said.sourceReady.Outcome, held, enforced)
	if said.ready.OK() {
		said.ready = condition.Ready("applied %s", status.Revision)
		if len(status.Drifted) > 0 {
			said.ready.Message += "; drift is only reported: " + condition.Summary(status.Drifted)
		}
		if skipped := r.Applied.Skipped; skipped > 0 {
			said.ready.Message += fmt.Sprintf("; %d objects are skipped by a mark on the live object: see status.optedOut", skipped)
		}
		if len(status.Warnings) > 0 {
			said.ready.Message += "; warning: " + condition.Summary(status.Warnings)
		}
		if note != "" {
			said.ready.Message += "; " + note
		}
	}
	return said
}

// enforcedOutcome is the state of the active release. A prune that merely waits says less than an object that is not healthy.
func enforcedOutcome(r Result, pruned condition.Outcome) condition.Outcome {
	first, second := r.Applied.Outcome, pruned
	switch {
	case first.Reason == croftv1.ReasonStateFailed:
		return first
	case !r.Saved.OK() && pruned.Reason != croftv1.ReasonStateFailed:
		return r.Saved.Outcome
	case !pruned.OK() && (first.OK() || pruned.Kind != condition.KindWaiting):
		first, second = pruned, first
	}
	if second.Trouble() || !second.OK() && second == pruned {
		first.Message += "; meanwhile: " + second.Message
	}
	if !first.OK() && r.Pruned.Blocked != "" {
		first.Message += "; " + r.Pruned.Blocked
	}
	return first
}

// readyOutcome picks the one thing to say: of the source, of what holds a render back, or of the active release.
func readyOutcome(r Result, source, held, enforced condition.Outcome) condition.Outcome {
	meanwhile := func(first, second condition.Outcome) condition.Outcome {
		if second.Trouble() {
			first.Message += "; meanwhile: " + second.Message
		}
		return first
	}
	switch {
	case held.Reason == croftv1.ReasonRolledBack && enforced.OK():
		return meanwhile(held, source)
	case held.Reason == croftv1.ReasonRolledBack:
		return enforced
	case source.Trouble():
		return source
	// These waits can last, and must not hide a failure.
	case !source.OK() && enforced.Trouble() && (r.Resolved.Unavailable || !r.Rendered.Incomplete.OK()):
		return enforced
	case !source.OK():
		return meanwhile(source, enforced)
	case !held.OK():
		return meanwhile(held, enforced)
	}
	return enforced
}

func appliedFact(r Result, pruned condition.Outcome, note string) fact {
	outcome := r.Applied.Outcome
	if report := r.Applied.Report; report != nil && !r.Applied.RollingBack {
		outcome = stepOf(problemsWhere(*report, func(problem apply.Problem) bool { return !problem.Condition.Applied() }), croftv1.ReasonApplyFailed).Outcome
		if outcome.OK() && !report.Complete() {
			outcome = r.Applied.Outcome
		}
		outcome = cmp.Or(outcome, missing(*report))
		if !outcome.OK() && r.Pruned.Blocked != "" {
			outcome.Message += "; " + r.Pruned.Blocked
		}
	}
	return factOf(cmp.Or(outcome, r.Saved.Outcome, pruned), "%s", cmp.Or(note, "every object is applied"))
}

func healthyFact(applied Applied) fact {
	if applied.Report == nil {
		return unknown(applied.Outcome)
	}
	unhealthy := stepOf(problemsWhere(*applied.Report, func(problem apply.Problem) bool {
		return problem.Condition.Applied() || problem.Condition == health.HookFailed
	}), croftv1.ReasonApplyFailed)
	if unhealthy.OK() && !applied.Report.Complete() {
		return unknown(condition.Waiting(croftv1.ReasonWaiting, "some objects are not applied; see the condition Applied"))
	}
	if index := slices.IndexFunc(applied.Report.Problems, func(problem apply.Problem) bool { return problem.CrashLoop }); index >= 0 && !unhealthy.Trouble() {
		unhealthy = waiting(croftv1.ReasonCrashLoop, "%s", applied.Report.Problems[index])
	}
	return factOf(cmp.Or(unhealthy.Outcome, missing(*applied.Report)), "every object is healthy")
}

// missing is OK unless an object is gone from a Sync that only reports drift. Such a Sync stays Ready.
func missing(report apply.Report) condition.Outcome {
	if len(report.Missing) == 0 {
		return condition.Outcome{}
	}
	return condition.Stalled(croftv1.ReasonUnhealthy, "%s is missing, and drift is only reported", report.Missing[0])
}

func problemsWhere(report apply.Report, keep func(apply.Problem) bool) apply.Report {
	report.Problems = slices.DeleteFunc(slices.Clone(report.Problems), func(problem apply.Problem) bool { return !keep(problem) })
	return report
}

// upToDateFact is false while a newer revision than the applied one waits, and unknown while the source cannot say whether one does.
func upToDateFact(r Result, held condition.Outcome, last lastConditions) fact {
	followed, parent := r.source(), r.Resolved.ParentHeld
	known, hasKnown := last.fact(croftv1.ConditionUpToDate)
	switch {
	case held.Reason == croftv1.ReasonRolledBack, r.Rendered.Slow && held.OK():
		return fact{metav1.ConditionFalse, cmp.Or(held, followed.Outcome)}
	case followed.Reason == croftv1.ReasonRenderFailed, followed.Reason == croftv1.ReasonGeneratorFailed:
		return fact{metav1.ConditionFalse, condition.Outcome{Kind: followed.Kind, Reason: followed.Reason, Message: "the latest revision does not render; see the condition SourceReady"}}
	case !followed.OK() && !followed.Pending && followed.Reason != croftv1.ReasonSourceFailed:
		return fact{metav1.ConditionFalse, followed.Outcome}
	case !held.OK():
		return fact{metav1.ConditionFalse, held}
	case followed.Reason == croftv1.ReasonSourceFailed:
		return unknown(condition.Failing(followed.Reason, "the source cannot be fetched; see the condition SourceReady"))
	case !parent.OK():
		waits := condition.Waiting(croftv1.ReasonWaiting, "it follows its parent, Sync %s, which is held at this revision (%s)", r.Resolved.Parent, parent.Reason)
		if parent.Reason == croftv1.ReasonSuspended || parent.Reason == croftv1.ReasonSourceFailed {
			return unknown(waits)
		}
		return fact{metav1.ConditionFalse, waits}
	case followed.Pending && hasKnown:
		return known
	case followed.Pending:
		return unknown(followed.Outcome)
	case !r.Applied.Current || !r.Saved.OK():
		why := cmp.Or(r.Applied.Outcome, r.Saved.Outcome, condition.Waiting(croftv1.ReasonProgressing, ""))
		why.Message = r.Rendered.Revision + " is not applied in full; see the condition Applied"
		return fact{metav1.ConditionFalse, why}
	}
	return factOf(condition.Outcome{}, "the latest revision is applied")
}

// delegatedConditions are the agent's, but for what the hub holds back.
func delegatedConditions(delegated Delegated, last lastConditions) conditions {
	said, known := unknownConditions(delegated.Outcome), last
	if delegated.Reported != nil {
		known = lastConditions{delegated.Reported.Conditions, 0}
	} else if !delegated.Pending || !last.current() {
		return said
	} else {
		said.ready = condition.Read(last.conditions, last.generation)
	}
	for conditionType, target := range said.facts() {
		*target = unknown(condition.Waiting(croftv1.ReasonWaiting, "the member's agent does not report it"))
		if found, has := known.stored(conditionType); has {
			*target = found
		}
	}
	if held := delegated.Held; !held.OK() && !held.Pending {
		said.upToDate = fact{metav1.ConditionFalse, held.Outcome}
	}
	return said
}
