package delivery

import (
	"context"
	"time"

	croftv1 "github.com/croft-dev/croft/api/v1"
	"github.com/croft-dev/croft/internal/condition"
	"github.com/croft-dev/croft/internal/source"
)

const defaultInterval = time.Minute

// locate finds the files to render. It never waits for a fetch: the feed wakes the Sync.
func (u *run) locate(ctx context.Context) (source.View, condition.Outcome) {
	notBefore := u.registry.demanded(u.key)
	if u.requested.After(notBefore) {
		notBefore = u.requested
	}
	location, own := source.Locate(u.sync.Spec.Source)
	if !own {
		u.feeds.Leave(u.key)
		return u.inherit(ctx, notBefore)
	}
	view, outcome := u.follow(ctx, location, notBefore)
	if !u.undecided {
		u.asOf = notBefore
	}
	return view, outcome
}

func (u *run) follow(ctx context.Context, location source.Location, notBefore time.Time) (source.View, condition.Outcome) {
	spec := u.sync.Spec.Source
	location.Trusted = u.isPlatform()
	if spec.SecretRef != nil {
		var err error
		if location.Secret, err = u.readSecret(ctx, spec.SecretRef.Name); err != nil {
			u.feeds.Leave(u.key)
			return source.View{}, condition.Failing(croftv1.ReasonSourceFailed, "source.secretRef: %v", err)
		}
	}
	interval := defaultInterval
	if spec.Interval != nil {
		interval = spec.Interval.Duration
	}
	switch snapshot := u.feeds.Follow(u.key, location, interval, notBefore); {
	case snapshot.Err != nil:
		return source.View{}, condition.Failing(croftv1.ReasonSourceFailed, "%v", snapshot.Err)
	case snapshot.Tree == nil:
		u.undecided = true
		return source.View{}, condition.Waiting(croftv1.ReasonProgressing, "fetching %s", source.Redact(location.URL()))
	default:
		return snapshot.Tree.View(), condition.Outcome{}
	}
}

// isPlatform reports whether the Sync lies in the instance's own namespace, where only the platform writes.
func (u *run) isPlatform() bool { return u.sync.Namespace == u.Namespace }
