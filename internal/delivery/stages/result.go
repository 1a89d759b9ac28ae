package stages

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	croftv1 "github.com/croft-dev/croft/api/v1"
	"github.com/croft-dev/croft/internal/delivery/apply"
	"github.com/croft-dev/croft/internal/delivery/source"
	"github.com/croft-dev/croft/internal/kube/condition"
)

// Step is how a stage ended. The zero Step is OK.
type Step struct {
	condition.Outcome
	// Pending is set if the stage has no answer yet, as while a fetch or a render is under way. What it last said still stands.
	Pending bool
	// RetryAfter is when to look again, for what nothing will announce. Failures are retried without it.
	RetryAfter time.Duration
}

func pending(reason, format string, args ...any) Step {
	return Step{Outcome: condition.Waiting(reason, format, args...), Pending: true}
}

func waiting(reason, format string, args ...any) Step {
	return Step{Outcome: condition.Waiting(reason, format, args...)}
}

func failing(reason, format string, args ...any) Step {
	return Step{Outcome: condition.Failing(reason, format, args...)}
}

func stalled(reason, format string, args ...any) Step {
	return Step{Outcome: condition.Stalled(reason, format, args...)}
}

func (s Step) after(wait time.Duration) Step {
	s.RetryAfter = Sooner(s.RetryAfter, wait)
	return s
}

// String is a word for the log.
func (s Step) String() string {
	switch {
	case s.Pending:
		return "Pending"
	case s.OK():
		return "OK"
	}
	return s.Reason
}

// Sooner is the shorter of two waits. One that is not above zero is none.
func Sooner(a, b time.Duration) time.Duration {
	if a <= 0 || b > 0 && b < a {
		return max(b, 0)
	}
	return a
}

// Event is for the Sync's Kubernetes events.
type Event struct{ Type, Reason, Message string }

// Freezes are those that cover a Sync. The step says when one ends.
type Freezes struct {
	Step
	Active []croftv1.ActiveFreeze
}

// Result is what the stages of one pass returned.
type Result struct {
	Identified Identified
	// Halted, unless it is OK, is why the pass ended before the stages: the Sync is blocked, suspended, drained or being deleted.
	Halted Step
	// RolledBackSuspended is set if a Sync that is halted by its suspension has acted on a rollback.
	RolledBackSuspended bool
	Freezes             Freezes
	// Delegated is set in place of the stages for a Sync that an agent applies.
	Delegated *Delegated

	Resolved Resolved
	Rendered Rendered
	Gated    Gated
	Applied  Applied
	Pruned   Pruned
	// RolledOut and Commented are a SyncSet's.
	RolledOut RolledOut
	Commented Commented
	// Saved is the write of the state at the end.
	Saved Step

	// Answered is the sync request that this pass has acted on, if any.
	Answered *string
	// Finalized is set once a Sync that is being deleted may go.
	Finalized bool
	// ClusterName is the name that its objects were planned for.
	ClusterName string
	Events      []Event
}

func (r Result) steps() []Step {
	steps := []Step{r.Identified.Step, r.Halted, r.Freezes.Step, r.Resolved.Step, r.Rendered.Step, r.Gated.Step, r.Applied.Step, r.Pruned.Step, r.RolledOut.Step, r.Saved}
	if r.Delegated != nil {
		steps = append(steps, r.Delegated.Step)
	}
	return steps
}

// RetryAfter is the soonest that a stage wants another pass, or zero.
func (r Result) RetryAfter() (wait time.Duration) {
	for _, step := range r.steps() {
		wait = Sooner(wait, step.RetryAfter)
	}
	return wait
}

// Failing reports whether a stage should be tried again with back-off, even if the status speaks of another.
func (r Result) Failing() bool {
	return slices.ContainsFunc(r.steps(), func(step Step) bool { return step.Kind == condition.KindFailing && step.RetryAfter == 0 })
}

// Changes are the writes to the Sync's objects.
func (r Result) Changes() []apply.Change { return slices.Concat(r.Applied.Changes, r.Pruned.Changes) }

// Children counts the Syncs among the objects of its active plan.
func (r Result) Children() int {
	if r.Applied.plans.active == nil {
		return 0
	}
	return len(r.Applied.plans.active.Children)
}

// Revision is the source's latest, whether or not it renders. It is empty while that is not known.
func (r Result) Revision() string {
	if r.Delegated != nil {
		return r.Delegated.Revision
	}
	return cmp.Or(r.Resolved.revision(), r.Rendered.Revision)
}

// Commit describes that of Revision, and names its repository, as far as the source has been fetched here.
func (r Result) Commit() (commit source.Commit, repository string) {
	found := r.Resolved
	if r.Delegated != nil {
		found = r.Delegated.found
	}
	if found.View != nil {
		commit = found.View.Commit()
	}
	if found.Location.Git != nil {
		repository = found.Location.URL()
	}
	return commit, repository
}

// Pending reports whether the status may still speak of an earlier revision than Revision.
func (r Result) Pending() bool {
	return r.source().Pending || r.Delegated != nil && r.Delegated.Pending
}

// source is how far the source has been followed.
func (r Result) source() Step {
	if !r.Resolved.OK() {
		return r.Resolved.Step
	}
	return r.Rendered.Step
}

func counted[N int | int32](number N, one, several string) string {
	if number == 1 {
		return "1 " + one
	}
	return fmt.Sprint(number, " ", several)
}
