package delivery

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	croftv1 "github.com/croft-dev/croft/api/v1"
	"github.com/croft-dev/croft/internal/condition"
	"github.com/croft-dev/croft/internal/manifest"
	"github.com/croft-dev/croft/internal/plan"
)

// strangerGrace bounds the wait for a Sync of another identity, so that no tenant can keep the platform from pruning.
const strangerGrace = 30 * time.Second

// handover is the wait for other Syncs to show whether an object has moved to them.
type handover struct {
	began time.Time
	// failure is the error of the last render that failed.
	failure error
}

func (h *handover) rest() { h.began = time.Time{} }

// awaitSiblings waits until every Sync of the same repository has rendered this revision.
// Only then can an object that one commit has moved be told from one that it has deleted.
func (u *run) awaitSiblings(ctx context.Context) condition.Outcome {
	if !u.current {
		return condition.Waiting(croftv1.ReasonWaiting, "waiting for its source before it prunes")
	}
	if u.handover.began.IsZero() {
		u.handover.began = time.Now()
	}
	grace := strangerGrace - time.Since(u.handover.began)
	var waits []string
	for _, key := range u.allSyncs(ctx) {
		why, stranger := u.mayStillWant(ctx, key, u.registry.bulletin(key))
		if why == "" || stranger && grace <= 0 {
			continue
		}
		// Looking again after asking to be woken misses no change.
		if why, _ = u.mayStillWant(ctx, key, u.registry.watch(u.key, key)); why != "" {
			waits = append(waits, "Sync "+key+why)
		}
	}
	if len(waits) == 0 {
		u.handover.rest()
		return condition.Outcome{}
	}
	u.retryAfter(grace)
	return condition.Waiting(croftv1.ReasonWaiting, "pruning waits, since objects may have moved to %s", condition.Summary(waits))
}

// allSyncs lists this instance's Syncs, and those that the Syncs of this repository are about to create.
func (u *run) allSyncs(ctx context.Context) []string {
	keys := append(u.keysOf(ctx, &croftv1.SyncList{}), u.keysOf(ctx, &croftv1.SyncSetList{})...)
	for _, published := range u.registry.allBulletins() {
		if published.origin == u.news.origin {
			for child := range published.selections {
				keys = append(keys, child)
			}
		}
	}
	slices.Sort(keys)
	return slices.DeleteFunc(slices.Compact(keys), func(key string) bool { return key == u.key || !u.handlesNamespaceOf(ctx, key) })
}

// mayStillWant says why another Sync's wishes for this revision are not yet known, or nothing.
func (u *run) mayStillWant(ctx context.Context, key string, other *bulletin) (why string, stranger bool) {
	stranger = other == nil || other.user != u.user
	switch {
	case other == nil:
		return ", which has not started", stranger
	// Its fetch may have failed just once, or may never succeed.
	case other.trouble.Reason == croftv1.ReasonSourceFailed && other.origin == u.news.origin && other.cluster == u.news.cluster && !u.isDropped(ctx, key):
		return ", which cannot fetch this revision", true
	case other.cluster != u.news.cluster, other.still && other.user != "", other.origin != u.news.origin && other.origin != "", u.isDropped(ctx, key):
		return "", stranger
	// It stands by for its identity, which a new Sync does for a moment.
	case other.still:
		if sync := u.otherSync(ctx, key); sync == nil || time.Since(sync.CreationTimestamp.Time) > strangerGrace {
			return "", stranger
		}
		return ", which has not started", stranger
	case other.considered != u.offered && u.isDisinherited(key, other):
		return "", stranger
	case other.considered != u.offered:
		u.lookAgain(key, other.considered)
		return ", which has yet to render this revision", stranger || other.origin == ""
	case other.brokenAt == u.state.Current().Revision:
		return ", whose render this revision broke", stranger
	}
	return "", stranger
}

// isDisinherited reports whether a Sync will never get this revision, because at it a parent no longer holds the Sync or an ancestor.
func (u *run) isDisinherited(key string, other *bulletin) bool {
	for range maxGenerations {
		if other.parent == "" {
			break
		}
		parent := u.registry.watch(u.key, other.parent)
		if parent == nil {
			break
		}
		if parent.view != nil && parent.view.Revision() == u.offered {
			_, bequeathed := parent.selections[key]
			return !bequeathed
		}
		key, other = other.parent, parent
	}
	return false
}

// isDropped reports whether a Sync is being deleted, or it or an ancestor is about to be pruned.
func (u *run) isDropped(ctx context.Context, key string) bool {
	for range maxGenerations {
		sync := u.otherSync(ctx, key)
		if sync == nil || sync.DeletionTimestamp != nil {
			return true
		}
		parentKey, ref := sync.Annotations[croftv1.SyncAnnotation], refOfSync(key)
		parent := u.registry.bulletin(parentKey)
		if parent == nil || parent.plan == nil || parentKey == key {
			return false
		}
		if _, applied := parent.inventory[ref]; applied && !parent.plan.Holds(ref) {
			return true
		}
		key = parentKey
	}
	return false
}

// wantedByOthers tells which of a holder's objects some other Sync wants, and has the right to take.
func (u *run) wantedByOthers(ctx context.Context, holder, cluster string) func(plan.Entry) bool {
	others := u.registry.allBulletins()
	delete(others, holder)
	return func(entry plan.Entry) bool {
		for key, other := range others {
			if other.cluster == cluster && other.wants(entry.Ref) && !u.isDropped(ctx, key) && u.mayTake(ctx, key, other, entry) {
				u.registry.watch(u.key, key)
				return true
			}
		}
		return false
	}
}

func (b *bulletin) wants(ref manifest.Ref) bool {
	return b.plan != nil && b.plan.Holds(ref) || b.wanted != nil && b.wanted.Holds(ref)
}

func (u *run) mayTake(ctx context.Context, key string, other *bulletin, entry plan.Entry) bool {
	if other.user == u.user {
		return true
	}
	target, reached := u.targetOf(other.cluster)
	if !reached.OK() {
		return false
	}
	session, err := target.Open(key, other.user)
	return err == nil && session.MayTake(ctx, entry)
}

// isOurs reports whether a Sync exists, and is this instance's.
func (r *reconciler) isOurs(ctx context.Context, key string) bool {
	return r.handlesNamespaceOf(ctx, key) && r.otherSync(ctx, key) != nil
}

func (r *reconciler) handlesNamespaceOf(ctx context.Context, key string) bool {
	name, namespace := requestFor(key).Namespace, &corev1.Namespace{}
	_ = r.cached.Get(ctx, client.ObjectKey{Name: name}, namespace, client.UnsafeDisableDeepCopy) // One that is still to come has no label.
	namespace.Name = name
	return r.Scope.Handles(namespace)
}
