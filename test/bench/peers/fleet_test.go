package peers_test

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"filippo.io/age"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	croftv1 "github.com/croft-dev/croft/api/v1"
	"github.com/croft-dev/croft/internal/condition"
	"github.com/croft-dev/croft/internal/fleet"
	"github.com/croft-dev/croft/internal/kube"
	. "github.com/croft-dev/croft/internal/testbed"
)

const agents, syncsOfAgent = 500, 10

// agent is a real client of the hub, which applies nothing and reports success.
type agent struct {
	// path is what all of its Syncs have, once they all have the same.
	path atomic.Pointer[string]
}

func (a *agent) run(ctx context.Context, link *fleet.Link, changed <-chan struct{}) {
	var ready croftv1.SyncStatus
	condition.Outcome{Reason: croftv1.ReasonReady}.Write(&ready.Conditions, 0)
	status, _ := json.Marshal(ready) // Plain data cannot fail to encode.
	for wait := fleet.Heartbeat; ctx.Err() == nil; {
		select {
		case <-changed:
		case <-time.After(wait):
		case <-ctx.Done():
		}
		assignment, _ := link.Assignment()
		if assignment == nil {
			continue
		}
		report, paths := croftv1.AgentReport{Seen: metav1.Now(), Version: "simulated"}, []string{}
		for _, key := range slices.Sorted(maps.Keys(assignment.Syncs)) {
			report.Syncs = append(report.Syncs, croftv1.SyncReport{Sync: key, Assigned: fleet.Digest(assignment.Syncs[key]), Status: &runtime.RawExtension{Raw: status}})
			paths = append(paths, string(assignment.Syncs[key].Spec.Source.Path))
		}
		if len(paths) == syncsOfAgent && len(slices.Compact(paths)) == 1 {
			a.path.Store(&paths[0])
		}
		if wait = fleet.Heartbeat; link.Report(ctx, report) != nil {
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
	token, err := fleet.Hub{Client: r.Client, Namespace: Namespace}.Invite(ctx, name, nil, r.Admin, time.Hour)
	if err != nil {
		return err
	}
	var credential fleet.Ticket
	if err := kube.Retry(ctx, time.Second, func() (err error) { credential, err = fleet.Redeem(ctx, token, key); return err }); err != nil {
		return err
	}
	changed := make(chan struct{}, 1)
	link, err := fleet.Dial(ctx, credential, func() {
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

// BenchmarkFleet times an edit of one SyncSet's template, which changes every Sync of every member.
func BenchmarkFleet(b *testing.B) {
	r, members := newRig(b), make([]agent, agents)
	var running sync.WaitGroup
	ctx, cancel := context.WithTimeout(b.Context(), patience)
	defer running.Wait()
	defer cancel()
	r.inParallel(agents, func(i int) error { return r.join(ctx, &running, fmt.Sprint("member-", i), &members[i]) })
	reach := func(path string) float64 {
		began := time.Now()
		r.Apply(b, `
apiVersion: croft.dev/v1
kind: SyncSet
metadata: {name: addons, namespace: %s}
spec:
  generators: [{product: [{clusters: {}}, {list: [%s]}]}]
  template:
    metadata: {name: "${item.name}-${cluster.name}"}
    spec: {cluster: "${cluster.name}", source: {git: {url: "https://git.example.com/addons"}, path: %s}}`,
			Namespace, repeat(syncsOfAgent, func(i int) string { return "{name: " + app(i) + "}," }), path)
		Must(b, kube.Retry(ctx, 100*time.Millisecond, func() error {
			for i := range members {
				if has := members[i].path.Load(); has == nil || *has != path {
					return fmt.Errorf("member %d does not have %s", i, path)
				}
			}
			return nil
		}))
		took := time.Since(began).Seconds()
		Must(b, kube.Retry(ctx, time.Second, func() error { return r.Stands(b, Named[croftv1.SyncSet](Namespace, "addons"), croftv1.ReasonReady) }))
		b.Logf("%s reached all in %.0f s, and all had reported in %.0f s; %d MiB; %v", path, took, time.Since(began).Seconds(), r.meter.PeakMiB(), r.drain())
		return took
	}
	b.ReportMetric(reach("first"), "s-to-assign")
	r.awaitQuiet()
	defer r.profile("fleet")()
	b.ReportMetric(reach("second"), "s-to-change")
	b.ReportMetric(float64(r.meter.PeakMiB()), "peak-MiB")
}
