package apply

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"

	"github.com/croft-dev/croft/internal/delivery/graph"
	"github.com/croft-dev/croft/internal/delivery/health"
	"github.com/croft-dev/croft/internal/delivery/plan"
	"github.com/croft-dev/croft/internal/kube/manifest"
)

// item is one step in the course of a pass.
type item struct {
	*plan.Step
	mapped  mapping
	objects dynamic.ResourceInterface
	cache   *cacheEntry
	seen    observed
	// live is set once the identity has read or written the object in this pass.
	live *unstructured.Unstructured
	// unscaled is set if its autoscaler has gone.
	unscaled bool
	// looked is set once it has tried to.
	looked bool

	entry   plan.Entry
	hook    plan.HookRun
	action  Action
	drifted bool
}

func (s *item) saw(live *unstructured.Unstructured) {
	s.live = live
	s.seen = (observed{})
	if live != nil {
		s.seen = observe(live)
	}
}

// read gets the live object, unless this pass has it already.
func (s *item) read(ctx context.Context) error {
	if s.live != nil {
		return nil
	}
	s.looked = true
	live, err := getIfExists(ctx, s.objects, s.Name)
	if err == nil {
		s.saw(live)
	}
	return err
}

// converge brings one object to what its step says, and checks its health.
func (p *pass) converge(ctx context.Context, object *item) (health.Status, error) {
	if err := p.inspect(ctx, object); err != nil {
		return health.Status{}, err
	}
	var verdict health.Status
	var err error
	object.entry.Autoscaled = object.entry.Autoscaled || object.Autoscaled
	object.unscaled = object.entry.Autoscaled && !p.hasAutoscaler(ctx, object)
	p.noteRequest(object)
	switch seen, overlap := object.seen, p.overlap(object); {
	case object.isSkipped():
		return health.Status{}, nil
	case overlap == plan.Contest:
		return health.Statusf(health.Contested, "belongs to Sync %s; remove it from one of the two", seen.holder), nil
	case overlap != plan.Take:
		object.leave(overlap)
	case p.hasExpired(object):
		return expiredHealth(object.entry.Finish), nil
	case seen.deleting:
		return health.Statusf(health.Deferred, "is being deleted, and will be made again once it is gone"), nil
	case object.entry.Lingers && object.entry.Finish.Done && seen.uid == object.entry.UID && !p.changed(object.Step):
		err = p.stopLingering(ctx, object)
	case object.Policy.Mode == plan.CreateOnly && seen.uid != "":
		err = p.claim(ctx, object)
	case p.changed(object.Step), p.Reapply && !p.ReportOnly, object.entry.Finish.Again, p.fitsAnew(ctx, object), object.unscaled, object.isLeft():
		err = p.write(ctx, object)
	case p.hasDrifted(object):
		verdict, err = p.repair(ctx, object)
	}
	if err != nil || verdict.Condition != health.Healthy || object.drifted && object.seen.uid == "" {
		return verdict, err
	}
	verdict, err = p.checkHealth(ctx, object)
	if err == nil {
		p.noteFinish(object, verdict)
	}
	return verdict, err
}

// overlap is Take for an object that no other Sync holds.
func (p *pass) overlap(object *item) plan.Overlap {
	holder := object.seen.holder
	if holder == "" || holder == p.sync || !p.Peers.Yields(graph.ParseKey(holder), object.Ref, object.entry.UID == object.seen.uid) {
		return plan.Take
	}
	return p.Peers.Overlap(graph.ParseKey(holder), object.Step)
}

// leave counts an object as applied by its holder. It has no UID on record until this Sync writes it.
func (s *item) leave(overlap plan.Overlap) {
	s.entry.UID, s.entry.Digest, s.entry.Warning = "", s.Digest, ""
	if overlap == plan.LeaveOtherMetadata {
		s.entry.Warning = "Sync " + s.seen.holder + " holds it too, and the labels and annotations are that one's"
	}
}

// isLeft reports whether it was last left to another Sync.
func (s *item) isLeft() bool {
	return s.entry.UID == "" && s.entry.Digest == s.Digest && s.seen.uid != ""
}

// inspect finds the live object's metadata, and what that opts out of.
func (p *pass) inspect(ctx context.Context, object *item) error {
	err := p.observe(ctx, object)
	if err == nil {
		object.entry.Live = heeded(p.Tenancy, object.Ref, object.seen.optOut)
	}
	return err
}

func heeded(tenancy plan.Tenancy, ref manifest.Ref, asks plan.OptOut) plan.OptOut {
	if asks == 0 || !tenancy.HeedsLive(ref) {
		return 0
	}
	return asks
}

func (s *item) isSkipped() bool { return s.entry.Live&plan.Skipped != 0 }

// observe trusts the watch's metadata only if that shows the object as this Sync's, or as nobody's.
func (p *pass) observe(ctx context.Context, object *item) (err error) {
	object.mapped, err = p.cluster.mappings.exact(ctx, object.GroupKind().WithVersion(object.Version))
	if object.objects, err = p.resource(object.mapped, object.Ref, err); err != nil {
		return err
	}
	var sure bool
	object.cache, object.seen, sure = p.look(watchTarget{Ref: object.Ref})
	// The watch cannot see an object that lacks Croft's label, and some policies must know of one.
	mustKnow := object.Policy.Mode == plan.CreateOnly || object.HookKey != "" || len(p.ignored(object.Ref)) > 0 || object.entry.UID != ""
	if sure && (object.seen.holder == p.sync || object.seen.uid == "" && (!mustKnow || p.hasExpired(object))) {
		return nil
	}
	err = object.read(ctx)
	if apierrors.IsForbidden(err) && (sure && object.seen.uid == "" || !sure && object.entry.UID == "") {
		// The write gives a better error, and a namespace can be created without being readable.
		return nil
	}
	return err
}

func (p *pass) hasDrifted(object *item) bool {
	seen, entry := object.seen, object.entry
	edited := seen.fields != entry.Fields || seen.edited && object.takesOver()
	return seen.uid != entry.UID || seen.holder != p.sync || edited && !object.Policy.IgnoresDrift
}

func (s *item) takesOver() bool {
	return s.Policy.Mode == plan.Enforce && !sharedWithOperators(s.GroupKind())
}
