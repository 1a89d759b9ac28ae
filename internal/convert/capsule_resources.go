package convert

import (
	"encoding/json"
	"strconv"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	croftv1 "github.com/croft-dev/croft/api/v1"
)

func addResource[T any](made *croftv1.TenantSpec, object T, selector *metav1.LabelSelector) {
	data, _ := json.Marshal(object) // Plain data cannot fail to encode.
	made.Resources = append(made.Resources, croftv1.TenantResource{Object: &runtime.RawExtension{Raw: data}, NamespaceSelector: selector})
}

// addKept keeps an object in each namespace for each spec in a list.
func addKept(made *croftv1.TenantSpec, specs *field, apiVersion, kind string) {
	for i, spec := range specs.items() {
		addResource(made, struct {
			metav1.PartialObjectMetadata
			Spec json.RawMessage `json:"spec"`
		}{metav1.PartialObjectMetadata{
			TypeMeta: metav1.TypeMeta{APIVersion: apiVersion, Kind: kind}, ObjectMeta: metav1.ObjectMeta{Name: "tenant-" + strconv.Itoa(i)},
		}, decode[json.RawMessage](spec)}, nil)
	}
}

func addBinding(made *croftv1.TenantSpec, role string, subjects []rbacv1.Subject, selector *metav1.LabelSelector) {
	addResource(made, rbacv1.RoleBinding{
		TypeMeta:   metav1.TypeMeta{APIVersion: rbacv1.SchemeGroupVersion.String(), Kind: "RoleBinding"},
		ObjectMeta: metav1.ObjectMeta{Name: "tenant-" + strconv.Itoa(len(made.Resources)) + "-" + role},
		RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: role}, Subjects: subjects,
	}, selector)
}

// addTenantResources writes into a Tenant what TenantResources and GlobalTenantResources keep in its namespaces.
func (c *converter) addTenantResources(tenant *document, made *croftv1.TenantSpec) {
	for _, d := range append(c.all(globalResourceKind), c.all(tenantResourceKind)...) {
		if c.reaches(d, tenant) {
			c.readResources(d, made)
			tenant.root.answerFor(d)
		}
	}
}

func (c *converter) reaches(d, tenant *document) bool {
	if d.GroupKind() == tenantResourceKind {
		return c.capsuleTenantOf(d.Namespace) == tenant.Name
	}
	// Capsule labels each Tenant with its name.
	own := labels.Merge(tenant.Metadata().Labels, labels.Set{"kubernetes.io/metadata.name": tenant.Name})
	return selectorOf(d.spec.at("tenantSelector")).Matches(own)
}

func (c *converter) checkTenantResource(d *document) {
	var reached []string
	for _, tenant := range c.all(capsuleTenantKind) {
		if c.reaches(d, tenant) {
			reached = append(reached, tenant.Name)
		}
	}
	d.spec.pass("tenantSelector")
	switch c.readResources(d, &croftv1.TenantSpec{}); {
	case !c.Platform:
		d.root.report(Error, "only the platform writes a Tenant's resources; move it to the platform's repository, or write a SyncSet")
	case len(reached) == 0 && d.GroupKind() == tenantResourceKind:
		d.root.report(Missing, "no converted Tenant is known to have namespace %s; add the Tenant, and the Namespace with its label", d.Namespace)
	default:
		d.root.report(Note, "it is written into the resources of the Tenants [%s]; a Tenant that is not converted with it needs its own", strings.Join(reached, ", "))
	}
}

func (c *converter) readResources(d *document, made *croftv1.TenantSpec) {
	spec := d.spec
	if scope := spec.at("scope"); scope.text() != "Namespace" {
		scope.fail("a Tenant's resources are kept in each namespace; write a SyncSet with the generator tenants")
	}
	if spec.at("serviceAccount").set() && d.GroupKind() == tenantResourceKind {
		spec.at("serviceAccount").fail("a Tenant's resources are applied with Croft's rights, not this account's; write a SyncSet that names the account")
	}
	spec.pass("resyncPeriod", "settings", "serviceAccount")
	spec.at("dependsOn").note("Croft retries each resource until it applies")
	spec.at("cordoned").note("a Tenant's resources cannot be paused; they are applied")
	if pruning := spec.at("pruningOnDelete"); !pruning.flagOr(true) {
		pruning.report(Note, "Croft deletes a resource that is taken out of the Tenant")
	}
	for _, entry := range withCroftVariables(spec.at("resources"), "$(croft.tenant)").items() {
		selector := unlessEmpty(decode[metav1.LabelSelector](entry.at("namespaceSelector")))
		added := entry.at("additionalMetadata")
		for _, item := range entry.at("rawItems").items() {
			object := unstructured.Unstructured{Object: decode[map[string]any](item)}
			object.SetNamespace("")
			if more := added.at("labels").textMap(); more != nil {
				object.SetLabels(labels.Merge(object.GetLabels(), more))
			}
			if more := added.at("annotations").textMap(); more != nil {
				object.SetAnnotations(labels.Merge(object.GetAnnotations(), more))
			}
			if d.GroupKind() == tenantResourceKind && object.GetKind() == "Secret" {
				item.fail("a Tenant is no place for a secret; apply it with a SyncSet")
			}
			addResource(made, object.Object, selector)
		}
		for _, item := range entry.at("namespacedItems").items() {
			c.addCopies(item, selector, made)
			added.note("copies are made as their originals are; put this on those")
		}
		entry.at("generators").fail("a Tenant's resources take only $(croft.tenant) and $(croft.namespace); write these as rawItems")
		entry.pass("context", "additionalMetadata")
	}
}

func (c *converter) addCopies(item *field, selector *metav1.LabelSelector, made *croftv1.TenantSpec) {
	original := croftv1.CopySource{APIVersion: item.at("apiVersion").required(), Kind: item.at("kind").required(), Namespace: croftv1.DNSLabel(item.at("namespace").required())}
	item.pass("optional")
	if item.document.GroupKind() == tenantResourceKind || c.capsuleTenantOf(string(original.Namespace)) != "" {
		item.fail("Croft copies only from outside every tenant; move the original to a platform namespace and use a GlobalTenantResource, or write a SyncSet")
		return
	}
	names := item.at("name").textsOfOne()
	if names == nil {
		matching := selectorOf(item.at("selector"))
		for _, object := range c.byKind[schema.FromAPIVersionAndKind(original.APIVersion, original.Kind).GroupKind()] {
			if object.Namespace == string(original.Namespace) && matching.Matches(labels.Set(object.Metadata().Labels)) {
				names = append(names, object.Name)
			}
		}
		item.report(Note, "Croft copies by name, and has [%s], the Secrets and ConfigMaps in sight that match; give any other an item with its name", strings.Join(names, ", "))
	}
	for _, name := range names {
		named := original
		named.Name = name
		made.Resources = append(made.Resources, croftv1.TenantResource{Copy: &named, NamespaceSelector: selector})
	}
}
