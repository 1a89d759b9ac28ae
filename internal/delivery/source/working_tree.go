package source

import (
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"

	gitconfig "github.com/go-git/go-git/v5/config"
	"github.com/go-git/go-git/v5/plumbing"

	"github.com/croft-dev/croft/internal/kube/manifest"
)

// findSubmodules sorts the submodules of the repository in dir into those that are checked out and those whose folder is empty.
// A folder with files and no .git is an ordinary one that .gitmodules still names.
func (t *Tree) findSubmodules(root, dir string) {
	text, err := t.View().Read(path.Join(dir, ".gitmodules"))
	modules := gitconfig.NewModules()
	if err != nil || modules.Unmarshal(manifest.Text(text)) != nil {
		return
	}
	for _, key := range slices.Sorted(maps.Keys(modules.Submodules)) {
		name := path.Join(dir, modules.Submodules[key].Path)
		if name == dir || !within(name, dir) || !filepath.IsLocal(name) {
			continue
		}
		folder, folderErr := os.Lstat(filepath.Join(root, name))
		_, gitErr := os.Lstat(filepath.Join(root, name, ".git"))
		switch {
		case folderErr != nil || !folder.IsDir():
		case t.root.find(name) == nil:
			t.MarkUnfetched(name)
		case gitErr == nil:
			t.checkedOut = append(t.checkedOut, name)
			t.findSubmodules(root, name)
		}
	}
}

// withoutPlainBlobs leaves out the files that Git's index has as they are: they were added before .gitattributes gave them to Git LFS.
func (t *Tree) withoutPlainBlobs(root string, names []string) []string {
	if len(names) == 0 {
		return nil
	}
	staged, _ := stagedIn(root)
	hashes := map[string]plumbing.Hash{}
	for _, entry := range staged {
		hashes[entry.Name] = entry.Hash
	}
	return slices.DeleteFunc(names, func(name string) bool {
		content, err := t.View().Read(name)
		return err == nil && hashes[name] == plumbing.ComputeHash(plumbing.BlobObject, content)
	})
}

// CheckedOutSubmodule is the outermost submodule of a working tree that name is or lies in, if that is checked out. Otherwise it is empty.
func (v View) CheckedOutSubmodule(name string) string {
	resolved, _, err := v.resolve(name)
	for _, submodule := range v.tree.checkedOut {
		if err == nil && within(resolved, submodule) {
			return submodule
		}
	}
	return ""
}

// WithoutLFS is a working tree as a Sync without source.git.lfs would fetch it: with a pointer for each file that .gitattributes gives to Git LFS.
// It is the same tree if there is no such file.
func (t *Tree) WithoutLFS() *Tree {
	if len(t.lfsFiles) == 0 {
		return t
	}
	bare := *t
	bare.pointers, bare.lfsOff = maps.Clone(t.pointers), true
	for _, name := range t.lfsFiles {
		if t.root.find(name) != nil {
			bare.pointers[name] = Pointer{}
		}
	}
	return &bare
}
