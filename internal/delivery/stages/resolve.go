package stages

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	croftv1 "github.com/croft-dev/croft/api/v1"
	"github.com/croft-dev/croft/internal/delivery/desired"
	"github.com/croft-dev/croft/internal/delivery/graph"
	"github.com/croft-dev/croft/internal/delivery/source"
	"github.com/croft-dev/croft/internal/egress/urls"
	"github.com/croft-dev/croft/internal/fleet/protocol"
	"github.com/croft-dev/croft/internal/kube/condition"
)

const defaultInterval = time.Minute

// Resolved is the files that a Sync is to render.
type Resolved struct {
	Step
	// View is set if the stage is OK, but for a SyncSet with no source.
	View     *source.View
	Location source.Location
	// Parent is the Sync whose source it inherits, and ParentHeld why that may have a newer revision than it passes on.
	Parent     graph.Key
	ParentHeld condition.Outcome
	// ParentBehind is set if the parent has yet to fetch for a sync request.
	ParentBehind bool
	// Unavailable is set, with Pending, if the parent has not fetched since a restart and will not for now.
	Unavailable bool
	// Offered is then the last revision that it passed on.
	Offered string

	// assigned is the source that a hub has assigned.
	assigned *protocol.InheritedSource
}

func (r Resolved) revision() string {
	if r.View == nil {
		return ""
	}
	return r.View.Revision()
}

// resolve finds the files to render. It never waits for a fetch: the feed wakes the Sync. assigned is that of the last pass.
func resolve(ctx context.Context, p pass, assigned *protocol.InheritedSource) Resolved {
	if err := p.store.account.Claim(oneSync); err != nil {
		return poll(p, source.Location{}, err)
	}
	if p.sync.Annotations[croftv1.LoanAnnotation] != "" {
		return resolveAssigned(ctx, p, assigned)
	}
	if _, own := source.Locate(p.sync.Spec.Source); own {
		location, err := p.desired().Locate(ctx, p.sync)
		if err == nil {
			err = location.Rule.Check(location.URL())
		}
		return poll(p, location, err)
	}
	if p.sync.Annotations[croftv1.PullRequestAnnotation] == "" {
		p.dropSources(func(remote string) bool { return remote == "" })
	}
	if graph.HasNoSource(p.sync) {
		return Resolved{}
	}
	return inherit(p)
}

// poll takes a location, or why there is none.
func poll(p pass, location source.Location, err error) Resolved {
	var view source.View
	if err == nil {
		view, err = p.follow("", location)
	} else {
		p.leaveFeeds()
	}
	switch {
	case errors.Is(err, source.ErrPending):
		return Resolved{Location: location, Step: pending(croftv1.ReasonProgressing, "fetching %s", urls.Redact(location.URL()))}
	case err != nil:
		return Resolved{Location: location, Step: failing(croftv1.ReasonSourceFailed, "%v", err)}
	}
	return Resolved{Location: location, View: &view}
}

// follow has the Sync follow its own source, or a remote. Any goroutine may call it.
func (p pass) follow(remote string, location source.Location) (source.View, error) {
	interval := defaultInterval
	if chosen := p.sync.Spec.Source.Interval; chosen != nil {
		interval = chosen.Duration
	}
	return p.Feeds.FollowRemote(p.key, remote, location, interval, p.notBefore).View(location)
}

// dropSources stops following the chosen sources, and frees their room.
func (p pass) dropSources(chosen func(remote string) bool) {
	p.Feeds.LeaveSome(p.key, chosen)
	p.store.account.ReleaseSources(chosen)
}

// leaveFeeds keeps their room, for when the Sync goes on.
func (p pass) leaveFeeds() { p.Feeds.LeaveSome(p.key, func(string) bool { return true }) }

// inherit takes the files of the Sync that applied this one. The mark that names
// the parent is only a hint: the parent's own render must hold this Sync, as it is.
func inherit(p pass) Resolved {
	notBefore := p.notBefore
	parent := graph.AskOf(p.graph, "its parent's source", func(g graph.Graph, key graph.Key) graph.Inheritance { return g.Inheritance(key, notBefore) })
	if parent.Parent.IsZero() {
		return Resolved{Step: stalled(croftv1.ReasonSourceFailed, "this Sync has no parent whose source it could inherit; give source.git")}
	}
	found := Resolved{Parent: parent.Parent, ParentHeld: parent.Held}
	offer, staged := cmp.Or(parent.Offer, &graph.Offer{}), p.sync.Annotations[croftv1.StagedRevisionAnnotation]
	switch child := offer.Children[p.key]; {
	case !parent.Fresh:
		found.Step, found.ParentBehind = pending(croftv1.ReasonWaiting, "waiting for the source of its parent, Sync %s", parent.Parent), true
	case p.requested() && parent.Held.Trouble() && isSourceFailure(parent.Held.Reason):
		found.Step = failing(croftv1.ReasonSourceFailed, "its parent, Sync %s, cannot move to the latest revision (%s)", parent.Parent, parent.Held.Reason)
	case offer.View == nil:
		found.Step = pending(croftv1.ReasonWaiting, "waiting for the source of its parent, Sync %s", parent.Parent)
		found.Unavailable, found.Offered = !parent.Held.OK(), offer.Revision
	case !child.Inherits && graph.AskOf(p.graph, "whether it is leaving", graph.Graph.IsLeaving):
		found.Step = waiting(croftv1.ReasonWaiting, "Sync %s does not hold this Sync any more, and has yet to prune it; see its status", parent.Parent)
	case !child.Inherits:
		found.Step = waiting(croftv1.ReasonWaiting, "Sync %s does not hold this Sync, so it inherits no source; give source.git", parent.Parent)
	case staged != "" && staged != offer.Revision:
		found.Step = waiting(croftv1.ReasonWaiting, "it stays at %s until the rollout of %s reaches its stage", staged, offer.Revision)
	case child.Selection != graph.SelectionOf(p.sync.Spec):
		found.Step = waiting(croftv1.ReasonWaiting, "its source or render settings differ from those that Sync %s rendered, so it inherits no source; change them in Git", parent.Parent)
	case child.PullRequest != "" && parent.OwnSet && offer.Location.Git != nil:
		// A preview fetches its own commit, so that a failure is its own too.
		pinned := poll(p, offer.Location.AtPullRequest(child.PullRequest), nil)
		found.Step, found.Location = pinned.Step, pinned.Location
		if pinned.OK() {
			found.View = new(desired.Inherit(*pinned.View, parent.Identity, p.user, p.sync.Spec.Source))
		}
	default:
		found.View, found.Location = new(desired.Inherit(*offer.View, parent.Identity, p.user, p.sync.Spec.Source)), offer.Location
	}
	return found
}

func isSourceFailure(reason string) bool {
	return reason == croftv1.ReasonSourceFailed || reason == croftv1.ReasonRenderFailed || reason == croftv1.ReasonGeneratorFailed
}

// resolveAssigned is inherit on a member: the Sync's parent is on the hub, which has assigned it the source at one revision.
func resolveAssigned(ctx context.Context, p pass, known *protocol.InheritedSource) Resolved {
	assigned, err := readAssigned(ctx, p, known)
	if err != nil {
		return poll(p, source.Location{}, fmt.Errorf("the source that the hub has assigned: %w", err))
	}
	location := assigned.Location
	location.Rule = source.Rule{}
	if !location.Trusted {
		location.Rule = p.sourceRuleOf(p.namespace)
	}
	location.Identity, err = identityOnMember(ctx, p, location.Identity)
	found := poll(p, location, err)
	found.assigned = assigned
	switch {
	case !found.OK():
	case !graph.SameRevision(found.revision(), assigned.Revision):
		// A mirror that is a folder cannot be pinned.
		found.View, found.Step = nil, waiting(croftv1.ReasonWaiting, "it stays at %s until the hub moves it", assigned.Revision)
	default:
		for _, folders := range assigned.Confinement {
			found.View = new(found.View.Confine(folders...))
		}
	}
	return found
}

// readAssigned reads as the controller. The annotation is only a hint: the Secret is found by the Sync's name, and binds what it selects.
func readAssigned(ctx context.Context, p pass, assigned *protocol.InheritedSource) (*protocol.InheritedSource, error) {
	if assigned == nil || protocol.Digest(assigned) != p.sync.Annotations[croftv1.LoanAnnotation] {
		secret := &corev1.Secret{}
		if err := p.Live.Get(ctx, client.ObjectKey{Namespace: p.Instance.Namespace, Name: protocol.InheritedSourceSecret(p.key.String())}, secret); err != nil {
			return nil, err
		}
		assigned = &protocol.InheritedSource{}
		if err := json.Unmarshal(secret.Data[protocol.InheritedSourceKey], assigned); err != nil {
			return nil, err
		}
	}
	if assigned.Selection != graph.SelectionOf(p.sync.Spec) {
		return nil, errors.New("this Sync's source or render settings differ from those on the hub; change them there")
	}
	return assigned, nil
}

// repositoryOf leaves out the commit to which the hub has pinned a source, so that its Syncs stay peers from one revision to the next.
func repositoryOf(assigned *protocol.InheritedSource) graph.Repository {
	if assigned == nil {
		return graph.Repository{}
	}
	repository := graph.RepositoryOf(assigned.Location.Address, "")
	repository.Ref, _ = source.SplitRevision(assigned.Revision)
	return repository
}
