package convert

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	croftv1 "github.com/croft-dev/croft/api/v1"
	"github.com/croft-dev/croft/internal/manifest"
)

const (
	enforceLabel = "pod-security.kubernetes.io/enforce"
	proxyAdvice  = "croft proxy shows a tenant its own namespaces and classes, and grants nothing; grant more with a ClusterRole"
)

var capsuleVariable = regexp.MustCompile(`\{\{\s*(tenant\.name|namespace)\s*\}\}|` + regexp.QuoteMeta(CapsuleTenantLabel) + `\b`)

// withCroftVariables rewrites Capsule's two variables, and its label, below a field.
func withCroftVariables(f *field, tenant string) *field {
	f.rewrite(capsuleVariable, func(match []string) string {
		return map[string]string{"tenant.name": tenant, "namespace": "$(croft.namespace)", "": croftv1.TenantLabel}[match[1]]
	})
	return f
}

func (c *converter) capsuleTenant(d *document) {
	if !c.Platform {
		d.root.report(Error, "only a platform identity can make a Tenant; move it to the platform's repository")
	}
	spec, tenant := withCroftVariables(d.spec, d.Name), &croftv1.Tenant{ObjectMeta: metadataOf(d.root.at("metadata"))}
	made := &tenant.Spec
	// Capsule sets no Pod Security level, and has no rule that it is not given.
	tenant.Name, made.Rules = d.Name, croftv1.TenantRules{PodSecurity: "privileged", Services: croftv1.ServiceRule{ExternalIPs: anything()}}
	c.readOwners(d, made)
	for _, binding := range spec.at("additionalRoleBindings").items() {
		addMembers(binding, made)
	}
	readNamespaceOptions(spec.at("namespaceOptions"), made)
	c.applyConfiguration(spec, made)
	readClassicRules(spec, made)
	readQuotas(spec.at("resourceQuotas"), made)
	addKept(made, itemsOf(spec.at("limitRanges")), "v1", "LimitRange")
	addKept(made, itemsOf(spec.at("networkPolicies")), "networking.k8s.io/v1", "NetworkPolicy")
	readRules(spec.at("rules"), made)
	readOldAnnotations(d, tenant)
	c.addTenantResources(d, made)
	c.keepPodSecurity(d.root, tenant, c.namespacesOfCapsule(d.Name))
	made.Cordoned = spec.at("cordoned").flag() || made.Cordoned
	if spec.at("preventDeletion").flag() {
		keepForEver(spec.at("preventDeletion"), tenant)
	}
	spec.at("data").note("only Capsule's templates read it, and it is left out")
	spec.at("podOptions").note("Croft adds no metadata to Pods; put it in their templates, or use a mutating policy")
	c.addAddonNamespaces(d, made)
	c.emit(d, croftVersion, "Tenant", tenant)
}

func keepForEver(asked *field, tenant *croftv1.Tenant) {
	tenant.Annotations = keptForEver(tenant.Annotations)
	asked.note("no Sync deletes this Tenant; a person can, and its namespaces then stay")
}

// keepPodSecurity gives a tenant the strictest level that its namespaces ask for, since the tenant's replaces theirs.
func (c *converter) keepPodSecurity(at *field, tenant *croftv1.Tenant, namespaces []string) {
	levels := []string{"privileged", "baseline", "restricted"}
	for _, name := range namespaces {
		level := c.byRef[manifest.RefTo(manifest.NamespaceKind, "", name)].Metadata().Labels[enforceLabel]
		if slices.Index(levels, level) > slices.Index(levels, tenant.Spec.Rules.PodSecurity) {
			tenant.Spec.Rules.PodSecurity = level
			at.report(Note, "namespace %s enforces the Pod Security level %s, and a Tenant has one level, so all its namespaces get that; to undo it, remove the label", name, level)
		}
	}
}

func readNamespaceOptions(options *field, made *croftv1.TenantSpec) {
	made.Namespaces.Max = decode[*int32](options.at("quota"))
	addNamespaceMetadata(options.at("additionalMetadata"), made)
	for _, entry := range options.at("additionalMetadataList").items() {
		entry.at("namespaceSelector").fail("a Tenant gives all its namespaces the same metadata, which may be a limit; remove the selector, or put the metadata on those Namespaces")
		addNamespaceMetadata(entry, made)
	}
	rule := &made.Rules.Namespaces
	readForbidden(options, rule)
	for key, target := range map[string]*croftv1.KeyRule{"labels": &rule.Labels, "annotations": &rule.Annotations} {
		required := options.at("requiredMetadata", key)
		for _, name := range required.keys() {
			target.Require = withEntry(target.Require, name, append(anywhere(required.at(name)), "*")[0])
		}
	}
	options.at("managedMetadataOnly").fail("Croft cannot strip what owners add to a namespace; list what they may not set in forbiddenLabels and forbiddenAnnotations")
}

func addNamespaceMetadata(metadata *field, made *croftv1.TenantSpec) {
	for _, section := range []string{"labels", "annotations"} {
		for _, key := range metadata.at(section).keys() {
			setNamespaceMetadata(metadata.at(section, key), section, key, made)
		}
	}
}

func setNamespaceMetadata(from *field, section, key string, made *croftv1.TenantSpec) {
	switch value := from.text(); {
	case strings.Contains(value, "$(croft.namespace)") || strings.Contains(value, "{{"):
		from.note("a Tenant's namespaces all get the same value, so it is left out; select on kubernetes.io/metadata.name")
	case key == croftv1.TenantLabel:
	case key == enforceLabel && section == "labels":
		made.Rules.PodSecurity = value
	case section == "labels":
		made.Namespaces.Labels = withEntry(made.Namespaces.Labels, key, croftv1.LabelValue(value))
	default:
		made.Namespaces.Annotations = withEntry(made.Namespaces.Annotations, key, value)
	}
}

func readForbidden(options *field, rule *croftv1.MetadataRule) {
	rule.Labels.Deny = append(rule.Labels.Deny, deniedKeys(options.at("forbiddenLabels", "denied").texts(), options.at("forbiddenLabels", "deniedRegex"))...)
	rule.Annotations.Deny = append(rule.Annotations.Deny, deniedKeys(options.at("forbiddenAnnotations", "denied").texts(), options.at("forbiddenAnnotations", "deniedRegex"))...)
}

// deniedKeys matches keys alone: a pattern is also tried on KEY=VALUE.
func deniedKeys(keys []string, expression *field) (patterns []croftv1.Pattern) {
	for _, key := range keys {
		patterns = append(patterns, exactly(key))
	}
	if parsed := expressionOf(expression); parsed != nil {
		patterns = append(patterns, regexPattern(embedded(expression, parsed, "[^=]")))
	}
	return patterns
}

func readQuotas(quotas *field, made *croftv1.TenantSpec) {
	items := itemsOf(quotas)
	if items != quotas && quotas.at("scope").text() == "Namespace" {
		addKept(made, items, "v1", "ResourceQuota")
		return
	}
	for i, item := range items.items() {
		addPool(made, "quota-"+strconv.Itoa(i), item)
	}
}

func addPool(made *croftv1.TenantSpec, name string, from *field) {
	pool := croftv1.TenantQuota{
		Name: croftv1.DNSLabel(name), Hard: decode[corev1.ResourceList](from.at("hard")),
		Scopes: decode[[]corev1.ResourceQuotaScope](from.at("scopes")), ScopeSelector: decode[*corev1.ScopeSelector](from.at("scopeSelector")),
	}
	if len(pool.Hard) > 0 {
		made.Quotas = append(made.Quotas, pool)
	}
}

// applyConfiguration carries over what a CapsuleConfiguration says of every tenant.
func (c *converter) applyConfiguration(spec *field, made *croftv1.TenantSpec) {
	var settings []*field
	for _, configuration := range c.all(capsuleConfigurationKind) {
		settings = append(settings, configuration.spec)
	}
	// Capsule's chart makes a CapsuleConfiguration of these.
	for _, values := range c.toolValues("capsule") {
		if options := values.at("manager", "options"); options.set() {
			settings = append(settings, options)
		}
	}
	forced := false
	for _, from := range settings {
		annotations := from.document.root.at("metadata", "annotations")
		forced = from.at("forceTenantPrefix").flag() || annotations.at(capsuleGroup+"/force-tenant-prefix").text() == "true" || forced
		for _, pattern := range anywhere(from.at("protectedNamespaceRegex")) {
			if !slices.Contains(made.Namespaces.Protected, pattern) {
				made.Namespaces.Protected = append(made.Namespaces.Protected, pattern)
			}
		}
		spec.answerFor(from.document)
	}
	made.Namespaces.RequirePrefix = new(spec.at("forceTenantPrefix").flagOr(forced))
	if len(settings) == 0 && !spec.at("forceTenantPrefix").exists() {
		spec.at("forceTenantPrefix").report(Note, "no CapsuleConfiguration is in sight, so Capsule's default holds and owners may take any free name; set it to true if yours required the prefix")
	}
}

func (c *converter) checkCapsuleConfiguration(d *document) {
	spec := d.spec
	spec.at("forceTenantPrefix").flag()
	expressionOf(spec.at("protectedNamespaceRegex"))
	for _, key := range []string{"users", "userGroups", "userNames", "ignoreUserWithGroups"} {
		spec.at(key).note("Croft keeps no list of users: every owner of a Tenant is confined to it, so check the owners")
	}
	spec.at("administrators").note("grant them the verb administer on tenants")
	spec.at("allowServiceAccountPromotion").note("owners cannot promote accounts; list each among the Tenant's owners")
	spec.at("nodeMetadata").note("Croft gives tenants no right to change nodes; do not grant one")
	for _, key := range []string{"overrides", "enableTLSReconciler", "admission", "rbac", "cacheInvalidation", "impersonation", "events"} {
		spec.at(key).note("it sets up Capsule itself, and is left out")
	}
}

// capsuleTenantOf is the Capsule tenant that a namespace is in, if that is known.
func (c *converter) capsuleTenantOf(namespace string) string {
	if d := c.find(manifest.NamespaceKind, "", namespace); d != nil {
		tenant := d.Metadata().Labels[CapsuleTenantLabel]
		for _, owner := range d.root.at("metadata", "ownerReferences").items() {
			if groupOf(owner.at("apiVersion").text()) == capsuleGroup && owner.at("kind").text() == capsuleTenantKind.Kind {
				tenant = cmp.Or(owner.at("name").text(), tenant)
			}
		}
		if tenant != "" {
			return tenant
		}
	}
	// Capsule's add-on for Flux puts the namespace of an owner's account in the tenant.
	for _, account := range c.byKind[accountKind] {
		if tenant := c.capsuleTenantOwnedBy(account.Namespace, account.Name); account.Namespace == namespace && tenant != "" && !c.isSystemNamespace(namespace) {
			return tenant
		}
	}
	return ""
}

func (c *converter) namespacesOfCapsule(tenant string) (names []string) {
	for _, namespace := range c.byKind[manifest.NamespaceKind] {
		if c.capsuleTenantOf(namespace.Name) == tenant {
			names = append(names, namespace.Name)
		}
	}
	return names
}

func (c *converter) addAddonNamespaces(d *document, made *croftv1.TenantSpec) {
	for _, account := range c.byKind[accountKind] {
		if name := croftv1.DNSLabel(account.Namespace); c.capsuleTenantOf(account.Namespace) == d.Name && !slices.Contains(made.Namespaces.Names, name) {
			made.Namespaces.Names = append(made.Namespaces.Names, name)
		}
	}
}
