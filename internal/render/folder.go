package render

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"

	"github.com/croft-dev/croft/internal/manifest"
)

// buildFolder renders a kustomization if the folder holds one, else its manifests and folders.
func buildFolder(tree files, dir string, visited map[string]bool) ([]manifest.Object, error) {
	if visited[dir] {
		return nil, nil // A symbolic link led back to a folder that is already counted.
	}
	visited[dir] = true
	names, err := tree.List(dir)
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(names, isKustomization) {
		return buildKustomization(tree, dir)
	}
	if slices.Contains(names, "Chart.yaml") {
		return nil, fmt.Errorf("%s is a Helm chart, which Croft cannot render", dir)
	}
	var objects []manifest.Object
	for _, name := range names {
		if strings.HasPrefix(name, ".") {
			continue
		}
		found, err := buildEntry(tree, path.Join(dir, name), visited)
		if err != nil {
			return nil, err
		}
		objects = append(objects, found...)
	}
	return objects, nil
}

func buildEntry(tree files, name string, visited map[string]bool) ([]manifest.Object, error) {
	info, err := tree.Stat(name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("%s is a symbolic link to nothing", name)
	case err != nil:
		return nil, err
	case info.Dir:
		return buildFolder(tree, info.Real, visited)
	case !isManifest(name):
		return nil, nil
	}
	data, err := tree.Read(name)
	if err != nil {
		return nil, err
	}
	return manifest.Parse(name, data)
}

func isKustomization(name string) bool {
	return slices.Contains(konfig.RecognizedKustomizationFileNames(), name)
}

func isManifest(name string) bool {
	return slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(path.Ext(name)))
}
