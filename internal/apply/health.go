package apply

import (
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/cli-utils/pkg/kstatus/status"

	croftv1 "github.com/croft-dev/croft/api/v1"
	"github.com/croft-dev/croft/internal/manifest"
	"github.com/croft-dev/croft/internal/plan"
)

var (
	jobKind = schema.GroupKind{Group: "batch", Kind: "Job"}
	podKind = schema.GroupKind{Kind: "Pod"}
)

const (
	// statusGrace is how long a new custom resource is given to get its first status. Many never get one.
	statusGrace = 5 * time.Second
	// diagnoseAfter is how long an object is on its way before its Pods are looked at. They are not watched.
	diagnoseAfter = 2 * time.Second
)

// assess judges an object, and says why one that is slow is so.
func (p *pass) assess(ctx context.Context, object *subject) (Health, error) {
	switch {
	case plan.IsChild(object.GroupKind()) && !p.cluster.options.Member:
		return p.Peers.ChildHealth(object.Ref, object.seen.generation), nil
	case !p.Judge.looksAt(object.GroupKind()):
		return Health{}, nil
	}
	remembered := object.memo
	if object.live != nil || Newer(object.seen.version, remembered.judged) || remembered.judge != p.Judge {
		if err := object.read(ctx); err != nil || object.live == nil {
			return standing(Progressing, "is gone"), err
		}
		remembered.health, remembered.judged, remembered.judge = p.Judge.Of(object.live), object.seen.version, p.Judge
		if object.HookKey != "" && object.GroupKind() == podKind && phaseOf(object.live) != "Succeeded" && phaseOf(object.live) != "Failed" {
			remembered.health = standing(Progressing, "has not finished")
		}
		remembered.silentUntil = time.Time{}
		if object.mapped.reportsStatus && !clientgoscheme.Scheme.IsGroupRegistered(object.Group) && object.live.Object["status"] == nil {
			remembered.silentUntil = object.live.GetCreationTimestamp().Add(statusGrace)
		}
	}
	if wait := time.Until(remembered.silentUntil); wait > 0 && wait <= statusGrace && remembered.health.Condition == Healthy {
		p.retry(wait)
		return standing(Progressing, "has no status yet"), nil
	}
	if remembered.health.Condition == Healthy || object.action != "" {
		remembered.unsettled, remembered.diagnosed, remembered.cause = time.Time{}, time.Time{}, ""
	}
	if remembered.health.Condition == Healthy {
		return Health{}, nil
	}
	return p.withCause(ctx, object), nil
}

// withCause adds to a verdict what the object's Pods say, and fails an object that has run out of time.
func (p *pass) withCause(ctx context.Context, object *subject) Health {
	remembered, health := object.memo, object.memo.health
	if remembered.unsettled.IsZero() {
		remembered.unsettled = time.Now()
	}
	age := time.Since(remembered.unsettled)
	if interval := min(max(age/2, diagnoseAfter), time.Minute); runsPods(object.GroupKind()) {
		if (age >= diagnoseAfter || health.Condition == Unhealthy) && time.Since(remembered.diagnosed) >= interval {
			remembered.diagnosed, remembered.cause = time.Now(), p.diagnose(ctx, object)
		}
		if health.Condition == Progressing && age < 2*p.Judge.timeout {
			p.retry(interval)
		}
	}
	if remembered.cause != "" {
		health.Message += ": " + remembered.cause
	}
	if left := p.Judge.timeout - age; health.Condition == Progressing && left > 0 {
		p.retry(left)
	} else if health.Condition == Progressing {
		return standing(Unhealthy, "is not healthy after %s: %s", p.Judge.timeout, health.Message)
	}
	return health
}

// Await judges an object outside the Sync, and has the Sync woken when it changes.
func (s *Session) Await(ctx context.Context, ref manifest.Ref, judge *Judge) Health {
	mapped, err := s.cluster.mappings.find(ctx, ref.GroupKind(), "")
	if err == nil && !mapped.namespaced {
		ref.Namespace = ""
	} else if err == nil && ref.Namespace == "" {
		return standing(Refused, "it is namespaced; write GROUP/namespaces/NAMESPACE/KIND/NAME")
	}
	live, err := s.Read(ctx, ref)
	switch {
	case isUnserved(err):
		return standing(Deferred, "%v%s", err, s.cluster.mappings.suggest(ref.GroupKind().WithVersion("")))
	case apierrors.IsNotFound(err):
		return standing(Deferred, "it does not exist")
	case err != nil:
		return s.refusal(ref, err)
	}
	return judge.Of(live)
}

func phaseOf(live *unstructured.Unstructured) string {
	phase, _, _ := unstructured.NestedString(live.Object, "status", "phase")
	return phase
}

// hasStatus is false for the common kinds that work as soon as they exist, and so need never be read back.
func hasStatus(kind schema.GroupKind) bool {
	switch kind.Group {
	case "":
		return kind.Kind != "ConfigMap" && kind.Kind != "Secret" && kind.Kind != "ServiceAccount" && kind.Kind != "LimitRange" && kind.Kind != "ResourceQuota"
	case "rbac.authorization.k8s.io", "admissionregistration.k8s.io", "networking.k8s.io", "scheduling.k8s.io", "storage.k8s.io", "autoscaling":
		return false
	}
	return true
}

// byKstatus is kstatus, except that a Job must finish and a labelled namespace must join its tenant.
func byKstatus(live *unstructured.Unstructured) Health {
	kind := live.GroupVersionKind().GroupKind()
	if live.GetDeletionTimestamp() != nil {
		return standing(Progressing, "is being deleted")
	}
	if tenant := live.GetLabels()[croftv1.TenantLabel]; kind == manifest.NamespaceKind && tenant != "" && live.GetAnnotations()[croftv1.MemberOfAnnotation] != tenant {
		return standing(Progressing, "has not joined tenant %s; does the Tenant exist?", tenant)
	}
	result, err := status.Compute(live)
	switch {
	case err != nil:
		return standing(Progressing, "has a status that cannot be read: %v", err)
	case kind == jobKind && result.Status == status.FailedStatus:
		return standing(Unhealthy, "has failed")
	case result.Status == status.FailedStatus, kind == podKind && phaseOf(live) == "Failed":
		return Health{Unhealthy, result.Message}
	case result.Status != status.CurrentStatus:
		return Health{Progressing, result.Message}
	case kind == jobKind && !hasCondition(live, "Complete") && !hasCondition(live, "Suspended"):
		return standing(Progressing, "has not finished")
	}
	return Health{}
}

func hasCondition(live *unstructured.Unstructured, conditionType string) bool {
	object, err := status.GetObjectWithConditions(live.Object)
	if err != nil {
		return false
	}
	for _, condition := range object.Status.Conditions {
		if condition.Type == conditionType {
			return condition.Status == "True"
		}
	}
	return false
}
