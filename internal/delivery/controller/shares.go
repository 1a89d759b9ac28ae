package controller

import (
	"context"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	croftv1 "github.com/croft-dev/croft/api/v1"
	"github.com/croft-dev/croft/internal/delivery/graph"
	"github.com/croft-dev/croft/internal/kube/identity"
)

// A pass waits for the API server, and so for any webhook behind it. Shares keep one owner's slow passes from taking every slot.
const (
	tenantShare   = 4
	platformShare = 16
	// totalShares bounds memory. An owner with no pass under way gets one even beyond it.
	totalShares = 32
)

// owner is whose share a pass takes.
type owner struct {
	name  string
	limit int
}

// ownerOf is the tenant that a Sync lies in or applies to, else the member that it applies to, else its namespace.
func (r *reconciler) ownerOf(ctx context.Context, sync *croftv1.Sync, namespace *corev1.Namespace) owner {
	tenant := identity.TenantOf(namespace)
	if tenant == "" && sync != nil && sync.Spec.TargetNamespace != "" && sync.Spec.Cluster == "" {
		tenant = identity.TenantOf(r.namespace(ctx, string(sync.Spec.TargetNamespace)))
	}
	switch {
	case tenant != "":
		return owner{"tenant " + tenant, tenantShare}
	case sync != nil && sync.Spec.Cluster != "":
		return owner{"cluster " + string(sync.Spec.Cluster), tenantShare}
	case namespace.Name == r.Namespace:
		return owner{namespace.Name, platformShare}
	}
	return owner{namespace.Name, tenantShare}
}

// shares hands out the slots in which passes run. A Sync that gets none holds no worker: it is queued again when one is free.
type shares struct {
	enqueue func(graph.Key)

	mu      sync.Mutex
	running map[owner]int
	total   int
	waiting map[owner][]graph.Key
	// parked are the Syncs in waiting, and granted those that have a slot and are in the queue.
	parked  sets.Set[graph.Key]
	granted map[graph.Key]owner
	// checking is full while one of an owner's CEL checks runs.
	checking map[owner]chan struct{}
}

func newShares(enqueue func(graph.Key)) *shares {
	return &shares{
		enqueue: enqueue, running: map[owner]int{}, waiting: map[owner][]graph.Key{}, parked: sets.New[graph.Key](), granted: map[graph.Key]owner{},
		checking: map[owner]chan struct{}{},
	}
}

// acquire never waits. release may be called more than once.
func (s *shares) acquire(key graph.Key, of owner) (release func(), admitted bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch reserved, has := s.granted[key]; {
	case has:
		of = reserved
		delete(s.granted, key)
	case s.parked.Has(key):
		return nil, false
	case s.hasRoom(of):
		s.take(of)
	default:
		s.park(key, of)
		return nil, false
	}
	return sync.OnceFunc(func() { s.release(of) }), true
}

// queue has a Sync queued once it has a slot, which spares it the pass that would find none.
func (s *shares) queue(key graph.Key, of owner) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch _, has := s.granted[key]; {
	case has:
		s.enqueue(key)
	case s.parked.Has(key):
	case s.hasRoom(of):
		s.grant(key, of)
	default:
		s.park(key, of)
	}
}

func (s *shares) park(key graph.Key, of owner) {
	s.waiting[of] = append(s.waiting[of], key)
	s.parked.Insert(key)
}

// grant gives a Sync a slot, and queues it.
func (s *shares) grant(key graph.Key, of owner) {
	s.take(of)
	s.granted[key] = of
	s.enqueue(key)
}

// decline frees the slot that a Sync was queued for, if it has not taken that.
func (s *shares) decline(key graph.Key) {
	s.mu.Lock()
	of, has := s.granted[key]
	delete(s.granted, key)
	s.mu.Unlock()
	if has {
		s.release(of)
	}
}

// check runs a CEL check of a pass. Those of one owner run one at a time, so they take one processor however many and costly they are.
func (s *shares) check(of owner, evaluate func()) {
	s.mu.Lock()
	turn := s.checking[of]
	if turn == nil {
		turn = make(chan struct{}, 1)
		s.checking[of] = turn
	}
	s.mu.Unlock()
	turn <- struct{}{}
	defer func() { <-turn }()
	evaluate()
}

func (s *shares) hasRoom(of owner) bool {
	return s.running[of] == 0 || s.running[of] < of.limit && s.total < totalShares
}

func (s *shares) take(of owner) {
	s.running[of]++
	s.total++
}

// next is the waiting owner with room that has the fewest slots.
func (s *shares) next(released owner) (next owner, found bool) {
	// Every other owner that waits has a slot, so it can have no room now. There may be thousands.
	if s.total >= totalShares {
		return released, len(s.waiting[released]) > 0 && s.hasRoom(released)
	}
	for other := range s.waiting {
		if s.hasRoom(other) && (!found || s.running[other] < s.running[next]) {
			next, found = other, true
		}
	}
	return next, found
}

// release passes a slot on.
func (s *shares) release(of owner) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.total--
	s.running[of]--
	if s.running[of] == 0 {
		delete(s.running, of)
		delete(s.checking, of)
	}
	for next, found := s.next(of); found; next, found = s.next(of) {
		key := s.waiting[next][0]
		s.waiting[next] = s.waiting[next][1:]
		if len(s.waiting[next]) == 0 {
			delete(s.waiting, next)
		}
		s.parked.Delete(key)
		s.grant(key, next)
	}
}
