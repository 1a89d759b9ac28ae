package stages

import (
	"cmp"
	"context"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"

	croftv1 "github.com/croft-dev/croft/api/v1"
	"github.com/croft-dev/croft/internal/delivery/graph"
	"github.com/croft-dev/croft/internal/delivery/health"
	"github.com/croft-dev/croft/internal/delivery/state"
	"github.com/croft-dev/croft/internal/fleet/protocol"
	"github.com/croft-dev/croft/internal/kube/condition"
)

// Runner runs the passes of one Sync, one at a time. All that it keeps between them is a cache of the stored state, or spares work.
type Runner struct {
	env    *Env
	access Access
	store  stateStore

	state state.State
	plans plans
	// damage is why the stored state was not used, until that has been reported.
	damage error
	// facts are those that it has last published.
	facts graph.Facts

	render  renderCache
	checker compiledChecks
	// confirmed is the last revision that is known to give the latest render.
	confirmed confirmation
	request   request
	// resumed is when it was first seen to be no longer suspended.
	resumed time.Time
	// deletedSince is when it could first act on its deletion. The time in which no controller ran must not use up a wait.
	deletedSince time.Time
	assigned     *protocol.InheritedSource
	posted       posted
	// refreshed holds, for another Sync, the last pair of revisions over which the two were asked to fetch.
	refreshed map[graph.Key]string
}

type compiledChecks struct {
	*health.Checker
	generation int64
}

type confirmation struct {
	revision string
	time     time.Time
}

// request is a value of croft.dev/requested-at, and when it was first seen.
type request struct {
	value string
	time  time.Time
}

// NewRunner makes the runner of a Sync.
func NewRunner(env *Env, access Access, file StateFile) *Runner {
	return &Runner{env: env, access: access, store: stateStore{file: file}}
}

// Close cancels a render that is under way.
func (r *Runner) Close() { r.render = r.render.stopped() }

func (r *Runner) begin(ctx context.Context, sync *croftv1.Sync, namespace *corev1.Namespace) pass {
	key := graph.KeyOf(sync)
	r.openAccount(key, namespace)
	named := string(sync.Spec.Cluster)
	if named != "" && r.env.IsLocal(ctx, named) {
		sync = new(*sync)
		sync.Spec.Cluster = ""
	}
	return pass{
		Env: r.env, access: r.access, store: &r.store, graph: r.env.Graph.Begin(key), log: logr.FromContextOrDiscard(ctx), now: r.env.Clock.Now(),
		key: key, sync: sync, namespace: namespace, named: named,
	}
}

// Run is one pass. It changes neither the Sync nor the namespace.
func (r *Runner) Run(ctx context.Context, sync *croftv1.Sync, namespace *corev1.Namespace) Result {
	p := r.begin(ctx, sync, namespace)
	defer r.settleAccount(ctx, p)
	if value := sync.Annotations[croftv1.RequestedAtAnnotation]; p.requested() && value != r.request.value {
		r.request, r.render.failed = request{value, p.now}, failedRender{}
	}
	p.notBefore = p.refreshAfter()
	if r.request.time.After(p.notBefore) {
		p.notBefore = r.request.time
	}
	loaded := r.load(ctx, p)
	p.cluster = p.clusterName()
	out := Result{ClusterName: p.cluster.Name}
	if r.damage != nil {
		out.Events = []Event{{corev1.EventTypeWarning, "StateDamaged", r.damage.Error() + "; adopting the objects of the next render, and pruning nothing"}}
		r.damage = nil
	}
	p.freezes, out.Freezes.Step = freezesOf(ctx, p)
	out.Freezes.Active = p.freezes
	if !out.Freezes.OK() {
		out.Identified = pin(p)
		return r.halt(ctx, p, out, out.Freezes.Step)
	} else if sync.DeletionTimestamp != nil {
		return r.finalize(ctx, p, out, loaded)
	}

	out.Identified = identify(ctx, p)
	p.user, p.account, p.member = out.Identified.User, out.Identified.Account, out.Identified.Member
	p.logStage("identify", out.Identified.Step, "identity", p.user)
	if out.Identified.Reason == croftv1.ReasonClusterRefused && p.Board != nil {
		p.Board.Post(string(sync.Spec.Cluster), p.key.String(), nil)
	}
	if !out.Identified.OK() {
		return r.halt(ctx, p, out, out.Identified.Step)
	} else if hasAgent(p.member) {
		return r.delegate(ctx, p, out)
	}
	p, opened := r.open(p)
	switch {
	case !loaded.OK(), !opened.OK():
		return r.halt(ctx, p, out, cmp.Or(loaded, opened))
	case sync.Spec.Suspend:
		p.leaveFeeds()
		r.resumed = time.Time{}
		return r.suspended(ctx, p, out)
	case p.member != nil && p.member.Spec.Drain:
		return r.drain(ctx, p, out)
	}
	return r.runStages(ctx, p, out)
}

// runStages is the pass of a Sync that follows its source. The later stages go on with the stored render when the earlier ones fail.
func (r *Runner) runStages(ctx context.Context, p pass, out Result) Result {
	catchingUp := r.timeToCatchUp(p)
	if catchingUp > 0 && r.resumed.After(p.notBefore) {
		p.notBefore = r.resumed
	}
	out.Resolved = resolve(ctx, p, r.assigned)
	p.logStage("resolve", out.Resolved.Step, "revision", out.Resolved.revision())

	out.Rendered = renderSource(ctx, p, out.Resolved, r.state.Latest, r.render, r.plans.latest, r.plans.active)
	if out.Resolved.OK() {
		p.logStage("render", out.Rendered.Step, "revision", out.Rendered.Revision)
	}
	if followed := out.source(); catchingUp > 0 && followed.Pending && !out.Resolved.Unavailable {
		r.render, r.assigned = out.Rendered.cache, out.Resolved.assigned
		r.askToFetch(p, out.Resolved, nil)
		out.Halted = waiting(croftv1.ReasonProgressing, "resumed; %s", followed.Message).after(Sooner(catchingUp, followed.RetryAfter))
		return out
	}
	s, earlier, revision := r.state, r.plans, ""
	if s.Current().DespiteSuspension {
		s = s.WithDespiteSuspension(false)
	}
	if latest := out.Rendered.Plan; latest != nil {
		s, earlier.latest, revision = withLatest(ctx, p, s, out.Rendered, out.Resolved.View, r.confirmed), latest, out.Rendered.Revision
		r.confirmed = confirmation{revision, fetchedAt(p, out.Resolved)}
	}
	s.Stop = stopOf(s.Stop, out, p.now)
	if p.requested() && (!out.source().Pending || out.Resolved.Unavailable) {
		out.Answered = new(p.sync.Annotations[croftv1.RequestedAtAnnotation])
	}

	out.Gated = gate(ctx, p, s, earlier, revision, out.Resolved.View)
	p.logStage("gate", out.Gated.Step, "release", out.Gated.state.Current().ID)

	offer := offerOf(r.facts.Offer, out)
	if out.Gated.holdsRevision {
		revision = ""
	}
	out.Applied = applyActive(ctx, p, enforcement{
		state: out.Gated.state, plans: out.Gated.plans, revision: revision, offer: offer,
		whole: out.Rendered.cache.generated.incomplete.OK(), reapply: out.Answered != nil, frozen: out.Gated.Reason == croftv1.ReasonFrozen,
	})
	p.logStage("apply", out.Applied.Step, "complete", out.Applied.Complete, "changes", len(out.Applied.Changes))

	// The children set off, and the other Syncs learn what this one wants, before anything is deleted.
	r.render, r.assigned, r.state, r.plans = out.Rendered.cache, out.Resolved.assigned, out.Applied.state, out.Applied.plans
	r.publish(p, progressOf(ctx, r.facts, p, out, offer))

	out.Pruned = prune(ctx, p, out.Applied, revision, out.Resolved.View)
	p.logStage("prune", out.Pruned.Step, "note", out.Pruned.Note, "changes", len(out.Pruned.Changes))

	out.RolledOut, out.Commented = rollOut(ctx, p, out.Applied.plans.active, out.Pruned.state.Grants), comment(ctx, p, out.Rendered, out.Applied)

	r.state = out.Pruned.state
	r.state.Grants = out.RolledOut.grants
	facts := r.facts
	if out.Saved = r.store.saveResults(ctx, p, r.state, out.Applied); out.Saved.OK() {
		facts.Rollout = out.RolledOut.turns
	}
	r.publish(p, facts)
	r.askToFetch(p, out.Resolved, append(out.Gated.lags, out.Pruned.lags...))
	return out
}

// resumeWait bounds how long a Sync that is resumed leaves drift alone.
const resumeWait = time.Minute

// timeToCatchUp is how much longer a resumed Sync may wait for its source before it enforces the stored render.
// What was changed by hand during a suspension has often been changed in Git too, and that render would undo it.
func (r *Runner) timeToCatchUp(p pass) time.Duration {
	if r.state.Stop.Cause != graph.Suspended || r.state.Active == nil {
		return 0
	} else if r.resumed.IsZero() {
		r.resumed = p.now
	}
	return resumeWait - p.now.Sub(r.resumed)
}

// open gives a pass its session and its health checks.
func (r *Runner) open(p pass) (pass, Step) {
	target, opened := p.access.Open(string(p.sync.Spec.Cluster), p.user)
	if !opened.OK() {
		return p, Step{Outcome: opened}
	}
	p.target = target
	return r.compileChecks(p)
}

func (r *Runner) compileChecks(p pass) (pass, Step) {
	if r.checker.Checker == nil || r.checker.generation != p.sync.Generation {
		var checker *health.Checker
		var err error
		r.access.Check(func() { checker, err = health.NewChecker(p.sync.Spec.Health) })
		if err != nil {
			return p, stalled(croftv1.ReasonInvalidSpec, "%v", err)
		}
		checker.Turn = r.access.Check
		checker.Instance = p.HealthChecks
		r.checker = compiledChecks{checker, p.sync.Generation}
	}
	p.checker = r.checker.Checker
	return p, Step{}
}

// halt ends the pass of a Sync that does not follow its source, and tells the other Syncs since when it has not.
func (r *Runner) halt(ctx context.Context, p pass, out Result, why Step) Result {
	out.Halted = why
	p.logStage("halt", why)
	var stop graph.Stop
	if why.Reason == croftv1.ReasonSuspended || out.RolledBackSuspended {
		stop = graph.Stop{Cause: graph.Suspended, Time: p.now}
	} else if why.Trouble() {
		stop = graph.Stop{Cause: graph.Blocked, Time: p.now}
	}
	// A Sync that an agent applies has no state here, and needs none for this.
	if r.store.loaded && (r.state.Latest != nil || stop.Cause != "" && p.sync.Spec.Cluster == "") {
		r.state.Stop = r.state.Stop.Then(stop)
		out.Saved = r.store.save(ctx, r.state)
	}
	facts := r.facts
	facts.Resolved, facts.Generation, facts.Pending, facts.FetchedAfter = "", p.sync.Generation, false, p.notBefore
	facts.Held = condition.Outcome{Kind: why.Kind, Reason: why.Reason}
	r.publish(p, facts)
	return out
}

// refreshAfter is when another Sync last asked this one to fetch.
func (p pass) refreshAfter() time.Time {
	return graph.AskOf(p.graph, "a request to fetch", func(g graph.Graph, key graph.Key) time.Time { return cmp.Or(g.Node(key), &graph.Node{}).RefreshAfter })
}
