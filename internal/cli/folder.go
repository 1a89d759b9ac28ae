package cli

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/croft-dev/croft/internal/source"
)

// folder is a PATH argument, seen as a Sync would see it.
type folder struct {
	// root is the top of the source on disk, and path the folder within it.
	root, path string
	// name is the folder's, made fit to name a Sync.
	name string
}

var notInName = regexp.MustCompile(`[^a-z0-9]+`)

// findFolder takes the root, if none is given, from the nearest .git or marker.
func findFolder(argument, root string) (folder, error) {
	dir, err := realFolder(argument)
	if err != nil {
		return folder{}, err
	}
	if root, err = realFolder(cmp.Or(root, source.FindRoot(dir))); err != nil {
		return folder{}, err
	}
	path, err := filepath.Rel(root, dir)
	if err != nil || !filepath.IsLocal(path) {
		return folder{}, fmt.Errorf("%s is not inside the root %s", argument, root)
	}
	name := notInName.ReplaceAllString(strings.ToLower(filepath.Base(dir)), "-")
	// Helm refuses a longer name for a release.
	name = strings.Trim(name[:min(len(name), 53)], "-")
	return folder{root: root, path: filepath.ToSlash(path), name: cmp.Or(name, "root")}, nil
}

func realFolder(path string) (string, error) {
	info, err := os.Stat(path)
	switch {
	case os.IsNotExist(err):
		return "", fmt.Errorf("the folder %s does not exist", path)
	case err != nil:
		return "", err
	case !info.IsDir():
		return "", fmt.Errorf("%s is a file; name its folder, %s", path, filepath.Dir(path))
	}
	if path, err = filepath.Abs(path); err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(path)
}
