package graph

import (
	"cmp"
	"reflect"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/resourceversion"

	croftv1 "github.com/croft-dev/croft/api/v1"
)

// aspect is what a query depends on: all of one node, its place among the others, or something of every node.
type aspect int

const (
	oneNode aspect = iota
	edgesOfNode
	anyFact
	anyDefinitions
)

// topic is what a query has read.
type topic struct {
	aspect aspect
	key    Key
}

// question is a query that a Sync has asked in its latest pass.
type question struct {
	asker  Key
	name   string
	serial uint64
	// sameAnswer asks again.
	sameAnswer func(Graph) bool
	topics     []topic
	// queued is set while it is in Store.dirty, and withdrawn once its answer no longer matters.
	queued, withdrawn bool
}

// Store holds the current graph.
type Store struct {
	// IsLocal reports whether a Cluster stands for this one. It is set before the store is used, or stays nil.
	IsLocal func(cluster string) bool

	manages func(namespace string) bool
	wake    func(sync Key, cause string)

	mu      sync.Mutex
	nodes   map[Key]*Node
	pins    map[Key]*pin
	asked   map[Key][]*question
	byTopic map[topic]map[*question]struct{}
	dirty   []*question
	serial  uint64
	// notifying is set while one goroutine works through dirty, for the others too.
	notifying bool
}

// NewStore makes an empty store. manages reports whether the Syncs of a namespace are this instance's. wake must not block.
func NewStore(manages func(namespace string) bool, wake func(sync Key, cause string)) *Store {
	return &Store{
		manages: manages, wake: wake,
		nodes: map[Key]*Node{}, pins: map[Key]*pin{}, asked: map[Key][]*question{}, byTopic: map[topic]map[*question]struct{}{},
	}
}

// Sync is the latest version of a Sync that the store has seen, or nil. It must not be changed.
func (s *Store) Sync(key Key) *croftv1.Sync {
	s.mu.Lock()
	defer s.mu.Unlock()
	if node := s.nodes[key]; node != nil {
		return node.Sync
	}
	return nil
}

// pin holds back what a watch has shown of the end of a Sync.
type pin struct {
	ended bool
	// successor, unless nil, has taken its name since.
	successor *croftv1.Sync
}

// Pin is Sync for a pass: until unpin, the Sync stays in the graph though it be deleted or replaced.
// Every query starts from its asker, and for one that is missing would find no gate, no peer and no claim.
func (s *Store) Pin(key Key) (sync *croftv1.Sync, unpin func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	node, held := s.nodes[key], &pin{}
	if node == nil {
		return nil, func() {}
	}
	s.pins[key] = held
	return node.Sync, func() {
		s.change(key, func(known *Node) *Node {
			delete(s.pins, key)
			if !held.ended {
				return known
			}
			return s.afterEnd(key, known, held.successor)
		})
	}
}

// afterEnd gives the node that follows the end of a Sync. Its successor may be nil.
func (s *Store) afterEnd(key Key, known *Node, successor *croftv1.Sync) *Node {
	if held := s.pins[key]; held != nil {
		held.ended, held.successor = true, successor
		return known
	} else if successor == nil {
		return nil
	}
	return withSync(Node{}, successor)
}

// Observe takes in a Sync that a watch has shown. One with another UID than before starts with no facts.
// It reports whether that is news.
func (s *Store) Observe(sync *croftv1.Sync) bool {
	isOther := false
	changed := s.change(KeyOf(sync), func(known *Node) *Node {
		isOther = known == nil || known.Sync.UID != sync.UID
		if isOther {
			return s.afterEnd(KeyOf(sync), known, sync)
		} else if isNewer(sync, known.Sync) {
			return withSync(*known, sync)
		} else if sync.ResourceVersion == known.Sync.ResourceVersion {
			// The watch's copy is in memory anyway, so that of the write can go. No answer changes.
			s.nodes[KeyOf(sync)] = withSync(*known, sync)
		}
		return known
	})
	return changed || isOther
}

// Wrote is Observe for the answer to a write, which may arrive after the Sync has been removed.
func (s *Store) Wrote(sync *croftv1.Sync) {
	s.change(KeyOf(sync), func(known *Node) *Node {
		if known == nil || known.Sync.UID != sync.UID || !isNewer(sync, known.Sync) {
			return known
		}
		return withSync(*known, sync)
	})
}

func isNewer(sync, than *croftv1.Sync) bool {
	order, err := resourceversion.CompareResourceVersion(sync.ResourceVersion, than.ResourceVersion)
	return err != nil || order > 0
}

func withSync(node Node, sync *croftv1.Sync) *Node {
	node.Sync, node.Parent = sync, ParseKey(sync.Annotations[croftv1.SyncAnnotation])
	return &node
}

// Remove drops a Sync that has been deleted.
func (s *Store) Remove(key Key) {
	s.change(key, func(known *Node) *Node { return s.afterEnd(key, known, nil) })
}

// Publish replaces the facts of a Sync, unless another of its name has taken its place.
func (s *Store) Publish(sync *croftv1.Sync, facts Facts) {
	s.change(KeyOf(sync), func(known *Node) *Node {
		if known == nil || known.Sync.UID != sync.UID || known.equal(facts) {
			return known
		}
		next := *known
		next.Facts = facts
		return &next
	})
}

// Disown drops the facts and the questions of a Sync that is gone, or is another instance's.
func (s *Store) Disown(key Key) {
	s.Begin(key)
	s.change(key, func(known *Node) *Node {
		if known == nil {
			return nil
		}
		return withSync(Node{}, known.Sync)
	})
}

// Refresh asks a Sync for a fetch that begins after the given time.
func (s *Store) Refresh(key Key, after time.Time) {
	s.change(key, func(known *Node) *Node {
		if known == nil || !after.After(known.RefreshAfter) {
			return known
		}
		next := *known
		next.RefreshAfter = after
		return &next
	})
}

// change replaces a node, and wakes the Syncs for which that changes an answer.
func (s *Store) change(key Key, replace func(known *Node) *Node) (changed bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	known := s.nodes[key]
	next := replace(known)
	if next == known {
		return false
	}
	if next == nil {
		delete(s.nodes, key)
	} else {
		s.nodes[key] = next
	}
	s.invalidate(topic{key: key})
	s.invalidate(topic{aspect: anyFact})
	if !sameEdges(known, next) {
		s.invalidate(topic{edgesOfNode, key})
	}
	if definitionsOf(known) != definitionsOf(next) || definitionsOf(known) != nil && known.Sync.Generation != next.Sync.Generation {
		s.invalidate(topic{aspect: anyDefinitions})
	}
	s.notify()
	return true
}

func definitionsOf(node *Node) *Definitions {
	if node == nil {
		return nil
	}
	return node.Definitions
}

func (s *Store) invalidate(changed topic) {
	first := len(s.dirty)
	for asked := range s.byTopic[changed] {
		if !asked.queued {
			asked.queued = true
			s.dirty = append(s.dirty, asked)
		}
	}
	// Syncs are woken in the order in which they asked.
	slices.SortFunc(s.dirty[first:], func(a, b *question) int { return cmp.Compare(a.serial, b.serial) })
}

// notify asks the dirty questions again. It lets other changes in between, so that a burst costs one evaluation.
func (s *Store) notify() {
	if s.notifying {
		return
	}
	s.notifying = true
	defer func() { s.notifying = false }()
	for len(s.dirty) > 0 {
		asked := s.dirty[0]
		s.dirty, asked.queued = s.dirty[1:], false
		if asked.withdrawn {
			continue
		}
		s.unindex(asked)
		changed := !asked.sameAnswer(s.graphFor(asked))
		if changed {
			// It will ask everything anew.
			s.withdraw(asked.asker)
		}
		s.mu.Unlock()
		if changed {
			s.wake(asked.asker, asked.name+" changed")
		}
		s.mu.Lock()
	}
}

// graphFor is a snapshot that indexes a question by what it reads. It is valid while the lock is held.
func (s *Store) graphFor(asked *question) Graph {
	everything := false
	return Graph{nodes: s.nodes, manages: s.manages, isLocal: s.IsLocal, touch: func(read topic) {
		if _, indexed := s.byTopic[read][asked]; indexed || everything {
			return
		}
		if s.byTopic[read] == nil {
			s.byTopic[read] = map[*question]struct{}{}
		}
		s.byTopic[read][asked], asked.topics = struct{}{}, append(asked.topics, read)
		everything = read.aspect == anyFact
	}}
}

func (s *Store) unindex(asked *question) {
	for _, read := range asked.topics {
		if delete(s.byTopic[read], asked); len(s.byTopic[read]) == 0 {
			delete(s.byTopic, read)
		}
	}
	asked.topics = asked.topics[:0]
}

func (s *Store) withdraw(asker Key) {
	for _, asked := range s.asked[asker] {
		asked.withdrawn = true
		s.unindex(asked)
	}
	delete(s.asked, asker)
}

// Reader asks questions for one pass of one Sync.
type Reader struct {
	store *Store
	asker Key
}

// Begin starts a pass. The Sync is no longer woken for what it asked before.
func (s *Store) Begin(asker Key) Reader {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.withdraw(asker)
	return Reader{s, asker}
}

// Ask runs a query on one consistent snapshot, and has the Sync woken when the same query would give another answer.
// The query must be pure, and neither it nor the caller may change what it returns. name is for the log.
func Ask[A any](r Reader, name string, query func(Graph) A) A {
	s := r.store
	s.mu.Lock()
	defer s.mu.Unlock()
	s.serial++
	asked := &question{asker: r.asker, name: name, serial: s.serial}
	answer := query(s.graphFor(asked))
	asked.sameAnswer = func(g Graph) bool { return reflect.DeepEqual(query(g), answer) }
	s.asked[r.asker] = append(s.asked[r.asker], asked)
	return answer
}

// AskOf is Ask for a query about the Sync that asks. A query is kept until the next pass, and one of this kind need keep nothing else alive.
func AskOf[A any](r Reader, name string, query func(Graph, Key) A) A {
	asker := r.asker
	return Ask(r, name, func(g Graph) A { return query(g, asker) })
}
