package peers_test

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"k8s.io/apimachinery/pkg/api/meta"

	croftv1 "github.com/croft-dev/croft/api/v1"
	. "github.com/croft-dev/croft/internal/testbed"
)

const largeRepository = 50_000

// BenchmarkLargeRepository compares a one-file commit with the first fetch, for a Sync of one folder of a hundred files.
// Another Sync is told of the commit, since a request applies all of a Sync's objects again.
func BenchmarkLargeRepository(b *testing.B) {
	random, files := rand.New(rand.NewPCG(2, 2)), Files{}
	for i := range largeRepository {
		files[fmt.Sprintf("team-%d/app-%d/map-%d.yaml", i/2000, i/100, i%100)] = configMap("default", i%100, repeat(16, func(int) string { return fmt.Sprintf("%x", random.Uint64()) }))
	}
	files["told/map.yaml"] = configMap("default", 100, "first")
	m := &monorepo{rig: newRig(b), folders: 2, repo: NewRepo(b, files)}
	var sent atomic.Int64
	front := &Repo{URL: Serve(b, http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		m.repo.ServeHTTP(CountBytes(w, &sent), request)
	})) + "/repo"}
	reach := func(name string, ask func()) (cost, int64) {
		reported := m.allReport(m.repo.Git(b, "rev-parse", "HEAD"))
		return m.measure(name, func() { ask(); reported() }), sent.Swap(0)
	}
	first, whole := reach("first fetch", m.prepare(m.Client, front.SyncYAML(Namespace, app(0), "team-0/app-0", "")+"---"+front.SyncYAML(Namespace, app(1), "told", "")))
	var cpu []float64
	var part int64
	for round := range commits {
		m.repo.Commit(b, Files{"team-0/app-0/map-0.yaml": configMap("default", 0, fmt.Sprint(round))})
		spent, bytes := reach("one file of many", func() { m.request(app(1), fmt.Sprint(round)) })
		cpu, part = append(cpu, spent.CPUSeconds), max(part, bytes)
	}
	b.ReportMetric(first.CPUSeconds, "first-cpu-s")
	b.ReportMetric(float64(whole), "first-bytes")
	b.ReportMetric(percentile(cpu, 0.5), "commit-cpu-s")
	b.ReportMetric(percentile(cpu, 1), "worst-commit-cpu-s")
	b.ReportMetric(float64(part), "commit-bytes")
}

// allReady gives the wait until count Syncs are.
func (r *rig) allReady(count int) (wait func()) {
	return follow(r, &croftv1.SyncList{}, count, func(sync *croftv1.Sync) bool {
		return meta.IsStatusConditionTrue(sync.Status.Conditions, croftv1.ConditionReady)
	})
}

// compareSizes reports by how much the processor time grows from creating a few Syncs to creating many. Each size has a control plane of its own.
func compareSizes(b *testing.B, few, many int, syncs func(b *testing.B, count int) string) {
	var before float64
	for _, count := range []int{few, many} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			r := newRig(b)
			create, ready := r.prepare(r.Client, syncs(b, count)), r.allReady(count)
			spent := r.measure(strings.ReplaceAll(b.Name(), "/", " "), func() { create(); ready() })
			b.Log(spent.Requests)
			b.ReportMetric(spent.CPUSeconds, "cpu-s")
			if before > 0 {
				b.ReportMetric(spent.CPUSeconds/before, "x")
			}
			before = spent.CPUSeconds
		})
	}
}

func BenchmarkOwnRepositories(b *testing.B) {
	compareSizes(b, 30, 300, func(b *testing.B, count int) string {
		return repeat(count, func(i int) string {
			return "---" + NewRepo(b, Files{"map.yaml": configMap("default", i, "first")}).SyncYAML(Namespace, app(i), ".", "")
		})
	})
}

func oneMapEach(b *testing.B, count int) *Repo {
	files := Files{}
	for i := range count {
		files[app(i)+"/map.yaml"] = configMap("default", i, "first")
	}
	return NewRepo(b, files)
}

// BenchmarkLongChain creates the last link first, so that each has to wait.
func BenchmarkLongChain(b *testing.B) {
	compareSizes(b, 20, 80, func(b *testing.B, count int) string {
		repo := oneMapEach(b, count)
		return repeat(count, func(i int) string {
			link, spec := count-1-i, ""
			if link > 0 {
				spec = "  dependsOn: [{name: " + app(link-1) + "}]\n"
			}
			return "---" + repo.SyncYAML(Namespace, app(link), app(link), spec)
		})
	})
}
