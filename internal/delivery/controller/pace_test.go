package controller

import (
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clocktesting "k8s.io/utils/clock/testing"
	"sigs.k8s.io/controller-runtime/pkg/event"

	croftv1 "github.com/croft-dev/croft/api/v1"
	"github.com/croft-dev/croft/internal/delivery/graph"
)

func TestOnlyAParentOfManyRestsAndNotForLong(t *testing.T) {
	for children, want := range map[int]time.Duration{0: 0, 50: 0, 100: 300 * time.Millisecond, 100_000: 5 * time.Second} {
		if got := restAfter(children); got != want {
			t.Errorf("a parent of %d rests for %s, not %s", children, got, want)
		}
	}
}

func TestAWakeUpDuringARestIsKeptForItsEnd(t *testing.T) {
	now, key := time.Unix(1000, 0), graph.Key{Namespace: "a", Name: "parent"}
	r := &reconciler{Options: Options{Clock: clocktesting.NewFakePassiveClock(now)}, syncs: map[graph.Key]*tracked{key: {restsUntil: now.Add(time.Second)}}}
	if result, err := r.Reconcile(t.Context(), key); err != nil || result.RequeueAfter != time.Second {
		t.Errorf("it is queued again after %s: %v", result.RequeueAfter, err)
	}
}

func TestAReportIsToldFromAllElseThatChangesOfACluster(t *testing.T) {
	reported := func(second int64) *croftv1.Cluster {
		seen := metav1.Unix(second, 0)
		return &croftv1.Cluster{Status: croftv1.ClusterStatus{Agent: &croftv1.AgentReport{
			Seen: seen, Protocol: &croftv1.AgentProtocol{Version: 2, Seen: seen}, Syncs: []croftv1.SyncReport{{Sync: "a/b", Assigned: "first"}},
		}}}
	}
	answered := reported(61)
	answered.Status.Agent.Syncs[0].Assigned = "second"
	if !onlyReports(event.UpdateEvent{ObjectOld: reported(1), ObjectNew: answered}) {
		t.Error("an answer is more than a report")
	}
	for name, change := range map[string]func(*croftv1.Cluster){
		"an older agent": func(c *croftv1.Cluster) { c.Status.Agent.Protocol = reported(1).Status.Agent.Protocol },
		"no agent":       func(c *croftv1.Cluster) { c.Status.Agent = nil },
		"a condition":    func(c *croftv1.Cluster) { c.Status.Conditions = []metav1.Condition{{Type: "Ready"}} },
		"a label":        func(c *croftv1.Cluster) { c.Labels = map[string]string{"stage": "canary"} },
		"its spec":       func(c *croftv1.Cluster) { c.Generation++ },
	} {
		after := reported(61)
		if change(after); onlyReports(event.UpdateEvent{ObjectOld: reported(1), ObjectNew: after}) {
			t.Errorf("%s is only a report", name)
		}
	}
}
