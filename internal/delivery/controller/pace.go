package controller

import (
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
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

// isNews is false for a heartbeat, which changes nothing of a Cluster but the time of its agent's report.
func isNews(change event.UpdateEvent) bool {
	before, after := change.ObjectOld.(*croftv1.Cluster), change.ObjectNew.(*croftv1.Cluster)
	return protocol.Relabelled.Update(change) || protocol.VersionOf(before) != protocol.VersionOf(after) ||
		!equality.Semantic.DeepEqual(timeless(before.Status), timeless(after.Status))
}

func timeless(status croftv1.ClusterStatus) croftv1.ClusterStatus {
	if status.Agent != nil {
		status.Agent = new(*status.Agent)
		status.Agent.Seen.Time, status.Agent.Protocol = time.Time{}, nil
	}
	return status
}
