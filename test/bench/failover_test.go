package bench_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	croftv1 "github.com/croft-dev/croft/api/v1"
	. "github.com/croft-dev/croft/internal/testbed"
)

// BenchmarkLeaderKilled times from a leader's SIGKILL, after which its Lease must run out, until a new commit is applied.
func BenchmarkLeaderKilled(b *testing.B) {
	var samples []time.Duration
	for b.Loop() {
		bed, repo := New(b), NewRepo(b, Files{"a.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}"})
		leader, sync := bed.StartReplicas(b, 2)[0], bed.NewSync(b, repo, Namespace, ".", "")
		bed.Await(b, sync, croftv1.ReasonReady)
		samples = append(samples, timed(func() {
			leader.Kill()
			revision := bed.Push(b, repo, sync, Files{"b.yaml": fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: %s}}", Name("b"))})
			Eventually(b, func() error {
				return errors.Join(bed.Get(b, sync), Equal("the revision", sync.Status.Revision, revision))
			})
		}))
	}
	b.ReportMetric(medianMillis(samples)/1000, "median-s")
	b.ReportMetric(slices.Max(samples).Seconds(), "worst-s")
}
