package apply

import (
	"context"
	"maps"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"

	croftv1 "github.com/croft-dev/croft/api/v1"
	"github.com/croft-dev/croft/internal/manifest"
	"github.com/croft-dev/croft/internal/plan"
)

// subject is one step in the course of a pass.
type subject struct {
	*plan.Step
	objects dynamic.ResourceInterface
	memo    *memo
	entry   plan.Entry
	seen    sighting
	// live is set once the identity has read or written the object in this pass.
	live *unstructured.Unstructured
}

func (s *subject) saw(live *unstructured.Unstructured) {
	if s.live, s.seen = live, (sighting{}); live != nil {
		s.seen = sight(live)
	}
}

// settle brings one object to what its step says, and judges it.
func (p *pass) settle(ctx context.Context, step *plan.Step) result {
	object := &subject{Step: step, entry: p.Inventory[step.Ref]}
	action, health, err := p.enforce(ctx, object)
	if err == nil && health.Condition == Healthy {
		health, err = p.assess(ctx, object)
	}
	if err != nil {
		health = p.explain(object, err)
	}
	return result{object.entry, action, health}
}

func (p *pass) enforce(ctx context.Context, object *subject) (Action, Health, error) {
	if err := p.inspect(ctx, object); err != nil {
		return "", Health{}, err
	}
	seen, entry := object.seen, object.entry
	switch {
	case seen.holder != "" && seen.holder != p.sync && p.Peers.Yields(seen.holder, object.Ref, entry.UID == seen.uid):
		return "", standing(Contested, "belongs to Sync %s; remove it from one of the two", seen.holder), nil
	case seen.deleting:
		return "", standing(Deferred, "is being deleted, and will be made again once it is gone"), nil
	case !p.changed(object.Step) && !p.drifted(object) && !p.Reapply:
		return "", Health{}, nil
	}
	if err := p.write(ctx, object); err != nil {
		return "", Health{}, err
	}
	switch {
	case object.seen.version == seen.version:
		return "", Health{}, nil
	case entry.Digest == object.Digest:
		return Repaired, Health{}, nil
	case seen.uid == "":
		return Created, Health{}, nil
	}
	return Configured, Health{}, nil
}

// inspect takes the watch's word for an object only if the watch says that it is this Sync's, or nobody's.
func (p *pass) inspect(ctx context.Context, object *subject) (err error) {
	if object.objects, err = p.resourceOf(ctx, object.Step); err != nil {
		return err
	}
	var sure bool
	object.memo, object.seen, sure = p.look(interest{Ref: object.Ref})
	if sure && (object.seen.uid == "" || object.seen.holder == p.sync) {
		return nil
	}
	live, err := getIfExists(ctx, object.objects, object.Name)
	if apierrors.IsForbidden(err) && !sure && object.entry.UID == "" {
		// The write will say more, and a namespace can be created without being readable.
		err = nil
	}
	object.saw(live)
	return err
}

func (p *pass) drifted(object *subject) bool {
	seen, entry := object.seen, object.entry
	return seen.uid != entry.UID || seen.fields != entry.Fields || seen.holder != p.sync || seen.edited && !sharedWithOperators(object.GroupKind())
}

func (p *pass) write(ctx context.Context, object *subject) error {
	content, err := p.marked(object.Step)
	if err != nil {
		return err
	}
	options := metav1.ApplyOptions{FieldManager: FieldManager, Force: true}
	live, err := object.objects.Apply(ctx, object.Name, content, options)
	if apierrors.IsForbidden(err) && object.GroupKind() == manifest.NamespaceKind && object.seen.uid == "" {
		return p.createNamespace(ctx, object, content, err)
	}
	if err != nil {
		return err
	}
	if !sharedWithOperators(object.GroupKind()) {
		chosen := isHandEdit
		if object.entry.Digest == "" {
			chosen = isFormerOwner
		}
		taken, err := takeOver(ctx, object.objects, live, chosen)
		if taken && err == nil {
			live, err = object.objects.Apply(ctx, object.Name, content, options)
		}
		if err != nil {
			return err
		}
	}
	object.saw(live)
	object.memo.watcher.wrote(nameOf(live), object.seen, p.sync)
	object.entry.UID, object.entry.Digest, object.entry.Fields = object.seen.uid, object.Digest, object.seen.fields
	return nil
}

// marked is the content to apply: the step's, with the marks that say whose it is.
func (p *pass) marked(step *plan.Step) (*unstructured.Unstructured, error) {
	content, err := step.Content()
	if err != nil {
		return nil, err
	}
	content.SetLabels(with(content.GetLabels(), croftv1.AppliedByLabel, p.cluster.options.Instance))
	content.SetAnnotations(with(content.GetAnnotations(), croftv1.SyncAnnotation, p.sync))
	if suspend, has, _ := unstructured.NestedBool(content.Object, "spec", "suspend"); step.GroupKind() == manifest.SyncKind && has && !suspend {
		// Owning the field would make an operator's suspension look like drift.
		unstructured.RemoveNestedField(content.Object, "spec", "suspend")
	}
	return content, nil
}

func with(entries map[string]string, key, value string) map[string]string {
	extended := map[string]string{}
	maps.Copy(extended, entries)
	extended[key] = value
	return extended
}

func (s *Session) resourceOf(ctx context.Context, step *plan.Step) (dynamic.ResourceInterface, error) {
	mapped, err := s.cluster.mappings.exact(ctx, step.GroupKind().WithVersion(step.Version))
	return s.resource(mapped, step.Ref, err)
}

// assess reads an object back only if it has changed since it was last judged.
func (p *pass) assess(ctx context.Context, object *subject) (Health, error) {
	switch {
	case object.GroupKind() == manifest.SyncKind:
		return p.Peers.ChildHealth(object.Ref, object.seen.generation), nil
	case !hasStatus(object.GroupKind()):
		return Health{}, nil
	case object.live == nil && !Newer(object.seen.version, object.memo.judged):
		return object.memo.health, nil
	case object.live == nil:
		live, err := object.objects.Get(ctx, object.Name, metav1.GetOptions{})
		if err != nil {
			return Health{}, err
		}
		object.live = live
	}
	object.memo.health, object.memo.judged = judge(object.live), object.live.GetResourceVersion()
	return object.memo.health, nil
}
