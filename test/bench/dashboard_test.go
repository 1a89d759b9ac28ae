package bench_test

import (
	"bufio"
	"fmt"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/client-go/rest"

	croftv1 "github.com/croft-dev/croft/api/v1"
	"github.com/croft-dev/croft/internal/kube/condition"
	rights "github.com/croft-dev/croft/internal/query/access"
	"github.com/croft-dev/croft/internal/server/dashboard"
	. "github.com/croft-dev/croft/internal/testbed"
)

// platformAt signs in to the dashboard as the chart deploys it.
func platformAt(b *testing.B, bed *Bed) (site string, viewer *http.Client) {
	jar, _ := cookiejar.New(nil)
	site, viewer = bed.StartDashboard(b), &http.Client{Jar: jar}
	response, err := viewer.PostForm(site+"/login", url.Values{"token": {bed.Token(b, Namespace, "croft-platform")}})
	Must(b, err)
	Must(b, response.Body.Close())
	return site, viewer
}

// BenchmarkDashboard writes the statuses itself, with the controller stopped. One Sync in ten fails.
func BenchmarkDashboard(b *testing.B) {
	bed := New(b)
	bed.HaltController()
	var writers errgroup.Group
	writers.SetLimit(8)
	for i := range 10_000 {
		writers.Go(func() error {
			sync, outcome := Named[croftv1.Sync](Namespace, fmt.Sprint("s", i)), condition.Ready("applied")
			sync.Spec.Source.Git = &croftv1.GitSource{URL: "https://git.example.com/apps"}
			if err := bed.Client.Create(b.Context(), sync); err != nil {
				return err
			} else if i%10 == 0 {
				outcome = condition.Failing(croftv1.ReasonApplyFailed, "Deployment shop/app-%d: exceeded quota: main, requested: pods=1, used: pods=50, limited: pods=50", i)
			}
			sync.Status = croftv1.SyncStatus{ObservedGeneration: 1, Revision: "main@sha1:" + strings.Repeat("a", 40), Objects: 10, Images: []string{fmt.Sprintf("registry.example.com/app-%d:1.0.0", i)}}
			for release := range int64(6) {
				sync.Status.History = append(sync.Status.History, croftv1.Release{ID: 6 - release, Revision: sync.Status.Revision, Started: sync.CreationTimestamp, Result: croftv1.ReleaseHealthy})
			}
			outcome.Write(&sync.Status.Conditions, 1)
			return bed.Client.Status().Update(b.Context(), sync)
		})
	}
	Must(b, writers.Wait())
	site, viewer := platformAt(b, bed)
	pages := map[string][2]string{"first": {"/", "1–25 of 10000"}, "search": {"/?q=exceeded+quota", "1–25 of 1000<"}, "versions": {"/versions", "9900 more rows"}}
	samples := map[string][]time.Duration{}
	for b.Loop() {
		for name, page := range pages {
			took, body := timeGet(b, viewer, site+page[0])
			Must(b, Mentions(body, page[1]))
			samples[name] = append(samples[name], took)
		}
	}
	for name := range pages {
		b.ReportMetric(medianMillis(samples[name]), name+"-median-ms")
	}
}

// BenchmarkLargeSync also counts the requests of an open page in 30 quiet seconds.
func BenchmarkLargeSync(b *testing.B) {
	bed, files := New(b), Files{}
	for i := range 200 {
		file := fmt.Sprintf("app-%d.yaml", i)
		files[file] = fmt.Sprintf(`{apiVersion: v1, kind: Service, metadata: {name: app-%d}, spec: {clusterIP: None, selector: {app: a%[1]d}, ports: [{port: 80}]}}
---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: app-%[1]d}, spec: {replicas: 0, selector: {matchLabels: {app: a%[1]d}}, template: {metadata: {labels: {app: a%[1]d}}, spec: {containers: [{name: a, image: a}]}}}}
`, i)
		for j := range 8 {
			files[file] += fmt.Sprintf("---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: c-%d-%d}, data: {key: %s}}\n", i, j, strings.Repeat("x", 500))
		}
	}
	_, home := bed.NewTenant(b, "")
	sync := bed.NewSync(b, NewRepo(b, files), home, ".", "")
	for bed.Stands(b, sync, croftv1.ReasonReady) != nil {
		time.Sleep(time.Second)
	}
	page := "/syncs/" + home + "/" + sync.Name
	idle := idleRequests(b, bed, page, "/")
	site, viewer := platformAt(b, bed)
	var samples []time.Duration
	for b.Loop() {
		took, body := timeGet(b, viewer, site+page)
		Must(b, Mentions(body, "1–60 of 1800"))
		samples = append(samples, took)
	}
	b.ReportMetric(medianMillis(samples), "median-ms")
	b.ReportMetric(float64(idle), "idle-requests")
}

// idleRequests counts the dashboard's own and the viewer's.
func idleRequests(b *testing.B, bed *Bed, pages ...string) int64 {
	var sent atomic.Int64
	counted := rest.CopyConfig(bed.Admin)
	counted.Wrap(CountRequests(&sent))
	index, err := rights.NewIndex(b.Context(), counted)
	Must(b, err)
	server, err := dashboard.New(b.Context(), counted, dashboard.Options{Instance: Namespace, Index: index})
	Must(b, err)
	jar, _ := cookiejar.New(nil)
	site, viewer := Serve(b, server), &http.Client{Jar: jar}
	timeGet(b, viewer, site+server.Invite(counted))
	for _, page := range pages {
		request, err := http.NewRequestWithContext(b.Context(), http.MethodGet, site+page, nil)
		Must(b, err)
		request.Header.Set("Accept", "text/event-stream")
		response, err := viewer.Do(request)
		Must(b, err)
		defer response.Body.Close()
		first, err := bufio.NewReader(response.Body).ReadString('\n')
		Must(b, err)
		Must(b, Equal("the first event", first, "event: page\n"))
	}
	// The last events of the sync are still arriving.
	time.Sleep(15 * time.Second)
	before := sent.Load()
	time.Sleep(30 * time.Second)
	return sent.Load() - before
}
