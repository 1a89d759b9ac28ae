package hub

import (
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"
)

// One commit changes many Syncs, one after another. The more members it concerns, the longer its last Sync takes to post.
const (
	gatherTime       = 200 * time.Millisecond
	gatherPerCluster = 5 * time.Millisecond
	maxGatherTime    = 10 * time.Second
)

// gathering holds back the assignments that a commit changes, so that each is written once, and answered once.
type gathering struct {
	// release is given each cluster once its time is up.
	release func(cluster string)

	mu       sync.Mutex
	began    time.Time
	clusters sets.Set[string]
	// due are released, and not yet published. Were they held again, a stream of commits could hold them for ever.
	due sets.Set[string]
}

// add does not block.
func (g *gathering) add(cluster string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.clusters == nil {
		g.began, g.clusters = time.Now(), sets.New[string]()
		time.AfterFunc(gatherTime, g.end)
	}
	g.clusters.Insert(cluster)
}

// holds is asked before an assignment is put together.
func (g *gathering) holds(cluster string) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	held := g.clusters.Has(cluster) && !g.due.Has(cluster)
	g.due.Delete(cluster)
	return held
}

// forget is for a cluster that is gone.
func (g *gathering) forget(cluster string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.due.Delete(cluster)
}

func (g *gathering) end() {
	g.mu.Lock()
	defer g.mu.Unlock()
	if left := min(gatherTime+time.Duration(len(g.clusters)-1)*gatherPerCluster, maxGatherTime) - time.Since(g.began); left > 0 {
		time.AfterFunc(left, g.end)
		return
	}
	for cluster := range g.clusters {
		g.release(cluster)
	}
	g.due, g.clusters = g.due.Union(g.clusters), nil
}
