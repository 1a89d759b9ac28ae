package stages

import (
	"cmp"
	"context"
	"slices"

	croftv1 "github.com/croft-dev/croft/api/v1"
	"github.com/croft-dev/croft/internal/delivery/desired"
	"github.com/croft-dev/croft/internal/delivery/graph"
	"github.com/croft-dev/croft/internal/delivery/plan"
)

// seekSuccessor tells a rename from a delete, which alone runs the delete hooks. known is OK unless another Sync may yet change the answer.
func seekSuccessor(ctx context.Context, p pass, active *desired.Plan, awaitsPeers bool) (withHooks bool, known Step) {
	if active == nil {
		return false, Step{}
	}
	steps, hooks := active.Steps(), active.HooksOf(plan.BeforeDelete, plan.AfterDelete)
	if len(hooks) == 0 && !awaitsPeers {
		return false, Step{}
	}
	var entries []plan.Entry
	for _, step := range slices.Concat(steps, hooks) {
		entries = append(entries, plan.Entry{Ref: step.Ref, Version: step.Version})
	}
	answer := graph.Ask(p.graph, "who wants its objects", func(g graph.Graph) graph.Removal { return g.Removal(p.key, entries, plan.OnDelete, "") })
	var unwanted []*graph.Candidate
	wantedSteps, onlyChildren := 0, true
	for i, candidate := range answer.Candidates {
		if claimOn(ctx, p, candidate) == nil {
			// A child may be renamed with its parent.
			unwanted, onlyChildren = append(unwanted, candidate), onlyChildren && plan.IsChild(candidate.GroupKind())
		} else if i < len(steps) {
			wantedSteps++
		}
	}
	withHooks = len(hooks) > 0 && !onlyChildren && 2*wantedSteps <= len(steps)
	if withHooks {
		known = awaitState(firstThatMayWrite(ctx, p, answer.Unreadable, unwanted))
	}
	if awaitsPeers && len(unwanted) > 0 {
		known = cmp.Or(known, awaitRender(p, answer.Peers[unwanted[0].Scope]))
	}
	return withHooks, known
}

// awaitState is OK for a zero key.
func awaitState(unreadable graph.Key) Step {
	if unreadable.IsZero() {
		return Step{}
	}
	return waiting(croftv1.ReasonDeleting, "waiting to learn which objects Sync %s has or wants, whose state cannot be read", unreadable)
}

// awaitRender gives a Sync that was made or changed just before this one was deleted the time to say what it wants.
// The wait ends by itself, since the delete is what someone has asked for.
func awaitRender(p pass, peers []graph.Peer) Step {
	deleted := p.sync.DeletionTimestamp.Time
	for _, peer := range peers {
		underWay := !peer.Coming && (peer.Doubt == graph.NotRendered || peer.Doubt == graph.NotStarted && !peer.Created.After(deleted))
		// A Sync has no identity until its first pass. That of another team is no successor, and must not hold up a delete.
		related := peer.Key.Namespace == p.key.Namespace || peer.Identity == p.user || peer.Identity == ""
		limit := peerWait
		if peer.Identity == p.user {
			limit = sameIdentityWait
		}
		if left := limit - p.now.Sub(deleted); underWay && related && left > 0 {
			return waiting(croftv1.ReasonDeleting, "its objects may pass to %s", peer).after(left)
		}
	}
	return Step{}
}
