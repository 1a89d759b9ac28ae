package stages

import (
	"cmp"
	"context"
	"slices"

	croftv1 "github.com/croft-dev/croft/api/v1"
	"github.com/croft-dev/croft/internal/delivery/desired"
	"github.com/croft-dev/croft/internal/delivery/graph"
	"github.com/croft-dev/croft/internal/delivery/plan"
	"github.com/croft-dev/croft/internal/kube/identity"
	"github.com/croft-dev/croft/internal/kube/manifest"
)

// removal is one object that no other Sync wants, and all that would go with it.
type removal struct {
	plan.Entry
	// candidates are the object, unless it is to be kept, and those of a child Sync's that no other Sync wants.
	candidates []*graph.Candidate
	// awaited is a Sync that wants one of a child's objects, and has yet to take it.
	// Until it has, the child stays: nothing else would remember the object if the commit after moved it on.
	awaited graph.Key
	// passesOn is set if another Sync wants any of a child's objects.
	passesOn bool
	// kept are the objects that would be released.
	kept []plan.Entry
	// cascades are what Kubernetes would delete with the candidates, and err why that is not known.
	cascades plan.Cascades
	err      error
}

// uncertain is OK if all that would go with the object is known.
func (r removal) uncertain() Step {
	if r.err != nil {
		return failing(croftv1.ReasonPruneFailed, "%v", r.err)
	}
	for _, candidate := range r.candidates {
		if candidate.Unreadable {
			return waiting(croftv1.ReasonWaiting, "pruning waits to learn what Sync %s would take with it, whose state cannot be read", graph.KeyOfRef(candidate.Ref))
		}
	}
	return Step{}
}

type removals []removal

func (r removals) deletes() (deletes plan.Deletes) {
	cascades := plan.Cascades{}
	for _, going := range r {
		for _, candidate := range going.candidates {
			deletes = append(deletes, candidate.Delete)
			if taken := going.cascades[candidate.Ref]; len(taken) > 0 {
				cascades[candidate.Ref] = taken
			}
		}
	}
	return deletes.Along(cascades)
}

func (r removals) units() []plan.Unit {
	units := make([]plan.Unit, len(r))
	for i, going := range r {
		units[i] = plan.Unit{Entry: going.Entry, Deletes: removals{going}.deletes()}
	}
	return units
}

func (r removals) entries() []plan.Entry {
	entries := make([]plan.Entry, len(r))
	for i, going := range r {
		entries[i] = going.Entry
	}
	return entries
}

func (r removals) refs() []manifest.Ref {
	refs := make([]manifest.Ref, len(r))
	for i, going := range r {
		refs[i] = going.Ref
	}
	return refs
}

// uncertain is that of the first which is.
func (r removals) uncertain() Step {
	for _, going := range r {
		if step := going.uncertain(); !step.OK() {
			return step
		}
	}
	return Step{}
}

// split parts the removals by a test.
func (r removals) split(test func(removal) bool) (yes, no removals) {
	for _, going := range r {
		if test(going) {
			yes = append(yes, going)
		} else {
			no = append(no, going)
		}
	}
	return yes, no
}

// inspection sorts entries of an inventory by what deleting them would mean.
type inspection struct {
	// lost objects are gone, or have passed to another Sync. claimed ones are about to.
	lost, claimed []manifest.Ref
	unclaimed     removals
	peers         map[graph.Scope][]graph.Peer
	siblings      []graph.Sibling
	unreadable    []graph.Claim
}

// unreadableClaimant is a Sync whose wishes are not known, and that could take one of the unclaimed objects. It may be zero.
func (i inspection) unreadableClaimant(ctx context.Context, p pass) graph.Key {
	var candidates []*graph.Candidate
	for _, going := range i.unclaimed {
		candidates = append(candidates, going.candidates...)
	}
	return firstThatMayWrite(ctx, p, i.unreadable, candidates)
}

// firstThatMayWrite is zero if none of the Syncs could take any of the objects.
func firstThatMayWrite(ctx context.Context, p pass, syncs []graph.Claim, candidates []*graph.Candidate) graph.Key {
	for _, other := range syncs {
		if slices.ContainsFunc(candidates, func(candidate *graph.Candidate) bool { return mayWrite(ctx, p, other.Identity, candidate) }) {
			return other.Key
		}
	}
	return graph.Key{}
}

// inspect changes nothing. coming, unless nil, is the plan that is applied before the deletes.
func inspect(ctx context.Context, p pass, entries []plan.Entry, removalOf plan.RemovalOf, revision string, coming *desired.Plan) inspection {
	var found inspection
	var held []plan.Entry
	tenancy := p.tenancyOf(ctx, coming)
	for _, entry := range entries {
		if p.target.Lost(ctx, entry) {
			found.lost = append(found.lost, entry.Ref)
			continue
		}
		// What was counted as kept when its fate was decided stays so.
		if asks := p.target.OptOut(entry, tenancy); entry.Marked || p.sync.DeletionTimestamp != nil && tenancy.HeedsLive(entry.Ref) {
			entry.Live |= asks
		} else {
			entry.Live = asks
		}
		held = append(held, entry)
	}
	if len(held) == 0 {
		return found
	}
	answer := graph.Ask(p.graph, "who may want its stale objects", func(g graph.Graph) graph.Removal { return g.Removal(p.key, held, removalOf, revision) })
	found.peers, found.siblings, found.unreadable = answer.Peers, answer.Siblings, answer.Unreadable
	for _, candidate := range answer.Candidates {
		if claim := claimOn(ctx, p, candidate); claim != nil {
			found.claimed = append(found.claimed, candidate.Ref)
			continue
		}
		going := removal{Entry: candidate.Entry}
		going.add(ctx, p, candidate)
		found.unclaimed = append(found.unclaimed, going)
	}
	return found
}

// withCascades asks what would go with the objects. It asks for each partition apart, so that an error holds only that.
func (r removals) withCascades(ctx context.Context, p pass, coming *desired.Plan) removals {
	type place struct{ partition, cluster string }
	tenancy, entries, takers := p.tenancyOf(ctx, coming), map[place][]plan.Entry{}, map[place][]int{}
	r = slices.Clone(r)
	var kept []plan.Entry
	for i, going := range r {
		kept = append(kept, going.kept...)
		partition := tenancy.Partition(going.Ref)
		for _, candidate := range going.candidates {
			at := place{partition, candidate.Scope.Cluster}
			entries[at], takers[at] = append(entries[at], candidate.Entry), append(takers[at], i)
		}
	}
	var applied *plan.Plan
	if coming != nil {
		applied = coming.Plan
	}
	for at := range entries {
		found, err := p.access.Cascades(ctx, at.cluster, entries[at], applied)
		found = found.WithKept(entries[at], kept)
		for j, i := range takers[at] {
			r[i].err = cmp.Or(r[i].err, err)
			if ref := entries[at][j].Ref; len(found[ref]) > 0 {
				if r[i].cascades == nil {
					r[i].cascades = plan.Cascades{}
				}
				r[i].cascades[ref] = found[ref]
			}
		}
	}
	return r
}

func (r *removal) add(ctx context.Context, p pass, candidate *graph.Candidate) {
	if candidate.Removal != plan.Keep {
		r.candidates = append(r.candidates, candidate)
	} else {
		r.kept = append(r.kept, candidate.Entry)
	}
	for _, taken := range candidate.Takes {
		claim := claimOn(ctx, p, taken)
		if claim == nil {
			r.add(ctx, p, taken)
			continue
		}
		r.passesOn = true
		if !claim.Taken {
			r.awaited = claim.Key
		}
	}
}

// claimOn finds a Sync that wants an object and has the right to take it, or nil. Wanting alone must not keep an object alive.
func claimOn(ctx context.Context, p pass, candidate *graph.Candidate) *graph.Claim {
	var found *graph.Claim
	for i, claim := range candidate.Claims {
		if (found == nil || claim.Taken) && mayWrite(ctx, p, claim.Identity, candidate) {
			found = &candidate.Claims[i]
		}
	}
	return found
}

func mayWrite(ctx context.Context, p pass, user identity.User, candidate *graph.Candidate) bool {
	return user == "" || user == p.user || p.access.MayWrite(ctx, candidate.Scope.Cluster, user, candidate.Entry)
}
