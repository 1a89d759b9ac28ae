package delivery

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/croft-dev/croft/internal/condition"
)

// progressInterval spaces the writes that only report further progress.
const progressInterval = time.Second

// conclude is the one place where a Sync's status is written.
func (u *run) conclude(ctx context.Context, outcome condition.Outcome) error {
	defer func() {
		for _, session := range u.sessions() {
			u.retryAfter(session.Rest())
		}
	}()
	u.backOff(outcome)
	u.announceChanges()
	if u.err != nil || u.sync.DeletionTimestamp != nil && outcome.OK() {
		return nil
	}
	status, before := &u.sync.Status, u.latest.Status
	previous := condition.Read(before.Conditions, u.sync.Generation)
	if u.undecided && before.ObservedGeneration == u.sync.Generation {
		outcome, status.Pending = previous, before.Pending
	}
	status.ObservedGeneration = u.sync.Generation
	if onlyProgress := outcome.Kind == condition.KindWaiting && outcome.Reason == previous.Reason && equality.Semantic.DeepEqual(before, *status); onlyProgress && outcome != previous {
		if wait := progressInterval - time.Since(u.written); wait > 0 {
			u.retryAfter(wait)
			return nil
		}
	}
	// Of all the Syncs that a commit wakes, those that it changes go first. The others only have its name to report.
	onlyRevision := before
	onlyRevision.Revision = status.Revision
	if !u.yielded && outcome.OK() && previous.OK() && before.Revision != status.Revision && equality.Semantic.DeepEqual(onlyRevision, *status) {
		u.yielded = true
		u.retryAfter(time.Millisecond)
		return nil
	}
	u.yielded = false
	outcome.Write(&status.Conditions, u.sync.Generation)
	if !equality.Semantic.DeepEqual(before, *status) {
		if err := u.live.UpdateStatus(ctx, u.sync); err != nil {
			return err
		}
		u.latest, u.written = u.sync.DeepCopy(), time.Now()
	}
	u.tell(ctx, before, outcome)
	return nil
}
