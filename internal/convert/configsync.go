package convert

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	sigsyaml "sigs.k8s.io/yaml"

	croftv1 "github.com/croft-dev/croft/api/v1"
	"github.com/croft-dev/croft/internal/manifest"
)

const repoSyncAccountPrefix = "ns-reconciler-"

func (c *converter) rootSync(d *document) {
	if d.Namespace != configSyncNamespace && d.Namespace != c.Namespace {
		d.root.report(Error, "Config Sync runs a RootSync only in %s; move it there, or make it a RepoSync", configSyncNamespace)
	}
	checkFormat(d.spec.at("sourceFormat"), d.spec.at("sourceType").text() != "helm")
	d.spec.at("override", "roleRefs").fail("its Sync would have the platform's rights; bind these roles to an account, and write a Sync that names it")
	c.emitAsPlatform(d, readConfigSync(d, "default"), d.Name)
}

func (c *converter) repoSync(d *document) {
	checkFormat(d.spec.at("sourceFormat"), false)
	account := repoSyncAccount(d.Ref)
	d.root.report(Note, "its Sync runs as a new account, %s/%s, which is added to the RoleBindings of the old one in what is converted; add it to any other", d.Namespace, account)
	c.emit(d, "v1", accountKind.Kind, &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: d.Namespace, Name: account}})
	c.emitSync(d, readConfigSync(d, d.Namespace), place{namespace: d.Namespace, name: d.Name, account: account})
}

// repoSyncAccount is the name that Config Sync gives a RepoSync's account.
func repoSyncAccount(ref manifest.Ref) string {
	if ref.Name == "repo-sync" {
		return repoSyncAccountPrefix + ref.Namespace
	}
	return fmt.Sprintf("%s%s-%s-%d", repoSyncAccountPrefix, ref.Namespace, ref.Name, len(ref.Name))
}

// amendBinding gives a RepoSync's new account what the old one had in its namespace, beyond which Config Sync never went.
func (c *converter) amendBinding(d *document, content *unstructured.Unstructured) (changed bool) {
	subjects, _, _ := unstructured.NestedSlice(content.Object, "subjects")
	for _, subject := range d.root.at("subjects").items() {
		name := subject.at("name").text()
		if subject.at("namespace").text() != configSyncNamespace || !strings.HasPrefix(name, repoSyncAccountPrefix) {
			continue
		}
		isOwn := name == repoSyncAccountPrefix+d.Namespace || slices.ContainsFunc(c.byKind[repoSyncKind], func(sync manifest.Object) bool {
			return sync.Namespace == d.Namespace && repoSyncAccount(sync.Ref) == name
		})
		if isOwn {
			subjects, changed = append(subjects, map[string]any{"kind": rbacv1.ServiceAccountKind, "namespace": d.Namespace, "name": name}), true
		} else {
			subject.note("a converted RepoSync's account gets only the RoleBindings of its own namespace; write one there")
		}
	}
	content.Object["subjects"] = subjects
	return changed
}

func checkFormat(format *field, hierarchyByDefault bool) {
	if format.text() == "hierarchy" {
		format.fail(flatten)
	} else if format.text() == "" && hierarchyByDefault {
		format.report(Error, "without it the format is hierarchy. %s", flatten)
	}
}

func readConfigSync(d *document, namespace string) *croftv1.Sync {
	spec := d.spec
	sync := &croftv1.Sync{ObjectMeta: metadataOf(d.root.at("metadata"))}
	made := &sync.Spec
	kind := cmp.Or(spec.at("sourceType").text(), "git")
	from := spec.at(kind)
	switch made.TargetNamespace = croftv1.DNSLabel(namespace); kind {
	case "git":
		made.Source = croftv1.Source{Git: gitOfConfigSync(from.at("repo"), from.at("branch"), from.at("revision")), Path: pathOf(from.at("dir"))}
	case "oci":
		made.Source = croftv1.Source{OCI: ociOfImage(from.at("image").required()), Path: pathOf(from.at("dir"))}
	case "helm":
		readConfigSyncChart(from, made)
	default:
		spec.at("sourceType").fail("it is git, oci or helm")
	}
	made.Source.Interval, made.Source.SecretRef = from.at("period").duration(), secretOf(from.at("secretRef"))
	noteAuth(from.at("auth"), made.Source.SecretRef)
	from.pass("gcpServiceAccountEmail")
	from.at("proxy").note("put the proxy's URL under the key proxy of the source's Secret")
	from.at("caCertSecretRef").note("put the certificate under the key ca.crt of the source's Secret")
	from.at("noSSLVerify").note("Croft always verifies; put the server's CA under the key ca.crt of the source's Secret")
	override := spec.at("override")
	made.Health.Timeout = override.at("reconcileTimeout").duration()
	for _, key := range []string{"resources", "gitSyncDepth", "statusMode", "apiServerTimeout", "enableShellInRendering", "logLevels"} {
		override.at(key).note("it tunes Config Sync's own Pods, and is left out")
	}
	override.at("namespaceStrategy").note("Croft makes only the Sync's target namespace; put other Namespaces in the source")
	setDeletion(sync, d.Metadata().Annotations[configSyncGroup+"/deletion-propagation-policy"] == "Foreground")
	return sync
}

func gitOfConfigSync(repo, branch, revision *field) *croftv1.GitSource {
	git := gitAt(repo.required(), revision)
	if name := cmp.Or(branch.text(), "master"); git.Commit+git.Ref+git.Semver == "" {
		git.Branch = name
	}
	return git
}

func ociOfImage(image string) *croftv1.OCISource {
	parts := imageOverride(strings.TrimPrefix(image, "oci://"))
	if parts.Digest != "" {
		parts.NewTag = ""
	}
	return &croftv1.OCISource{URL: "oci://" + parts.Name, Tag: parts.NewTag, Digest: parts.Digest}
}

func readConfigSyncChart(from *field, made *croftv1.SyncSpec) {
	made.Source.Chart = &croftv1.ChartSource{Repo: from.at("repo").required(), Name: from.at("chart").required(), Version: strings.TrimPrefix(from.at("version").text(), "latest")}
	made.Helm = &croftv1.HelmSpec{
		ReleaseName: cmp.Or(from.at("releaseName").text(), "release-name"), SkipCRDs: !from.at("includeCRDs").flag(),
		Values: decode[*apiextensionsv1.JSON](from.at("values")),
	}
	for _, entry := range from.at("valuesFileRefs").items() {
		reference := croftv1.DataReference{Kind: configMapKind.Kind, Namespace: croftv1.DNSLabel(from.document.Namespace), Name: entry.at("name").required()}
		made.Helm.ValuesFrom = append(made.Helm.ValuesFrom, croftv1.ValuesReference{DataReference: reference, ValuesKey: entry.at("dataKey").text()})
	}
	everything := from.at("deployNamespace").text()
	if made.TargetNamespace = croftv1.DNSLabel(cmp.Or(everything, from.at("namespace").text(), string(made.TargetNamespace))); everything != "" {
		made.Kustomize = &croftv1.KustomizeSpec{Namespace: everything}
	}
}

func noteAuth(auth *field, secret *croftv1.SecretReference) {
	name := cmp.Or(secret, &croftv1.SecretReference{}).Name
	switch auth.text() {
	case "none":
	case "token":
		auth.note("Secret %s needs the keys username and password; copy token to password", name)
	case "ssh":
		auth.note("Secret %s needs the keys identity and known_hosts; copy ssh to identity", name)
	case "githubapp":
		auth.note("Secret %s needs the keys githubAppID, githubAppInstallationID and githubAppPrivateKey", name)
	default:
		auth.note(cloudIdentityAdvice)
	}
}

// ApplySpec reads a file for gcloud's apply command, which is no Kubernetes object, as one that Convert takes.
func ApplySpec(file string, data []byte) (manifest.Object, bool) {
	var content struct {
		Version json.RawMessage `json:"applySpecVersion"`
	}
	encoded, err := sigsyaml.YAMLToJSON(manifest.Text(data))
	if err != nil || json.Unmarshal(encoded, &content) != nil || content.Version == nil {
		return manifest.Object{}, false
	}
	origin := manifest.Origin{File: file, Line: 1}
	if roots, _ := manifest.Documents(data); len(roots) > 0 {
		origin.Line = roots[0].Line
	}
	return manifest.Object{Ref: manifest.RefTo(applySpecKind, "", "root-sync"), Origin: origin, JSON: encoded}, true
}

func (c *converter) applySpec(d *document) {
	d.root.pass("applySpecVersion")
	for _, key := range []string{"version", "upgrades", "policyController", "hierarchyController"} {
		d.spec.at(key).note("it is not about what is synced, and is left out")
	}
	d.spec.at("cluster").note("give this name to croft install --cluster-name")
	from := d.spec.at("configSync")
	if !from.at("enabled").flagOr(true) || !from.at("syncRepo").set() {
		from.pass()
		from.report(Note, "it syncs nothing, so there is nothing to convert")
		return
	}
	checkFormat(from.at("sourceFormat"), true)
	made := croftv1.Source{Path: pathOf(from.at("policyDir")), Interval: from.at("syncWait").duration()}
	if from.at("sourceType").text() == "oci" {
		made.OCI = ociOfImage(from.at("syncRepo").text())
	} else {
		made.Git = gitOfConfigSync(from.at("syncRepo"), from.at("syncBranch"), from.at("syncRev"))
	}
	if slices.Contains([]string{"ssh", "token", "githubapp"}, from.at("secretType").text()) {
		made.SecretRef = &croftv1.SecretReference{Namespace: configSyncNamespace, Name: "git-creds"}
	}
	noteAuth(from.at("secretType"), made.SecretRef)
	from.pass("gcpServiceAccountEmail")
	from.at("httpsProxy").note("put the proxy's URL under the key proxy of the source's Secret")
	from.at("preventDrift").note("Croft repairs drift, and does not refuse it")
	for _, key := range []string{"metricsGcpServiceAccountEmail", "deploymentOverrides", "allowVerticalScale"} {
		from.at(key).note("it tunes Config Sync's own Pods, and is left out")
	}
	sync := &croftv1.Sync{Spec: croftv1.SyncSpec{Source: made, TargetNamespace: "default", Suspend: from.at("stopSyncing").flag()}}
	c.emitAsPlatform(d, sync, d.Name)
}
