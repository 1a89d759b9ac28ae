package stages

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	corev1 "k8s.io/api/core/v1"

	croftv1 "github.com/croft-dev/croft/api/v1"
	"github.com/croft-dev/croft/internal/delivery/apply"
	"github.com/croft-dev/croft/internal/delivery/desired"
	"github.com/croft-dev/croft/internal/delivery/graph"
	"github.com/croft-dev/croft/internal/delivery/plan"
	"github.com/croft-dev/croft/internal/delivery/source"
	"github.com/croft-dev/croft/internal/delivery/state"
	"github.com/croft-dev/croft/internal/kube/condition"
	"github.com/croft-dev/croft/internal/kube/identity"
	"github.com/croft-dev/croft/internal/kube/manifest"
)

// Restore reads the stored state, and publishes what it says of the Sync. The error is one that another try may not meet.
//
// At start, call it for every Sync, and then RestorePlans for every Sync, before any pass: a Sync's plan depends
// on the state of those above it, and its deletes on the plans of all the others.
func (r *Runner) Restore(ctx context.Context, sync *croftv1.Sync, namespace *corev1.Namespace) error {
	err := r.restore(ctx, r.begin(ctx, sync, namespace))
	if errors.As(err, new(state.FormatError)) {
		return nil
	}
	return err
}

// RestorePlans publishes the objects that the stored renders want.
func (r *Runner) RestorePlans(ctx context.Context, sync *croftv1.Sync, namespace *corev1.Namespace) {
	r.restorePlans(ctx, r.begin(ctx, sync, namespace))
}

// load restores the state if the runner does not have it: on its first pass, and after a write has failed.
func (r *Runner) load(ctx context.Context, p pass) Step {
	if r.store.loaded {
		return Step{}
	}
	if err := r.restore(ctx, p); err != nil {
		return failing(croftv1.ReasonStateFailed, "reading the stored state: %v", err)
	}
	r.restorePlans(ctx, p)
	return Step{}
}

func (r *Runner) restore(ctx context.Context, p pass) error {
	loaded, damage, err := r.store.load(ctx, p.sync)
	if err != nil {
		facts := r.facts
		facts.Unreadable = true
		r.publish(p, facts)
		return err
	}
	r.state, r.damage, r.plans, r.confirmed = loaded, damage, plans{}, confirmation{}
	if loaded.Latest != nil {
		r.confirmed = confirmation{cmp.Or(p.sync.Status.Revision, loaded.Latest.Revision), loaded.Latest.Fetched}
	}
	// Until it is planned, what it wants is not known.
	r.publish(p, graph.Facts{Unreadable: true, Offer: r.facts.Offer})
	return nil
}

func (r *Runner) restorePlans(ctx context.Context, p pass) {
	if !r.store.loaded {
		return
	}
	p.cluster = p.clusterName()
	planOf := func(rendered *desired.Render) *desired.Plan {
		if rendered == nil {
			return nil
		}
		made, err := p.plan(ctx, rendered, r.plans.active)
		if err != nil {
			// A member may be out of reach for now. The built-in kinds are enough to say what the Sync wants there.
			made, _ = desired.Env{ClusterName: p.cluster.Name}.Plan(ctx, p.sync, rendered)
		}
		return made
	}
	r.plans.active = planOf(r.state.Active)
	r.plans.latest = planOf(r.state.Latest)
	// A render that could not be stored is kept, or the Sync would say Ready each time that it made it again.
	if r.render.raw == nil {
		r.render.raw = r.state.Latest.Raw()
		r.render.definitions = definitionsOf(p.sync, r.render.raw, renderCache{})
	}
	facts := graph.Facts{Offer: r.facts.Offer}
	if active := r.plans.active; active != nil && facts.Offer == nil && !r.state.RolledBack() {
		facts.Offer = &graph.Offer{Revision: p.sync.Status.Revision, Children: active.Children}
	}
	r.publish(p, facts)
}

// publish adds what the state says to the facts of a pass, and shows them to the other Syncs.
func (r *Runner) publish(p pass, facts graph.Facts) {
	facts.Identity = cmp.Or(p.user, r.facts.Identity, identity.User(p.sync.Status.Identity), p.Instance.Default(p.namespace))
	if facts.Identity != r.facts.Identity && facts.Offer == r.facts.Offer && r.facts.Identity != "" {
		// What it offers may hold what only the identity before could read.
		facts.Offer = nil
	}
	// A render that was made for another identity has no plan in this pass, and its objects are still wanted.
	facts.Active, facts.Latest = cmp.Or(r.plans.active.Facts(), facts.Active), cmp.Or(r.plans.latest.Facts(), facts.Latest)
	// An inventory that is published never changes, so one copy serves the runner, the graph and the store.
	if r.facts.Inventory != nil && maps.Equal(r.state.Inventory, r.facts.Inventory) {
		r.state.Inventory = r.facts.Inventory
	}
	if r.state.Inventory != nil && maps.Equal(r.state.Inventory, r.store.saved.Inventory) {
		r.store.saved.Inventory = r.state.Inventory
	}
	facts.Inventory, facts.Stop, facts.Definitions, facts.InheritedCluster = r.state.Inventory, r.state.Stop, r.render.definitions, ""
	if r.state.Cluster.Inherited {
		facts.InheritedCluster = r.state.Cluster.Name
	}
	r.facts = facts
	p.Graph.Publish(p.sync, facts)
}

// withLatest takes in a new render, and marks the objects that it drops. last is what was known of the render before.
func withLatest(ctx context.Context, p pass, s state.State, rendered Rendered, view *source.View, last confirmation) state.State {
	latest := rendered.Plan
	if s.Latest == latest.Render {
		return s
	}
	dropped := plan.Dropped{After: last.revision, AfterTime: last.time, Time: p.now, Release: s.Current().ID}
	// Then it is the spec that has changed, and other Syncs' specs may have changed with it.
	if graph.SameRevision(last.revision, rendered.Revision) {
		dropped.After = ""
	}
	s = s.Clone()
	s.Inventory.NoteDropped(latest.Plan, dropped, doubts(ctx, p, s.Latest, latest.Render, view))
	s.Latest = latest.Render
	return s
}

// withClusterName records the name that a plan was made for. A new one is no evidence that the objects for the old one should go.
func withClusterName(p pass, s state.State, latest *desired.Plan) state.State {
	if latest == nil || s.Cluster == p.cluster {
		return s
	}
	if before := s.Cluster.Name; before != "" && before != p.cluster.Name {
		s = s.Clone()
		s.Inventory.NoteDropped(latest.Plan, plan.Dropped{Time: p.now, Release: s.Current().ID}, func(manifest.Ref) string {
			return fmt.Sprintf("the cluster's name has changed from %s to %s", before, p.cluster.Name)
		})
	}
	s.Cluster = p.cluster
	return s
}

// fetchedAt is a time at which what resolve has found was the latest.
func fetchedAt(p pass, found Resolved) time.Time {
	if found.View == nil {
		return p.now
	}
	return found.View.Fetched()
}

// stopOf says since when a Sync has failed to follow its source.
func stopOf(last graph.Stop, out Result, now time.Time) graph.Stop {
	switch followed := out.source(); {
	case followed.Kind == condition.KindWaiting && (last.Cause == graph.Suspended || last.Cause == graph.Blocked):
		return graph.Stop{}
	case followed.Kind == condition.KindWaiting:
		return last
	case followed.Reason == croftv1.ReasonSourceFailed:
		return last.Then(graph.Stop{Cause: graph.FetchFailed, Time: now})
	case out.Rendered.failedInput() != "":
		return last.Then(graph.Stop{Cause: graph.RenderFailed, Time: now, Input: out.Rendered.failedInput(), Revision: out.Rendered.Revision})
	}
	return graph.Stop{}
}

// offerOf is what the children are to inherit once the active plan is accepted.
func offerOf(last *graph.Offer, out Result) *graph.Offer {
	active, view := out.Gated.plans.active, out.Resolved.View
	if out.Rendered.Plan == nil || active == nil || view == nil || out.Gated.holdsRevision || active != out.Gated.plans.latest && out.Gated.holdsChildren() {
		return last
	}
	if last != nil && last.View != nil && last.View.Equal(*view) && maps.Equal(last.Children, active.Children) && last.Location.Digest() == out.Resolved.Location.Digest() {
		return last
	}
	return &graph.Offer{Revision: view.Revision(), Children: active.Children, View: view, Location: out.Resolved.Location}
}

// acceptedOffer is next, but for the children in a partition whose changes the server has refused: they keep what they had.
func acceptedOffer(last, next *graph.Offer, report apply.Report, tenancy plan.Tenancy) *graph.Offer {
	if next == nil || len(report.Rejected) == 0 && next.Behind == nil {
		return next
	}
	earlier := *cmp.Or(last, &graph.Offer{})
	had := earlier.Behind
	earlier.Behind = nil
	var behind map[graph.Key]*graph.Offer
	for child := range next.Children {
		if report.Rejects(tenancy.Partition(child.Ref())) {
			if behind == nil {
				behind = map[graph.Key]*graph.Offer{}
			}
			behind[child] = cmp.Or(had[child], &earlier)
		}
	}
	if maps.Equal(behind, next.Behind) {
		return next
	}
	accepted := *next
	accepted.Behind = behind
	return &accepted
}

// progressOf is how far a pass has followed the source.
func progressOf(ctx context.Context, facts graph.Facts, p pass, out Result, offer *graph.Offer) graph.Facts {
	followed, report := out.source(), out.Applied.Report
	if facts.Generation != p.sync.Generation {
		facts.Resolved, facts.Generation = "", p.sync.Generation
	}
	facts.Assigned = repositoryOf(out.Resolved.assigned)
	accepted := report != nil && !report.Rejects(plan.Platform)
	if accepted {
		facts.Offer = acceptedOffer(facts.Offer, offer, *report, p.tenancyOf(ctx, out.Applied.plans.active))
	}
	underWay := followed.Pending && !out.Resolved.Unavailable
	facts.Pending = underWay && facts.Resolved == ""
	if underWay {
		return facts
	}
	facts.Resolved, facts.FetchedAfter = cmp.Or(out.Rendered.Revision, facts.Resolved), p.notBefore
	switch {
	case !followed.OK():
		facts.Held = followed.Outcome
	case !out.Gated.OK() && out.Gated.holdsChildren():
		facts.Held = out.Gated.Outcome
	case !accepted:
		facts.Held = out.Applied.Outcome
	default:
		facts.Held = out.Resolved.ParentHeld
	}
	// The children show only the reason: the message is for those who may read this Sync.
	facts.Held.Message = ""
	return facts
}

// askToFetch passes a sync request on to the parent, and has Syncs that poll apart catch up with each other.
func (r *Runner) askToFetch(p pass, found Resolved, lags []graph.Lag) {
	if found.ParentBehind {
		p.Graph.Refresh(found.Parent, p.notBefore)
	}
	var asked map[graph.Key]string
	for _, lag := range lags {
		if lag.Key.IsZero() {
			continue
		} else if asked == nil {
			asked = map[graph.Key]string{}
		}
		asked[lag.Key] = found.revision() + " " + lag.Revision
		if asked[lag.Key] != r.refreshed[lag.Key] {
			p.log.V(1).Info("asking a Sync of the same repository to fetch", "other", lag.Key, "itsRevision", lag.Revision)
			p.Graph.Refresh(lag.Key, p.now)
			p.Graph.Refresh(p.key, p.now)
		}
	}
	// A pass that waits for that very fetch has seen no lag.
	if found.OK() {
		r.refreshed = asked
	}
}
