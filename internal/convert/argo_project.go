package convert

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/gobwas/glob"
	"k8s.io/apimachinery/pkg/util/validation"

	croftv1 "github.com/croft-dev/croft/api/v1"
	"github.com/croft-dev/croft/internal/manifest"
)

// project is what an AppProject allows.
type project struct {
	*document
	// restricted is false for a project that allows all that Argo CD can do in this cluster.
	restricted   bool
	repositories []string
	destinations []destination
	// namespaces are the tenant's: those that it names, and those that its Applications go to.
	namespaces []string
}

// destination holds names or, in a project, patterns.
type destination struct{ server, name, namespace string }

const (
	localServer = "https://kubernetes.default.svc"
	localName   = "in-cluster"
)

func destinationOf(f *field) destination {
	return destination{server: f.at("server").text(), name: f.at("name").text(), namespace: f.at("namespace").text()}
}

func (d destination) isLocal() bool {
	return d.name == localName || slices.Contains([]string{"", ":443", ".cluster.local"}, strings.TrimPrefix(strings.TrimSuffix(d.server, "/"), localServer)) && d.server != ""
}

func (d destination) coversLocal() bool {
	return matchesGlob(d.server, localServer) || matchesGlob(d.name, localName) || d.isLocal()
}

func matchesGlob(pattern, text string, separators ...rune) bool {
	compiled, err := glob.Compile(pattern, separators...)
	return pattern == "*" || err == nil && compiled.Match(text)
}

// projectNamed is nil for a project that is not known. Argo CD makes the default one, which allows anything.
func (c *converter) projectNamed(name string) *project {
	if _, known := c.projects[name]; !known {
		c.projects[name] = nil
		for _, object := range c.byKind[projectKind] {
			if object.Name == name && (c.projects[name] == nil || slices.Contains(toolNamespaces, object.Namespace)) {
				c.projects[name] = c.readProject(open(object))
			}
		}
	}
	if c.projects[name] == nil && name == "default" {
		return &project{document: open(manifest.Object{}), repositories: []string{"*"}, destinations: []destination{{server: "*", namespace: "*"}}}
	}
	return c.projects[name]
}

func (c *converter) readProject(d *document) *project {
	spec := d.spec
	p := &project{document: d, repositories: spec.at("sourceRepos").texts()}
	for _, entry := range spec.at("destinations").items() {
		to := destinationOf(entry)
		if p.destinations = append(p.destinations, to); strings.Contains(to.server+to.name+to.namespace, "!") {
			entry.fail("a Tenant lists what is allowed, and cannot exclude; list the namespaces that it may use")
		}
	}
	if slices.ContainsFunc(p.repositories, func(pattern string) bool { return strings.HasPrefix(pattern, "!") }) {
		spec.at("sourceRepos").fail("a Tenant lists what is allowed, and cannot exclude; list the repositories that it may use")
	}
	allNamespaced := spec.at("namespaceResourceWhitelist")
	p.restricted = !slices.Contains(p.repositories, "*") || !listsKind(spec.at("clusterResourceWhitelist"), "*", "*") ||
		!slices.ContainsFunc(p.destinations, func(to destination) bool { return to.namespace == "*" && to.coversLocal() }) ||
		allNamespaced.exists() && !listsKind(allNamespaced, "*", "*") || spec.at("clusterResourceBlacklist").set() || spec.at("namespaceResourceBlacklist").set()
	spec.at("signatureKeys").fail("a Tenant cannot require signatures; remove this, and write the Syncs with source.verify")
	spec.at("sourceIntegrity").fail("a Tenant cannot require signatures; remove this, and write the Syncs with source.verify")
	spec.at("permitOnlyProjectScopedClusters").fail("choose the clusters with the Tenant's clusters, and remove this")
	spec.at("roles").note("these are rights in Argo CD, not in Kubernetes, and are left out; give people access as the Tenant's owners or members")
	spec.at("orphanedResources").note("Croft does not list what no Sync holds")
	// Each Application reads these for itself.
	spec.pass("description", "sourceNamespaces", "syncWindows", "destinationServiceAccounts")
	if p.restricted {
		spec.at("destinationServiceAccounts").fail("a Sync runs as its tenant or as an account, not within both; remove this, or lift the project's other limits")
		c.gatherNamespaces(p)
	} else {
		spec.pass("clusterResourceWhitelist", "namespaceResourceWhitelist")
	}
	return p
}

// listsKind reports whether a list of kinds matches one, with no limit on its name.
func listsKind(list *field, group, kind string) bool {
	return slices.ContainsFunc(list.items(), func(entry *field) bool {
		return matchesGlob(entry.at("group").text(), group) && matchesGlob(entry.at("kind").text(), kind) && cmp.Or(entry.at("name").text(), "*") == "*"
	})
}

func (c *converter) gatherNamespaces(p *project) {
	for _, to := range p.destinations {
		if to.coversLocal() {
			p.namespaces = append(p.namespaces, to.namespace)
		}
	}
	for _, app := range slices.Concat(c.all(applicationKind), c.listedApplications()) {
		if to := destinationOf(app.spec.at("destination")); app.spec.at("project").text() == p.Name && to.isLocal() && p.allows(to) && c.mayUse(p, app) {
			p.namespaces = append(p.namespaces, to.namespace)
		}
	}
	p.namespaces = slices.DeleteFunc(p.namespaces, func(name string) bool { return len(validation.IsDNS1123Label(name)) > 0 || c.isSystemNamespace(name) })
	slices.Sort(p.namespaces)
	p.namespaces = slices.Compact(p.namespaces)
}

// isSystemNamespace reports whether a tenant in a namespace would have the rights of the cluster, or of the old tool.
func (c *converter) isSystemNamespace(name string) bool {
	return name == c.Instance || name == "openshift" || strings.HasPrefix(name, "kube-") || strings.HasPrefix(name, "openshift-") || slices.Contains(toolNamespaces, name)
}

// mayUse reports whether Argo CD would have run an Application that lies where it does.
func (c *converter) mayUse(p *project, app *document) bool {
	return p.Name == "" || app.Namespace == p.Namespace || app.Namespace == c.Namespace || p.Namespace == c.Namespace ||
		slices.ContainsFunc(p.spec.at("sourceNamespaces").texts(), func(pattern string) bool { return matchesGlob(pattern, app.Namespace) })
}

func (p *project) allows(to destination) bool {
	return slices.ContainsFunc(p.destinations, func(allowed destination) bool {
		onCluster := to.isLocal() && allowed.coversLocal() || matchesGlob(allowed.server, to.server) && to.server != "" || matchesGlob(allowed.name, to.name) && to.name != "" || allowed.server == "*" || allowed.name == "*"
		return onCluster && matchesGlob(allowed.namespace, to.namespace)
	})
}

func (p *project) allowsRepository(url string) bool {
	return slices.ContainsFunc(p.repositories, func(pattern string) bool { return matchesGlob(bareURL(pattern), bareURL(url), '/') })
}

func bareURL(url string) string {
	return strings.TrimSuffix(strings.TrimSuffix(strings.ToLower(url), "/"), ".git")
}

// projectOfNamespace is the restricted project that has a namespace, if just one does.
func (c *converter) projectOfNamespace(name string) string {
	if holders := c.projectsWith(name); len(holders) == 1 {
		return holders[0]
	}
	return ""
}

func (c *converter) projectsWith(namespace string) (names []string) {
	for _, object := range c.byKind[projectKind] {
		if slices.Contains(c.projectNamed(object.Name).namespaces, namespace) && !slices.Contains(names, object.Name) {
			names = append(names, object.Name)
		}
	}
	return names
}

// checkedProject is a project with all that would keep it from becoming a Tenant.
func (c *converter) checkedProject(d *document) (*project, *croftv1.Tenant) {
	p := c.readProject(d)
	if !p.restricted {
		return p, nil
	}
	tenant := &croftv1.Tenant{ObjectMeta: metadataOf(d.root.at("metadata"))}
	tenant.Name, tenant.Spec.Rules = d.Name, croftv1.TenantRules{
		PodSecurity: "privileged", Volumes: anything(), Hostnames: croftv1.HostnameRule{AllowWildcards: true},
		Services: croftv1.ServiceRule{ExternalIPs: anything()}, Sources: sourcesOf(p.repositories),
	}
	if len(validation.IsDNS1123Label(d.Name)) > 0 {
		d.root.at("metadata", "name").fail("a Tenant's name is a DNS label; rename the project")
	}
	destinations := d.spec.at("destinations")
	for _, name := range p.namespaces {
		if holders := c.projectsWith(name); len(holders) > 1 {
			destinations.fail("the projects %s share namespace %s, and a namespace has one tenant; give it to one of them", strings.Join(holders, " and "), name)
		}
		tenant.Spec.Namespaces.Names = append(tenant.Spec.Namespaces.Names, croftv1.DNSLabel(name))
	}
	c.keepPodSecurity(d.root, tenant, p.namespaces)
	clusterKinds := d.spec.at("clusterResourceWhitelist")
	if !p.makesNamespaces() {
		tenant.Spec.Namespaces.Max = new(int32(max(len(p.namespaces), 1))) //nolint:gosec // An object is too small to overflow it.
	}
	clusterKinds.note("a tenant's Syncs apply nothing that is cluster-scoped but its own namespaces; move other such objects to a platform Sync")
	d.spec.pass("clusterResourceBlacklist")
	return p, tenant
}

func anything() croftv1.AllowRule { return croftv1.AllowRule{Allow: []croftv1.Pattern{"*"}} }

// makesNamespaces reports whether the project may create every namespace that its tenant could: NAME-*.
func (p *project) makesNamespaces() bool {
	return listsKind(p.spec.at("clusterResourceWhitelist"), "", "Namespace") && !p.spec.at("clusterResourceBlacklist").set() &&
		slices.ContainsFunc(p.destinations, func(to destination) bool {
			return to.coversLocal() && slices.Contains([]string{"*", p.Name + "*", p.Name + "-*"}, to.namespace)
		})
}

var globPart = regexp.MustCompile(`\*\*|\*|\?|[^*?]+`)

func sourcesOf(repositories []string) (rule croftv1.AllowRule) {
	if slices.Contains(repositories, "*") {
		return rule
	}
	rule.Allow = []croftv1.Pattern{}
	for _, pattern := range repositories {
		// Argo CD writes a registry with no scheme.
		if !strings.Contains(pattern, "://") && !strings.Contains(pattern, "@") {
			pattern = "oci://" + pattern
		}
		expression := globPart.ReplaceAllStringFunc(bareURL(pattern), func(part string) string {
			return cmp.Or(map[string]string{"**": ".*", "*": "[^/]*", "?": "[^/]"}[part], regexp.QuoteMeta(part))
		})
		rule.Allow = append(rule.Allow, regexPattern("(?i:"+expression+`)(\.git)?/?`))
	}
	return rule
}

func (c *converter) appProject(d *document) {
	p, tenant := c.checkedProject(d)
	switch {
	case tenant == nil:
		d.root.report(Note, "it limits nothing, so it makes no Tenant, and its Applications become the platform's Syncs")
		return
	case !c.Platform:
		d.root.report(Error, "only a platform identity can make a Tenant; move it to the platform's repository")
	}
	if role := projectRole(d); role != nil {
		tenant.Spec.Roles = []croftv1.RoleName{croftv1.RoleName(role.Name)}
		c.emit(d, "rbac.authorization.k8s.io/v1", "ClusterRole", role)
	}
	d.spec.at("destinations").note("the Tenant has the namespaces [%s], in which its Syncs act as admins, and no other cluster; take in those that exist with croft tenant adopt",
		strings.Join(p.namespaces, ", "))
	c.emit(d, croftVersion, "Tenant", tenant)
}
