package controller

import (
	"fmt"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/croft-dev/croft/internal/delivery/graph"
)

func TestAnOwnerWhosePassesHangKeepsNobodyElseWaiting(t *testing.T) {
	var queued []graph.Key
	slots := newShares(func(key graph.Key) { queued = append(queued, key) })
	start := func(name string, count int) (releases []func()) {
		for i := range count {
			if release, admitted := slots.acquire(graph.Key{Namespace: name, Name: fmt.Sprint(i)}, owner{name, tenantShare}); admitted {
				releases = append(releases, release)
			}
		}
		return releases
	}
	oil := start("oil", 20)
	if len(oil) != tenantShare {
		t.Fatalf("oil has %d slots, want %d", len(oil), tenantShare)
	}
	oil[0]()
	oil[0]()
	if fmt.Sprint(queued) != "[oil/4]" {
		t.Fatalf("one release has queued %v, want the Sync that has waited longest", queued)
	}
	if _, admitted := slots.acquire(graph.ParseKey("oil/9"), owner{"oil", tenantShare}); admitted {
		t.Error("another Sync has taken the slot")
	}
	if _, admitted := slots.acquire(queued[0], owner{"oil", tenantShare}); !admitted {
		t.Error("the Sync that was queued has no slot")
	}

	for i := range totalShares {
		start(fmt.Sprint("stuck", i), 20)
	}
	if gas := start("gas", 20); len(gas) != 1 {
		t.Errorf("with every slot taken, gas has %d, want 1", len(gas))
	}
}

func TestOneOwnersChecksRunOneAtATimeAndHoldNoOthers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		slots, end := newShares(func(graph.Key) {}), make(chan struct{})
		var running atomic.Int32
		for _, name := range []string{"oil", "oil", "oil", "gas"} {
			go slots.check(owner{name, tenantShare}, func() {
				running.Add(1)
				<-end
			})
		}
		synctest.Wait()
		if got := running.Load(); got != 2 {
			t.Errorf("%d checks run, want one for each owner", got)
		}
		close(end)
	})
}

func TestASlotThatIsDeclinedGoesToTheNext(t *testing.T) {
	for _, others := range []int{0, 2 * totalShares} {
		var queued []graph.Key
		slots, oil := newShares(func(key graph.Key) { queued = append(queued, key) }), owner{"oil", 1}
		for i := range others {
			slots.acquire(graph.Key{Name: fmt.Sprint(i)}, owner{fmt.Sprint(i), 1})
		}
		release, _ := slots.acquire(graph.ParseKey("oil/a"), oil)
		slots.acquire(graph.ParseKey("oil/b"), oil)
		slots.acquire(graph.ParseKey("oil/c"), oil)
		slots.decline(graph.ParseKey("oil/c"))
		release()
		slots.decline(graph.ParseKey("oil/b"))
		if _, admitted := slots.acquire(graph.ParseKey("oil/c"), oil); !admitted || fmt.Sprint(queued) != "[oil/b oil/c]" {
			t.Errorf("beside %d other owners: queued %v, and the last was admitted: %v", others, queued, admitted)
		}
	}
}

func TestASyncThatIsQueuedForASlotIsWokenOnceItHasOne(t *testing.T) {
	var woken []string
	s, one := newShares(func(key graph.Key) { woken = append(woken, key.Name) }), owner{"one", 1}
	first, second := graph.Key{Name: "first"}, graph.Key{Name: "second"}
	for _, key := range []graph.Key{first, second, second} {
		s.queue(key, one)
	}
	release, admitted := s.acquire(first, one)
	if !admitted || !slices.Equal(woken, []string{"first"}) {
		t.Fatalf("%v were woken, and the first was admitted: %t", woken, admitted)
	}
	release()
	s.decline(second)
	if !slices.Equal(woken, []string{"first", "second"}) || s.total != 0 {
		t.Errorf("%v were woken, and %d slots are still taken", woken, s.total)
	}
}
