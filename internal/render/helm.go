package render

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"text/template"

	"helm.sh/helm/v4/pkg/chart/common"
	commonutil "helm.sh/helm/v4/pkg/chart/common/util"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	"helm.sh/helm/v4/pkg/engine"
	kjson "k8s.io/apimachinery/pkg/util/json"

	croftv1 "github.com/croft-dev/croft/api/v1"
	"github.com/croft-dev/croft/internal/manifest"
	"github.com/croft-dev/croft/internal/source"
)

// defaultKubeVersion is what a chart sees with no cluster. Helm's own default depends on how the program was built.
const defaultKubeVersion = "v1.37.0"

// release is one use of a chart.
type release struct {
	tree            files
	dir             string
	name, namespace string
	values          map[string]any

	withCRDs, skipSchema bool
	// kubeVersion replaces the cluster's, and apiVersions add to the cluster's.
	kubeVersion string
	apiVersions []string
}

// release renders the chart at a Sync's path.
func (b *builder) release(dir string) ([]manifest.Object, error) {
	spec := *cmp.Or(b.request.Spec.Helm, &croftv1.HelmSpec{})
	values, err := b.syncValues(dir, spec)
	if err != nil {
		return nil, err
	}
	tree := b.source()
	if spec.Chart != nil {
		tree, dir = b.link.remote(source.Address{Chart: spec.Chart}), "."
	}
	return b.renderChart(release{
		tree: tree, dir: dir, name: cmp.Or(spec.ReleaseName, b.request.Name), namespace: b.request.Namespace,
		values: values, withCRDs: !spec.SkipCRDs, skipSchema: spec.SkipSchemaValidation,
	})
}

func (b *builder) renderChart(r release) ([]manifest.Object, error) {
	loaded, err := b.loadChart(r.tree, r.dir, 0)
	if err != nil {
		return nil, err
	}
	values, err := b.renderValues(loaded, r)
	if err != nil {
		return nil, err
	}
	helm := engine.Engine{CustomTemplateFuncs: template.FuncMap{"lookup": b.lookup}}
	outputs, err := helm.RenderWithContext(context.Background(), loaded, values)
	if err != nil {
		// Helm starts its paths with the chart's name, and people look for the folder.
		folder := strings.TrimSuffix(r.tree.show(path.Join(r.dir, "templates")), "templates")
		return nil, fmt.Errorf("helm: %s", strings.NewReplacer("/"+loaded.Name()+"/", "/"+loaded.Name()+"/", loaded.Name()+"/templates/", folder+"templates/").Replace(err.Error()))
	}
	return r.collect(loaded, outputs)
}

func (b *builder) renderValues(loaded *chart.Chart, r release) (common.Values, error) {
	if loaded.Metadata.Type == "library" {
		return nil, fmt.Errorf("%s is a library chart, which has nothing to install", r.tree.show(r.dir))
	}
	if err := chartutil.ValidateReleaseName(r.name); err != nil {
		return nil, fmt.Errorf("%q cannot name a release, which takes at most 53 of a-z, 0-9, - and .; set releaseName", r.name)
	}
	capabilities, err := b.capabilitiesFor(r)
	if err != nil {
		return nil, err
	}
	if needed := loaded.Metadata.KubeVersion; needed != "" && !chartutil.IsCompatibleRange(needed, capabilities.KubeVersion.String()) {
		return nil, fmt.Errorf("the chart %s needs Kubernetes %s, and the cluster has %s", loaded.Name(), needed, capabilities.KubeVersion.Version)
	}
	if err := chartutil.ProcessDependencies(loaded, r.values); err != nil {
		return nil, fmt.Errorf("the dependencies of the chart %s: %w", loaded.Name(), err)
	}
	previous := b.request.Previous
	options := common.ReleaseOptions{Name: r.name, Namespace: r.namespace, Revision: previous + 1, IsInstall: previous == 0, IsUpgrade: previous > 0}
	values, err := commonutil.ToRenderValuesWithSchemaValidation(loaded, r.values, options, capabilities, true)
	if err != nil || r.skipSchema {
		return values, err
	}
	merged, _ := values["Values"].(common.Values)
	return values, validate(loaded, merged.AsMap())
}

func (b *builder) capabilitiesFor(r release) (*common.Capabilities, error) {
	if b.capabilities == nil {
		reply, err := b.link.ask(question{Op: opCapabilities})
		if err != nil {
			return nil, fmt.Errorf("asking what the cluster serves: %w", err)
		}
		b.capabilities = common.DefaultCapabilities.Copy()
		if b.capabilities.KubeVersion.Version = cmp.Or(string(reply.Data), defaultKubeVersion); len(reply.Names) > 0 {
			b.capabilities.APIVersions = reply.Names
		}
	}
	capabilities := b.capabilities.Copy()
	version, err := common.ParseKubeVersion(cmp.Or(r.kubeVersion, capabilities.KubeVersion.Version))
	if err != nil {
		return nil, fmt.Errorf("kubeVersion: %w", err)
	}
	capabilities.KubeVersion, capabilities.APIVersions = *version, append(slices.Clip(capabilities.APIVersions), r.apiVersions...)
	return capabilities, nil
}

func (b *builder) lookup(apiVersion, kind, namespace, name string) (map[string]any, error) {
	found := map[string]any{}
	reply, err := b.link.ask(question{Op: opLookup, Arguments: []string{apiVersion, kind, namespace, name}})
	if err != nil || len(reply.Data) == 0 {
		return found, err
	}
	if err = kjson.Unmarshal(reply.Data, &found); kind == manifest.SecretKind.Kind {
		b.secrets.addSecret(found)
	}
	return found, err
}

func (r release) collect(loaded *chart.Chart, outputs map[string]string) ([]manifest.Object, error) {
	fileOf := func(name string) string {
		return r.tree.show(path.Join(r.dir, strings.TrimPrefix(name, loaded.Name()+"/")))
	}
	var objects []manifest.Object
	// A chart that is used under two aliases brings its CRDs twice.
	seen := map[string]bool{}
	for _, crd := range loaded.CRDObjects() {
		if text := string(crd.File.Data); r.withCRDs && !seen[text] {
			found, err := manifest.ParseOutput(fileOf(crd.Filename), text)
			if err != nil {
				return nil, err
			}
			objects, seen[text] = append(objects, withLines(found, text)...), true
		}
	}
	templates := templatesOf(loaded)
	for _, name := range slices.Sorted(maps.Keys(outputs)) {
		if strings.HasSuffix(name, "NOTES.txt") {
			continue
		}
		found, err := manifest.ParseOutput(fileOf(name), outputs[name])
		if err != nil {
			return nil, err
		}
		objects = append(objects, withLines(found, templates[name])...)
	}
	return objects, nil
}

func templatesOf(loaded *chart.Chart) map[string]string {
	templates := map[string]string{}
	for _, file := range loaded.Templates {
		templates[path.Join(loaded.ChartFullPath(), file.Name)] = string(file.Data)
	}
	for _, dependency := range loaded.Dependencies() {
		maps.Copy(templates, templatesOf(dependency))
	}
	return templates
}

// withLines gives each object the line of its kind in the template, where there is no doubt which that is.
func withLines(objects []manifest.Object, text string) []manifest.Object {
	lines, total, taken := map[string][]int{}, map[string]int{}, map[string]int{}
	for i, line := range strings.Split(text, "\n") {
		if kind, isKind := strings.CutPrefix(line, "kind:"); isKind {
			kind = strings.Trim(kind, ` "'`)
			lines[kind] = append(lines[kind], i+1)
		}
	}
	for _, object := range objects {
		total[object.Kind]++
	}
	for i, object := range objects {
		if written := lines[object.Kind]; len(written) == 1 || len(written) == total[object.Kind] {
			objects[i].Origin.Line = written[taken[object.Kind]%len(written)]
			taken[object.Kind]++
		}
	}
	return objects
}
