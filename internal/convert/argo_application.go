package convert

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	croftv1 "github.com/croft-dev/croft/api/v1"
	"github.com/croft-dev/croft/internal/manifest"
)

// draft is an Application's Syncs, one for each source, and where they go.
type draft struct {
	syncs []*croftv1.Sync
	place
}

func (c *converter) application(d *document) {
	d.root.pass("operation")
	c.emitDraft(d, c.draftApplication(d, d.root, d.Name))
}

func (c *converter) emitDraft(d *document, made draft) {
	for i, sync := range made.syncs {
		c.emitSync(d, sync, made.placeOf(i))
	}
}

func (made draft) placeOf(i int) place {
	p := made.place
	if i > 0 {
		p.name += "-" + strconv.Itoa(i+1)
	}
	return p
}

// draftApplication reads an Application, or the template of one.
func (c *converter) draftApplication(d *document, app *field, name string) (made draft) {
	spec := app.at("spec")
	base := &croftv1.Sync{ObjectMeta: metadataOf(app.at("metadata"))}
	to := destinationOf(spec.at("destination"))
	base.Spec.TargetNamespace = croftv1.DNSLabel(cmp.Or(to.namespace, "default"))
	spared := slices.ContainsFunc(spec.at("syncPolicy", "syncOptions").texts(), func(option string) bool { return option == "Delete=false" || option == "Delete=confirm" })
	setDeletion(base, !spared && slices.ContainsFunc(app.at("metadata", "finalizers").texts(), func(finalizer string) bool {
		return strings.HasPrefix(finalizer, "resources-finalizer.argocd.argoproj.io")
	}))
	readSyncPolicy(spec.at("syncPolicy"), &base.Spec)
	base.Spec.Ignore = ignoredDifferences(spec.at("ignoreDifferences"))
	spec.at("info").note("a Sync has no such text; use annotations")
	spec.at("revisionHistoryLimit").note("the history has a fixed length; see croft rollback")
	spec.at("sourceHydrator").fail("Croft writes to no repository; follow the hydrated branch with source")
	sources := argoSources(spec)
	for _, from := range sources.rendered {
		sync := base.DeepCopy()
		if c.readArgoSource(from, sources, name, &sync.Spec); installsTool(sync.Spec.Source) || sync.Spec.Helm != nil && sync.Spec.Helm.Chart != nil && toolChart.MatchString(sync.Spec.Helm.Chart.Name) {
			from.note(leftOutAsInstallation)
			continue
		}
		made.syncs = append(made.syncs, sync)
	}
	if len(made.syncs) == 0 {
		spec.pass()
		return made
	}
	p := c.projectFor(d, spec, sources, to)
	if p == nil {
		return draft{}
	}
	made.place = c.placeApplication(d, spec, p, to, name)
	for i, sync := range made.syncs {
		sync.Spec.Windows = windowsOf(p, spec.at("project"), name, to)
		// The folder may prove to be a chart, whose release must keep the Application's name.
		if own := c.avoidLineage(made.placeOf(i)).name; sync.Spec.Helm == nil && own != name && len(name) <= longestReleaseName {
			sync.Spec.Helm = &croftv1.HelmSpec{ReleaseName: name}
		}
	}
	return made
}

// projectFor refuses what Argo CD would not have run. It is nil if the project is not known.
func (c *converter) projectFor(d *document, spec *field, sources sourceList, to destination) *project {
	named := spec.at("project")
	p := c.projectNamed(cmp.Or(named.text(), "default"))
	switch {
	case isTemplated(named.text()):
		named.fail("the project decides the rights of a SyncSet, so it cannot vary; write one ApplicationSet for each project")
		return nil
	case p == nil:
		named.report(Missing, "AppProject %s is not defined in anything that is converted and within reach, so its limits are not known; add it beside this object", named.text())
		return nil
	case !c.mayUse(p, d):
		named.fail("its sourceNamespaces do not hold %s, so Argo CD would not run this", d.Namespace)
	case !p.allows(to) && (!p.restricted || !isTemplated(to.namespace)):
		spec.at("destination").fail("project %s does not allow it", p.Name)
	}
	for _, from := range sources.all {
		if url := from.at("repoURL"); !p.allowsRepository(url.text()) && !isTemplated(url.text()) {
			url.fail("project %s does not allow it", p.Name)
		}
	}
	if p.Name != "" {
		checked, _ := c.checkedProject(open(p.Object))
		named.answerFor(checked.document)
	}
	return p
}

func isTemplated(text string) bool { return strings.Contains(text, "${") }

func (c *converter) placeApplication(d *document, spec *field, p *project, to destination, name string) place {
	where, cluster := spec.at("destination"), c.clusterOf(spec.at("destination"), to)
	account := p.accountFor(to)
	switch {
	case cluster != "" && (p.restricted || !c.Platform || account.account != ""):
		where.fail("only the platform's Applications are converted for other clusters; place the Tenant there with spec.clusters, and write a Sync that names the cluster")
	case p.restricted && isTemplated(to.namespace) && len(p.namespaces) > 0:
		where.at("namespace").note("the Syncs lie in namespace %s, and reach only tenant %s's namespaces", p.namespaces[0], p.Name)
		return place{namespace: p.namespaces[0], name: name}
	case p.restricted && isTemplated(to.namespace):
		where.fail("tenant %s has no namespace to hold the Syncs; name one in full among the project's destinations", p.Name)
	case p.restricted && (to.namespace == "" || c.isSystemNamespace(to.namespace)):
		where.fail("a Sync of tenant %s lies in one of its namespaces, and %q cannot be one; move this to a project that limits nothing", p.Name, to.namespace)
	case p.restricted:
		return place{namespace: to.namespace, name: name}
	case account.account != "":
		account.name = name
		return account
	case c.Platform:
		platform := c.asPlatform(d.Namespace, name)
		platform.cluster = cluster
		return platform
	}
	own := place{namespace: d.Namespace, name: name}
	if c.isSystemNamespace(own.namespace) {
		own.namespace = c.Namespace
	}
	spec.at("project").report(Note, "Argo CD ran it as a cluster-admin; its Sync has only the rights of namespace %s, so move what needs more to the platform's repository", own.namespace)
	return own
}

// clusterOf is empty for this cluster.
func (c *converter) clusterOf(where *field, to destination) string {
	if to.isLocal() {
		return ""
	}
	name := cmp.Or(to.name, map[string]string{clusterVariable: clusterVariable}[to.server])
	for _, object := range c.byKind[manifest.SecretKind] {
		if secret := readOutline(object); name == "" && to.server != "" && secret.Server == to.server && slices.Contains(toolNamespaces, object.Namespace) {
			name = secret.Name
		}
	}
	if name == "" {
		where.report(Error, "a Sync names a cluster, not an address; write name in place of server")
	} else if !isTemplated(name) {
		where.note("the Sync names the Cluster %s; register it with croft cluster add", name)
	}
	return name
}

func (p *project) accountFor(to destination) place {
	list := p.spec.at("destinationServiceAccounts")
	for _, entry := range list.items() {
		if matchesGlob(entry.at("server").text(), cmp.Or(to.server, localServer)) && matchesGlob(entry.at("namespace").text(), to.namespace) {
			account := entry.at("defaultServiceAccount").text()
			if namespace, name, qualified := strings.Cut(account, ":"); qualified {
				return place{namespace: namespace, account: name}
			}
			return place{namespace: cmp.Or(to.namespace, p.Namespace), account: account}
		}
	}
	if list.set() {
		// With no account of its own it had no rights.
		return place{namespace: cmp.Or(to.namespace, p.Namespace), account: "default"}
	}
	return place{}
}

func windowsOf(p *project, named *field, name string, to destination) (windows []croftv1.Window) {
	for _, entry := range open(p.Object).spec.at("syncWindows").items() {
		var hits []bool
		for key, value := range map[string]string{"applications": name, "namespaces": to.namespace, "clusters": cmp.Or(to.name, to.server)} {
			if patterns := entry.at(key).texts(); len(patterns) > 0 {
				if isTemplated(value) && !slices.Contains(patterns, "*") {
					named.fail("a window of project %s picks %s by name, and a SyncSet gives its Syncs the same windows; pick them with *", p.Name, key)
				}
				hits = append(hits, slices.ContainsFunc(patterns, func(pattern string) bool {
					return matchesGlob(pattern, value) || key == "clusters" && to.isLocal() && (destination{server: pattern, name: pattern}).coversLocal()
				}))
			}
		}
		if !slices.Contains(hits, true) || entry.at("andOperator").flag() && slices.Contains(hits, false) {
			continue
		}
		window := croftv1.Window{Kind: croftv1.WindowAllow, Schedule: entry.at("schedule").required(), TimeZone: entry.at("timeZone").text()}
		if entry.at("kind").text() == "deny" {
			window.Kind = croftv1.WindowDeny
		}
		if duration := entry.at("duration").duration(); duration != nil {
			window.Duration = *duration
		}
		if windows = append(windows, window); entry.at("manualSync").flag() {
			named.note("a window of project %s let manual syncs through, and Croft's holds them too", p.Name)
		}
		named.answerFor(entry.document)
	}
	return windows
}

// readSyncPolicy keeps Argo CD's defaults: nothing is applied, pruned or repaired unless it is asked for.
func readSyncPolicy(policy *field, made *croftv1.SyncSpec) {
	automated := policy.at("automated")
	isOn := automated.exists() && automated.at("enabled").flagOr(true)
	prunes, heals := automated.at("prune").flag(), automated.at("selfHeal").flag()
	if made.Prune = new(prunes); !isOn {
		made.Approval = croftv1.ApprovalManual
	}
	if !isOn || !heals {
		made.Drift = croftv1.DriftReport
	}
	automated.at("allowEmpty").note("a render that is empty waits for croft approve")
	policy.at("retry").note("Croft retries without end, with its own back-off")
	policy.at("managedNamespaceMetadata").note("it is left out; put the Namespace in the source, or set the Tenant's namespaces.labels")
	for _, option := range policy.at("syncOptions").items() {
		switch name, value, _ := strings.Cut(option.text(), "="); {
		case name == "Force" || name == "Replace":
			made.Force = made.Force || value == "true"
		case name == "Prune" && value != "true":
			made.Prune = new(false)
			option.note("nothing is pruned; Croft holds the deletes of namespaces, volumes and CRDs for approval in any case")
		case name == "Delete" && value == "confirm":
			option.note("its objects stay when the Sync is deleted; delete them by hand")
		case slices.Contains([]string{"Delete", "CreateNamespace", "ServerSideApply", "ApplyOutOfSyncOnly", "RespectIgnoreDifferences", "SkipDryRunOnMissingResource", "FailOnSharedResource", "PruneLast"}, name):
			// Croft always does these.
		default:
			option.note("a Sync has no such option; see the annotations that single objects take")
		}
	}
}

var simpleJQ = regexp.MustCompile(`^(\.[A-Za-z_][A-Za-z0-9_]*)+$`)

func ignoredDifferences(list *field) (rules []croftv1.IgnoreRule) {
	for _, entry := range list.items() {
		exact := func(key string) string { return strings.TrimPrefix(entry.at(key).text(), "*") }
		rule := croftv1.IgnoreRule{Group: exact("group"), Kind: exact("kind"), Namespace: exact("namespace"), Name: exact("name"), Paths: entry.at("jsonPointers").texts()}
		for _, expression := range entry.at("jqPathExpressions").items() {
			if simpleJQ.MatchString(expression.text()) {
				rule.Paths = append(rule.Paths, strings.ReplaceAll(expression.text(), ".", "/"))
			} else {
				expression.note("Croft leaves alone any field that the source does not set; for one that it sets, write a JSON pointer")
			}
		}
		entry.at("managedFieldsManagers").note("Croft leaves alone any field that the source does not set; for one that it sets, write a JSON pointer")
		if len(rule.Paths) > 0 {
			rules = append(rules, rule)
		}
	}
	return rules
}
