package apply

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/cli-utils/pkg/kstatus/status"

	croftv1 "github.com/croft-dev/croft/api/v1"
	"github.com/croft-dev/croft/internal/manifest"
)

var jobKind = schema.GroupKind{Group: "batch", Kind: "Job"}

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

// judge is kstatus, except that a Job must finish and a labelled namespace must join its tenant.
func judge(live *unstructured.Unstructured) Health {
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
	case result.Status == status.FailedStatus:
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
