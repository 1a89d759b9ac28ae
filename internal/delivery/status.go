package delivery

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/croft-dev/croft/internal/condition"
)

const (
	// progressInterval spaces the writes that only report further progress.
	progressInterval = time.Second
	// maxNote is the API's limit on an event's text.
	maxNote = 1000
)

// conclude is the one place where a Sync's status is written.
func (u *run) conclude(ctx context.Context, outcome condition.Outcome) error {
	if u.session != nil {
		u.retryAfter(u.session.Rest())
	}
	u.backOff(outcome)
	u.announceChanges()
	if u.err != nil || u.sync.DeletionTimestamp != nil && outcome.OK() {
		return nil
	}
	status, before := &u.sync.Status, u.latest.Status
	previous := condition.Read(before.Conditions, u.sync.Generation)
	if u.undecided && before.ObservedGeneration == u.sync.Generation {
		outcome = previous
	}
	status.ObservedGeneration = u.sync.Generation
	if onlyProgress := outcome.Kind == condition.KindWaiting && outcome.Reason == previous.Reason && equality.Semantic.DeepEqual(before, *status); onlyProgress && outcome != previous {
		if wait := progressInterval - time.Since(u.written); wait > 0 {
			u.retryAfter(wait)
			return nil
		}
	}
	outcome.Write(&status.Conditions, u.sync.Generation)
	if equality.Semantic.DeepEqual(before, *status) {
		return nil
	}
	if err := u.live.Status().Update(ctx, u.sync); err != nil {
		return err
	}
	u.latest, u.written = u.sync.DeepCopy(), time.Now()
	if outcome.Trouble() && outcome != previous {
		u.events.Eventf(u.sync, nil, corev1.EventTypeWarning, outcome.Reason, "Sync", "%.*s", maxNote, outcome.Message)
	}
	return nil
}

func (u *run) announceChanges() {
	if len(u.changes) == 0 {
		return
	}
	described := make([]string, len(u.changes))
	for i, change := range u.changes {
		described[i] = change.String()
	}
	u.events.Eventf(u.sync, nil, corev1.EventTypeNormal, "Changed", "Sync", "%.*s", maxNote, condition.Summary(described))
}
