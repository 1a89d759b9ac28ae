package bench_test

import (
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	croftv1 "github.com/croft-dev/croft/api/v1"
	. "github.com/croft-dev/croft/internal/testbed"
)

// BenchmarkUp times the README's command from its start to its exit, on a new control plane each time.
func BenchmarkUp(b *testing.B) {
	var samples []time.Duration
	for b.Loop() {
		samples = append(samples, timed(func() { Croft(b, "up", "../../examples/platform", "--once").Want(b, 0) }))
	}
	b.ReportMetric(medianMillis(samples)/1000, "median-s")
	b.ReportMetric(slices.Max(samples).Seconds(), "worst-s")
}

// BenchmarkDriftRepair times from sending an edit of a tenant's ConfigMap until a watch shows it put back.
func BenchmarkDriftRepair(b *testing.B) {
	bed, repo := New(b), NewRepo(b, Files{"a.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {from: git}}"})
	_, namespace := bed.NewTenant(b, "")
	bed.Await(b, bed.NewSync(b, repo, namespace, ".", ""), croftv1.ReasonReady)
	changes, err := bed.Client.Watch(b.Context(), &corev1.ConfigMapList{}, client.InNamespace(namespace), client.MatchingFields{"metadata.name": "a"})
	Must(b, err)
	defer changes.Stop()
	await := func(value string) {
		for event := range changes.ResultChan() {
			if seen, ok := event.Object.(*corev1.ConfigMap); !ok {
				b.Fatalf("the watch has failed: %v", event.Object)
			} else if seen.Data["from"] == value {
				return
			}
		}
		b.Fatal("the watch has ended")
	}
	var samples []time.Duration
	for b.Loop() {
		time.Sleep(200 * time.Millisecond) // The last repair is recorded.
		samples = append(samples, timed(func() {
			Must(b, Patch(b, bed.Client, Named[corev1.ConfigMap](namespace, "a"), `{"data":{"from":"hand"}}`, client.FieldOwner("kubectl-edit")))
			await("hand")
			await("git")
		}))
	}
	b.ReportMetric(medianMillis(samples), "median-ms")
	b.ReportMetric(float64(slices.Max(samples).Milliseconds()), "worst-ms")
}
