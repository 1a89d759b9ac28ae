package convert

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"path"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	croftv1 "github.com/croft-dev/croft/api/v1"
)

func (c *converter) helmRelease(d *document) {
	spec, helm := d.spec, &croftv1.HelmSpec{}
	sync := &croftv1.Sync{ObjectMeta: metadataOf(d.root.at("metadata"))}
	made := &sync.Spec
	if made.Source = c.releaseSource(d, helm); installsTool(made.Source) || toolChart.MatchString(spec.at("chart", "spec", "chart").text()) {
		d.findings = nil
		spec.note(leftOutAsInstallation)
		spec.at("valuesFrom").note("these values are not read; if they set Capsule's forceTenantPrefix or protectedNamespaceRegex, or Flux's lockdown, write those in spec.values")
		return
	}
	p, target := c.placeFlux(d), spec.at("targetNamespace").text()
	helm.ReleaseName = cmp.Or(spec.at("releaseName").text(), shortReleaseName(strings.TrimPrefix(target+"-"+d.Name, "-")))
	helm.Values = decode[*apiextensionsv1.JSON](spec.at("values"))
	for _, entry := range spec.at("valuesFrom").items() {
		helm.ValuesFrom = append(helm.ValuesFrom, croftv1.ValuesReference{
			DataReference: dataReferenceOf(entry), ValuesKey: entry.at("valuesKey").text(), TargetPath: entry.at("targetPath").text(),
		})
		if !entry.at("literal").flag() {
			entry.at("targetPath").note("Croft sets it as text, where Flux read a number, a boolean or a list as one; for those, put YAML under valuesKey")
		}
	}
	made.Helm, made.TargetNamespace = helm, croftv1.DNSLabel(cmp.Or(target, d.Namespace))
	made.DependsOn, made.Health, made.Suspend = c.fluxDependencies(d, p), fluxHealth(spec), spec.at("suspend").flag()
	kustomize := fluxKustomize(spec)
	for _, renderer := range spec.at("postRenderers").items() {
		more := fluxKustomize(renderer.at("kustomize"))
		kustomize.Patches, kustomize.Images = append(kustomize.Patches, more.Patches...), append(kustomize.Images, more.Images...)
	}
	readActions(spec, made, &kustomize)
	made.Kustomize, made.Ignore = unlessEmpty(kustomize), fluxIgnoreRules(spec.at("driftDetection", "ignore"))
	if spec.at("driftDetection", "mode").text() != "enabled" {
		made.Drift = croftv1.DriftReport
	}
	setDeletion(sync, true)
	spec.pass("interval", "persistentClient")
	spec.at("storageNamespace").note("Croft keeps no Helm release record, so helm list does not show it; use croft status")
	spec.at("maxHistory").note("the history has a fixed length; see croft rollback")
	spec.at("test").note("Helm's tests are not run; run them in CI")
	spec.at("waitStrategy").note("Croft judges health itself; tune it with spec.health")
	spec.at("postRenderStrategy").note("patches apply to hooks and other objects alike")
	c.emitSync(d, sync, p)
}

const longestReleaseName = 53

// shortReleaseName shortens as Flux does, so that the objects keep their names.
func shortReleaseName(name string) string {
	const kept = 40
	if len(name) <= longestReleaseName {
		return name
	}
	return fmt.Sprintf("%s-%x", name[:kept], sha256.Sum256([]byte(name)))[:longestReleaseName]
}

func (c *converter) releaseSource(d *document, helm *croftv1.HelmSpec) croftv1.Source {
	reference := d.spec.at("chartRef")
	if !reference.set() {
		d.spec.at("chart", "metadata").note("Croft makes no HelmChart to put it on")
		return c.chartOf(d.spec.at("chart", "spec"), helm)
	}
	if reference.at("kind").text() != helmChartKind.Kind {
		return asChart(c.fluxSource(reference, "", helm))
	}
	reference.pass("apiVersion")
	namespace, name := cmp.Or(reference.at("namespace").text(), d.Namespace), reference.at("name").required()
	chart := c.find(helmChartKind, namespace, name)
	if chart == nil {
		reference.report(Missing, "HelmChart %s/%s is not defined in anything that is converted and within reach; add it beside this object", namespace, name)
		return croftv1.Source{}
	}
	defer reference.answerFor(chart)
	return c.chartOf(chart.spec, helm)
}

// asChart reads an OCIRepository as the chart that it holds.
func asChart(found croftv1.Source) croftv1.Source {
	if oci := found.OCI; oci != nil && oci.Digest == "" && found.Path == "" {
		repository, name := path.Split(oci.URL)
		// Helm stores the + of a version as _ in a tag.
		version := cmp.Or(oci.Semver, strings.ReplaceAll(strings.TrimPrefix(oci.Tag, "latest"), "_", "+"))
		found.OCI, found.Chart = nil, &croftv1.ChartSource{Repo: strings.TrimSuffix(repository, "/"), Name: name, Version: version, Insecure: oci.Insecure}
	}
	return found
}

// readActions reads how Flux ran Helm's install, upgrade, rollback and uninstall.
func readActions(spec *field, made *croftv1.SyncSpec, kustomize *croftv1.KustomizeSpec) {
	install, upgrade := spec.at("install"), spec.at("upgrade")
	made.Helm.SkipCRDs = install.at("skipCRDs").flag() || install.at("crds").text() == "Skip"
	made.Helm.SkipSchemaValidation = slices.Contains([]bool{install.at("disableSchemaValidation").flag(), upgrade.at("disableSchemaValidation").flag()}, true)
	if crds := upgrade.at("crds"); !made.Helm.SkipCRDs && crds.text() != "CreateReplace" {
		crds.note("Croft upgrades a chart's CRDs with it; to manage them apart, set helm.skipCRDs")
	}
	upgrade.at("force").note("Helm replaced objects in place, and Croft overwrites them in any case; spec.force would delete and recreate them, so it is not set")
	made.Health.Timeout = cmp.Or(upgrade.at("timeout").duration(), install.at("timeout").duration(), made.Health.Timeout)
	remediation := upgrade.at("remediation")
	made.AutoRollback = remediation.at("remediateLastFailure").flagOr(cmp.Or(remediation.at("retries").text(), "0") != "0")
	if strategy := remediation.at("strategy"); strategy.text() == "uninstall" {
		strategy.note("Croft rolls back, and never uninstalls to recover")
	}
	if install.at("disableHooks").flag() && upgrade.at("disableHooks").flag() {
		kustomize.Patches = append(kustomize.Patches, patchAll(`"$patch": "delete", "metadata": {"name": "any"}`, croftv1.PatchTarget{AnnotationSelector: "helm.sh/hook"}))
	} else {
		install.at("disableHooks").note(someHooks)
		upgrade.at("disableHooks").note(someHooks)
	}
	// Croft creates the target namespace, adopts, applies server-side and retries in any case.
	install.pass("createNamespace", "replace", "serverSideApply", "strategy", "remediation", "disableOpenAPIValidation")
	upgrade.pass("serverSideApply", "strategy", "disableOpenAPIValidation", "crds")
	remediation.pass("ignoreTestFailures")
	for _, action := range []*field{install, upgrade} {
		action.at("disableWait").note("Croft always waits for health; to count a kind as healthy at once, add it to spec.health.checks")
		action.at("disableWaitForJobs").note("Croft waits for Jobs; to count them as healthy at once, add them to spec.health.checks")
		action.at("disableTakeOwnership").note("Croft adopts objects that exist, unless another Sync holds them")
	}
	upgrade.at("preserveValues").note("values come only from the Sync; write in those that earlier releases set")
	upgrade.at("cleanupOnFail").note("a failed release's new objects stay until a rollback or the next release prunes them")
	upgrade.at("chartNameChangeStrategy").note("a change of chart is applied in place")
	spec.at("rollback").note("a rollback applies the earlier render as any other; it has no settings")
	spec.at("uninstall").note("deleting the Sync runs the delete hooks and deletes its objects; it has no settings")
}

const someHooks = "hooks are on for every action or for none; disable them for both install and upgrade, or remove them with a patch"
