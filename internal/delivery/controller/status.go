package controller

import (
	"cmp"
	"context"
	"slices"
	gosync "sync"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/api/equality"

	croftv1 "github.com/croft-dev/croft/api/v1"
	"github.com/croft-dev/croft/internal/delivery/graph"
	"github.com/croft-dev/croft/internal/delivery/stages"
	"github.com/croft-dev/croft/internal/kube/condition"
	"github.com/croft-dev/croft/internal/kube/identity"
)

const (
	// statusWriters is the number of status writes in flight, which leaves the API server room for applies.
	statusWriters = 8
	// slowWrite is how long one of them keeps its place. One that waits for a webhook costs the server nothing.
	slowWrite = 250 * time.Millisecond
	// progressInterval spaces the writes that change nothing but the count in a message, as while a hundred children become Ready.
	progressInterval = time.Second
	// firstStatusDelay is how long a new Sync may fetch and render before its status says so.
	firstStatusDelay = 2 * time.Second
)

// postponedError says when to try the write of a status again.
type postponedError time.Duration

func (e postponedError) Error() string { return "postponed for " + time.Duration(e).String() }

// report turns a result into a status, events, metrics and notifications.
func (r *reconciler) report(ctx context.Context, one *tracked, sync *croftv1.Sync, result stages.Result) error {
	if ctx.Err() != nil {
		// What failed for the shutdown is not worth telling.
		return ctx.Err()
	}
	r.announce(ctx, sync, result)
	if result.Finalized {
		left, err := r.setFinalizer(ctx, sync, false)
		one.finalized = err == nil
		if one.finalized && len(stages.ForeignFinalizers(left)) > 0 {
			return r.updateStatus(ctx, one, left, result)
		}
		return err
	}
	receivers := r.receiversOf(ctx, sync)
	opened := r.openOutbox(ctx, one, sync, result, receivers)
	updated := r.updateStatus(ctx, one, sync, result)
	sent := r.sendOutbox(ctx, one, sync, result.Identified.User, receivers)
	return cmp.Or(opened, sent, updated)
}

// updateStatus is the one place where a Sync's status is written.
func (r *reconciler) updateStatus(ctx context.Context, one *tracked, sync *croftv1.Sync, result stages.Result) error {
	now, before := r.Clock.Now(), sync.Status
	status, outcome := stages.Status(sync, result, now)
	if !equality.Semantic.DeepEqual(before, status) {
		if wait := one.nextWrite(before, status, outcome).Sub(now); wait > 0 {
			return postponedError(wait)
		}
		release, admitted := r.turnToReport(ctx, sync, result)
		if !admitted {
			return postponedError(resync)
		}
		defer release()
		sync = sync.DeepCopy()
		sync.Status = status
		if err := r.writeStatus(ctx, sync); err != nil {
			return err
		}
		one.written = r.Clock.Now()
		if previous := condition.Read(before.Conditions, before.ObservedGeneration); previous.Reason != outcome.Reason || before.Revision != status.Revision {
			logr.FromContextOrDiscard(ctx).Info("status changed", "reason", outcome.Reason, "revision", status.Revision, "message", clip(outcome.Message))
		}
	}
	r.notify(one, sync, result, outcome)
	return nil
}

// turnToReport keeps the statuses of a large fleet from holding up the passes that hand out a commit.
// A Sync that gets no turn is woken for one, and then writes only what is true by then.
func (r *reconciler) turnToReport(ctx context.Context, sync *croftv1.Sync, result stages.Result) (release func(), admitted bool) {
	if result.Delegated == nil {
		return func() {}, true
	}
	return r.reports.acquire(graph.KeyOf(sync), r.reporter(ctx, sync.Namespace))
}

func (r *reconciler) reporter(ctx context.Context, namespace string) owner {
	return owner{cmp.Or(identity.TenantOf(r.namespace(ctx, namespace)), namespace), statusWriters}
}

// nextWrite is the earliest time for a status. Only one of mere progress has to wait.
func (t *tracked) nextWrite(before, status croftv1.SyncStatus, outcome condition.Outcome) time.Time {
	switch {
	case outcome.Kind != condition.KindWaiting:
	case len(before.Conditions) == 0 && outcome.Reason == croftv1.ReasonProgressing && len(status.History) > 0:
		return stages.SettledAt(status.History[0])
	case len(before.Conditions) == 0 && outcome.Reason == croftv1.ReasonProgressing:
		return t.since.Add(firstStatusDelay)
	case sameButForMessages(before, status):
		return t.written.Add(progressInterval)
	}
	return time.Time{}
}

func (r *reconciler) writeStatus(ctx context.Context, sync *croftv1.Sync) error {
	r.statusWrites <- struct{}{}
	free := gosync.OnceFunc(func() { <-r.statusWrites })
	defer free()
	defer time.AfterFunc(slowWrite, free).Stop()
	if err := r.live.UpdateStatus(ctx, sync); err != nil {
		return err
	}
	r.wrote(sync)
	return nil
}

func sameButForMessages(a, b croftv1.SyncStatus) bool {
	for _, status := range []*croftv1.SyncStatus{&a, &b} {
		status.Conditions = slices.Clone(status.Conditions)
		for i := range status.Conditions {
			status.Conditions[i].Message = ""
		}
	}
	return equality.Semantic.DeepEqual(a, b)
}
