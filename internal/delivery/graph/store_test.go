package graph_test

import (
	"fmt"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	croftv1 "github.com/croft-dev/croft/api/v1"
	"github.com/croft-dev/croft/internal/delivery/graph"
)

// watched is a store with the Sync b, and a record of whom it wakes.
type watched struct {
	*graph.Store
	t     *testing.T
	woken []string
}

func version(name string, uid types.UID, resourceVersion string) *croftv1.Sync {
	return &croftv1.Sync{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: name, UID: uid, ResourceVersion: resourceVersion}, Spec: croftv1.SyncSpec{RenderSpec: croftv1.RenderSpec{Convert: true}}}
}

var b = version("b", "first", "10")

func newWatched(t *testing.T) *watched {
	w := &watched{t: t}
	w.Store = graph.NewStore(func(string) bool { return true }, func(sync graph.Key, cause string) { w.woken = append(w.woken, sync.Name+": "+cause) })
	w.Observe(b)
	return w
}

func (w *watched) askRevision(asker string) string {
	return graph.Ask(w.Begin(key(asker)), "b's revision", func(g graph.Graph) string {
		if node := g.Node(key("b")); node != nil {
			return node.Resolved
		}
		return "gone"
	})
}

func (w *watched) wantWoken(what string, woken ...string) {
	w.t.Helper()
	want(w.t, "who is woken by "+what, fmt.Sprint(w.woken), fmt.Sprint(woken))
	w.woken = nil
}

func TestASyncIsWokenOnceWhenAnAnswerThatItReadChanges(t *testing.T) {
	w := newWatched(t)
	for _, asker := range []string{"z", "a", "left"} {
		w.askRevision(asker)
	}
	w.Disown(key("left"))
	w.Publish(b, graph.Facts{Identity: "someone"})
	w.Refresh(key("b"), time.Unix(1, 0))
	w.Observe(version("c", "other", "11"))
	w.wantWoken("other changes")
	w.Publish(b, graph.Facts{Resolved: current})
	w.wantWoken("the change", "z: b's revision changed", "a: b's revision changed")
	w.Publish(b, graph.Facts{Resolved: older})
	w.wantWoken("a change before they have asked again")

	want(t, "the answer", w.askRevision("a"), older)
	w.Remove(key("b"))
	w.wantWoken("its removal", "a: b's revision changed")
}

func TestAQuestionOverAllSyncsSeesANewOne(t *testing.T) {
	w := newWatched(t)
	graph.Ask(w.Begin(key("a")), "definitions", func(g graph.Graph) []graph.Definer { return g.Definers(key("a")) })
	c := version("c", "other", "11")
	w.Observe(c)
	w.wantWoken("a Sync that defines nothing")
	w.Publish(c, graph.Facts{Definitions: &graph.Definitions{Digest: "new"}})
	w.wantWoken("its definitions", "a: definitions changed")
}

func TestTheStoreNeverGoesBackToAnOlderSync(t *testing.T) {
	w := newWatched(t)
	w.Publish(b, graph.Facts{Resolved: current})
	w.Wrote(version("b", "first", "12"))
	want(t, "whether a late event counts", w.Observe(version("b", "first", "11")), false)
	want(t, "the version", w.Sync(key("b")).ResourceVersion, "12")
	want(t, "the facts of a later version", w.askRevision("a"), current)

	w.Observe(version("b", "second", "20"))
	w.Publish(b, graph.Facts{Resolved: current})
	want(t, "the facts of another Sync of the name", w.askRevision("a"), "")

	w.Remove(key("b"))
	w.Wrote(version("b", "second", "21"))
	want(t, "a Sync after a late answer to a write", w.Sync(key("b")), nil)
}

func TestACycleIsLookedForAgainOnlyWhenAnEdgeChanges(t *testing.T) {
	w := newWatched(t)
	after := func(name, dependency, resourceVersion string, generation int64) *croftv1.Sync {
		sync := version(name, "first", resourceVersion)
		sync.Generation, sync.Spec.DependsOn = generation, []croftv1.Dependency{{Name: dependency}}
		return sync
	}
	w.Observe(after("a", "b", "11", 1))
	looks := 0
	graph.Ask(w.Begin(key("a")), "a cycle", func(g graph.Graph) graph.Cycle {
		looks++
		return g.Cycle(key("a"))
	})
	w.Observe(version("b", "first", "12"))
	w.Publish(b, graph.Facts{Resolved: current})
	want(t, "the looks after a status and a revision", looks, 1)
	w.Observe(after("b", "a", "13", 2))
	w.wantWoken("a dependency that closes the circle", "a: a cycle changed")
}

func TestASyncOfManyQuestionsIsWokenOnce(t *testing.T) {
	w := newWatched(t)
	parent := w.Begin(key("parent"))
	for range 1000 {
		graph.Ask(parent, "b", func(g graph.Graph) bool { return g.Node(key("b")) != nil })
	}
	w.askRevision("a")
	w.Remove(key("b"))
	w.wantWoken("b has gone", "parent: b changed", "a: b's revision changed")
}

func TestTheWatchsCopyOfAWriteReplacesItAndWakesNobody(t *testing.T) {
	w := newWatched(t)
	w.Wrote(version("b", "first", "11"))
	graph.Ask(w.Begin(key("a")), "b's version", func(g graph.Graph) string { return g.Node(key("b")).Sync.ResourceVersion })
	if watched := version("b", "first", "11"); w.Observe(watched) || w.Sync(key("b")) != watched {
		t.Error("it counts as a change, or the store has kept its own copy")
	}
	w.wantWoken("the same version")
}

func TestAPinnedSyncEndsOnlyAfterItsPass(t *testing.T) {
	second := version("b", "second", "12")
	for name, test := range map[string]struct {
		shown func(w *watched)
		after *croftv1.Sync
	}{
		"deleted":              {func(w *watched) { w.Remove(key("b")) }, nil},
		"deleted and replaced": {func(w *watched) { w.Remove(key("b")); w.Observe(second) }, second},
		"replaced and deleted": {func(w *watched) { w.Observe(second); w.Remove(key("b")) }, nil},
		"replaced":             {func(w *watched) { want(w.t, "whether the successor is news", w.Observe(second), true) }, second},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWatched(t)
			pinned, unpin := w.Pin(key("b"))
			test.shown(w)
			w.Publish(pinned, graph.Facts{Resolved: current})
			want(t, "what a query finds during the pass", w.askRevision("a"), current)
			unpin()
			want(t, "the Sync afterwards", w.Sync(key("b")), test.after)
			w.wantWoken("the end of the pass", "a: b's revision changed")
		})
	}
}
