// Package install renders Croft's Helm chart, and applies it without Helm.
package install

import (
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/common"
	chartutil "helm.sh/helm/v4/pkg/chart/common/util"
	"helm.sh/helm/v4/pkg/chart/loader/archive"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	"helm.sh/helm/v4/pkg/engine"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/croft-dev/croft/charts"
	"github.com/croft-dev/croft/internal/manifest"
)

// DefaultNamespace is where Croft is installed unless another is named.
const DefaultNamespace = "croft-system"

// Options choose what is installed.
type Options struct {
	Namespace       string
	WatchNamespaces []string
	// Controller includes the Deployment and its Service.
	Controller bool
	// Image is REPOSITORY[:TAG]. Empty means the chart's default.
	Image string
}

// Objects renders the chart, with the instance's namespace, in the order in which to apply it.
func Objects(options Options) ([]manifest.Object, error) {
	for _, name := range append([]string{options.Namespace}, options.WatchNamespaces...) {
		if problems := validation.IsDNS1123Label(name); len(problems) > 0 {
			return nil, fmt.Errorf("%q is not a namespace's name: %s", name, problems[0])
		}
	}
	rendered, err := renderChart(options)
	if err != nil {
		return nil, fmt.Errorf("rendering the chart: %w", err)
	}
	rendered["namespace.yaml"] = fmt.Sprintf("{apiVersion: v1, kind: Namespace, metadata: {name: %q}}", options.Namespace)
	var objects []manifest.Object
	for _, name := range slices.Sorted(maps.Keys(rendered)) {
		if !strings.HasSuffix(name, ".yaml") {
			continue
		}
		found, err := manifest.Parse(name, []byte(rendered[name]))
		if err != nil {
			return nil, err
		}
		objects = append(objects, found...)
	}
	slices.SortStableFunc(objects, func(a, b manifest.Object) int { return rank(a.Kind) - rank(b.Kind) })
	return objects, nil
}

// rank puts each guard before the rights that it guards.
func rank(kind string) int {
	order := []string{"Namespace", "CustomResourceDefinition", "ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding",
		"ServiceAccount", "ConfigMap", "ClusterRole", "Role", "ClusterRoleBinding", "RoleBinding"}
	if index := slices.Index(order, kind); index >= 0 {
		return index
	}
	return len(order)
}

func renderChart(options Options) (map[string]string, error) {
	var files []*archive.BufferedFile
	err := fs.WalkDir(charts.FS, "croft", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := charts.FS.ReadFile(name)
		files = append(files, &archive.BufferedFile{Name: strings.TrimPrefix(name, "croft/"), Data: data})
		return err
	})
	if err != nil {
		return nil, err
	}
	chart, err := loader.LoadFiles(files)
	if err != nil {
		return nil, err
	}
	release := common.ReleaseOptions{Name: "croft", Namespace: options.Namespace, IsInstall: true}
	values, err := chartutil.ToRenderValues(chart, options.values(), release, common.DefaultCapabilities)
	if err != nil {
		return nil, err
	}
	return engine.Render(chart, values)
}

func (o Options) values() map[string]any {
	watched := make([]any, len(o.WatchNamespaces))
	for i, name := range o.WatchNamespaces {
		watched[i] = name
	}
	values := map[string]any{"controller": map[string]any{"enabled": o.Controller}, "watchNamespaces": watched}
	if o.Image != "" {
		repository, tag := o.Image, ""
		if colon := strings.LastIndex(o.Image, ":"); colon > strings.LastIndex(o.Image, "/") {
			repository, tag = o.Image[:colon], o.Image[colon+1:]
		}
		values["image"] = map[string]any{"repository": repository, "tag": tag}
	}
	return values
}
