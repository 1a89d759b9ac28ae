package apply

import (
	"context"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/croft-dev/croft/internal/manifest"
	"github.com/croft-dev/croft/internal/plan"
)

// concurrency is the number of requests that one Sync has in flight.
const concurrency = 8

// Peers is what a pass needs to know of other Syncs.
type Peers interface {
	// Yields reports whether an object that another Sync last applied is to be left to it.
	Yields(holder string, ref manifest.Ref, heldBefore bool) bool
	// ChildHealth judges a Sync that this one has applied.
	ChildHealth(ref manifest.Ref, generation int64) Health
}

// Work is what a pass is to bring about.
type Work struct {
	Plan *plan.Plan
	// Inventory must expect the plan. The pass updates it.
	Inventory plan.Inventory
	Peers     Peers
	// Reapply applies even what seems unchanged.
	Reapply bool
}

// pass is one run over a plan.
type pass struct {
	*Session
	Work
	health   map[manifest.Ref]Health
	report   Report
	awaiting sync.Mutex
}

// result is what became of one step.
type result struct {
	entry  plan.Entry
	action Action
	health Health
}

// Converge applies what has changed, repairs what has drifted, and judges the health of everything.
// It never waits: an object whose needs are not met is deferred, and the rest goes on.
func (s *Session) Converge(ctx context.Context, work Work) Report {
	p := &pass{Session: s, Work: work, health: make(map[manifest.Ref]Health, work.Plan.Len())}
	p.rehearse(ctx)
	for progressed := true; progressed; {
		progressed = false
		for _, stage := range p.Plan.Stages {
			due := slices.DeleteFunc(slices.Clone(stage), func(step *plan.Step) bool {
				_, done := p.health[step.Ref]
				return done || p.obstacle(step) != Health{}
			})
			for _, done := range inParallel(due, func(step *plan.Step) result { return p.settle(ctx, step) }) {
				p.record(done)
				progressed = true
			}
		}
	}
	for _, step := range slices.Concat(p.Plan.Stages...) {
		health, done := p.health[step.Ref]
		if !done {
			health = p.obstacle(step)
		}
		if health.Condition != Healthy {
			p.report.Problems = append(p.report.Problems, Problem{step.Ref, step.Origin, health})
		}
	}
	return p.report
}

func (p *pass) changed(step *plan.Step) bool { return p.Inventory[step.Ref].Digest != step.Digest }

// obstacle says what holds a change back. Nothing holds back the repair of drift.
func (p *pass) obstacle(step *plan.Step) Health {
	if !p.changed(step) {
		return Health{}
	}
	if p.report.Rejected {
		return standing(Deferred, "is held back with the rest of the revision")
	}
	for _, need := range step.Needs {
		if health, done := p.health[need]; !done {
			return standing(Deferred, "waits for %s", need)
		} else if health.Condition != Healthy {
			return standing(Deferred, "waits for %s: %s", need, health.Message)
		}
	}
	return Health{}
}

func (p *pass) record(done result) {
	ref := done.entry.Ref
	p.health[ref], p.Inventory[ref] = done.health, done.entry
	if done.action != "" {
		p.report.Changes = append(p.report.Changes, Change{ref, done.action})
	}
}

func inParallel[In, Out any](items []In, do func(In) Out) []Out {
	results := make([]Out, len(items))
	var group errgroup.Group
	group.SetLimit(concurrency)
	for i, item := range items {
		group.Go(func() error {
			results[i] = do(item)
			return nil
		})
	}
	_ = group.Wait() // No task returns an error.
	return results
}
