package fleet

import (
	"sync"

	"k8s.io/client-go/rest"
)

// Board is where delivery and the hub meet. Delivery posts what each Sync has for an agent, and the hub how to reach the members that it pushes to.
type Board struct {
	mu sync.Mutex
	// posted holds nil for a Sync that may not go to its cluster, and nothing for one that has not been looked at.
	posted map[string]*Sync
	routes map[string]*Route
	// wakeCluster and wakeSyncs are set as the two controllers start.
	wakeCluster, wakeSyncs func(cluster string)
}

// Route leads to a member that the hub pushes to. Another Route means another kubeconfig.
type Route struct {
	Config *rest.Config
	// Gone is closed when the route is replaced or removed.
	Gone chan struct{}
	// version is the resource version of the Secret that it was read from.
	version string
}

// NewBoard makes an empty board.
func NewBoard() *Board { return &Board{posted: map[string]*Sync{}, routes: map[string]*Route{}} }

// Post says what a Sync has for its cluster. Nil takes it away from there.
func (b *Board) Post(cluster, key string, sync *Sync) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.posted[key] = sync; b.wakeCluster != nil {
		b.wakeCluster(cluster)
	}
}

// Forget drops a Sync that is gone.
func (b *Board) Forget(key string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	delete(b.posted, key)
}

func (b *Board) postedFor(key string) (sync *Sync, decided bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	sync, decided = b.posted[key]
	return sync, decided
}

// Route is the way to a member, or nil.
func (b *Board) Route(cluster string) *Route {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.routes[cluster]
}

// OnRoute has a function called with a cluster's name whenever its route changes. It must not block.
func (b *Board) OnRoute(wake func(cluster string)) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.wakeSyncs = wake
}

func (b *Board) setRoute(cluster string, route *Route) {
	b.mu.Lock()
	old, wake := b.routes[cluster], b.wakeSyncs
	if b.routes[cluster] = route; route == nil {
		delete(b.routes, cluster)
	}
	b.mu.Unlock()
	if old != nil {
		close(old.Gone)
	}
	if wake != nil && old != route {
		wake(cluster)
	}
}

func (b *Board) onPost(wake func(cluster string)) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.wakeCluster = wake
}
