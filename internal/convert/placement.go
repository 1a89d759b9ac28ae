package convert

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	croftv1 "github.com/croft-dev/croft/api/v1"
	"github.com/croft-dev/croft/internal/manifest"
	"github.com/croft-dev/croft/internal/source"
)

const (
	fluxNamespace       = "flux-system"
	configSyncNamespace = "config-management-system"
)

var toolNamespaces = []string{fluxNamespace, "argocd", "argo-cd", "openshift-gitops", "capsule-system", configSyncNamespace}

// place is where a Sync goes, and so which rights it has.
type place struct {
	namespace, name  string
	account, cluster string
}

func (p place) ref() manifest.Ref { return manifest.RefTo(manifest.SyncKind, p.namespace, p.name) }

// asPlatform is the place of what ran as the old tool's cluster-admin. Its name keeps two namespaces' objects apart.
func (c *converter) asPlatform(namespace, name string) place {
	if namespace != name && namespace != c.Instance && namespace != "default" && !slices.Contains(toolNamespaces, namespace) {
		name = namespace + "-" + name
	}
	return place{namespace: c.Instance, name: name}
}

// avoidLineage keeps a Sync from overwriting one of those that apply it.
func (c *converter) avoidLineage(p place) place {
	if c.Parent != nil && slices.Contains(c.Parent.Lineage, p.ref()) {
		p.name += "-converted"
	}
	return p
}

// finish gives a Sync its place, and the source of its parent where that is the same.
func (c *converter) finish(sync *croftv1.Sync, p place) {
	sync.Namespace, sync.Name = p.namespace, p.name
	spec := &sync.Spec
	spec.ServiceAccountName, spec.Cluster, spec.Convert = p.account, croftv1.DNSLabel(p.cluster), true
	c.shareSource(&spec.Source)
	if !hasLocation(spec.Source) {
		// The old tools let a path read the whole of its repository.
		if spec.Source.Path = cmp.Or(spec.Source.Path, "."); p.namespace != c.Instance || p.account != "" {
			spec.Source.Include = []croftv1.SourcePath{"."}
		}
	}
	for _, namespace := range inputNamespaces(spec) {
		if string(*namespace) == p.namespace {
			*namespace = ""
		}
	}
}

// emitSync leaves out a Sync of the very folder that is being converted, which would apply itself.
func (c *converter) emitSync(d *document, sync *croftv1.Sync, p place) {
	if isRoot := c.isParent(sync.Spec.Source) && p.cluster == ""; isRoot && c.Parent.Imagined {
		c.orphan().finish(sync, p)
		c.emit(d, croftVersion, "Sync", sync)
		return
	} else if isRoot {
		d.root.report(Note, "it is left out, because the Sync that converts this folder takes its place; give that Sync its source, and any patches, variables or keys")
		return
	}
	c.finish(sync, c.avoidLineage(p))
	if ref := sync.Spec.Source.SecretRef; ref != nil && ref.Namespace != "" && (p.namespace != c.Instance || p.account != "") {
		d.root.report(Note, "its Sync reads Secret %s/%s with its own rights; grant it that, or copy the Secret to %s", ref.Namespace, ref.Name, p.namespace)
	}
	c.emit(d, croftVersion, "Sync", sync)
}

// orphan is the converter with no parent, whose sources all name their locations.
func (c *converter) orphan() *converter {
	alone := *c
	alone.Parent = nil
	return &alone
}

func (c *converter) isParent(own croftv1.Source) bool {
	return c.Parent != nil && len(c.Parent.Lineage) > 0 && source.Clean(string(own.Path)) == source.Clean(string(c.Parent.Source.Path)) &&
		own.Chart == nil && (!hasLocation(own) || sameRepository(own, c.Parent.Source) ||
		slices.ContainsFunc(c.Parent.Aliases, func(alias string) bool { return source.SameRepository(alias, urlOf(own)) }))
}

// shareSource has a source inherit its parent's location, or at least the credentials for the same repository.
func (c *converter) shareSource(own *croftv1.Source) {
	switch {
	case c.Parent == nil || !sameRepository(*own, c.Parent.Source):
	case sameRevision(*own, c.Parent.Source) && own.Verify == nil:
		*own = croftv1.Source{Path: own.Path, Remotes: own.Remotes}
	case own.SecretRef == nil && urlOf(*own) == urlOf(c.Parent.Source):
		own.SecretRef = c.Parent.Source.SecretRef.DeepCopy()
	}
}

// inputNamespaces points at the namespace of each Secret and ConfigMap that a Sync names.
func inputNamespaces(spec *croftv1.SyncSpec) (namespaces []*croftv1.DNSLabel) {
	if spec.Source.SecretRef != nil {
		namespaces = append(namespaces, &spec.Source.SecretRef.Namespace)
	}
	for _, use := range []*croftv1.SecretUse{spec.Source.Verify, spec.Decryption} {
		if use != nil {
			namespaces = append(namespaces, &use.SecretRef.Namespace)
		}
	}
	for i := range spec.Source.Remotes {
		namespaces = append(namespaces, &spec.Source.Remotes[i].SecretRef.Namespace)
	}
	for i := range spec.VarsFrom {
		namespaces = append(namespaces, &spec.VarsFrom[i].Namespace)
	}
	for i := range cmp.Or(spec.Helm, &croftv1.HelmSpec{}).ValuesFrom {
		namespaces = append(namespaces, &spec.Helm.ValuesFrom[i].Namespace)
	}
	return namespaces
}

// secretOf reads a reference to a Secret beside the document. It is nil where there is none.
func secretOf(reference *field) *croftv1.SecretReference {
	name := reference.at("name").text()
	if name == "" {
		return nil
	}
	return &croftv1.SecretReference{Namespace: croftv1.DNSLabel(reference.document.Namespace), Name: name}
}

// pathOf reads a path from the root of a source.
func pathOf(f *field) croftv1.SourcePath {
	cleaned := source.Clean(f.text())
	if cleaned == ".." || strings.HasPrefix(cleaned, "../") {
		f.fail("it leads out of the source")
	}
	return croftv1.SourcePath(cleaned)
}

func hasLocation(s croftv1.Source) bool { return urlOf(s) != "" }

func urlOf(s croftv1.Source) string {
	location, _ := source.Locate(s)
	return location.URL()
}

func sameRepository(a, b croftv1.Source) bool {
	return (a.Git != nil && b.Git != nil || a.OCI != nil && b.OCI != nil) && source.SameRepository(urlOf(a), urlOf(b))
}

func sameRevision(a, b croftv1.Source) bool {
	if a.OCI != nil {
		return a.OCI.Tag == b.OCI.Tag && a.OCI.Semver == b.OCI.Semver && a.OCI.Digest == b.OCI.Digest
	}
	name := func(git *croftv1.GitSource) string { return git.Branch + git.Tag + git.Ref }
	return name(a.Git) == name(b.Git) && a.Git.Semver == b.Git.Semver && a.Git.Commit == b.Git.Commit && (b.Git.Submodules || !a.Git.Submodules)
}

var (
	fullCommit   = regexp.MustCompile(`^[0-9a-fA-F]{40}$`)
	shortCommit  = regexp.MustCompile(`^[0-9a-f]{7,39}$`)
	versionRange = regexp.MustCompile(`[*<>=~^| ]|^v?\d+(\.\d+)?\.[xX]$`)
)

// gitAt reads a revision that may be a branch, a tag, a commit or a range.
func gitAt(url string, revision *field) *croftv1.GitSource {
	git := &croftv1.GitSource{URL: url}
	switch text := revision.text(); {
	case text == "" || text == "HEAD":
	case fullCommit.MatchString(text):
		git.Commit = text
	case shortCommit.MatchString(text):
		revision.note("it is read as a branch or a tag; if it is a commit, write all 40 digits")
		git.Ref = text
	case versionRange.MatchString(text):
		git.Semver = text
	default:
		git.Ref = text
	}
	return git
}
