package convert

import (
	"bytes"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	croftv1 "github.com/croft-dev/croft/api/v1"
	"github.com/croft-dev/croft/internal/manifest"
)

// amend passes on an object that is no tool's own, changed where it leans on one.
func (c *converter) amend(object, located manifest.Object) {
	mentions := func(text string) bool { return bytes.Contains(object.JSON, []byte(text)) }
	var change func(*document, *unstructured.Unstructured) bool
	switch {
	case mentions(configMgmtGroup+"/cluster-selector") || mentions(configMgmtGroup+"/namespace-selector"):
		change = refuseSelectors
	case object.GroupKind() == manifest.NamespaceKind:
		change = c.amendNamespace
	case object.Group == rbacv1.GroupName && mentions(repoSyncAccountPrefix):
		change = c.amendBinding
	case mentions(CapsuleTenantLabel):
		change = noteCapsuleLabel
	default:
		c.result.Kept = append(c.result.Kept, object)
		return
	}
	d := open(located)
	content, err := object.Content()
	if err == nil && change(d, content) {
		object, err = manifest.New(content, object.Origin)
		c.result.Made = append(c.result.Made, object)
	} else if !d.blocked() {
		c.result.Kept = append(c.result.Kept, object)
	}
	if err != nil {
		d.root.report(Error, "%v", err)
	}
	c.result.Report = append(c.result.Report, d.findings...)
}

func refuseSelectors(d *document, _ *unstructured.Unstructured) bool {
	annotations := d.root.at("metadata", "annotations")
	annotations.at(configMgmtGroup + "/cluster-selector").fail("it would reach every cluster; name them with the annotation croft.dev/clusters")
	annotations.at(configMgmtGroup + "/namespace-selector").fail("it would reach one namespace only; put it in a Tenant's resources")
	return false
}

func noteCapsuleLabel(d *document, _ *unstructured.Unstructured) bool {
	d.root.report(Note, "it mentions the label %s, which namespaces lose; use %s", CapsuleTenantLabel, croftv1.TenantLabel)
	return false
}

func (c *converter) amendNamespace(d *document, content *unstructured.Unstructured) bool {
	labels := content.GetLabels()
	tenant := c.capsuleTenantOf(d.Name)
	if tenant == "" && c.Platform {
		tenant = c.projectOfNamespace(d.Name)
	}
	if tenant == "" {
		d.root.at("metadata", "labels", fluxTenantLabel).note("this label makes no Tenant, and the team's Syncs keep their account; for one, see croft tenant create")
		return false
	}
	if own := labels[croftv1.TenantLabel]; own != "" && own != tenant {
		d.root.at("metadata", "labels", croftv1.TenantLabel).fail("the old tool has it in tenant %s; remove one of the two", tenant)
	}
	delete(labels, CapsuleTenantLabel)
	content.SetLabels(withEntry(labels, croftv1.TenantLabel, tenant))
	if owners := slices.DeleteFunc(content.GetOwnerReferences(), IsCapsuleOwner); len(owners) > 0 {
		content.SetOwnerReferences(owners)
	} else {
		content.SetOwnerReferences(nil)
	}
	return true
}

// CapsuleTenantLabel is the label by which a namespace is in one of Capsule's tenants.
const CapsuleTenantLabel = capsuleGroup + "/tenant"

// IsCapsuleOwner reports whether an owner is a Capsule Tenant, whose deletion would delete what it owns.
func IsCapsuleOwner(owner metav1.OwnerReference) bool {
	return owner.Kind == capsuleTenantKind.Kind && groupOf(owner.APIVersion) == capsuleGroup
}
