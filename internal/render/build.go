package render

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"reflect"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/common"

	croftv1 "github.com/croft-dev/croft/api/v1"
	"github.com/croft-dev/croft/internal/manifest"
	"github.com/croft-dev/croft/internal/sops"
	"github.com/croft-dev/croft/internal/source"
	"github.com/croft-dev/croft/internal/vars"
)

// builder is one render, inside a worker.
type builder struct {
	link    *parentLink
	request Request
	canOpen bool

	// vars is nil unless the request has variables.
	vars         *vars.Set
	capabilities *common.Capabilities
	secrets      secrets
	passedOver   []string
}

func (b *builder) source() files { return files{link: b.link} }

func (b *builder) build() ([]manifest.Object, error) {
	dir, names, err := b.findFolder()
	if err == nil {
		err = b.gatherVars()
	}
	if err != nil {
		return nil, err
	}
	spec, isKustomized := b.request.Spec, slices.ContainsFunc(names, isKustomization)
	if spec.Helm != nil && spec.Helm.Chart != nil {
		isKustomized, names = false, []string{chartFile}
	}
	isChart := !isKustomized && slices.Contains(names, chartFile)
	var objects []manifest.Object
	switch {
	case !isChart && spec.Helm != nil && (spec.Helm.ReleaseName == "" || !reflect.DeepEqual(*spec.Helm, croftv1.HelmSpec{ReleaseName: spec.Helm.ReleaseName})):
		// A release's name alone is for whatever may prove to be a chart.
		err = fmt.Errorf("helm is set, but %s is not a chart: it needs a Chart.yaml, and no kustomization", dir)
	case isKustomized:
		objects, err = b.kustomize(dir, spec.Kustomize)
	case isChart:
		objects, err = b.release(dir)
	default:
		objects, err = b.folder(dir)
	}
	if err == nil && !isKustomized && spec.Kustomize != nil {
		objects, err = b.overlay(dir, objects, spec.Kustomize)
	}
	if err != nil || isChart || b.vars == nil {
		return objects, err
	}
	return b.substitute(objects)
}

func (b *builder) findFolder() (dir string, names []string, err error) {
	dir = source.Clean(b.request.Path)
	info, err := b.source().Stat(dir)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return "", nil, fmt.Errorf("the path %s does not exist in the source", dir)
	case err != nil:
		return "", nil, err
	case !info.Dir:
		return "", nil, fmt.Errorf("the path %s is a file; name its folder, %s", dir, path.Dir(dir))
	}
	names, err = b.source().List(info.Real)
	return info.Real, names, err
}

// data is nil for an optional object that does not exist.
func (b *builder) data(field string, reference croftv1.DataReference) (map[string][]byte, error) {
	data, exists := b.request.Data[DataKey(reference)]
	if !exists && !reference.Optional {
		return nil, fmt.Errorf("%s: %s does not exist", field, DataKey(reference))
	}
	return data, nil
}

func (b *builder) gatherVars() error {
	spec, values := b.request.Spec, map[string]string{}
	if len(spec.Vars)+len(spec.VarsFrom) == 0 {
		return nil
	}
	for _, reference := range spec.VarsFrom {
		data, err := b.data("varsFrom", reference)
		if err != nil {
			return err
		}
		for name, value := range data {
			// A value piped in from echo or a file ends in a newline.
			if values[name] = strings.TrimRight(string(value), "\r\n"); reference.Kind == manifest.SecretKind.Kind {
				b.secrets.add(values[name], minSecret)
			}
		}
	}
	maps.Copy(values, spec.Vars)
	b.vars = vars.New(values)
	b.vars.AllowUnset = spec.AllowUnsetVars
	return nil
}

func (b *builder) substitute(objects []manifest.Object) ([]manifest.Object, error) {
	substituted := make([]manifest.Object, 0, len(objects))
	for _, object := range objects {
		found, err := b.vars.Object(object)
		if err != nil {
			return nil, err
		}
		substituted = append(substituted, found...)
	}
	return substituted, nil
}

// read decrypts a file before anything else can change it, so that its MAC holds. A remote's files are not ours to open.
func (b *builder) read(tree files, name string) ([]byte, error) {
	data, err := tree.Read(name)
	if err != nil {
		return nil, err
	}
	if text := manifest.Text(data); b.canOpen && tree.key == "" && sops.Encrypted(text) {
		opened, err := sops.Decrypt(name, text, func(wrapped []string) ([]byte, error) {
			reply, err := b.link.ask(question{Op: opUnwrap, Arguments: wrapped})
			return reply.Data, err
		})
		if err != nil {
			return nil, fmt.Errorf("%s: %w", tree.show(name), err)
		}
		for _, secret := range opened.Secrets {
			b.secrets.add(secret, minSecret)
		}
		data = opened.Data
	}
	if b.vars != nil {
		b.vars.Learn(data)
	}
	return data, nil
}
