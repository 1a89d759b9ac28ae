package apply

import (
	"context"
	"encoding/json"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"

	croftv1 "github.com/croft-dev/croft/api/v1"
	"github.com/croft-dev/croft/internal/manifest"
	"github.com/croft-dev/croft/internal/plan"
)

// Prune deletes the given entries, dependants first. An entry leaves the inventory once
// its object is gone or is no longer this Sync's, so a refused delete is never forgotten.
func (s *Session) Prune(ctx context.Context, inventory plan.Inventory, entries []plan.Entry) Report {
	var report Report
	for _, group := range plan.DeleteOrder(entries) {
		for _, done := range inParallel(group, func(entry plan.Entry) result { return s.remove(ctx, entry) }) {
			if done.action != "" {
				report.Changes = append(report.Changes, Change{done.entry.Ref, done.action})
			}
			if done.health.Condition == Healthy {
				delete(inventory, done.entry.Ref)
			} else {
				report.Problems = append(report.Problems, Problem{Ref: done.entry.Ref, Health: done.health})
			}
		}
		if slices.ContainsFunc(report.Problems, func(p Problem) bool { return p.Condition == Progressing }) {
			break
		}
	}
	return report
}

func (s *Session) remove(ctx context.Context, entry plan.Entry) result {
	mapped, err := s.cluster.mappings.find(ctx, entry.GroupKind(), entry.Version)
	if isUnserved(err) {
		return result{entry: entry}
	}
	objects, err := s.resource(mapped, entry.Ref, err)
	if err != nil {
		return result{entry: entry, health: s.refusal(entry.Ref, err)}
	}
	_, seen, sure := s.look(interest{Ref: entry.Ref})
	live, err := getIfExists(ctx, objects, entry.Name)
	switch {
	// The identity loses its rights in a namespace that is gone, and never had any to what it could not apply.
	case apierrors.IsForbidden(err) && (sure && seen.holder != s.sync || !sure && entry.UID == ""):
		return result{entry: entry}
	case err != nil:
		return result{entry: entry, health: s.refusal(entry.Ref, err)}
	case live == nil || !s.holds(entry, live):
		return result{entry: entry}
	case live.GetDeletionTimestamp() != nil:
		return result{entry: entry, health: beingDeleted(live)}
	}
	if err := deleteExactly(ctx, objects, live); err != nil {
		return result{entry: entry, health: s.refusal(entry.Ref, err)}
	}
	if len(live.GetFinalizers()) > 0 || entry.GroupKind() == manifest.SyncKind {
		s.retry(unwatchedInterval)
		return result{entry, Deleted, beingDeleted(live)}
	}
	return result{entry: entry, action: Deleted}
}

// holds needs the mark, which operators copy to their children, or the UID, which a crash may have kept from the inventory.
func (s *Session) holds(entry plan.Entry, live *unstructured.Unstructured) bool {
	if holder, marked := live.GetAnnotations()[croftv1.SyncAnnotation]; marked {
		return holder == s.sync && (entry.UID == live.GetUID() || sight(live).fields != "")
	}
	return entry.UID == live.GetUID()
}

func beingDeleted(live *unstructured.Unstructured) Health {
	if finalizers := live.GetFinalizers(); len(finalizers) > 0 {
		return standing(Progressing, "is being deleted, and waits for the finalizers %v", finalizers)
	}
	return standing(Progressing, "is being deleted")
}

func deleteExactly(ctx context.Context, objects dynamic.ResourceInterface, live *unstructured.Unstructured) error {
	var err error
	if live.GroupVersionKind().GroupKind() == manifest.SyncKind {
		err = armCascade(ctx, objects, live)
	}
	if err == nil {
		err = objects.Delete(ctx, live.GetName(), metav1.DeleteOptions{
			Preconditions: metav1.NewUIDPreconditions(string(live.GetUID())), PropagationPolicy: new(metav1.DeletePropagationBackground),
		})
	}
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

// armCascade makes a child Sync take its objects with it.
func armCascade(ctx context.Context, objects dynamic.ResourceInterface, live *unstructured.Unstructured) error {
	var patch struct {
		Metadata metav1.ObjectMeta `json:"metadata"`
		Spec     struct {
			DeletionPolicy croftv1.DeletionPolicy `json:"deletionPolicy"`
		} `json:"spec"`
	}
	patch.Spec.DeletionPolicy = croftv1.DeletionDelete
	patch.Metadata.ResourceVersion, patch.Metadata.Finalizers = live.GetResourceVersion(), live.GetFinalizers()
	if !slices.Contains(patch.Metadata.Finalizers, croftv1.CascadeFinalizer) {
		patch.Metadata.Finalizers = append(patch.Metadata.Finalizers, croftv1.CascadeFinalizer)
	}
	data, err := json.Marshal(patch)
	if err == nil {
		_, err = objects.Patch(ctx, live.GetName(), types.MergePatchType, data, metav1.PatchOptions{FieldManager: FieldManager})
	}
	return err
}
