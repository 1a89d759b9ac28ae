package hub

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	croftv1 "github.com/croft-dev/croft/api/v1"
)

// acceptsAll takes every apply.
type acceptsAll struct{ client.Client }

func (acceptsAll) Apply(context.Context, runtime.ApplyConfiguration, ...client.ApplyOption) error {
	return nil
}

func TestOnlyTheAccountsOfAgentsThatReportWaitTheirTurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := &hub{platform: acceptsAll{}, renewals: newRenewals()}
		pass := func(members []member, report *croftv1.AgentReport) (have int) {
			for i := range members {
				if err := h.ensureAccounts(t.Context(), &croftv1.Cluster{Status: croftv1.ClusterStatus{Agent: report}}, &members[i]); err != nil {
					t.Fatal(err)
				} else if members[i].hasAccounts {
					have++
				}
			}
			return have
		}
		fleet, report := make([]member, 100), &croftv1.AgentReport{Seen: metav1.Now()}
		if have := pass(fleet, report); have != renewalBurst {
			t.Errorf("at the start %d accounts were applied", have)
		}
		if pass(make([]member, 1), nil) != 1 || pass(make([]member, 1), &croftv1.AgentReport{Seen: metav1.NewTime(time.Now().Add(-silence))}) != 1 {
			t.Error("an agent that is new or silent has to wait")
		}
		time.Sleep(10 * time.Second)
		if have := pass(fleet, report); have != renewalBurst+10*renewalsPerSecond {
			t.Errorf("after 10 seconds %d accounts were applied", have)
		}
	})
}
