package stages_test

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clocktesting "k8s.io/utils/clock/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"

	croftv1 "github.com/croft-dev/croft/api/v1"
	"github.com/croft-dev/croft/internal/delivery/graph"
	"github.com/croft-dev/croft/internal/delivery/stages"
	"github.com/croft-dev/croft/internal/kube/identity"
	"github.com/croft-dev/croft/internal/kube/manifest"
)

const (
	instance = "platform"
	// resync is the controller's.
	resync = 10 * time.Minute
)

// world is a cluster, a repository and a controller, on one goroutine and a fake clock.
// The stages and the graph are real. All that is under way in the real controller is an event here, and a seed orders the events.
type world struct {
	t      testing.TB
	random *rand.Rand
	clock  *clocktesting.FakePassiveClock
	events []event
	// trace is printed when a test fails.
	trace []func() string

	repository
	cluster
	// settings are copied into the controller when it starts.
	settings stages.Env
	states   map[graph.Key]*stateFile
	*controller

	// lossRate is the chance that a wake-up is lost. Only where it is above zero is there a resync, which would hide a missing one.
	lossRate float64
	// overlapRate is the chance that other events run while a pass waits for the API server.
	overlapRate float64
	// crashIn, if above zero, is the number of writes after which the controller dies.
	crashIn int
	// onStatus and onDelete see each write of a status, and each delete by a Sync.
	onStatus func(sync *croftv1.Sync, undisturbed bool)
	onDelete func(by graph.Key, object *object)
}

type event struct {
	at time.Time
	do func()
}

// controller is what a restart loses.
type controller struct {
	env     *stages.Env
	workers map[graph.Key]*worker
	feeds   feeds
	// watchers are the Syncs that have looked at an object.
	watchers map[manifest.Ref][]graph.Key
	// passes counts those that have begun.
	passes int
}

// worker is a Sync's runner and its place in the queue.
type worker struct {
	sync            *croftv1.Sync
	runner          *stages.Runner
	queued, running bool
	// timer is when its next pass is due, if nothing wakes it.
	timer   time.Time
	backoff time.Duration
	last    stages.Result
}

type crash struct{}

func newWorld(t testing.TB, seed uint64) *world {
	w := &world{
		t: t, random: rand.New(rand.NewPCG(seed, 0)), clock: clocktesting.NewFakePassiveClock(time.Date(2030, 1, 7, 12, 0, 0, 0, time.UTC)),
		repository: repository{unreachable: map[string]bool{}}, cluster: newCluster(), states: map[graph.Key]*stateFile{},
		settings: stages.Env{Instance: identity.Instance{Namespace: instance}, ClusterName: "default"},
	}
	w.restart()
	return w
}

func (w *world) now() time.Time { return w.clock.Now() }

func (w *world) logf(format string, args ...any) {
	now := w.now()
	w.trace = append(w.trace, func() string { return now.Format("15:04:05.000 ") + fmt.Sprintf(format, args...) })
}

func (w *world) fatalf(format string, args ...any) {
	w.t.Helper()
	var trace strings.Builder
	for _, line := range w.trace {
		trace.WriteString(line() + "\n")
	}
	w.t.Fatalf("%s\n\n%s", fmt.Sprintf(format, args...), trace.String())
}

// soon has something happen after a delay that is mostly short, and now and then seconds.
func (w *world) soon(do func()) {
	limit := 50 * time.Millisecond
	if w.random.IntN(20) == 0 {
		limit = 3 * time.Second
	}
	w.after(time.Duration(w.random.Int64N(int64(limit))), do)
}

func (w *world) after(wait time.Duration, do func()) {
	next := event{w.now().Add(wait), do}
	index, _ := slices.BinarySearchFunc(w.events, next, func(a, b event) int { return cmp.Or(a.at.Compare(b.at), -1) })
	w.events = slices.Insert(w.events, index, next)
}

func (w *world) step() {
	next := w.events[0]
	w.events = w.events[1:]
	w.clock.SetTime(w.now().Add(max(next.at.Sub(w.now()), time.Microsecond)))
	next.do()
}

// run lets time pass.
func (w *world) run(span time.Duration) {
	const eventLimit = 20000
	end := w.now().Add(span)
	for count := 0; len(w.events) > 0 && !w.events[0].at.After(end); count++ {
		if count == eventLimit {
			w.fatalf("it has not come to rest after %d events", count)
		}
		w.stepOrRestart()
	}
	w.clock.SetTime(w.now().Add(max(end.Sub(w.now()), time.Microsecond)))
}

func (w *world) stepOrRestart() {
	defer func() {
		if cause := recover(); cause == (crash{}) {
			w.restart()
		} else if cause != nil {
			panic(cause)
		}
	}()
	w.step()
}

// request stands before each write of the controller's.
func (w *world) request() {
	if w.crashIn--; w.crashIn == 0 {
		w.logf("the controller crashes")
		panic(crash{})
	}
	w.overlap()
}

// overlap lets other things happen while a pass waits for the API server.
func (w *world) overlap() {
	for len(w.events) > 0 && w.events[0].at.Sub(w.now()) < time.Second && w.random.Float64() < w.overlapRate {
		w.step()
	}
}

// restart does what the controller does at its start.
func (w *world) restart() {
	w.logf("the controller starts")
	env := w.settings
	w.events, w.controller = nil, &controller{env: &env, workers: map[graph.Key]*worker{}, watchers: map[manifest.Ref][]graph.Key{}}
	w.feeds = feeds{world: w}
	env.Clock, env.Cached, env.Live, env.Feeds, env.Renderer = w.clock, reader{w}, liveReader{reader{w}}, &w.feeds, renderer{w}
	env.Graph = graph.NewStore(func(string) bool { return true }, w.wake)
	env.Graph.IsLocal = func(cluster string) bool { return env.IsLocal(context.Background(), cluster) }
	keys := slices.SortedFunc(maps.Keys(w.syncs), graph.Key.Compare)
	w.random.Shuffle(len(keys), func(i, j int) { keys[i], keys[j] = keys[j], keys[i] })
	for _, key := range keys {
		env.Graph.Observe(w.syncs[key])
		w.enqueue(key)
	}
	keys = slices.DeleteFunc(keys, func(key graph.Key) bool { return w.states[key] == nil })
	for _, key := range keys {
		if err := w.track(w.syncs[key]).runner.Restore(w.t.Context(), w.syncs[key], w.namespace(key.Namespace)); err != nil {
			w.logf("restoring %s: %v", key, err)
		}
	}
	for _, key := range keys {
		w.workers[key].runner.RestorePlans(w.t.Context(), w.syncs[key], w.namespace(key.Namespace))
	}
}

func (w *world) wake(key graph.Key, cause string) {
	if w.random.Float64() < w.lossRate {
		w.logf("lost: the wake-up of %s for %s", key, cause)
		return
	}
	w.enqueue(key)
}

func (w *world) worker(key graph.Key) *worker {
	if w.workers[key] == nil {
		w.workers[key] = &worker{}
	}
	return w.workers[key]
}

func (w *world) enqueue(key graph.Key) {
	one := w.worker(key)
	if one.queued {
		return
	}
	one.queued = true
	w.soon(func() {
		one.queued = false
		if one.running {
			w.enqueue(key)
			return
		}
		one.running = true
		w.reconcile(key, one)
		one.running = false
	})
}

func (w *world) track(sync *croftv1.Sync) *worker {
	key := graph.KeyOf(sync)
	one := w.worker(key)
	if one.sync != nil && one.sync.UID == sync.UID {
		return one
	}
	w.untrack(key)
	if w.states[key] == nil {
		w.states[key] = &stateFile{world: w}
	}
	one.sync, one.runner = sync, stages.NewRunner(w.env, access{w, key}, w.states[key])
	return one
}

func (w *world) untrack(key graph.Key) {
	if one := w.worker(key); one.runner != nil {
		one.runner.Close()
		one.sync, one.runner = nil, nil
		w.feeds.LeaveSome(key, func(string) bool { return true })
		w.env.Graph.Disown(key)
	}
}

// reconcile is the controller's shell around a pass.
func (w *world) reconcile(key graph.Key, one *worker) {
	sync, unpin := w.env.Graph.Pin(key)
	defer unpin()
	if sync == nil {
		w.untrack(key)
		return
	}
	w.passes++
	passes := w.passes
	result := w.track(sync).runner.Run(w.t.Context(), sync, w.namespace(key.Namespace))
	one.last = result
	wait := result.RetryAfter()
	if !result.Failing() {
		one.backoff = 0
	} else {
		one.backoff = min(max(2*one.backoff, 100*time.Millisecond), time.Minute)
	}
	if !w.report(sync, result, passes) {
		wait = stages.Sooner(wait, 100*time.Millisecond)
	}
	if wait = stages.Sooner(wait, one.backoff); w.lossRate > 0 {
		wait = stages.Sooner(wait, resync)
	}
	if due := w.now().Add(wait); wait > 0 && (!one.timer.After(w.now()) || due.Before(one.timer)) {
		one.timer = due
		w.after(wait, func() { w.enqueue(key) })
	}
}

// report is false on a conflict.
func (w *world) report(sync *croftv1.Sync, result stages.Result, passes int) bool {
	status, outcome := stages.Status(sync, result, w.now())
	if !result.Finalized && equality.Semantic.DeepEqual(status, sync.Status) {
		return true
	}
	w.request()
	key := graph.KeyOf(sync)
	if live := w.syncs[key]; live == nil || live.ResourceVersion != sync.ResourceVersion {
		return false
	}
	if result.Finalized {
		w.removeSync(key)
		for _, live := range w.objects {
			if live.holder == key && sync.Spec.Suspend {
				live.holder = graph.Key{}
			}
		}
		return true
	}
	w.logf("%s says %s at %s: %s", key, outcome.Reason, status.Revision, outcome.Message)
	written := w.update(key, func(sync *croftv1.Sync) { sync.Status = status })
	if w.onStatus != nil {
		w.onStatus(written, passes == w.passes)
	}
	w.env.Graph.Wrote(written)
	return true
}

func (w *world) namespace(name string) *corev1.Namespace {
	if known, has := w.others[otherKey(&corev1.Namespace{}, client.ObjectKey{Name: name})]; has {
		return known.(*corev1.Namespace)
	}
	return &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}
}
