package apply

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/croft-dev/croft/internal/delivery/health"
	"github.com/croft-dev/croft/internal/delivery/plan"
)

// lingerSeconds is the least TTL of a Job until its result is stored. With less it could finish and go unseen, and would run again.
const lingerSeconds = 3600

var (
	jobKind  = batchv1.SchemeGroupVersion.WithKind("Job").GroupKind()
	ttlField = []string{"spec", "ttlSecondsAfterFinished"}
	// expiryFields have a controller delete an object once it has finished: those of Jobs and their like, Kubeflow, Spark and Argo Workflows.
	expiryFields = [][]string{ttlField, {"spec", "runPolicy", "ttlSecondsAfterFinished"}, {"spec", "timeToLiveSeconds"}, {"spec", "ttlStrategy"}}
)

// linger raises a Job's TTL, and reports whether it has. Leaving the TTL out would fail a policy that requires one.
func linger(content *unstructured.Unstructured) bool {
	ttl, has, _ := unstructured.NestedInt64(content.Object, ttlField...)
	if !has || ttl < 0 || ttl >= lingerSeconds || content.GroupVersionKind().GroupKind() != jobKind {
		return false
	}
	return unstructured.SetNestedField(content.Object, int64(lingerSeconds), ttlField...) == nil
}

// noteFinish records the result of an object that has finished, and that a controller will delete for that.
func (p *pass) noteFinish(object *item, verdict health.Status) {
	if live := object.live; live != nil && verdict.Condition != health.Progressing && !object.entry.Finish.Done && expires(live) && hasFinished(live) {
		object.entry.Finish = plan.Finish{Done: true}
		if verdict.Condition != health.Healthy {
			object.entry.Finish.Failure = verdict.Message
		}
		if object.entry.Lingers {
			p.retry(time.Millisecond)
		}
	}
}

func expires(live *unstructured.Unstructured) bool {
	return slices.ContainsFunc(expiryFields, func(field []string) bool {
		value, _ := lookUp(live.Object, field)
		return value != nil
	})
}

func hasFinished(live *unstructured.Unstructured) bool {
	var run struct {
		Status struct {
			Phase, JobStatus string
			ApplicationState struct{ State string }
			Conditions       []struct{ Type, Status string }
		}
	}
	data, _ := live.MarshalJSON()  // It was decoded from JSON.
	_ = json.Unmarshal(data, &run) // A field of another shape says nothing.
	states := []string{run.Status.Phase, run.Status.JobStatus, run.Status.ApplicationState.State}
	for _, condition := range run.Status.Conditions {
		if condition.Status == string(metav1.ConditionTrue) {
			states = append(states, condition.Type)
		}
	}
	return slices.ContainsFunc(states, func(state string) bool {
		return slices.Contains([]string{"complete", "completed", "succeeded", "failed"}, strings.ToLower(state))
	})
}

// hasExpired reports whether an object has finished and gone, and so is not made again.
func (p *pass) hasExpired(object *item) bool {
	finish := object.entry.Finish
	isGone := object.seen.uid == "" || object.seen.deleting && object.seen.uid == object.entry.UID
	return finish.Done && !finish.Again && isGone && !p.changed(object.Step)
}

// noteRequest has a sync request run again an object that has failed and expired.
func (p *pass) noteRequest(object *item) {
	if p.Reapply && object.entry.Finish.Failure != "" && p.hasExpired(object) {
		object.entry.Finish.Again = true
	}
}

func expiredHealth(finish plan.Finish) health.Status {
	if finish.Failure == "" {
		return health.Status{}
	}
	return health.Statusf(health.Unhealthy, "has failed and expired, and croft sync runs it again: %s", finish.Failure)
}

// stopLingering gives a Job its own TTL, and changes nothing else. Its result was found by an earlier pass, and so is stored.
func (p *pass) stopLingering(ctx context.Context, object *item) error {
	content, err := object.Content()
	if err != nil {
		return err
	}
	ttl, _, _ := unstructured.NestedInt64(content.Object, ttlField...)
	patch := fmt.Appendf(nil, `{"metadata": {"uid": %q}, "spec": {"ttlSecondsAfterFinished": %d}}`, object.entry.UID, ttl)
	live, err := object.objects.Patch(ctx, object.Name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: updateManager})
	if err == nil {
		p.recordWrite(object, live)
		object.entry.Lingers = false
	}
	return err
}
