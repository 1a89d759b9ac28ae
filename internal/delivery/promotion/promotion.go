// Package promotion takes versions of images and charts through the steps of a Promotion.
//
// Advance is the whole of the logic, and a Promotion's status is all of its memory. The world is behind an interface, so a test can be the world.
// A step is recorded as Writing before anything is written, and writing twice changes nothing. So a crash at any point neither skips nor repeats one.
package promotion

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	croftv1 "github.com/croft-dev/croft/api/v1"
	"github.com/croft-dev/croft/internal/delivery/source"
	"github.com/croft-dev/croft/internal/delivery/versions"
	"github.com/croft-dev/croft/internal/forge"
	"github.com/croft-dev/croft/internal/kube/condition"
)

// NamePrefix starts the name of a Promotion in commands and keys, and so in the address of its webhook.
const NamePrefix = "promotion:"

// World is what a Promotion looks at and writes to. What fails with source.ErrPending wakes the Promotion when it has an answer.
type World interface {
	Newest(ctx context.Context, artifact croftv1.Artifact) (versions.Version, error)
	// Target is a step's Sync. The Promotion is woken when it changes.
	Target(ctx context.Context, step croftv1.PromotionStep) (Target, error)
	// Folder is a step's path at a revision, or with none at the tip of the branch.
	Folder(ctx context.Context, step croftv1.PromotionStep, revision string) (versions.Folder, error)
	PullRequest(ctx context.Context, number int64) (forge.PullRequest, error)
	// Close closes a pull request with a comment, if it is still open.
	Close(ctx context.Context, number int64, why string) (merged bool, err error)
	// Write fails with a Refusal if trying again would not help.
	Write(ctx context.Context, change Change) (Written, error)
}

// Result is a Promotion's next status, but for its conditions and its identity.
type Result struct {
	Status  croftv1.PromotionStatus
	Outcome condition.Outcome
	// Again is set if there is more to do as soon as the status is stored.
	Again bool
	// RetryAfter is when a soak ends, or zero.
	RetryAfter time.Duration
}

// advance is one look at a Promotion.
type advance struct {
	World
	spec      croftv1.PromotionSpec
	artifacts Artifacts
	now       time.Time
	result    Result
	// trouble is the first thing that keeps the Promotion from working.
	trouble condition.Outcome
	// unverified is set once a step could not be verified again. Nothing is written for those after it.
	unverified bool
}

// Advance looks for new versions, and takes each step as far as it can go now. It writes at most once.
func Advance(ctx context.Context, promotion *croftv1.Promotion, world World, now time.Time) Result {
	a := &advance{World: world, spec: promotion.Spec, now: now, result: Result{Status: *promotion.Status.DeepCopy()}}
	var err error
	if a.artifacts, err = ArtifactsOf(promotion.Spec); err != nil {
		a.result.Outcome = condition.Stalled(croftv1.ReasonInvalidSpec, "%v", err)
		return a.result
	}
	offered, looking := a.findLatest(ctx)
	var steps []croftv1.StepStatus
	for _, step := range a.spec.Steps {
		status := croftv1.StepStatus{Path: string(step.Path)}
		if known := slices.IndexFunc(a.result.Status.Steps, func(known croftv1.StepStatus) bool { return known.Path == status.Path }); known >= 0 {
			status = a.result.Status.Steps[known]
		}
		status.Versions, status.Passed = a.artifacts.named(status.Versions), a.artifacts.named(status.Passed)
		if !a.artifacts.follow(status.Passed) {
			status.Passed = nil
		}
		steps = append(steps, status)
	}
	for index, step := range a.spec.Steps {
		change := Change{Step: step, Last: index == len(steps)-1, Artifacts: a.artifacts, Versions: steps[index].Versions}
		status, err := a.recheck(ctx, change, steps[index], steps[index+1:])
		if !errors.Is(err, source.ErrPending) {
			status = a.step(ctx, change, status, steps[:index], offered)
		}
		if err != nil {
			a.unverified = true
			a.failToRead(status.Path, err)
		}
		steps[index] = status
		offered = status.Passed
	}
	a.result.Status.Steps = steps
	a.result.Outcome = cmp.Or(a.trouble, outcomeOf(steps))
	if before := condition.Read(promotion.Status.Conditions, promotion.Generation); looking && a.trouble.OK() && (before.Reason == croftv1.ReasonSourceFailed || len(a.result.Status.Latest) == 0) {
		a.result.Outcome = condition.Waiting(croftv1.ReasonProgressing, "looking for versions")
	}
	return a.result
}

// findLatest gives the versions for the first step, or none while it cannot tell. It never goes back to an older one that it still follows:
// a registry that lists too little must not undo a release.
func (a *advance) findLatest(ctx context.Context) (offered []croftv1.ArtifactVersion, looking bool) {
	var latest []croftv1.ArtifactVersion
	for _, artifact := range a.artifacts {
		known, isKnown := artifact.in(a.result.Status.Latest)
		isKnown = isKnown && artifact.follows(known)
		found, err := a.Newest(ctx, artifact.Artifact)
		if err == nil {
			err = found.Validate()
		}
		switch {
		case errors.Is(err, source.ErrPending):
			looking = true
		case err != nil:
			a.fail(croftv1.ReasonSourceFailed, "artifact %s: %v", artifact.Name, err)
		case !isKnown, artifact.Tag != "", found.Tag != known.Version && artifact.ranking.Newest(found.Tag, known.Version) == found.Tag:
			known = croftv1.ArtifactVersion{Name: artifact.Name, Repository: artifact.repository(), Version: found.Tag, Digest: found.Digest}
			isKnown = true
		}
		if isKnown {
			latest = append(latest, known)
		}
	}
	a.result.Status.Latest = latest
	// With one step, nothing is tested together, so one artifact's trouble need not hold the others.
	if looking || len(latest) < len(a.artifacts) && len(a.spec.Steps) > 1 {
		return nil, looking
	}
	return latest, false
}

func (a *advance) fail(reason, format string, args ...any) {
	a.trouble = cmp.Or(a.trouble, condition.Failing(reason, format, args...))
}

func (a *advance) failToRead(what string, err error) {
	if !errors.Is(err, source.ErrPending) {
		a.fail(croftv1.ReasonSourceFailed, "%s: %v", what, err)
	}
}

// step goes on with the versions that a step has. Once it is done with those, it takes the ones that it is offered.
func (a *advance) step(ctx context.Context, change Change, status croftv1.StepStatus, earlier []croftv1.StepStatus, offered []croftv1.ArtifactVersion) croftv1.StepStatus {
	held := false
	switch revoked := revokedIn(earlier, status.Versions); {
	case isIn(status, "", croftv1.StepPassed, croftv1.StepDeclined, croftv1.StepWithdrawn):
	case !a.artifacts.follow(status.Versions) && status.State == croftv1.StepProposed:
		status = a.enter(status, croftv1.StepWithdrawn, "spec.artifacts no longer follows it")
	case !a.artifacts.follow(status.Versions):
		status = a.enter(status, croftv1.StepDeclined, "spec.artifacts no longer follows it")
	case revoked != "" && isIn(status, croftv1.StepWriting, croftv1.StepRefused, croftv1.StepProposed):
		status = a.enter(status, croftv1.StepWithdrawn, "it has been taken back in %s since it passed there", revoked)
	case isIn(status, croftv1.StepWriting, croftv1.StepRefused):
		status, held = a.write(ctx, change, status, earlier)
	case status.State == croftv1.StepProposed:
		status = a.awaitMerge(ctx, change, status)
	default:
		status = a.verify(ctx, change, status)
	}
	if status.State == croftv1.StepWithdrawn && status.PullRequest != nil {
		return a.close(ctx, status)
	}
	busy := !held && isIn(status, croftv1.StepWriting, croftv1.StepProposed, croftv1.StepDeploying, croftv1.StepSoaking)
	if busy || len(offered) == 0 || revokedIn(earlier, offered) != "" || slices.Equal(offered, status.Versions) && status.State != croftv1.StepWithdrawn {
		return status
	}
	a.result.Again = true
	return a.enter(croftv1.StepStatus{Path: status.Path, Versions: offered, Passed: status.Passed, Verified: status.Verified, Revoked: status.Revoked}, croftv1.StepWriting, "")
}

func isIn(status croftv1.StepStatus, states ...croftv1.StepState) bool {
	return slices.Contains(states, status.State)
}

// enter keeps the time of a state that the step is in already.
func (a *advance) enter(status croftv1.StepStatus, state croftv1.StepState, format string, args ...any) croftv1.StepStatus {
	const maxMessage = 2000
	if status.State != state {
		status.State = state
		status.Since = new(metav1.NewTime(a.now).Rfc3339Copy())
	}
	message := fmt.Sprintf(format, args...)
	status.Message = strings.ToValidUTF8(message[:min(len(message), maxMessage)], "")
	if state == croftv1.StepPassed {
		status.Passed = status.Versions
		status.Revoked = slices.DeleteFunc(slices.Clone(status.Revoked), func(id string) bool { return id == idOf(status.Passed) })
	}
	return status
}

// write reports whether the step is held, and so has written nothing.
func (a *advance) write(ctx context.Context, change Change, status croftv1.StepStatus, earlier []croftv1.StepStatus) (_ croftv1.StepStatus, held bool) {
	if a.result.Again || a.unverified {
		return status, false
	}
	var hold string
	change.Target, hold = a.holdOf(ctx, change, earlier)
	if hold != "" {
		return a.enter(status, croftv1.StepWriting, "%s", hold), true
	}
	written, err := a.Write(ctx, change)
	switch refusal, refused := errors.AsType[Refusal](err); {
	case errors.Is(err, source.ErrPending):
		return status, false
	case refused:
		return a.enter(status, croftv1.StepRefused, "%v", refusal), false
	case err != nil:
		a.fail(croftv1.ReasonWriteFailed, "writing to %s: %v", status.Path, err)
		return a.enter(status, croftv1.StepWriting, "%v", err), false
	}
	a.result.Again = true
	status.Commit = written.Commit
	status.PullRequest = written.PullRequest
	status.Replaces = written.Replaces
	if written.PullRequest != nil {
		return a.proposed(status), false
	}
	return a.enter(status, croftv1.StepDeploying, ""), false
}

// holdOf gives a step's Sync, if it has one, and why nothing may be written for it now.
func (a *advance) holdOf(ctx context.Context, change Change, earlier []croftv1.StepStatus) (target Target, hold string) {
	if change.Step.Sync == nil {
		return target, ""
	}
	target, err := a.Target(ctx, change.Step)
	if err != nil {
		a.fail(croftv1.ReasonWaiting, "%s: %v", change.Step.Path, err)
		return target, err.Error()
	}
	// A commit would end a rollback. So does a merge, but that is a person's act.
	if sync := target.rolledBackByHand(); !sync.IsZero() && change.Step.Via != croftv1.ViaPullRequest {
		return target, fmt.Sprintf("held while Sync %s is rolled back; to end that with this version, commit the result of: %s", sync, change.byHand(earlier))
	}
	return target, ""
}

func (a *advance) proposed(status croftv1.StepStatus) croftv1.StepStatus {
	return a.enter(status, croftv1.StepProposed, "waiting for the merge of pull request %d, %s", status.PullRequest.Number, status.PullRequest.URL)
}

func (a *advance) awaitMerge(ctx context.Context, change Change, status croftv1.StepStatus) croftv1.StepStatus {
	pull, err := a.PullRequest(ctx, status.PullRequest.Number)
	switch {
	case err != nil:
		a.failToRead(fmt.Sprint("pull request ", status.PullRequest.Number), err)
		return status
	case pull.Merged:
		return a.arrived(status)
	case !pull.Open:
		return a.enter(status, croftv1.StepDeclined, "pull request %d was closed, and not merged", pull.Number)
	}
	folder, err := a.Folder(ctx, change.Step, "")
	switch {
	case err != nil:
		a.failToRead(status.Path, err)
		return status
	case change.Found(folder) == status.Replaces:
		return a.proposed(status)
	case change.standingIn(folder) != present:
		return a.enter(status, croftv1.StepWithdrawn, "the branch has got another version in its place")
	case a.result.Again:
		return status
	}
	if _, err := a.Close(ctx, pull.Number, "the branch has these versions already"); err != nil {
		a.fail(croftv1.ReasonWriteFailed, "closing pull request %d: %v", pull.Number, err)
		return status
	}
	return a.arrived(status)
}

// arrived forgets the commit: a squash, a rebase or a person has made another.
func (a *advance) arrived(status croftv1.StepStatus) croftv1.StepStatus {
	a.result.Again = true
	status.Commit = ""
	return a.enter(status, croftv1.StepDeploying, "")
}

// close ends the pull request of withdrawn versions. The step keeps its link, and takes no others, until that is done.
func (a *advance) close(ctx context.Context, status croftv1.StepStatus) croftv1.StepStatus {
	// The withdrawal is stored first, or after a crash the request would pass for one that a person has declined.
	if a.result.Again || !slices.ContainsFunc(a.result.Status.Steps, func(stored croftv1.StepStatus) bool {
		return stored.Path == status.Path && stored.State == status.State
	}) {
		a.result.Again = true
		return status
	}
	switch merged, err := a.Close(ctx, status.PullRequest.Number, status.Message); {
	case err != nil:
		a.fail(croftv1.ReasonWriteFailed, "closing pull request %d: %v", status.PullRequest.Number, err)
	case merged:
		return a.arrived(status)
	default:
		a.result.Again = true
		status.PullRequest = nil
		status.Commit = ""
	}
	return status
}

// outcomeOf stays Ready while versions are progressing: that is the Promotion at work.
func outcomeOf(steps []croftv1.StepStatus) condition.Outcome {
	var said []string
	for _, step := range steps {
		switch what := Describe(step.Versions); step.State {
		case croftv1.StepFailed:
			return condition.Stalled(croftv1.ReasonVersionFailed, "%s stops in %s: %s", what, step.Path, step.Message)
		case croftv1.StepRefused:
			return condition.Stalled(croftv1.ReasonVersionRefused, "%s is not written to %s: %s", what, step.Path, step.Message)
		case "":
		default:
			said = append(said, fmt.Sprintf("%s: %s (%s)", step.Path, what, step.State))
		}
	}
	return condition.Ready("%s", cmp.Or(condition.Summary(said), "no version is waiting"))
}

// Describe reads like "shop 1.2.0, db 4.1.0".
func Describe(all []croftv1.ArtifactVersion) string {
	const shown = 3
	var names []string
	for _, version := range all[:min(len(all), shown)] {
		names = append(names, version.Name+" "+version.Version)
	}
	if len(all) > shown {
		names = append(names, fmt.Sprintf("and %d more", len(all)-shown))
	}
	return strings.Join(names, ", ")
}
