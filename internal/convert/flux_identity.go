package convert

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	croftv1 "github.com/croft-dev/croft/api/v1"
	"github.com/croft-dev/croft/internal/manifest"
)

const fluxAddonAnnotation = "capsule.addon.fluxcd/enabled"

// fluxAppliers name both Flux's Deployments and their accounts, which are cluster-admins.
var fluxAppliers = []string{"kustomize-controller", "helm-controller"}

var lockdownFlag = regexp.MustCompile(`--default-service-account(?:=|","| )([a-z0-9][-a-z0-9.]*)`)

// lockdownAccount is the account that Flux gave to objects that named none.
func (c *converter) lockdownAccount(kind schema.GroupKind) string {
	controller := fluxAppliers[0]
	if kind == helmReleaseKind {
		controller = fluxAppliers[1]
	}
	for _, object := range slices.Concat(c.byKind[deploymentKind], c.byKind[fluxInstanceKind]) {
		if match := lockdownFlag.FindSubmatch(object.JSON); match != nil && (object.Name == controller || object.GroupKind() == fluxInstanceKind) {
			return string(match[1])
		}
	}
	var instances []*field
	for _, instance := range c.all(fluxInstanceKind) {
		instances = append(instances, instance.spec)
	}
	for _, values := range c.toolValues("flux-instance") {
		instances = append(instances, values.at("instance"))
	}
	for _, instance := range instances {
		if cluster := instance.at("cluster"); cluster.at("multitenant").flag() {
			return cmp.Or(cluster.at("tenantDefaultServiceAccount").text(), "default")
		}
	}
	for _, values := range slices.Concat(c.toolValues("flux2"), c.toolValues("flux-instance")) {
		if match := lockdownFlag.FindSubmatch(values.document.JSON); match != nil {
			return string(match[1])
		} else if lockdown := values.at("multitenancy"); lockdown.at("enabled").flag() {
			return cmp.Or(lockdown.at("defaultServiceAccount").text(), "default")
		}
	}
	return ""
}

// seesFlux reports whether Flux's own installation is known, and with it whether Flux was locked down.
func (c *converter) seesFlux() bool {
	return len(c.byKind[deploymentKind])+len(c.byKind[fluxInstanceKind])+len(c.toolValues("flux2"))+len(c.toolValues("flux-instance")) > 0
}

// placeFlux places a Kustomization or a HelmRelease by the rights that it had.
func (c *converter) placeFlux(d *document) place {
	p := c.placeByRights(d)
	if d.GroupKind() == helmReleaseKind {
		// A Kustomization often has the name of the release that it holds.
		for _, other := range c.byKind[kustomizationKind] {
			if strings.HasSuffix(p.name, other.Name) && c.placeByRights(open(other)).ref() == p.ref() {
				p.name += "-release"
				break
			}
		}
	}
	return p
}

func (c *converter) placeByRights(d *document) place {
	named := d.spec.at("serviceAccountName")
	beside := place{namespace: d.Namespace, name: d.Name, account: cmp.Or(named.text(), c.lockdownAccount(d.GroupKind()))}
	if kubeconfig := d.spec.at("kubeConfig"); kubeconfig.set() {
		return c.placeByKubeconfig(kubeconfig, beside)
	}
	isAdmin := d.Namespace == fluxNamespace && (slices.Contains(fluxAppliers, beside.account) || beside.account == "flux-operator")
	switch {
	case c.Platform && (isAdmin || beside.account == ""):
		if d.Namespace != fluxNamespace && !c.seesFlux() {
			named.report(Note, "Flux's installation is not in sight, so it is taken to have run as a cluster-admin; if Flux has --default-service-account, name that account here")
		}
		return c.asPlatform(d.Namespace, d.Name)
	case beside.account == "":
		named.report(Note, "without one Flux ran it as a cluster-admin; its Sync has only the rights of namespace %s, so move what needs more to the platform's repository", d.Namespace)
	}
	return beside
}

func (c *converter) placeByKubeconfig(kubeconfig *field, beside place) place {
	kubeconfig.pass()
	secret := kubeconfig.at("secretRef", "name").text()
	stem := strings.TrimSuffix(secret, "-kubeconfig")
	// Capsule's add-on and its generator both name the Secret after the account, and neither puts it in Git.
	owner := ""
	for _, account := range []string{stem, beside.account} {
		if owner == "" && c.capsuleTenantOwnedBy(beside.namespace, account) != "" {
			owner = account
		}
	}
	toProxy := owner == stem && stem != secret
	if object, defined := c.byRef[manifest.RefTo(manifest.SecretKind, beside.namespace, secret)]; defined {
		toProxy = readOutline(object).ToProxy
	}
	switch {
	case toProxy && c.capsuleTenantOf(beside.namespace) == "" && cmp.Or(owner, beside.account) != "":
		beside.account = cmp.Or(owner, beside.account)
		kubeconfig.note("it only leads back through capsule-proxy, so the Sync runs as the tenant's account %s; delete the Secret afterwards", beside.account)
	case toProxy:
		beside.account = ""
		kubeconfig.note("it only leads back through capsule-proxy, so the Sync runs as the tenant of namespace %s; delete the Secret afterwards", beside.namespace)
	case c.Platform && beside.account == "" && secret != "" && slices.Contains(toolNamespaces, beside.namespace):
		beside = c.asPlatform(beside.namespace, beside.name)
		beside.cluster = stem
		kubeconfig.note("the Sync names the Cluster %s; register it with croft cluster add", stem)
	default:
		kubeconfig.fail("Croft cannot tell which rights it gives, and where; if it leads to capsule-proxy, remove it, and otherwise register a Cluster and write a Sync that names it")
	}
	return beside
}

// fluxDependencies reads dependsOn, whose entries are of the document's own kind.
func (c *converter) fluxDependencies(d *document, own place) (dependencies []croftv1.Dependency) {
	for _, entry := range d.spec.at("dependsOn").items() {
		entry.at("readyExpr").note("Croft waits until the other Sync is Ready, at the same revision if they share a repository")
		namespace, name := cmp.Or(entry.at("namespace").text(), d.Namespace), entry.at("name").required()
		other, there := c.find(d.GroupKind(), namespace, name), place{namespace: namespace, name: name}
		if other != nil {
			there = c.placeDependency(other)
		} else if own.namespace == c.Instance || namespace == fluxNamespace {
			there = c.asPlatform(namespace, name)
		}
		switch {
		case c.isFluxInstallation(other, name):
			entry.note("it waits for the old tool's installation, and is left out")
		case c.isConverter(other, namespace, name):
			entry.note("it waits for the Sync that applies this one, and is left out")
		case there.namespace == c.Instance && own.namespace != c.Instance:
			entry.note("a tenant's Sync may not read the platform's, so it does not wait, and retries until it can apply")
		default:
			if there.namespace == own.namespace {
				there.namespace = ""
			}
			dependencies = append(dependencies, croftv1.Dependency{Namespace: croftv1.DNSLabel(there.namespace), Name: there.name})
		}
	}
	return dependencies
}

// placeDependency takes what lies in Flux's own namespace to have been converted by the platform.
func (c *converter) placeDependency(other *document) place {
	theirs := *c
	theirs.Platform = c.Platform || other.Namespace == fluxNamespace
	p := theirs.placeFlux(other)
	if c.Parent != nil && len(c.Parent.Lineage) > 0 && c.Parent.Lineage[len(c.Parent.Lineage)-1] == p.ref() {
		return c.avoidLineage(p)
	}
	return p
}

func (c *converter) isFluxInstallation(other *document, name string) bool {
	switch {
	case other == nil:
		return toolChart.MatchString(name)
	case other.GroupKind() == helmReleaseKind:
		return installsTool(c.releaseSource(other, &croftv1.HelmSpec{}))
	}
	return installsTool(c.fluxSource(other.spec.at("sourceRef"), "", nil))
}

// isConverter reports whether a Kustomization is the bootstrap's own, whose place a Sync that was not converted has taken.
func (c *converter) isConverter(other *document, namespace, name string) bool {
	isBootstrap := namespace == fluxNamespace && name == fluxNamespace
	return isBootstrap && (other == nil || c.Parent != nil)
}
