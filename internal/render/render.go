// Package render turns a tree of files into objects. It knows no cluster.
//
// Users' templates and overlays run in worker processes that have a deadline, a memory
// cap and no credentials; the parent serves their reads, and remembers what they read.
package render

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"

	croftv1 "github.com/croft-dev/croft/api/v1"
	"github.com/croft-dev/croft/internal/manifest"
	"github.com/croft-dev/croft/internal/source"
)

// Request says what to render. With what the render reads, it decides the result.
type Request struct {
	// Path is the folder, from the root of the source.
	Path string
	// Name is the name of the Sync.
	Name string
	// Namespace is for objects that name none.
	Namespace string
	Spec      croftv1.RenderSpec
}

// Key identifies the request. It leaves out Croft's version, so that an upgrade renders nothing anew.
func (r Request) Key() string {
	data, _ := json.Marshal(r) // Plain data cannot fail to encode.
	return manifest.Digest(data)
}

// Result is a finished render. Objects still need manifest.Place.
type Result struct {
	Objects []manifest.Object
	// Reads are set even when the render fails.
	Reads Reads
}

// Failure is an error in the files. It would recur for as long as the request and the reads stay the same.
type Failure struct {
	Message string
}

func (f *Failure) Error() string { return f.Message }

// files is a source, as a worker sees it.
type files interface {
	Stat(name string) (source.Info, error)
	List(name string) ([]string, error)
	Read(name string) ([]byte, error)
}

// build renders a request inside a worker.
func build(tree files, request Request) ([]manifest.Object, error) {
	dir := source.Clean(request.Path)
	info, err := tree.Stat(dir)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("the path %s does not exist in the source", dir)
	case err != nil:
		return nil, err
	case !info.Dir:
		return nil, fmt.Errorf("the path %s is a file; name its folder, %s", dir, path.Dir(dir))
	}
	return buildFolder(tree, info.Real, map[string]bool{})
}
