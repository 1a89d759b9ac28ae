package helm

import (
	"encoding/json"
	"maps"
	"path"
	"slices"
	"strings"

	chart "helm.sh/helm/v4/pkg/chart/v2"

	"github.com/croft-dev/croft/internal/delivery/render"
	"github.com/croft-dev/croft/internal/kube/manifest"
)

// collect reads the objects that a chart's crds folders and templates give.
func (r Release) collect(b *render.Build, loaded *chart.Chart, outputs map[string]string) ([]manifest.Object, error) {
	read := func(name, output, text string) ([]manifest.Object, error) {
		text = strings.ReplaceAll(text, "\r\n", "\n")
		file := r.Tree.Show(path.Join(r.Dir, strings.TrimPrefix(name, loaded.Name()+"/")))
		found, err := manifest.ReadOutput(manifest.Origin{File: file, Chart: manifest.Chart{Name: loaded.Name()}}, output, text)
		return withLines(b.Objects(file, found), text), err
	}
	var objects []manifest.Object
	templates, defined := templatesOf(loaded), map[manifest.Ref]bool{}
	for _, name := range slices.Sorted(maps.Keys(outputs)) {
		if strings.HasSuffix(name, "NOTES.txt") {
			continue
		}
		found, err := read(name, outputs[name], templates[name])
		if err != nil {
			return nil, err
		}
		for _, object := range found {
			hook, isHook := object.Metadata().Annotations[manifest.HelmHookAnnotation]
			object.Origin.Chart.Test = r.tests && strings.Contains(strings.ToLower(hook), "test")
			if !isHook {
				defined[object.Ref] = true
			}
			if !isHook && r.installs {
				object.Origin.Chart.Release = r.Namespace + "/" + r.Name
			}
			objects = append(objects, object)
		}
	}
	if !r.WithCRDs {
		return objects, nil
	}
	// Helm passes over a CRD that exists, as one does that another of its charts has brought.
	var crds []manifest.Object
	for _, crd := range loaded.CRDObjects() {
		text := string(manifest.Text(crd.File.Data))
		found, err := read(crd.Filename, withSeparators(text), text)
		if err != nil {
			return nil, err
		}
		for _, object := range found {
			if !defined[object.Ref] {
				defined[object.Ref], crds = true, append(crds, object)
			}
		}
	}
	return append(crds, objects...), nil
}

// withSeparators turns a stream of JSON objects, which Helm reads in crds, into YAML documents. It leaves other text as it is.
func withSeparators(text string) string {
	var documents []string
	for decoder := json.NewDecoder(strings.NewReader(text)); decoder.More(); {
		var document json.RawMessage
		if decoder.Decode(&document) != nil {
			return text
		}
		documents = append(documents, string(document))
	}
	return strings.Join(documents, "\n---\n")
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
