package stages

import (
	"cmp"
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	croftv1 "github.com/croft-dev/croft/api/v1"
	"github.com/croft-dev/croft/internal/delivery/desired"
	"github.com/croft-dev/croft/internal/delivery/graph"
	"github.com/croft-dev/croft/internal/delivery/plan"
)

// seekSuccessor tells a rename from a delete, which alone runs the delete hooks. known is OK unless another Sync may yet change the answer.
// byHandSince is zero unless someone has deleted the Sync. A parent that prunes it has waited for the peers itself.
func seekSuccessor(ctx context.Context, p pass, active *desired.Plan, byHandSince time.Time) (withHooks bool, known Step) {
	if active == nil {
		return false, Step{}
	}
	steps, hooks := active.Steps(), active.HooksOf(plan.BeforeDelete, plan.AfterDelete)
	if len(hooks) == 0 && byHandSince.IsZero() {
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
	if !byHandSince.IsZero() {
		known = cmp.Or(known, awaitPeers(p, byHandSince, answer.Peers, unwanted))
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

// awaitPeers is OK unless a Sync that has yet to say what it wants may be taking the place of this one, or of one of its children.
// The wait for one that is under way ends by itself, since the delete is what someone has asked for.
func awaitPeers(p pass, began time.Time, peers map[graph.Scope][]graph.Peer, unwanted []*graph.Candidate) (wait Step) {
	going := familyOf(p, unwanted)
	for _, scope := range going.scopes {
		for _, peer := range peers[scope] {
			left := sameIdentityWait - min(p.now.Sub(began), p.now.Sub(peer.Created))
			switch {
			// A Sync has no identity until its first pass. That of another team is no successor, and must not hold up a delete.
			case peer.Queued, !going.namespaces.Has(peer.Key.Namespace) && peer.Identity != p.user && peer.Identity != "":
			case peer.Coming && (peer.Doubt == graph.HeldBack || peer.Busy) && going.placements.Has(peer.Planned):
				return waiting(croftv1.ReasonDeleting, "its objects may pass to %s; let that go on, or take it out of its parent", peer)
			// A successor's children may come later than the delete, but it does not.
			case peer.ParentIdentity == "" && peer.Created.After(p.sync.DeletionTimestamp.Time):
			case peer.Busy && (peer.Doubt == graph.NotStarted || peer.Doubt == graph.NotRendered) && left > 0:
				wait = cmp.Or(wait, waiting(croftv1.ReasonDeleting, "its objects may pass to %s", peer).after(left))
			}
		}
	}
	return wait
}

// family is where a deleted Sync and the children that would go with it are, and what they apply.
type family struct {
	scopes     []graph.Scope
	namespaces sets.Set[string]
	placements sets.Set[graph.Placement]
}

func familyOf(p pass, unwanted []*graph.Candidate) family {
	found := family{namespaces: sets.New(p.key.Namespace), placements: sets.New(graph.PlacementOf(p.key.Namespace, p.sync.Spec))}
	for _, top := range unwanted {
		for candidate := range top.All {
			if !slices.Contains(found.scopes, candidate.Scope) {
				found.scopes = append(found.scopes, candidate.Scope)
			}
			if candidate.Child != nil {
				found.namespaces.Insert(candidate.Namespace)
				found.placements.Insert(candidate.Child.Placement)
			}
		}
	}
	return found
}
