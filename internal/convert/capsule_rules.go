package convert

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	croftv1 "github.com/croft-dev/croft/api/v1"
)

const noSuchRule = "Croft has no such rule; enforce it with a ValidatingAdmissionPolicy, and remove it here"

// allowances gathers the allow rules of a Tenant's rules, which add up.
type allowances struct {
	images, hostnames, externalIPs []croftv1.Pattern
	services                       []string
	// pullPolicies holds the list of each registry, which must all be the same.
	pullPolicies [][]string
}

func readRules(list *field, made *croftv1.TenantSpec) {
	var allowed allowances
	for i, rule := range list.items() {
		selector := rule.at("namespaceSelector")
		readPermissions(rule.at("permissions"), unlessEmpty(decode[metav1.LabelSelector](selector)), made)
		enforce := rule.at("enforce")
		action := cmp.Or(enforce.at("action").text(), "deny")
		if action == "audit" {
			enforce.note("it only records events, and is left out; the Tenant's rules.mode Warn does that for all its rules")
		} else if enforce.set() || rule.at("quota").set() {
			selector.fail("a Tenant's rules and quotas hold in all its namespaces; make a Tenant for each set of namespaces, or remove the selector")
			rule.at("audience").fail("a Tenant's rules bind every writer; remove the audience")
			allowed.read(enforce, action == "allow", made)
		}
		for j, quota := range rule.at("quota").items() {
			addPool(made, cmp.Or(quota.at("name").text(), "rule-"+strconv.Itoa(i)+"-"+strconv.Itoa(j)), quota)
		}
		rule.pass("audience")
	}
	allowed.apply(list, &made.Rules)
}

func readPermissions(permissions *field, selector *metav1.LabelSelector, made *croftv1.TenantSpec) {
	for _, binding := range permissions.at("bindings").items() {
		if selector == nil {
			addMembers(binding, made)
			continue
		}
		notBindingMetadata(binding)
		addBinding(made, binding.at("clusterRoleName").required(), decode[[]rbacv1.Subject](binding.at("subjects")), selector)
	}
	permissions.at("promotions").note("owners cannot promote accounts; list each among the Tenant's members")
}

func (a *allowances) read(enforce *field, allows bool, made *croftv1.TenantSpec) {
	workloads, services, ingress := enforce.at("workloads"), enforce.at("services"), enforce.at("ingress")
	for _, unmatched := range []*field{
		workloads.at("qosClasses"), workloads.at("schedulers"), workloads.at("resources"),
		services.at("loadBalancers"), services.at("externalNames"), services.at("nodePorts"),
	} {
		unmatched.fail(noSuchRule)
	}
	for _, rule := range enforce.at("metadata").items() {
		readMetadataRule(rule, allows, made)
	}
	workloads.at("targets").note("Croft's rule for images holds for every kind of container")
	ingress.at("types").note("Croft's rule for hosts holds for Ingresses, Gateways and every kind of route")
	if !allows {
		for _, kind := range services.at("types").texts() {
			denyServiceType(&made.Rules.Services, kind)
		}
		for _, denied := range []*field{workloads.at("registries"), ingress.at("hostnames"), services.at("externalIPs")} {
			denied.fail("Croft lists what is allowed, and cannot exclude; write it as a rule with the action allow")
		}
		return
	}
	for _, registry := range workloads.at("registries").items() {
		a.images, a.pullPolicies = append(a.images, matchOf(registry)...), append(a.pullPolicies, slices.Sorted(slices.Values(registry.at("policy").texts())))
	}
	for _, host := range ingress.at("hostnames").items() {
		a.hostnames = append(a.hostnames, matchOf(host)...)
	}
	for _, cidr := range services.at("externalIPs", "cidrs").texts() {
		a.externalIPs = append(a.externalIPs, exactly(cidr))
	}
	a.services = append(a.services, services.at("types").texts()...)
}

func matchOf(match *field) []croftv1.Pattern {
	match.at("negate").fail("Croft lists what is allowed, and cannot exclude; write what may be used")
	return listed(match.at("exact"), match.at("exp"))
}

// apply narrows the classic rules. Two lists of patterns cannot be intersected.
func (a *allowances) apply(list *field, rules *croftv1.TenantRules) {
	if slices.Equal(rules.Services.ExternalIPs.Allow, anything().Allow) && a.externalIPs != nil {
		rules.Services.ExternalIPs.Allow = nil
	}
	for _, rule := range []struct {
		what    string
		classic *[]croftv1.Pattern
		allowed []croftv1.Pattern
	}{{"images", &rules.Images.Allow, a.images}, {"hosts", &rules.Hostnames.Allow, a.hostnames}, {"external IPs", &rules.Services.ExternalIPs.Allow, a.externalIPs}} {
		if rule.allowed != nil && *rule.classic != nil {
			list.fail("both these and the older field limit %s, and Croft has one list; keep one of them", rule.what)
		} else if rule.allowed != nil {
			*rule.classic = rule.allowed
		}
	}
	for _, kind := range serviceTypes {
		if a.services != nil && !slices.Contains(a.services, kind) {
			denyServiceType(&rules.Services, kind)
		}
	}
	switch policies := slices.CompactFunc(a.pullPolicies, slices.Equal); {
	case len(policies) > 1 || len(policies) == 1 && policies[0] != nil && rules.PullPolicies.Allow != nil:
		list.fail("a Tenant has one list of pull policies; give every registry the same, and no imagePullPolicies")
	case len(policies) == 1 && policies[0] != nil:
		rules.PullPolicies.Allow = policies[0]
	}
}

func readMetadataRule(rule *field, allows bool, made *croftv1.TenantSpec) {
	rule.pass("apiGroups")
	for _, kind := range rule.at("kinds").texts() {
		target := map[string]*croftv1.MetadataRule{"Namespace": &made.Rules.Namespaces, "Service": &made.Rules.Services.MetadataRule}[kind]
		if target == nil {
			rule.fail("Croft judges the metadata of Namespaces and Services only; enforce it on %s with a ValidatingAdmissionPolicy, and remove it here", kind)
			return
		}
		for section, keys := range map[string]*croftv1.KeyRule{"labels": &target.Labels, "annotations": &target.Annotations} {
			for _, key := range rule.at(section).keys() {
				entry := rule.at(section, key)
				if managed := entry.at("managed"); managed.exists() && kind == "Namespace" {
					setNamespaceMetadata(managed, section, key, made)
				}
				readKeyRule(entry, key, allows, kind == "Namespace", keys)
			}
		}
	}
}

var keyExpression = regexp.MustCompile(`[*+?^$()\[\]{}|\\]`)

func readKeyRule(entry *field, key string, allows, onNamespace bool, rule *croftv1.KeyRule) {
	if keyExpression.MatchString(key) {
		entry.fail("write the key in full, or deny keys by pattern with forbiddenLabels or forbiddenAnnotations")
		return
	}
	entry.at("default").note("Croft does not add it; write it in the manifests")
	if managed := entry.at("managed"); managed.exists() && !onNamespace {
		rule.Require = withEntry(rule.Require, key, exactly(managed.text()))
		managed.note("Croft requires this on Services, and does not add it; write it in their manifests")
	}
	values := ""
	for _, match := range entry.at("values").items() {
		match.at("negate").fail("Croft cannot exclude values here; list those that are meant")
		for _, exact := range match.at("exact").texts() {
			values += "|" + regexp.QuoteMeta(exact)
		}
		if parsed := expressionOf(match.at("exp")); parsed != nil {
			values += "|" + embedded(match.at("exp"), parsed, "(?s:.)")
		}
	}
	pattern := "(?:" + cmp.Or(values, "|(?s:.)*")[1:] + ")"
	switch required := entry.at("required").flag(); {
	case !allows && values != "":
		rule.Deny = append(rule.Deny, regexPattern(regexp.QuoteMeta(key)+"="+pattern))
		if required {
			rule.Require = withEntry(rule.Require, key, "*")
		}
	case required && rule.Require[key] != "":
		entry.fail("another rule requires this key too, and Croft has one pattern for each; keep one of them")
	case required:
		rule.Require = withEntry(rule.Require, key, regexPattern(pattern))
	case values != "":
		entry.fail("Croft limits the values only of a key that is required; set required, or deny the other values")
	}
}
