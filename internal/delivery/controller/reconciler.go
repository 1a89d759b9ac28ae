package controller

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	k8swait "k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	croftv1 "github.com/croft-dev/croft/api/v1"
	"github.com/croft-dev/croft/internal/delivery/graph"
	"github.com/croft-dev/croft/internal/delivery/notify"
	"github.com/croft-dev/croft/internal/delivery/source/fetch"
	"github.com/croft-dev/croft/internal/delivery/stages"
	"github.com/croft-dev/croft/internal/delivery/state"
	"github.com/croft-dev/croft/internal/delivery/syncset"
	"github.com/croft-dev/croft/internal/kube/metrics"
)

const (
	firstBackoff = 100 * time.Millisecond
	maxBackoff   = time.Minute
	// resync is how often a Sync has a pass though nothing woke it, which heals a lost wake-up. Such a pass works from caches.
	resync = 10 * time.Minute
	// afterNewWork is the place in the queue of a retry and a resync.
	afterNewWork = -10
	// causesKept bounds the causes in one line of the log.
	causesKept = 5
)

type reconciler struct {
	Options
	log          logr.Logger
	cached       client.Reader
	live         syncset.Client
	events       events.EventRecorder
	store        state.Store
	statusWrites chan struct{}
	promotions   *promotions
	// started is closed once the fields below exist.
	started chan struct{}

	// These exist once the controller has started.
	wake   func(sync graph.Key, cause string)
	env    *stages.Env
	graph  *graph.Store
	shares *shares
	// reports are the turns at writing what agents have reported.
	reports     *shares
	feeds       *fetch.Feeds[graph.Key]
	clusters    *clusters
	credentials *credentials
	comments    *comments
	newSender   func(sync graph.Key) *notify.Sender

	mu    sync.Mutex
	syncs map[graph.Key]*tracked
	// stored are the Syncs that may have state.
	stored sets.Set[graph.Key]
	// causes say what has woken each Sync since its last pass. They are kept only for the verbose log.
	causes map[graph.Key][]string
}

// tracked is what the controller keeps for one Sync. Only the worker that holds the Sync touches it.
type tracked struct {
	uid    types.UID
	runner *stages.Runner
	access *access
	// backoff spaces the retries of a failure that no watch will announce the end of.
	backoff time.Duration
	// since is when it was first seen, and written when its status last was.
	since, written time.Time
	notified       notified
	// restsUntil is the earliest time for its next pass.
	restsUntil time.Time
	// finalized is set once its finalizer is off. The cache shows that later, and nothing may be done twice meanwhile.
	finalized bool
}

// Reconcile is the shell around a pass.
func (r *reconciler) Reconcile(ctx context.Context, key graph.Key) (reconcile.Result, error) {
	if wait := r.restLeft(key); wait > 0 {
		return reconcile.Result{RequeueAfter: wait}, nil
	}
	sync, unpin := r.graph.Pin(key)
	defer unpin()
	namespace := r.namespace(ctx, key.Namespace)
	owner := r.ownerOf(ctx, sync, namespace)
	release, admitted := r.shares.acquire(key, owner)
	if !admitted {
		return reconcile.Result{}, nil
	}
	defer release()
	defer r.reports.decline(key)
	log := r.log.WithValues("sync", key.String())
	ctx = logr.NewContext(ctx, log)
	log.V(1).Info("pass started", "wokenBy", r.takeCauses(key))
	if sync == nil || !r.Scope.Handles(namespace) {
		defer log.V(1).Info("pass finished", "gone", sync == nil)
		return reconcile.Result{}, r.forget(ctx, key, namespace)
	} else if namespace.UID == "" {
		return reconcile.Result{}, nil // The cache will show the namespace in a moment.
	}

	one := r.track(sync)
	if one.finalized && controllerutil.ContainsFinalizer(sync, croftv1.CascadeFinalizer) {
		return reconcile.Result{}, nil
	}
	one.access.owner = owner
	var result stages.Result
	var err error
	if sync.DeletionTimestamp == nil {
		sync, err = r.setFinalizer(ctx, sync, sync.Spec.DeletionPolicy == croftv1.DeletionDelete || r.hasPreviews(ctx, sync))
	}
	if err == nil {
		result = one.runner.Run(ctx, sync, namespace)
		one.restsUntil = r.Clock.Now().Add(restAfter(result.Children()))
		r.acceptPushes(ctx, one, sync, result)
		// A webhook can hang the write of a status too, and the Syncs of one tenant must not take every worker that way.
		if owner.limit == platformShare {
			release()
		}
		err = r.report(ctx, one, sync, result)
	}
	wait := stages.Sooner(stages.Sooner(result.RetryAfter(), one.access.rest()), one.nextBackoff(result))
	if later, postponed := errors.AsType[postponedError](err); postponed {
		wait, err = stages.Sooner(wait, time.Duration(later)), nil
	} else if apierrors.IsConflict(err) || apierrors.IsNotFound(err) {
		wait, err = stages.Sooner(wait, firstBackoff), nil
	}
	if ctx.Err() != nil {
		return reconcile.Result{}, nil
	}
	log.V(1).Info("pass finished", "retryAfter", wait)
	priority := 0
	if wait == 0 || result.Failing() {
		priority = afterNewWork
	}
	return reconcile.Result{RequeueAfter: stages.Sooner(wait, k8swait.Jitter(resync, 0.2)), Priority: &priority}, err
}

// hasPreviews goes by the spec too, so that the finalizer is there before the first namespace.
func (r *reconciler) hasPreviews(ctx context.Context, sync *croftv1.Sync) bool {
	key, set := graph.KeyOf(sync), &croftv1.SyncSet{}
	if !key.Set || r.cached.Get(ctx, client.ObjectKey{Namespace: key.Namespace, Name: key.Name}, set, client.UnsafeDisableDeepCopy) != nil {
		return false
	}
	generator, _ := syncset.PullRequestsOf(set) // A spec that is wrong makes no more of them.
	return generator != nil || len(sync.Status.Previews) > 0
}

func (t *tracked) nextBackoff(result stages.Result) time.Duration {
	if !result.Failing() || result.Answered != nil {
		t.backoff = 0
	}
	if result.Failing() {
		t.backoff = min(max(2*t.backoff, firstBackoff), maxBackoff)
	}
	return t.backoff
}

// namespace must not be changed. One that the cache lacks has only its name.
func (r *reconciler) namespace(ctx context.Context, name string) *corev1.Namespace {
	namespace := &corev1.Namespace{}
	_ = r.cached.Get(ctx, client.ObjectKey{Name: name}, namespace, client.UnsafeDisableDeepCopy)
	namespace.Name = name
	return namespace
}

// track starts afresh for a Sync that has taken the place of another of its name.
func (r *reconciler) track(sync *croftv1.Sync) *tracked {
	key := graph.KeyOf(sync)
	r.mu.Lock()
	one, mayHaveState := r.syncs[key], r.stored.Has(key)
	r.mu.Unlock()
	if one != nil && one.uid == sync.UID {
		return one
	}
	r.untrack(key).retire(true)
	file := r.store.NewFile(key)
	if mayHaveState {
		file = r.store.File(key)
	}
	one = r.newTracked(sync, file)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.syncs[key] = one
	r.stored.Insert(key)
	return one
}

func (r *reconciler) newTracked(sync *croftv1.Sync, file *state.File) *tracked {
	access := &access{reconciler: r, key: graph.KeyOf(sync)}
	return &tracked{uid: sync.UID, since: r.Clock.Now(), access: access, runner: stages.NewRunner(r.env, access, file)}
}

// untrack drops all that is in memory of a Sync, and returns it, or nil.
func (r *reconciler) untrack(key graph.Key) *tracked {
	r.mu.Lock()
	one := r.syncs[key]
	delete(r.syncs, key)
	r.mu.Unlock()
	if one == nil {
		return nil
	}
	one.runner.Close()
	one.access.close()
	r.feeds.Leave(key)
	r.env.Budget.Close(key)
	r.forgetPushes(key)
	r.comments.forget(key)
	r.graph.Disown(key)
	if r.Board != nil {
		r.Board.Forget(key.String())
	}
	metrics.SetSyncStatus(key.Namespace, key.Spelling(), one.notified.reason, "")
	return one
}

// forget lets go of a Sync that is out of sight. Its objects stay. Its state is deleted only on evidence:
// the API server says that the Sync is gone, or its namespace's label names another instance.
// Losing the right to see a namespace is neither, and may be over in a moment.
func (r *reconciler) forget(ctx context.Context, key graph.Key, namespace *corev1.Namespace) error {
	one, deleted := r.untrack(key), false
	defer func() { one.retire(deleted) }()
	r.mu.Lock()
	mayHaveState := r.stored.Has(key)
	r.mu.Unlock()
	if !mayHaveState {
		return nil
	}
	log, reason := logr.FromContextOrDiscard(ctx), "its namespace was handed to another instance"
	if instance := namespace.Labels[croftv1.InstanceLabel]; instance == "" || instance == r.Namespace {
		switch err := r.live.Get(ctx, client.ObjectKey{Namespace: key.Namespace, Name: key.Spelling()}, &croftv1.Sync{}); {
		case err == nil, apierrors.IsForbidden(err):
			log.Info("not handled by this instance for now; its state is kept")
			return nil
		case !apierrors.IsNotFound(err):
			return err
		}
		reason, deleted = "it was deleted", true
	}
	if err := r.store.File(key).Delete(ctx); err != nil {
		return err
	}
	log.Info("state deleted", "reason", reason)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.stored.Delete(key)
	return nil
}

// setFinalizer returns the Sync as it then is.
func (r *reconciler) setFinalizer(ctx context.Context, sync *croftv1.Sync, wanted bool) (*croftv1.Sync, error) {
	if controllerutil.ContainsFinalizer(sync, croftv1.CascadeFinalizer) == wanted {
		return sync, nil
	}
	changed := sync.DeepCopy()
	if wanted {
		controllerutil.AddFinalizer(changed, croftv1.CascadeFinalizer)
	} else {
		controllerutil.RemoveFinalizer(changed, croftv1.CascadeFinalizer)
	}
	if err := r.live.Patch(ctx, changed, client.MergeFromWithOptions(sync, client.MergeFromWithOptimisticLock{})); err != nil {
		return sync, err
	}
	r.wrote(changed)
	return changed, nil
}

// wrote shows the graph the answer to a write, which the cache may not have yet.
func (r *reconciler) wrote(sync *croftv1.Sync) {
	sync.ManagedFields = nil
	r.graph.Wrote(sync)
}

func (r *reconciler) noteCause(key graph.Key, cause string) {
	if !r.log.V(1).Enabled() {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.causes[key]) < causesKept && !slices.Contains(r.causes[key], cause) {
		r.causes[key] = append(r.causes[key], cause)
	}
}

func (r *reconciler) takeCauses(key graph.Key) string {
	r.mu.Lock()
	defer r.mu.Unlock()
	causes := strings.Join(r.causes[key], "; ")
	delete(r.causes, key)
	return cmp.Or(causes, "a timer")
}
