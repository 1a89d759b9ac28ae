package convert

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	croftv1 "github.com/croft-dev/croft/api/v1"
	"github.com/croft-dev/croft/internal/manifest"
)

const cloudIdentityAdvice = "Croft holds no cloud identity; put credentials in a Secret, and name it in secretRef"

// checkFluxSource reports on a source. It is carried over in each Sync that refers to it.
func (c *converter) checkFluxSource(d *document) {
	if d.GroupKind() == helmChartKind {
		c.chartOf(d.spec, &croftv1.HelmSpec{})
		d.spec.at("suspend").note("suspend the Syncs that use it")
	} else {
		readFluxSource(d)
	}
}

func readFluxSource(d *document) croftv1.Source {
	spec := d.spec
	made := croftv1.Source{SecretRef: secretOf(spec.at("secretRef")), Interval: spec.at("interval").duration(), Verify: verificationOf(spec.at("verify"))}
	url := spec.at("url").required()
	switch d.GroupKind() {
	case gitRepositoryKind:
		made.Git = gitOfFlux(url, spec)
	case ociRepositoryKind:
		made.OCI = ociOfFlux(url, spec)
	default:
		made.Chart = &croftv1.ChartSource{Repo: url, Insecure: spec.at("insecure").flag()}
		spec.at("passCredentials").note("credentials go only to the repository's own server; for another, add source.remotes")
		spec.pass("type")
	}
	if certificates := secretOf(spec.at("certSecretRef")); made.SecretRef == nil {
		made.SecretRef = certificates
	} else if certificates != nil && *certificates != *made.SecretRef {
		spec.at("certSecretRef").note("Croft reads one Secret; copy its keys into Secret %s", made.SecretRef.Name)
	}
	if provider := spec.at("provider"); !slices.Contains([]string{"generic", "github"}, provider.text()) {
		provider.note(cloudIdentityAdvice)
	}
	spec.at("serviceAccountName").note(cloudIdentityAdvice)
	spec.at("proxySecretRef").note("put the proxy's URL under the key proxy of the source's Secret")
	spec.at("ignore").note("move these patterns to a .sourceignore file at the root of the source, or the files are rendered")
	spec.at("suspend").note("a source is not suspended on its own; suspend the Syncs that use it, or pin the revision")
	spec.at("timeout").note("fetches have the instance's time limit")
	spec.at("accessFrom").note("Flux never enforced it; a Sync reads credentials with its own rights")
	return made
}

func gitOfFlux(url string, spec *field) *croftv1.GitSource {
	ref, git := spec.at("ref"), &croftv1.GitSource{URL: url, Submodules: spec.at("recurseSubmodules").flag()}
	branch, tag, semver, name, commit := ref.at("branch").text(), ref.at("tag").text(), ref.at("semver").text(), ref.at("name").text(), ref.at("commit").text()
	// This is Flux's order of precedence.
	switch {
	case commit != "":
		git.Commit, git.Branch = commit, branch
	case name != "":
		git.Ref = name
	case semver != "":
		git.Semver = semver
	case tag != "":
		git.Tag = tag
	default:
		git.Branch = cmp.Or(branch, "master")
	}
	spec.at("include").fail("a Sync has one source; name the other repository as a remote base, or add it as a submodule")
	spec.at("sparseCheckout").note("Croft fetches one whole commit, and reads only what the path needs")
	spec.at("gitImplementation").note("Croft has one Git client; remove it")
	return git
}

func ociOfFlux(url string, spec *field) *croftv1.OCISource {
	ref, oci := spec.at("ref"), &croftv1.OCISource{URL: url, Insecure: spec.at("insecure").flag()}
	switch tag, semver, digest := ref.at("tag").text(), ref.at("semver").text(), ref.at("digest").text(); {
	case digest != "":
		oci.Digest = digest
	case semver != "":
		oci.Semver = semver
	default:
		oci.Tag = tag
	}
	ref.at("semverFilter").fail("Croft would follow tags that the filter leaves out; narrow the range, or name a tag")
	if selector := spec.at("layerSelector"); strings.Contains(selector.at("mediaType").text(), "helm.chart") {
		selector.pass()
	} else {
		selector.note("Croft picks the layer itself; push an artifact with one layer")
	}
	return oci
}

func verificationOf(verify *field) *croftv1.SecretUse {
	if !verify.exists() {
		return nil
	}
	keys := secretOf(verify.at("secretRef"))
	if provider := verify.at("provider").text(); keys == nil || provider == "notation" {
		verify.pass()
		verify.report(Error, "Croft verifies with PGP, SSH and cosign keys only; sign with a key, and name its Secret in secretRef")
		return nil
	}
	if mode := verify.at("mode"); mode.text() == "TagAndHEAD" {
		mode.fail("Croft checks one signature, not both; choose Tag or HEAD")
	} else if mode.text() == "Tag" {
		mode.note("Croft checks the annotated tag that the Sync follows, and otherwise the commit")
	}
	return &croftv1.SecretUse{SecretRef: *keys}
}

// fluxSource resolves a sourceRef, and a path in it.
func (c *converter) fluxSource(reference *field, within croftv1.SourcePath, helm *croftv1.HelmSpec) croftv1.Source {
	reference.pass("apiVersion")
	kind := schema.GroupKind{Group: fluxSourceGroup, Kind: reference.at("kind").required()}
	ref := manifest.RefTo(kind, cmp.Or(reference.at("namespace").text(), reference.document.Namespace), reference.at("name").required())
	if ref.Kind == "ExternalArtifact" {
		return c.artifact(reference, ref, within, helm)
	}
	found := c.plainSource(reference, ref)
	found.Path = within
	return found
}

func (c *converter) plainSource(reference *field, ref manifest.Ref) croftv1.Source {
	if !slices.Contains([]schema.GroupKind{gitRepositoryKind, ociRepositoryKind, helmRepositoryKind}, ref.GroupKind()) {
		reference.fail("Croft has no source like a %s; publish the files with croft push, and refer to an OCIRepository", ref.Kind)
		return croftv1.Source{}
	}
	definition := c.find(ref.GroupKind(), ref.Namespace, ref.Name)
	instance, isBootstrap := c.bootstrapOf(ref)
	switch {
	case isBootstrap && c.Parent != nil:
		return c.home()
	case definition != nil:
		defer reference.answerFor(definition)
		return readFluxSource(definition)
	case instance != nil:
		return sourceOfInstance(instance.spec.at("sync"))
	case !isBootstrap:
		reference.report(Missing, "%s is not defined in anything that is converted and within reach; add it beside this object", ref)
	}
	return croftv1.Source{}
}

// bootstrapOf reports whether Flux's bootstrap makes a source, and gives the FluxInstance that asks for it, if one does.
func (c *converter) bootstrapOf(ref manifest.Ref) (*document, bool) {
	for _, instance := range c.all(fluxInstanceKind) {
		if sync := instance.spec.at("sync"); sync.set() && instance.Namespace == ref.Namespace && sync.at("kind").text() == ref.Kind &&
			cmp.Or(sync.at("name").text(), instance.Namespace) == ref.Name {
			return instance, true
		}
	}
	return nil, ref.Name == fluxNamespace && ref.GroupKind() != helmRepositoryKind &&
		(ref.Namespace == fluxNamespace || c.find(ref.GroupKind(), ref.Namespace, ref.Name) == nil && ref.Namespace == c.Namespace)
}

// home is "this repository": inherited, unless the parent has gone on to another.
func (c *converter) home() croftv1.Source {
	home := c.Parent.Home.DeepCopy()
	if !hasLocation(*home) || sameRepository(*home, c.Parent.Source) && sameRevision(*home, c.Parent.Source) {
		return croftv1.Source{}
	}
	home.Webhook = nil
	return *home
}

// chartOf reads a HelmChart's spec, which a HelmRelease may hold.
func (c *converter) chartOf(spec *field, helm *croftv1.HelmSpec) croftv1.Source {
	found := c.fluxSource(spec.at("sourceRef"), pathOf(spec.at("chart")), helm)
	spec.at("chart").required()
	files, version := append(spec.at("valuesFile").textsOfOne(), spec.at("valuesFiles").texts()...), spec.at("version").text()
	if found.Chart != nil {
		found.Chart.Name, found.Chart.Version, found.Path = spec.at("chart").text(), strings.TrimPrefix(version, "*"), ""
	}
	for _, file := range files {
		helm.ValuesFiles = append(helm.ValuesFiles, path.Join("/", file))
	}
	if len(files) > 0 && !slices.ContainsFunc(files, func(file string) bool { return path.Base(file) == "values.yaml" }) {
		spec.at("valuesFiles").report(Note, "Flux used these in place of the chart's values.yaml, and Croft merges them over it; compare with croft diff")
	}
	helm.SkipMissingValuesFiles = spec.at("ignoreMissingValuesFiles").flag()
	if interval := spec.at("interval").duration(); hasLocation(found) && interval != nil {
		found.Interval = interval
	}
	if strategy := spec.at("reconcileStrategy"); strategy.text() != "Revision" && found.Chart == nil && !spec.document.blocked() {
		strategy.report(Note, "Croft applies each change to the chart's files, without waiting for a new version in Chart.yaml; to wait, follow a tag")
	}
	found.Verify = cmp.Or(verificationOf(spec.at("verify")), found.Verify)
	return found
}

func (f *field) textsOfOne() []string {
	if f.text() == "" {
		return nil
	}
	return []string{f.text()}
}

func sourceOfInstance(sync *field) croftv1.Source {
	made := croftv1.Source{Path: pathOf(sync.at("path")), Interval: sync.at("interval").duration()}
	if secret := sync.at("pullSecret").text(); secret != "" {
		made.SecretRef = &croftv1.SecretReference{Namespace: croftv1.DNSLabel(sync.document.Namespace), Name: secret}
	}
	switch url, ref := sync.at("url").required(), sync.at("ref").text(); sync.at("kind").text() {
	case gitRepositoryKind.Kind:
		made.Git = &croftv1.GitSource{URL: url, Ref: ref}
		if branch, isBranch := strings.CutPrefix(ref, "refs/heads/"); isBranch {
			made.Git = &croftv1.GitSource{URL: url, Branch: branch}
		}
	case ociRepositoryKind.Kind:
		made.OCI = &croftv1.OCISource{URL: url, Tag: ref}
	default:
		sync.at("kind").report(Error, "Croft follows a GitRepository or an OCIRepository; publish the files with croft push")
	}
	if provider := sync.at("provider"); !slices.Contains([]string{"generic", "github"}, provider.text()) {
		provider.note(cloudIdentityAdvice)
	}
	return made
}

// fluxInstance keeps what it syncs. The rest of it installs Flux.
func (c *converter) fluxInstance(d *document) {
	for _, key := range d.spec.keys() {
		if key != "sync" {
			d.spec.at(key).note(leftOutAsInstallation)
		}
	}
	if spec := d.spec.at("sync"); spec.set() {
		sync := &croftv1.Sync{Spec: croftv1.SyncSpec{Source: sourceOfInstance(spec), TargetNamespace: "default"}}
		name := cmp.Or(spec.at("name").text(), d.Namespace)
		if c.find(kustomizationKind, d.Namespace, name) != nil {
			return // In a cluster the operator has made that of it.
		}
		if c.Parent != nil && !c.Parent.Imagined {
			location := c.home()
			location.Path = sync.Spec.Source.Path
			sync.Spec.Source = location
		}
		c.emitAsPlatform(d, sync, name)
	}
}

// emitAsPlatform is for what can only have run as a cluster-admin.
func (c *converter) emitAsPlatform(d *document, sync *croftv1.Sync, name string) {
	if !c.Platform {
		d.root.report(Error, "it ran as a cluster-admin, so only a platform identity can convert it")
	}
	c.emitSync(d, sync, place{namespace: c.Instance, name: name})
}
