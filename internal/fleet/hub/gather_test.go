package hub

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"
)

func TestACommitIsGatheredForLongerTheMoreMembersItConcerns(t *testing.T) {
	for members, want := range map[int]time.Duration{1: 200 * time.Millisecond, 201: 1200 * time.Millisecond, 5000: 10 * time.Second} {
		synctest.Test(t, func(t *testing.T) {
			released, began := make(chan string, 2*members), time.Now()
			g := &gathering{release: func(cluster string) { released <- cluster }}
			for range 2 {
				for i := range members {
					g.add(fmt.Sprint(i))
				}
				time.Sleep(50 * time.Millisecond)
			}
			if !g.holds("0") || g.holds("another") {
				t.Error("it holds the wrong clusters")
			}
			<-released
			synctest.Wait()
			if took := time.Since(began); took != want || len(released) != members-1 {
				t.Errorf("of %d members, %d were released after %s", members, len(released)+1, took)
			}
			g.add("0")
			if g.holds("0") || !g.holds("0") {
				t.Error("the next commit should hold a cluster only once it has been published")
			}
			time.Sleep(gatherTime)
			synctest.Wait()
			if len(released) != members {
				t.Error("the next commit, for one member, waits as long")
			}
		})
	}
}

func TestAMemberThatIsAddedAgainIsHeldLikeAnyOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := &gathering{release: func(string) {}}
		g.add("edge")
		time.Sleep(2 * gatherTime)
		g.forget("edge")
		g.add("edge")
		if !g.holds("edge") {
			t.Error("it counts as released, for a commit from before it was removed")
		}
	})
}
