package convert

import (
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	croftv1 "github.com/croft-dev/croft/api/v1"
)

const (
	accountPrefix = "system:serviceaccount:"
	deleterRole   = "capsule-namespace-deleter"
)

// ownersOf lists a Tenant's own owners, and the TenantOwners that it takes in.
func (c *converter) ownersOf(d *document) []*field {
	owners := d.spec.at("owners").items()
	if single := d.spec.at("owner"); single.set() {
		owners = append(owners, single)
	}
	var selectors []labels.Selector
	for _, entry := range d.spec.at("permissions", "matchOwners").items() {
		selectors = append(selectors, selectorOf(entry))
	}
	selectors = append(selectors, labels.SelectorFromSet(labels.Set{CapsuleTenantLabel: d.Name}))
	for _, owner := range c.all(tenantOwnerKind) {
		if slices.ContainsFunc(selectors, func(selector labels.Selector) bool { return selector.Matches(labels.Set(owner.Metadata().Labels)) }) {
			owners = append(owners, owner.spec)
		}
	}
	return owners
}

// selectorOf matches everything if the field is absent, and nothing if it is not valid.
func selectorOf(f *field) labels.Selector {
	selector, err := metav1.LabelSelectorAsSelector(new(decode[metav1.LabelSelector](f)))
	if err != nil {
		f.fail("%v", err)
		return labels.Nothing()
	}
	return selector
}

func (c *converter) capsuleTenantOwnedBy(namespace, account string) string {
	for _, tenant := range c.all(capsuleTenantKind) {
		if slices.ContainsFunc(c.ownersOf(tenant), func(owner *field) bool { return owner.at("name").text() == accountPrefix+namespace+":"+account }) {
			return tenant.Name
		}
	}
	return ""
}

func (c *converter) readOwners(d *document, made *croftv1.TenantSpec) {
	d.spec.at("permissions", "allowOwnerPromotion").note("owners cannot promote accounts; list each among the Tenant's owners")
	for _, entry := range c.ownersOf(d) {
		owner, owns := readOwner(entry)
		switch {
		case slices.ContainsFunc(made.Owners, func(other croftv1.Owner) bool { return other.Subject == owner.Subject }), !owns:
			if len(owner.Roles) > 0 {
				made.Members = append(made.Members, croftv1.Member{Subject: owner.Subject, Roles: owner.Roles})
			}
			continue
		case made.Roles == nil:
			made.Roles = owner.Roles
		}
		if slices.Equal(owner.Roles, made.Roles) {
			owner.Roles = nil
		}
		made.Owners = append(made.Owners, owner)
	}
	if made.Roles == nil && len(made.Members) > 0 {
		// The tenant's Syncs get no more than a person had.
		made.Roles = made.Members[0].Roles
	}
}

// readOwner reports whether the owner could both create and delete namespaces, as every owner in Croft can.
func readOwner(entry *field) (owner croftv1.Owner, owns bool) {
	owner.Subject = subjectOf(entry)
	listed := entry.at("clusterRoles")
	roles := listed.texts()
	if !listed.exists() {
		roles = []string{"admin", deleterRole}
	}
	for _, role := range roles {
		if role != deleterRole && role != "capsule-namespace-provisioner" {
			owner.Roles = append(owner.Roles, croftv1.RoleName(role))
		}
	}
	if owns = len(owner.Roles) > 0 && (slices.Contains(roles, deleterRole) || slices.Contains(roles, "cluster-admin")); !owns {
		listed.report(Note, "an owner in Croft has a role and may delete namespaces, and this one lacked one of those, so it becomes a member, who cannot create them; to make it an owner, list %s and a role", deleterRole)
	}
	entry.at("proxySettings").note(proxyAdvice)
	notBindingMetadata(entry)
	return owner, owns
}

func notBindingMetadata(entry *field) {
	for _, key := range []string{"labels", "annotations"} {
		entry.at(key).note("Croft puts no metadata of yours on its RoleBindings")
	}
}

func subjectOf(entry *field) croftv1.Subject {
	entry.pass("apiGroup")
	subject := croftv1.Subject{Kind: croftv1.SubjectKind(entry.at("kind").required()), Name: entry.at("name").required()}
	namespace := entry.at("namespace").text()
	if account, isAccount := strings.CutPrefix(subject.Name, accountPrefix); isAccount && subject.Kind != croftv1.GroupKind {
		subject.Kind = croftv1.ServiceAccountKind
		namespace, subject.Name, _ = strings.Cut(account, ":")
	}
	if subject.Kind == croftv1.ServiceAccountKind {
		subject.Namespace = croftv1.DNSLabel(namespace)
	}
	return subject
}

func (c *converter) checkTenantOwner(d *document) {
	d.spec.pass("aggregate")
	readOwner(d.spec)
	d.root.report(Note, "it is written into each converted Tenant that matches it")
}

func addMembers(binding *field, made *croftv1.TenantSpec) {
	role := croftv1.RoleName(binding.at("clusterRoleName").required())
	notBindingMetadata(binding)
	for _, entry := range binding.at("subjects").items() {
		subject := subjectOf(entry)
		switch at := slices.IndexFunc(made.Members, func(member croftv1.Member) bool { return member.Subject == subject }); {
		case subject.Kind == croftv1.ServiceAccountKind && subject.Namespace == "":
			// It means the account of that name in each namespace.
			addBinding(made, string(role), []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Name: subject.Name}}, nil)
		case at < 0:
			made.Members = append(made.Members, croftv1.Member{Subject: subject, Roles: []croftv1.RoleName{role}})
		case !slices.Contains(made.Members[at].Roles, role):
			made.Members[at].Roles = append(slices.Clip(made.Members[at].Roles), role)
		}
	}
}
