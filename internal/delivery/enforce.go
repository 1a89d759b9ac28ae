package delivery

import (
	"context"

	croftv1 "github.com/croft-dev/croft/api/v1"
	"github.com/croft-dev/croft/internal/apply"
	"github.com/croft-dev/croft/internal/condition"
	"github.com/croft-dev/croft/internal/manifest"
	"github.com/croft-dev/croft/internal/plan"
	"github.com/croft-dev/croft/internal/render"
	"github.com/croft-dev/croft/internal/state"
)

// enforce makes the cluster match the stored render. refreshed says why that may not be the latest.
func (u *run) enforce(ctx context.Context, refreshed condition.Outcome) condition.Outcome {
	answered := u.asked() && !u.undecided
	if answered {
		u.sync.Status.LastHandledRequest = u.sync.Annotations[croftv1.RequestedAtAnnotation]
	}
	if u.state.Render == nil || u.state.Render.Identity != u.user {
		u.publish(refreshed, false)
		return refreshed
	}
	if err := u.replan(ctx, u.state.Render); err != nil {
		return condition.Failing(croftv1.ReasonApplyFailed, "%v", err)
	}
	u.state.Inventory.Expect(u.plan)
	if outcome := u.save(ctx); !outcome.OK() {
		return outcome
	}

	report := u.session.Converge(ctx, apply.Work{Plan: u.plan, Inventory: u.state.Inventory, Peers: peers{ctx, u}, Reapply: answered})
	u.changes = report.Changes
	u.publish(refreshed, !report.Rejected)
	outcome := outcomeOf(report, croftv1.ReasonApplyFailed)
	if report.Complete() && u.current {
		u.sync.Status.Revision, u.sync.Status.Objects = u.view.Revision(), int32(u.plan.Len())
		if pruned := u.prune(ctx); !pruned.OK() && (pruned.Trouble() || outcome.OK()) {
			outcome = pruned
		}
	}
	if saved := u.save(ctx); !saved.OK() {
		return saved
	}
	if outcome.OK() {
		return condition.Ready("applied %s", u.sync.Status.Revision)
	}
	return outcome
}

// replan makes the plan of a render, unless that is the one in hand.
func (u *run) replan(ctx context.Context, rendered *state.Render) error {
	if u.planned == rendered && !u.provisional {
		return nil
	}
	scopes, allServed, err := u.cluster.Scopes(ctx, rendered.Objects)
	if err != nil {
		return err
	}
	objects, err := manifest.Place(rendered.Objects, rendered.Namespace, scopes)
	if err != nil {
		return &render.Failure{Message: err.Error()}
	}
	made, err := plan.New(objects)
	if err != nil {
		return &render.Failure{Message: err.Error()}
	}
	if u.planned != rendered || !made.Equal(u.plan) {
		u.plan, u.selections = made, selectionsOf(made)
	}
	u.planned, u.provisional = rendered, !allServed
	return nil
}

// publish hands the children the rendered revision, if it has been accepted, and else leaves them where they were.
func (u *run) publish(refreshed condition.Outcome, accepted bool) {
	next := bulletin{}
	if last := u.registry.bulletin(u.key); last != nil && last.user == u.user {
		next = *last
	}
	next.user, next.plan, next.parent = u.user, u.plan, u.parent
	if !u.undecided {
		next.asOf, next.trouble = u.asOf, refreshed
	}
	if accepted && u.current {
		next.view, next.selections = u.view, u.selections
	}
	u.registry.publish(u.key, &next)
}

func (u *run) prune(ctx context.Context) condition.Outcome {
	surplus := u.state.Inventory.Surplus(u.plan)
	if prune := u.sync.Spec.Prune; prune != nil && !*prune {
		for _, entry := range surplus {
			delete(u.state.Inventory, entry.Ref)
		}
		return condition.Outcome{}
	}
	report := u.session.Prune(ctx, u.state.Inventory, surplus)
	u.changes = append(u.changes, report.Changes...)
	return outcomeOf(report, croftv1.ReasonPruneFailed)
}

func outcomeOf(report apply.Report, refusedReason string) condition.Outcome {
	worst, described := report.Worst()
	message := condition.Summary(described)
	switch worst {
	case apply.Refused:
		return condition.Failing(refusedReason, "%s", message)
	case apply.Contested:
		return condition.Stalled(croftv1.ReasonContested, "%s", message)
	case apply.Unhealthy:
		return condition.Stalled(croftv1.ReasonUnhealthy, "%s", message)
	case apply.Deferred:
		return condition.Waiting(croftv1.ReasonWaiting, "%s", message)
	case apply.Progressing:
		return condition.Waiting(croftv1.ReasonProgressing, "%s", message)
	}
	return condition.Outcome{}
}
