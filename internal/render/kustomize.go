package render

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"strings"

	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/openapi"

	"github.com/croft-dev/croft/internal/manifest"
)

func buildKustomization(tree files, dir string) ([]manifest.Object, error) {
	disk := &kustomizeDisk{tree: tree, top: dir, read: map[string][]byte{}}
	defer func() {
		// A kustomization's own schema is process-global, and must not reach the next render.
		if disk.customSchema {
			openapi.ResetOpenAPI()
		}
	}()
	options := krusty.MakeDefaultOptions()
	// The view is the boundary; within it a kustomization may read any file.
	options.LoadRestrictions = types.LoadRestrictionsNone
	built, err := krusty.MakeKustomizer(options).Run(disk, path.Join(mountPoint, dir))
	if err != nil {
		return nil, disk.explain(err)
	}
	var objects []manifest.Object
	lines := lineIndex{read: disk.read, parsed: map[string][]manifest.Object{}}
	for _, item := range built.Resources() {
		file, err := disk.takeOrigin(item)
		if err != nil {
			return nil, err
		}
		data, err := item.MarshalJSON()
		if err != nil {
			return nil, fmt.Errorf("%s: %w", file, err)
		}
		found, err := manifest.Parse(file, data)
		if err != nil {
			return nil, err
		}
		for _, object := range found {
			object.Origin.Line = lines.find(object)
			objects = append(objects, object)
		}
	}
	return objects, nil
}

// takeOrigin returns the file that a resource came from, and removes the annotation that says so unless the user asked for it.
func (d *kustomizeDisk) takeOrigin(item *resource.Resource) (string, error) {
	origin, err := item.GetOrigin()
	if err != nil || origin == nil {
		return d.top, err
	}
	if d.addedOrigins {
		err = item.SetOrigin(nil)
	}
	return path.Join(d.top, cmp.Or(origin.Path, origin.ConfiguredIn)), err
}

// explain prefers a cause with file and line to kustomize's own chain of wrapped errors.
func (d *kustomizeDisk) explain(err error) error {
	if d.refused != nil {
		return d.refused
	}
	message := strings.ReplaceAll(err.Error(), mountPoint+"/", "")
	if isManifest(d.last) {
		if _, parseErr := manifest.Parse(d.last, d.read[d.last]); parseErr != nil && strings.Contains(message, path.Base(d.last)) {
			return parseErr
		}
	}
	if d.missing != "" && strings.Contains(message, d.missing+": file does not exist") {
		return fmt.Errorf("the kustomization in %s refers to %s, which does not exist", d.top, d.missing)
	}
	return errors.New("kustomize: " + message)
}

// lineIndex finds the line on which a built object was written.
type lineIndex struct {
	read   map[string][]byte
	parsed map[string][]manifest.Object
}

func (l lineIndex) find(built manifest.Object) int {
	file := built.Origin.File
	if _, done := l.parsed[file]; !done {
		l.parsed[file], _ = manifest.Parse(file, l.read[file])
	}
	// An overlay may have added a prefix or a suffix, so the longest name within the built one wins.
	var best manifest.Object
	for _, written := range l.parsed[file] {
		if written.Kind == built.Kind && strings.Contains(built.Name, written.Name) && len(written.Name) > len(best.Name) {
			best = written
		}
	}
	return best.Origin.Line
}
