package convert

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	croftv1 "github.com/croft-dev/croft/api/v1"
)

var serviceTypes = []string{"ClusterIP", "NodePort", "LoadBalancer", "ExternalName"}

// readClassicRules reads the limits that are fields of a Tenant's spec.
func readClassicRules(spec *field, made *croftv1.TenantSpec) {
	rules, ingress := &made.Rules, spec.at("ingressOptions")
	rules.StorageClasses, rules.IngressClasses = classRule(spec.at("storageClasses")), classRule(ingress.at("allowedClasses"))
	rules.PriorityClasses, rules.RuntimeClasses = classRule(spec.at("priorityClasses")), classRule(spec.at("runtimeClasses"))
	rules.DeviceClasses, rules.GatewayClasses = classRule(spec.at("deviceClasses")), classRule(spec.at("gatewayOptions", "allowedClasses"))
	if registries := spec.at("containerRegistries"); registries.exists() {
		rules.Images.Allow = registryPatterns(registries)
	}
	rules.PullPolicies.Allow = spec.at("imagePullPolicies").texts()
	for key, value := range spec.at("nodeSelector").textMap() {
		rules.NodeSelector = withEntry(rules.NodeSelector, key, croftv1.LabelValue(value))
	}
	readHostnames(ingress.at("allowedHostnames"), rules)
	// Before v1beta2 wildcards were allowed unless an annotation said otherwise.
	rules.Hostnames.AllowWildcards = ingress.at("allowWildcardHostnames").flagOr(spec.document.Version != "v1beta2")
	switch scope := ingress.at("hostnameCollisionScope"); scope.text() {
	case "", "Disabled":
	case "Cluster", "Tenant":
		rules.Hostnames.Unique = true
		scope.note("Croft refuses a host that any other namespace serves, whatever the path, and allows one twice in a namespace")
	default:
		scope.note("Croft does not compare the Ingresses of one namespace, which all have the same writers")
	}
	readServiceOptions(spec.at("serviceOptions"), &rules.Services)
	if spec.document.Version == "v1alpha1" {
		readAlphaFields(spec, made)
	}
}

func readHostnames(allowed *field, rules *croftv1.TenantRules) {
	if allowed.exists() {
		rules.Hostnames.Allow = listed(allowed.at("allowed"), allowed.at("allowedRegex"))
	}
}

func classRule(from *field) (rule croftv1.ClassRule) {
	if !from.exists() {
		return rule
	}
	rule.Allow, rule.Default = listed(from.at("allowed"), from.at("allowedRegex")), from.at("default").text()
	rule.Selector = unlessEmpty(metav1.LabelSelector{
		MatchLabels: from.at("matchLabels").textMap(), MatchExpressions: decode[[]metav1.LabelSelectorRequirement](from.at("matchExpressions")),
	})
	return rule
}

// registryPatterns match whole images, where Capsule matched their hosts.
func registryPatterns(registries *field) []croftv1.Pattern {
	patterns := []croftv1.Pattern{}
	for _, host := range registries.at("allowed").items() {
		if plainPattern.MatchString(host.text()) && !strings.Contains(host.text(), "/") {
			patterns = append(patterns, croftv1.Pattern(host.text()+"/*"))
		} else {
			host.note("Capsule compares it with a registry's host, so it allowed nothing, and is left out; add it to rules.images if that was not meant")
		}
	}
	expression := registries.at("allowedRegex")
	if parsed := expressionOf(expression); parsed != nil {
		withoutSlash(parsed)
		patterns = append(patterns, regexPattern(embedded(expression, parsed, "[^/]")+"/.*"))
	}
	return patterns
}

func readServiceOptions(options *field, rule *croftv1.ServiceRule) {
	for _, kind := range serviceTypes[1:] {
		if !options.at("allowedServices", strings.ToLower(kind[:1])+kind[1:]).flagOr(true) {
			denyServiceType(rule, kind)
		}
	}
	readExternalIPs(options.at("externalIPs"), rule)
	readForbidden(options, &rule.MetadataRule)
	requireServiceMetadata(options.at("additionalMetadata"), rule)
}

func readExternalIPs(from *field, rule *croftv1.ServiceRule) {
	if !from.exists() {
		return
	}
	rule.ExternalIPs.Allow = []croftv1.Pattern{}
	for _, address := range from.at("allowed").texts() {
		rule.ExternalIPs.Allow = append(rule.ExternalIPs.Allow, exactly(address))
	}
}

// requireServiceMetadata requires what Capsule added, since it is often what keeps a load balancer private.
func requireServiceMetadata(metadata *field, rule *croftv1.ServiceRule) {
	for section, target := range map[string]*croftv1.KeyRule{"labels": &rule.Labels, "annotations": &rule.Annotations} {
		for key, value := range metadata.at(section).textMap() {
			target.Require = withEntry(target.Require, key, exactly(value))
		}
	}
	if metadata.set() {
		metadata.report(Note, "Croft requires this on Services, and does not add it; write it in their manifests")
	}
}

func denyServiceType(rule *croftv1.ServiceRule, kind string) {
	if rule.Allow == nil {
		rule.Allow = slices.Clone(serviceTypes)
	}
	rule.Allow = slices.DeleteFunc(rule.Allow, func(allowed string) bool { return allowed == kind })
}

// readAlphaFields reads the names that v1alpha1 had for some fields.
func readAlphaFields(spec *field, made *croftv1.TenantSpec) {
	made.Namespaces.Max = decode[*int32](spec.at("namespaceQuota"))
	made.Rules.IngressClasses = classRule(spec.at("ingressClasses"))
	addNamespaceMetadata(renamedMetadata(spec.at("namespacesMetadata")), made)
	requireServiceMetadata(renamedMetadata(spec.at("servicesMetadata")), &made.Rules.Services)
	readHostnames(spec.at("ingressHostnames"), &made.Rules)
	readExternalIPs(spec.at("externalServiceIPs"), &made.Rules.Services)
}

func renamedMetadata(metadata *field) *field {
	labels, annotations := metadata.at("additionalLabels"), metadata.at("additionalAnnotations")
	metadata.children["labels"], metadata.children["annotations"] = labels, annotations
	return metadata
}

// itemsOf reads a list that v1alpha1 wrote bare, and later versions under the key items.
func itemsOf(f *field) *field {
	if _, isList := f.value.([]any); isList {
		return f
	}
	return f.at("items")
}

// readOldAnnotations reads the settings that Capsule took as annotations and labels before they were fields.
func readOldAnnotations(d *document, tenant *croftv1.Tenant) {
	made, annotations := &tenant.Spec, d.root.at("metadata", "annotations")
	rules := &made.Rules
	made.Cordoned = d.Metadata().Labels[capsuleGroup+"/cordon"] == "enabled"
	for _, key := range annotations.keys() {
		group, name, _ := strings.Cut(key, "/")
		if !strings.HasSuffix(group, capsuleGroup) {
			continue
		}
		entry, absent := annotations.at(key), annotations.at("")
		value, list := entry.text(), strings.Split(strings.ReplaceAll(entry.text(), " ", ""), ",")
		target := map[bool]*[]croftv1.Pattern{true: &rules.Namespaces.Labels.Deny, false: &rules.Namespaces.Annotations.Deny}[strings.Contains(name, "labels")]
		switch {
		case group == "quota.resources."+capsuleGroup:
			resource, _, _ := strings.Cut(name, "_")
			counted := decode[corev1.ResourceList](&field{document: d, path: entry.path, value: map[string]any{"count/" + resource: value}})
			made.Quotas = append(made.Quotas, croftv1.TenantQuota{Name: croftv1.DNSLabel(strings.ReplaceAll(resource, ".", "-")), Hard: counted})
		case name == "forbidden-namespace-labels" || name == "forbidden-namespace-annotations":
			*target = append(*target, deniedKeys(list, absent)...)
		case name == "forbidden-namespace-labels-regexp" || name == "forbidden-namespace-annotations-regexp":
			*target = append(*target, deniedKeys(nil, entry)...)
		case name == "deny-wildcard":
			rules.Hostnames.AllowWildcards = rules.Hostnames.AllowWildcards && value != "true"
		case name == "protected":
			keepForEver(entry, tenant)
		case name == "allowed-image-pull-policy":
			rules.PullPolicies.Allow = list
		case strings.HasPrefix(name, "enable-") && oldServiceSwitches[name] != "":
			if value == "false" {
				denyServiceType(&rules.Services, oldServiceSwitches[name])
			}
		case strings.HasPrefix(name, "enable-"):
			entry.note(proxyAdvice)
		default:
			entry.fail("Croft does not read this annotation, and it may be a limit; write it as a field of a v1beta2 Tenant")
		}
	}
	isCapsules := func(key, _ string) bool { return strings.Contains(key, capsuleGroup+"/") }
	maps.DeleteFunc(tenant.Annotations, isCapsules)
	maps.DeleteFunc(tenant.Labels, isCapsules)
}

var oldServiceSwitches = map[string]string{"enable-node-ports": "NodePort", "enable-external-name": "ExternalName", "enable-loadbalancer-service": "LoadBalancer"}
