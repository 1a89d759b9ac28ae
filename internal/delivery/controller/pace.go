package controller

import (
	"context"
	"reflect"
	"slices"
	"time"

	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/event"

	croftv1 "github.com/croft-dev/croft/api/v1"
	"github.com/croft-dev/croft/internal/delivery/graph"
	"github.com/croft-dev/croft/internal/fleet/protocol"
)

// Each change of a child wakes its parent, whose pass looks at all of them. So a parent of many rests between passes.
const (
	manyChildren = 50
	restPerChild = 3 * time.Millisecond
	maxRest      = 5 * time.Second
)

func restAfter(children int) time.Duration {
	if children <= manyChildren {
		return 0
	}
	return min(time.Duration(children)*restPerChild, maxRest)
}

// restLeft is how long a Sync that has been woken must wait for its pass.
func (r *reconciler) restLeft(key graph.Key) time.Duration {
	r.mu.Lock()
	one := r.syncs[key]
	r.mu.Unlock()
	if one == nil {
		return 0
	}
	return one.restsUntil.Sub(r.Clock.Now())
}

// onlyReports holds if nothing has changed of a Cluster but what its agent says of its Syncs and tenants, and when.
func onlyReports(change event.UpdateEvent) bool {
	before, after := change.ObjectOld.(*croftv1.Cluster), change.ObjectNew.(*croftv1.Cluster)
	return before.Status.Agent != nil && after.Status.Agent != nil && !protocol.Relabelled.Update(change) &&
		protocol.VersionOf(before) == protocol.VersionOf(after) && before.Status.Agent.Version == after.Status.Agent.Version &&
		before.Status.ObservedGeneration == after.Status.ObservedGeneration && slices.Equal(before.Status.Conditions, after.Status.Conditions)
}

// takeReport gives the Syncs of an agent that has news a pass in their turn at writing a status. A heartbeat wakes none.
func (r *reconciler) takeReport(ctx context.Context, change event.UpdateEvent, _ workqueue.TypedRateLimitingInterface[graph.Key]) {
	before, after := change.ObjectOld.(*croftv1.Cluster), change.ObjectNew.(*croftv1.Cluster)
	if !onlyReports(change) || reflect.DeepEqual(before.Status.Agent.Syncs, after.Status.Agent.Syncs) {
		return
	}
	select {
	case <-r.started:
	default:
		return // Every Sync has yet to have its first pass.
	}
	for _, key := range r.syncsFor(ctx, after.Name) {
		r.noteCause(key, "its agent reported")
		r.reports.queue(key, r.reporter(ctx, key.Namespace))
	}
}
