package convert

import (
	"cmp"
	"encoding/json"
	"path"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/v2/loader"
	"helm.sh/helm/v4/pkg/strvals"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	croftv1 "github.com/croft-dev/croft/api/v1"
	"github.com/croft-dev/croft/internal/manifest"
)

// sourceList is an Application's sources. One with only a ref is not rendered, and lends its files to the others.
type sourceList struct {
	all, rendered []*field
	byRef         map[string]*field
}

func argoSources(spec *field) sourceList {
	list := sourceList{all: spec.at("sources").items(), byRef: map[string]*field{}}
	if single := spec.at("source"); len(list.all) > 0 {
		single.note("Argo CD passed over it, since sources is set; remove it")
	} else if single.set() {
		list.all = []*field{single}
	} else if !spec.at("sourceHydrator").set() {
		single.report(Error, "is missing")
	}
	for _, from := range list.all {
		from.pass("name")
		ref := from.at("ref").text()
		if list.byRef[ref] = from; ref == "" || from.at("path").text()+from.at("chart").text() != "" {
			list.rendered = append(list.rendered, from)
		}
	}
	if len(list.rendered) > 1 {
		spec.at("sources").report(Note, "each source becomes a Sync, NAME, NAME-2 and so on; no two may hold the same object")
	}
	return list
}

func (c *converter) argoLocation(from *field) croftv1.Source {
	url, revision := from.at("repoURL").required(), from.at("targetRevision")
	made := croftv1.Source{SecretRef: c.repositorySecret(from.at("repoURL"))}
	switch chart := from.at("chart").text(); {
	case chart != "":
		if !strings.Contains(url, "://") && !isTemplated(url) {
			url = "oci://" + url
		}
		made.Chart = &croftv1.ChartSource{Repo: url, Name: chart, Version: strings.TrimPrefix(revision.text(), "*")}
		from.pass("path")
		return made
	case strings.HasPrefix(url, "oci://"):
		made.OCI = &croftv1.OCISource{URL: url, Tag: revision.text()}
		if strings.HasPrefix(revision.text(), "sha256:") {
			made.OCI = &croftv1.OCISource{URL: url, Digest: revision.text()}
		} else if versionRange.MatchString(revision.text()) {
			made.OCI = &croftv1.OCISource{URL: url, Semver: revision.text()}
		}
	default:
		made.Git = gitAt(url, revision)
	}
	made.Path = pathOf(from.at("path"))
	return made
}

// repositorySecret finds the credentials that Argo CD would use: a repository's own, or else the longest template.
func (c *converter) repositorySecret(url *field) (found *croftv1.SecretReference) {
	var best outline
	for _, object := range c.byKind[manifest.SecretKind] {
		secret := readOutline(object)
		isOwn := secret.Metadata.Labels[argoSecretLabel] == "repository" && bareURL(secret.URL) == bareURL(url.text())
		isTemplate := secret.Metadata.Labels[argoSecretLabel] == "repo-creds" && strings.HasPrefix(bareURL(url.text()), bareURL(secret.URL))
		hasKey := slices.ContainsFunc(secret.Keys, func(key string) bool {
			return slices.Contains([]string{"password", "sshPrivateKey", "githubAppPrivateKey", "bearerToken"}, key)
		})
		if (isOwn || isTemplate) && hasKey && len(secret.URL) > len(best.URL) && (object.Namespace == url.document.Namespace || slices.Contains(toolNamespaces, object.Namespace)) {
			best, found = secret, &croftv1.SecretReference{Namespace: croftv1.DNSLabel(object.Namespace), Name: object.Name}
		}
	}
	if slices.Contains(best.Keys, "sshPrivateKey") && !slices.Contains(best.Keys, "identity") {
		url.note("add the keys identity, with the private key, and known_hosts to Secret %s/%s", found.Namespace, found.Name)
	}
	return found
}

func (c *converter) readArgoSource(from *field, sources sourceList, name string, made *croftv1.SyncSpec) {
	made.Source = c.argoLocation(from)
	from.at("plugin").fail("Croft runs no plugin; render in CI, and publish the result with croft push")
	from.at("ksonnet").fail("Croft cannot render Ksonnet; render in CI, and publish the result with croft push")
	directory := from.at("directory")
	if jsonnet := directory.at("jsonnet"); jsonnet.set() {
		jsonnet.fail("Croft cannot render Jsonnet; render in CI, and publish the result with croft push")
	}
	made.Kustomize = unlessEmpty(argoKustomize(from.at("kustomize")))
	if helm := from.at("helm"); helm.exists() || made.Source.Chart != nil {
		made.Helm = argoHelm(helm, name)
		c.readValueFiles(helm.at("valueFiles"), sources, made)
		if namespace := helm.at("namespace"); namespace.text() != string(made.TargetNamespace) {
			namespace.note("the chart is rendered for the destination's namespace")
		}
		return
	}
	made.Files = unlessEmpty(croftv1.FilesSpec{TopOnly: !directory.at("recurse").flag(), Include: directory.at("include").text(), Exclude: directory.at("exclude").text()})
}

func argoHelm(helm *field, name string) *croftv1.HelmSpec {
	made := &croftv1.HelmSpec{
		ReleaseName: cmp.Or(helm.at("releaseName").text(), name), SkipCRDs: helm.at("skipCrds").flag(),
		SkipSchemaValidation: helm.at("skipSchemaValidation").flag(), SkipMissingValuesFiles: helm.at("ignoreMissingValueFiles").flag(),
	}
	values, err := loader.LoadValues(strings.NewReader(helm.at("values").text()))
	if err != nil {
		// The parser's words may quote a secret.
		helm.at("values").fail("it is not a valid YAML map")
		values = map[string]any{}
	}
	if object := helm.at("valuesObject"); object.set() {
		helm.at("values").note("Argo CD passed over it, since valuesObject is set; remove it")
		values = decode[map[string]any](object)
	}
	for _, parameter := range helm.at("parameters").items() {
		parse, value := strvals.ParseInto, parameter.at("value").text()
		if parameter.at("forceString").flag() {
			parse = strvals.ParseIntoString
		}
		if strings.Contains(value, "$ARGOCD_") || strings.Contains(value, "${ARGOCD_") {
			parameter.fail("Croft has no build environment; write the value out")
		}
		// Argo CD reads commas as a list only within braces.
		if !strings.HasPrefix(value, "{") || !strings.HasSuffix(value, "}") {
			value = strings.ReplaceAll(strings.ReplaceAll(value, `\,`, ","), ",", `\,`)
		}
		if values == nil || parse(parameter.at("name").required()+"="+value, values) != nil {
			parameter.fail("Helm cannot set this name")
		}
	}
	if len(values) > 0 {
		data, _ := json.Marshal(values) // It was decoded from YAML or JSON.
		made.Values = &apiextensionsv1.JSON{Raw: data}
	}
	helm.pass("skipTests", "version")
	helm.at("fileParameters").fail("put the file in a ConfigMap, and name it in helm.valuesFrom with a targetPath")
	helm.at("passCredentials").note("credentials go only to the repository's own server; for another, add source.remotes")
	helm.at("kubeVersion").note("a chart sees the cluster's own version")
	helm.at("apiVersions").note("a chart sees the cluster's own APIs")
	return made
}

// readValueFiles turns a chart with files from another source round: that source is the Sync's, and names the chart.
func (c *converter) readValueFiles(files *field, sources sourceList, made *croftv1.SyncSpec) {
	own, lender, ownFiles := made.Source, "", false
	for _, file := range files.items() {
		ref, rest, _ := strings.Cut(strings.TrimPrefix(file.text(), "$"), "/")
		if !strings.HasPrefix(file.text(), "$") || strings.HasPrefix(file.text(), "${") {
			if ownFiles = true; strings.Contains(file.text(), "://") || strings.ContainsAny(file.text(), "*?") {
				file.fail("a values file is one file of the source; commit it, and name it in full")
			}
			made.Helm.ValuesFiles = append(made.Helm.ValuesFiles, file.text())
			continue
		}
		if lender = cmp.Or(lender, ref); sources.byRef[ref] == nil || lender != ref {
			file.fail("values files can come from one other source, whose ref is set")
			return
		}
		made.Helm.ValuesFiles = append(made.Helm.ValuesFiles, path.Join("/", rest))
	}
	if lender == "" {
		return
	}
	switch lent := c.argoLocation(sources.byRef[lender]); {
	case sameRepository(own, lent) && sameRevision(own, lent):
	case own.Chart == nil || ownFiles:
		files.fail("only a chart from a Helm repository can take files from another source, and then no others; move them together")
	default:
		made.Source, made.Helm.Chart = lent, own.Chart
		if made.Source.Path = "."; own.SecretRef != nil {
			made.Source.Remotes = []croftv1.RemoteAccess{{URL: own.Chart.Repo, SecretRef: *own.SecretRef}}
		}
	}
}

func argoKustomize(from *field) croftv1.KustomizeSpec {
	made := croftv1.KustomizeSpec{
		Namespace: from.at("namespace").text(), NamePrefix: from.at("namePrefix").text(), NameSuffix: from.at("nameSuffix").text(),
		CommonAnnotations: from.at("commonAnnotations").textMap(), Components: from.at("components").texts(),
	}
	withSelectors, withTemplates := !from.at("labelWithoutSelector").flag(), from.at("labelIncludeTemplates").flag()
	if labels := from.at("commonLabels").textMap(); labels != nil {
		made.Labels = []croftv1.Labels{{Pairs: labels, IncludeSelectors: withSelectors, IncludeTemplates: withTemplates}}
	}
	for _, image := range from.at("images").texts() {
		made.Images = append(made.Images, imageOverride(image))
	}
	for _, entry := range from.at("replicas").items() {
		var count int64
		if err := json.Unmarshal([]byte(entry.at("count").text()), &count); err != nil {
			entry.fail("count must be a number")
		}
		made.Replicas = append(made.Replicas, croftv1.Replicas{Name: entry.at("name").required(), Count: count})
	}
	for _, entry := range from.at("patches").items() {
		entry.at("path").fail("write the patch inline, or in the kustomization.yaml")
		entry.at("options").fail("write this patch in the kustomization.yaml")
		made.Patches = append(made.Patches, croftv1.Patch{Patch: entry.at("patch").text(), Target: decode[*croftv1.PatchTarget](entry.at("target"))})
	}
	from.pass("forceCommonLabels", "forceCommonAnnotations")
	from.at("version").note("Croft has one version of Kustomize built in; compare with croft diff")
	from.at("commonAnnotationsEnvsubst").note("Croft has no build environment; write the values out")
	from.at("ignoreMissingComponents").note("a missing component is an error; remove it from the list")
	return made
}

// imageOverride reads [NAME=]NEW[:TAG][@DIGEST].
func imageOverride(text string) croftv1.Image {
	name, replacement, renames := strings.Cut(text, "=")
	if !renames {
		replacement = name
	}
	image := croftv1.Image{Name: name}
	image.NewName, image.Digest, _ = strings.Cut(replacement, "@")
	if colon := strings.LastIndex(image.NewName, ":"); colon > strings.LastIndex(image.NewName, "/") {
		image.NewName, image.NewTag = image.NewName[:colon], image.NewName[colon+1:]
	}
	if !renames {
		image.Name, image.NewName = image.NewName, ""
	}
	return image
}
