package peers_test

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"filippo.io/age"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	croftv1 "github.com/croft-dev/croft/api/v1"
	"github.com/croft-dev/croft/internal/fleet/protocol"
	"github.com/croft-dev/croft/internal/kube"
	"github.com/croft-dev/croft/internal/kube/condition"
	"github.com/croft-dev/croft/internal/ops"
	. "github.com/croft-dev/croft/internal/testbed"
)

const syncsOfAgent = 10

var agents = flag.Int("agents", 500, "the members of the fleet")

// agent is a real client of the hub, which applies nothing and reports success.
type agent struct {
	// revision is what all of its Syncs have, once they all have the same.
	revision atomic.Pointer[string]
}

func (a *agent) run(ctx context.Context, link *protocol.Link, changed <-chan struct{}) {
	var ready croftv1.SyncStatus
	condition.Outcome{Reason: croftv1.ReasonReady}.Write(&ready.Conditions, 0)
	for wait := protocol.Heartbeat; ctx.Err() == nil; {
		select {
		case <-changed:
		case <-time.After(wait):
		case <-ctx.Done():
		}
		assignment, _ := link.Assignment()
		if assignment == nil {
			continue
		}
		report, revisions := croftv1.AgentReport{Seen: metav1.Now(), Version: "simulated"}, []string{}
		for _, key := range slices.Sorted(maps.Keys(assignment.Syncs)) {
			inherited := assignment.Syncs[key].Inherited
			ready.Loan = protocol.Digest(inherited)
			status, _ := json.Marshal(ready) // Plain data cannot fail to encode.
			report.Syncs = append(report.Syncs, croftv1.SyncReport{Sync: key, Assigned: protocol.Digest(assignment.Syncs[key]), Status: &runtime.RawExtension{Raw: status}})
			revisions = append(revisions, inherited.Revision)
		}
		if len(revisions) == syncsOfAgent && len(slices.Compact(revisions)) == 1 {
			a.revision.Store(&revisions[0])
		}
		if wait = protocol.Heartbeat; link.Report(ctx, report) != nil {
			wait = time.Second
		}
		time.Sleep(250 * time.Millisecond) // As the real agent gathers changes.
	}
}

func (r *rig) join(ctx context.Context, running *sync.WaitGroup, name string, member *agent) error {
	key, err := age.GenerateX25519Identity()
	if err != nil {
		return err
	}
	token, err := ops.Hub{Client: r.Client, Namespace: Namespace}.Invite(ctx, name, nil, r.Admin, time.Hour)
	if err != nil {
		return err
	}
	var credential protocol.Ticket
	if err := kube.Retry(ctx, time.Second, func() (err error) { credential, err = protocol.Redeem(ctx, token, key); return err }); err != nil {
		return err
	}
	changed := make(chan struct{}, 1)
	link, err := protocol.Dial(ctx, credential, func() {
		select {
		case changed <- struct{}{}:
		default:
		}
	})
	if err == nil {
		running.Go(func() { member.run(ctx, link, changed) })
	}
	return err
}

// BenchmarkFleet times making the Syncs of every member, a commit to the repository that they all inherit, and one that meets a restart.
func BenchmarkFleet(b *testing.B) {
	r, members, repo := newRig(b), make([]agent, *agents), NewRepo(b, Files{"addon/a.yaml": configMap("default", 0, "first")})
	var running sync.WaitGroup
	ctx, cancel := context.WithTimeout(b.Context(), 3*patience)
	defer running.Wait()
	defer cancel()
	r.inParallel(*agents, func(i int) error { return r.join(ctx, &running, fmt.Sprint("member-", i), &members[i]) })
	var began time.Time
	var commit string
	reach := func(what string, change func()) {
		defer r.profile(what)()
		began = time.Now()
		change()
		commit = strings.TrimSpace(repo.Git(b, "rev-parse", "HEAD"))
		Must(b, kube.Retry(ctx, 100*time.Millisecond, func() error {
			for i := range members {
				if has := members[i].revision.Load(); has == nil || !strings.HasSuffix(*has, commit) {
					return fmt.Errorf("member %d does not have %s", i, commit)
				}
			}
			return nil
		}))
		took := time.Since(began).Seconds()
		b.ReportMetric(took, "s-"+what)
		fmt.Printf("%s: reached all in %.0f s, with %d MiB at the peak so far\n", what, took, r.meter.PeakMiB())
	}
	awaitStatuses := func() {
		for i := range syncsOfAgent {
			set := Named[croftv1.SyncSet](Namespace, app(i))
			Must(b, kube.Retry(ctx, time.Second, func() error {
				return errors.Join(r.Stands(b, set, croftv1.ReasonReady), Mentions(set.Status.Revision, commit))
			}))
		}
		spent := r.awaitQuiet("clusters/status")
		fmt.Printf("all were Ready after %.0f s; %d MiB, %d requests: %v\n", time.Since(began).Seconds(), r.meter.PeakMiB(), spent.total(), spent)
	}
	reach("assigning", func() {
		for i := range syncsOfAgent {
			r.Apply(b, `
apiVersion: croft.dev/v1
kind: SyncSet
metadata: {name: %[1]s, namespace: %[2]s}
spec:
  source: {git: {url: %[3]q}, interval: 1s}
  generators: [{clusters: {}}]
  template:
    metadata: {name: "%[1]s-${cluster.name}"}
    spec: {cluster: "${cluster.name}", source: {path: addon}}`, app(i), Namespace, repo.URL)
		}
	})
	awaitStatuses()
	reach("commit", func() { repo.Commit(b, Files{"addon/a.yaml": configMap("default", 0, "second")}) })
	awaitStatuses()
	b.ReportMetric(float64(r.meter.PeakMiB()), "peak-MiB")

	r.stop()
	r.launch()
	reach("restart", func() { repo.Commit(b, Files{"addon/a.yaml": configMap("default", 0, "third")}) })
}
