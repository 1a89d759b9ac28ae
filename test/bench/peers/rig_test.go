package peers_test

import (
	"bufio"
	"cmp"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/croft-dev/croft/internal/kube/identity"
	"github.com/croft-dev/croft/internal/kube/manifest"
	"github.com/croft-dev/croft/internal/sandbox"
	. "github.com/croft-dev/croft/internal/testbed"
	"github.com/croft-dev/croft/internal/testbed/process"
)

const (
	floorUser    = "floor"
	floorWorkers = 10
	floorRuns    = 3
	// patience bounds how long a failure takes.
	patience = 20 * time.Minute
)

// rig is a control plane with an audit log, and Croft beside it as a process of its own.
type rig struct {
	*Bed
	b                 *testing.B
	dir               string
	audit             *bufio.Reader
	controller        *exec.Cmd
	metrics, profiles string
	meter             *process.Meter
}

func newRig(b *testing.B) *rig {
	r := &rig{b: b, dir: b.TempDir(), metrics: FreeAddress(b), profiles: FreeAddress(b)}
	Files{"policy.yaml": fmt.Sprintf(`---
{apiVersion: audit.k8s.io/v1, kind: Policy, omitStages: [RequestReceived],
  rules: [{level: Metadata, users: [%q, %s]}, {level: None}]}`, identity.Account(Namespace, identity.ControllerAccount), floorUser)}.Write(b, r.dir)
	// A log that was rotated would hide requests.
	b.Setenv(sandbox.FlagsVariable, "--audit-log-maxsize=100000 --audit-policy-file="+r.dir+"/policy.yaml --audit-log-path="+r.dir+"/audit.log")
	r.Bed = New(b)
	r.HaltController()
	log, err := os.Open(r.dir + "/audit.log")
	Must(b, err)
	b.Cleanup(func() { _ = log.Close() })
	r.audit = bufio.NewReader(log)
	config, err := r.ControllerConfig()
	Must(b, errors.Join(err, sandbox.WriteKubeconfig(r.dir+"/kubeconfig", config, "")))
	r.launch()
	b.Cleanup(r.stop)
	return r
}

func (r *rig) launch() {
	r.controller = exec.CommandContext(r.b.Context(), *program, "controller", "--kubeconfig", r.dir+"/kubeconfig", "-n", Namespace,
		"--allow-loopback", "--metrics-address", r.metrics, "--pprof-address", r.profiles)
	Must(r.b, r.controller.Start())
	r.meter = process.Watch(r.controller.Process.Pid, 100*time.Millisecond)
	Eventually(r.b, func() error { _, err := r.scrape(); return err })
}

func (r *rig) stop() {
	r.meter.Stop()
	_ = r.controller.Process.Signal(syscall.SIGTERM)
	_ = r.controller.Wait()
}

// requests counts by verb and resource.
type requests map[string]int

func (r requests) total() (sum int) {
	for _, count := range r {
		sum += count
	}
	return sum
}

func (r requests) add(more requests) {
	for name, count := range more {
		r[name] += count
	}
}

// without leaves out the requests whose verb or resource is one of some words.
func (r requests) without(words ...string) requests {
	kept := maps.Clone(r)
	maps.DeleteFunc(kept, func(name string, _ int) bool {
		return slices.ContainsFunc(strings.Fields(name), func(word string) bool { return slices.Contains(words, word) })
	})
	return kept
}

// drain reads the audit log up to its end. Croft's requests as a tenant or the platform are logged under its own name.
func (r *rig) drain() requests {
	counts := requests{}
	for partial := ""; ; {
		line, err := r.audit.ReadString('\n')
		if partial += line; err != nil && partial == "" {
			return counts
		} else if err != nil {
			continue
		}
		var event struct {
			Stage, Verb, RequestURI string
			ObjectRef               struct{ Resource, Subresource string }
		}
		Must(r.b, json.Unmarshal([]byte(partial), &event))
		if strings.Contains(event.RequestURI, "dryRun=") {
			event.Verb = "dry-run"
		}
		if partial = ""; (event.Verb == "watch") == (event.Stage == "ResponseStarted") {
			counts[event.Verb+" "+strings.TrimSuffix(event.ObjectRef.Resource+"/"+event.ObjectRef.Subresource, "/")]++
		}
	}
}

// awaitQuiet gives the requests that are made until there has been none for a while.
func (r *rig) awaitQuiet(ignored ...string) requests {
	counts := requests{}
	for {
		time.Sleep(1500 * time.Millisecond)
		more := r.drain()
		if counts.add(more); more.without(append(ignored, "watch", "leases")...).total() == 0 {
			return counts
		}
	}
}

// cost is what one piece of work took.
type cost struct {
	Seconds    float64  `json:"seconds"`
	CPUSeconds float64  `json:"cpuSeconds"`
	Requests   requests `json:"requests"`
}

// measure times work, and counts what Croft does until it is quiet again.
func (r *rig) measure(name string, work func()) cost {
	r.awaitQuiet()
	defer r.profile(name)()
	cpu, began := r.meter.CPU(), time.Now()
	work()
	spent := cost{Seconds: time.Since(began).Seconds(), Requests: r.awaitQuiet()}
	spent.CPUSeconds = (r.meter.CPU() - cpu).Seconds()
	fmt.Fprintf(os.Stderr, "%s: %.2f s, %.2f s of CPU, %d requests, %d MiB at the peak so far, %d of them anonymous\n", name, spent.Seconds, spent.CPUSeconds, spent.Requests.total(), r.meter.PeakMiB(), r.meter.PeakAnonymousMiB())
	return spent
}

// profile takes profiles of Croft and the API server, if they were asked for. They come in numbered slices, which pprof can merge.
func (r *rig) profile(name string) (stop func()) {
	if *profiles == "" || strings.Contains(name, floorUser) {
		return func() {}
	}
	var taking sync.WaitGroup
	var stopped atomic.Bool
	take := func(kind string, c *http.Client, urls ...string) {
		for slice := 0; !stopped.Load(); slice++ {
			for _, url := range urls {
				data, err := get(c, url, "")
				if err == nil {
					err = os.WriteFile(filepath.Join(*profiles, fmt.Sprintf("%s.%s-%s.%03d", strings.ReplaceAll(name, " ", "-"), kind, path.Base(url)[:4], slice)), data, 0o600)
				}
				if err != nil {
					r.b.Error(err)
					return
				}
			}
		}
	}
	const cpu = "/debug/pprof/profile?seconds=5"
	admin, err := rest.HTTPClientFor(r.Admin)
	Must(r.b, err)
	taking.Go(func() { take("server", admin, r.Admin.Host+cpu) })
	taking.Go(func() {
		take("croft", http.DefaultClient, "http://"+r.profiles+cpu, "http://"+r.profiles+"/debug/pprof/heap")
	})
	return func() {
		stopped.Store(true)
		taking.Wait()
	}
}

func get(c *http.Client, url, token string) ([]byte, error) {
	request, err := http.NewRequest(http.MethodGet, url, nil) //nolint:noctx // It ends with the controller.
	if err != nil {
		return nil, err
	}
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := c.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	return data, errors.Join(err, Equal("the status", response.StatusCode, http.StatusOK))
}

func (r *rig) scrape() (string, error) {
	token := &authenticationv1.TokenRequest{}
	err := r.Client.SubResource("token").Create(r.b.Context(), Named[corev1.ServiceAccount](Namespace, identity.PlatformAccount), token)
	onLoopback := &http.Client{Transport: &http.Transport{DisableKeepAlives: true, TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}} //nolint:gosec // It is our own child's port.
	data, getErr := get(onLoopback, "https://"+r.metrics+"/metrics", token.Status.Token)
	return string(data), errors.Join(err, getErr)
}

func (r *rig) renders() (count int) {
	text, err := r.scrape()
	_, line, _ := strings.Cut(text, "\ncroft_renders_total ")
	_, scanErr := fmt.Sscan(line, &count)
	Must(r.b, errors.Join(err, scanErr))
	return count
}

// inParallel does each of count things, on as many workers as the floor has.
func (r *rig) inParallel(count int, do func(i int) error) {
	var workers sync.WaitGroup
	failures := make([]error, floorWorkers)
	for worker := range floorWorkers {
		workers.Go(func() {
			for i := worker; i < count && failures[worker] == nil; i += floorWorkers {
				failures[worker] = do(i)
			}
		})
	}
	workers.Wait()
	Must(r.b, errors.Join(failures...))
}

// prepare parses objects, and gives the work of applying them.
func (r *rig) prepare(c client.Client, text string) (apply func()) {
	objects, err := manifest.Parse("", []byte(text))
	Must(r.b, err)
	return func() {
		r.inParallel(len(objects), func(i int) error {
			content, err := objects[i].Content()
			if err != nil {
				return err
			}
			return c.Apply(r.b.Context(), client.ApplyConfigurationFromUnstructured(content), client.FieldOwner(floorUser))
		})
	}
}

// floor is a client that has made its connection, and has found the kinds that it will apply.
func (r *rig) floor() client.Client {
	c := r.As(r.b, floorUser, "system:masters")
	for _, object := range []client.Object{&corev1.ConfigMap{}, &appsv1.Deployment{}, &rbacv1.RoleBinding{}, &networkingv1.NetworkPolicy{}} {
		_, err := c.IsObjectNamespaced(object)
		Must(r.b, err)
	}
	return c
}

// medianFloor measures a floor several times, since goals divide by it. The tenfold ones are long enough to measure once.
func medianFloor(count int, measure func(prefix string) cost) cost {
	runs := make([]cost, 1)
	if count <= size {
		runs = make([]cost, floorRuns)
	}
	for i := range runs {
		runs[i] = measure(fmt.Sprint("floor", i, "-"))
	}
	slices.SortFunc(runs, func(a, b cost) int { return cmp.Compare(a.Seconds, b.Seconds) })
	return runs[len(runs)/2]
}

// follow starts a watch now, and gives the wait until count objects of a kind are as wanted.
func follow[T client.Object](r *rig, list client.ObjectList, count int, wanted func(T) bool, options ...client.ListOption) (wait func()) {
	Must(r.b, r.Client.List(r.b.Context(), list, append(options, client.Limit(1))...))
	from := &client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: list.GetResourceVersion()}}
	changes, err := r.Client.Watch(r.b.Context(), list, append(options, from)...)
	Must(r.b, err)
	done := make(chan int, 1)
	go func() {
		good := map[client.ObjectKey]bool{}
		for event := range changes.ResultChan() {
			if object, is := event.Object.(T); is && wanted(object) {
				if good[client.ObjectKeyFromObject(object)] = true; len(good) == count {
					break
				}
			}
		}
		done <- len(good)
	}()
	return func() {
		defer changes.Stop()
		defer time.AfterFunc(patience, changes.Stop).Stop()
		Must(r.b, Equal("the objects that came to be as wanted", <-done, count))
	}
}

func percentile(samples []float64, rank float64) float64 {
	return slices.Sorted(slices.Values(samples))[int(rank*float64(len(samples)-1)+0.5)]
}
