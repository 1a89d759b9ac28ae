package render

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	sigsyaml "sigs.k8s.io/yaml"

	"github.com/croft-dev/croft/internal/manifest"
)

// mountPoint is where kustomize sees the source. It is not the root, so that a path that leaves the source can be told.
const mountPoint = "/source"

var errReadOnly = errors.New("a source is read-only")

// kustomizeDisk shows a source to kustomize.
type kustomizeDisk struct {
	tree files
	// top is the folder of the kustomization that is being built.
	top string

	read          map[string][]byte
	last, missing string
	refused       error
	addedOrigins  bool
	customSchema  bool
}

var _ filesys.FileSystem = (*kustomizeDisk)(nil)

func (d *kustomizeDisk) locate(name string) (resolved string, isDir bool, err error) {
	inside, ok := strings.CutPrefix(path.Clean(name)+"/", mountPoint+"/")
	if !ok {
		d.refused = fmt.Errorf("the kustomization in %s refers to a path that leads out of the source", d.top)
		return "", false, d.refused
	}
	info, err := d.tree.Stat(inside)
	if errors.Is(err, fs.ErrNotExist) {
		if !isKustomization(path.Base(name)) {
			d.missing = path.Clean(inside)
		}
	} else if err != nil {
		d.refused = err
	}
	return info.Real, info.Dir, err
}

func (d *kustomizeDisk) ReadFile(name string) ([]byte, error) {
	resolved, isDir, err := d.locate(name)
	if err != nil {
		return nil, err
	}
	if isDir {
		return nil, fmt.Errorf("%s is a folder", resolved)
	}
	data, err := d.tree.Read(resolved)
	if err != nil {
		d.refused = err
		return nil, err
	}
	// A generator takes its files byte for byte, so only what no YAML parser could read is changed.
	if isKustomization(path.Base(name)) || isManifest(name) && !utf8.Valid(data) {
		data = manifest.Text(data)
	}
	d.read[resolved], d.last = data, resolved
	if isKustomization(path.Base(name)) {
		if data, err = d.prepare(resolved, data); err != nil {
			d.refused = err
		}
	}
	return data, err
}

// prepare checks a kustomization file, and has the top one record where each object comes from.
func (d *kustomizeDisk) prepare(name string, data []byte) ([]byte, error) {
	if _, err := manifest.Parse(name, data); err != nil && !strings.Contains(err.Error(), "Kustomization") {
		return nil, err
	}
	var kustomization types.Kustomization
	if err := kustomization.Unmarshal(data); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	kustomization.FixKustomization()
	if err := kustomization.CheckEmpty(); err != nil {
		return nil, fmt.Errorf("%s is empty; write resources: [] if that is meant", name)
	}
	for _, entry := range slices.Concat(kustomization.Resources, kustomization.Components) {
		if strings.Contains(entry, "://") || strings.HasPrefix(entry, "git@") || strings.HasPrefix(entry, "github.com/") {
			return nil, fmt.Errorf("%s names a remote base, which Croft does not fetch", name)
		}
	}
	d.customSchema = d.customSchema || len(kustomization.OpenAPI) > 0
	if path.Dir(name) != d.top || slices.Contains(kustomization.BuildMetadata, types.OriginAnnotations) {
		return data, nil
	}
	d.addedOrigins = true
	kustomization.BuildMetadata = append(kustomization.BuildMetadata, types.OriginAnnotations)
	return sigsyaml.Marshal(kustomization)
}

func (d *kustomizeDisk) CleanedAbs(name string) (filesys.ConfirmedDir, string, error) {
	resolved, isDir, err := d.locate(name)
	if err != nil {
		return "", "", err
	}
	full := path.Join(mountPoint, resolved)
	if isDir {
		return filesys.ConfirmedDir(full), "", nil
	}
	return filesys.ConfirmedDir(path.Dir(full)), path.Base(full), nil
}

func (d *kustomizeDisk) Exists(name string) bool {
	_, _, err := d.locate(name)
	return err == nil
}

func (d *kustomizeDisk) IsDir(name string) bool {
	_, isDir, _ := d.locate(name)
	return isDir
}

// A build calls none of the rest.

func (*kustomizeDisk) Open(string) (filesys.File, error)    { return nil, errors.ErrUnsupported }
func (*kustomizeDisk) ReadDir(string) ([]string, error)     { return nil, errors.ErrUnsupported }
func (*kustomizeDisk) Glob(string) ([]string, error)        { return nil, errors.ErrUnsupported }
func (*kustomizeDisk) Walk(string, filepath.WalkFunc) error { return errors.ErrUnsupported }
func (*kustomizeDisk) Create(string) (filesys.File, error)  { return nil, errReadOnly }
func (*kustomizeDisk) Mkdir(string) error                   { return errReadOnly }
func (*kustomizeDisk) MkdirAll(string) error                { return errReadOnly }
func (*kustomizeDisk) RemoveAll(string) error               { return errReadOnly }
func (*kustomizeDisk) WriteFile(string, []byte) error       { return errReadOnly }
