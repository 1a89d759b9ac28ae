package convert

import (
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	croftv1 "github.com/croft-dev/croft/api/v1"
	"github.com/croft-dev/croft/internal/manifest"
	"github.com/croft-dev/croft/internal/source"
)

var (
	toolChart      = regexp.MustCompile(`^(capsule|capsule-proxy|capsule-addon-fluxcd|argo-cd|flux2|flux-operator|flux-instance)(-v?\d.*)?$`)
	toolRepository = regexp.MustCompile(`/((projectcapsule|clastix)/capsule(-proxy)?|argoproj/argo-cd|fluxcd/(flux2|flux-manifests))$`)
)

const leftOutAsInstallation = "it installs the old tool, and is left out; uninstall that by hand once everything has moved"

// installsTool reports whether a source is one of the old tools themselves.
func installsTool(from croftv1.Source) bool {
	if from.Chart != nil {
		return toolChart.MatchString(from.Chart.Name)
	}
	address := source.NormalURL(urlOf(from))
	return toolRepository.MatchString(address) || from.OCI != nil && toolChart.MatchString(address[strings.LastIndex(address, "/")+1:]) && strings.Contains(address, "chart")
}

// installation gathers, by file, the objects that install an old tool.
type installation map[string][]manifest.Object

func (i installation) take(object manifest.Object) bool {
	if !isInstallation(object) {
		return false
	}
	i[object.Origin.File] = append(i[object.Origin.File], object)
	return true
}

// isInstallation spares namespaces and credentials, which converted Syncs still use, and the kinds that are converted.
func isInstallation(object manifest.Object) bool {
	labels := object.Metadata().Labels
	switch name := object.GroupKind(); {
	case name == manifest.NamespaceKind, kinds[name].convert != nil, labels[argoSecretLabel] != "":
		return false
	case name == manifest.CRDKind:
		var crd struct {
			Spec struct {
				Group string
				Names struct{ Kind string }
			}
		}
		return json.Unmarshal(object.JSON, &crd) == nil && isForeign(schema.GroupKind{Group: crd.Spec.Group, Kind: crd.Spec.Names.Kind})
	}
	return slices.Contains([]string{"flux", "argocd"}, labels["app.kubernetes.io/part-of"]) ||
		toolChart.MatchString(labels["helm.sh/chart"]) || labels[configMgmtGroup+"/system"] == "true"
}

func (i installation) report() (report Report) {
	for _, file := range slices.Sorted(maps.Keys(i)) {
		first, message := i[file][0], leftOutAsInstallation
		if more := len(i[file]) - 1; more > 0 {
			message = fmt.Sprintf("it and %d more in this file install the old tool, and are left out; uninstall that by hand once everything has moved", more)
		}
		report = append(report, Finding{Origin: first.Origin, Object: first.Ref, Message: message})
	}
	return report
}

// addBootstrapNamespaces makes the namespaces that the old tool's bootstrap would have, where objects still need them.
func (c *converter) addBootstrapNamespaces() {
	for _, name := range toolNamespaces {
		needs := func(object manifest.Object) bool { return object.Namespace == name }
		if _, defined := c.byRef[manifest.RefTo(manifest.NamespaceKind, "", name)]; defined || !c.Platform || c.Parent == nil {
			continue
		}
		if objects := c.result.Objects(); slices.ContainsFunc(objects, needs) {
			c.made = nil
			c.emit(open(objects[slices.IndexFunc(objects, needs)]), "v1", "Namespace", sharedNamespace(name, nil))
			c.result.Made = append(c.result.Made, c.made...)
		}
	}
}

// sharedNamespace is one that no file defines, so no file's removal may delete it.
func sharedNamespace(name string, labels map[string]string) *corev1.Namespace {
	return &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{
		Name: name, Labels: labels, Annotations: keptForEver(nil),
	}}
}

// keptForEver adds the annotations with which no Sync deletes an object.
func keptForEver(annotations map[string]string) map[string]string {
	return withEntry(withEntry(annotations, "croft.dev/prune", "keep"), "croft.dev/delete", "keep")
}

// toolValues lists the values of each HelmRelease or Application that installs one of the old tools' charts.
// Such a release is left out, but its values may hold limits.
func (c *converter) toolValues(chart string) []*field {
	if c.installed == nil {
		c.installed = map[string][]*field{}
		for _, d := range c.all(helmReleaseKind) {
			name := path.Base(d.spec.at("chart", "spec", "chart").text())
			if from := c.releaseSource(d, &croftv1.HelmSpec{}); from.Chart != nil {
				name = from.Chart.Name
			}
			c.keepValues(d, name, decode[*apiextensionsv1.JSON](d.spec.at("values")))
		}
		for _, d := range c.all(applicationKind) {
			for _, from := range argoSources(d.spec).rendered {
				if name := from.at("chart").text(); toolChart.MatchString(name) {
					c.keepValues(d, name, argoHelm(from.at("helm"), name).Values)
				}
			}
		}
	}
	return c.installed[chart]
}

func (c *converter) keepValues(d *document, chart string, values *apiextensionsv1.JSON) {
	if values != nil && toolChart.MatchString(chart) {
		c.installed[chart] = append(c.installed[chart], open(manifest.Object{Ref: d.Ref, Origin: d.Origin, JSON: values.Raw}).root)
	}
}
