package source

import (
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"
)

const maxLinks = 40

// ErrOutside marks a read that a view does not allow.
var ErrOutside = errors.New("outside the folders that this Sync may read")

// View is the part of a Tree that one Sync may read. Paths start at the root of the tree.
type View struct {
	tree *Tree
	// confinement each hold a set of folders; a path must lie within every set.
	confinement [][]string
}

// View shows the whole tree.
func (t *Tree) View() View { return View{tree: t} }

// Revision is the revision of the tree.
func (v View) Revision() string { return v.tree.Revision }

// Fetched is a time at which the revision was the latest: when its download began.
func (v View) Fetched() time.Time { return v.tree.fetched }

// Equal reports whether two views show the same part of the same tree.
func (v View) Equal(other View) bool {
	return v.tree == other.tree && slices.EqualFunc(v.confinement, other.confinement, slices.Equal)
}

// Confinement are the sets of folders that the view has been confined to. They must not be changed.
func (v View) Confinement() [][]string { return v.confinement }

// Confine narrows the view to the given folders. It never widens it.
func (v View) Confine(folders ...string) View {
	allowed := make([]string, len(folders))
	for i, folder := range folders {
		allowed[i] = Clean(folder)
	}
	return View{tree: v.tree, confinement: append(slices.Clip(v.confinement), allowed)}
}

// Unconfined shows the whole tree. It is for comparing, never for showing or rendering.
func (v View) Unconfined() View { return View{tree: v.tree} }

// Clean writes a path of a source the one way: "." or "a/b".
func Clean(name string) string { return path.Clean(strings.TrimLeft(name, "/")) }

// Info describes a path.
type Info struct {
	// Real is the path with its symbolic links resolved.
	Real string
	Dir  bool
}

// Stat describes a path. The folders on the way to an allowed one can be seen, but not listed.
func (v View) Stat(name string) (Info, error) {
	resolved, entry, err := v.resolve(name)
	if err != nil {
		return Info{}, err
	}
	return Info{Real: resolved, Dir: entry.dir}, nil
}

// List names what a folder holds, in order.
func (v View) List(name string) ([]string, error) {
	entry, err := v.open(name, true)
	if err != nil {
		return nil, err
	}
	return entry.names(), nil
}

// Read returns the content of a file. It fails with a PointerError if that is in Git LFS, and was not fetched.
func (v View) Read(name string) ([]byte, error) {
	entry, err := v.open(name, false)
	if err != nil {
		return nil, err
	}
	data, err := v.tree.bytesOf(entry)
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", name, err)
	}
	return data, nil
}

// Files lists the regular files at or below a path, in order. It follows no link on the way down, and fails for a path that leads through one.
func (v View) Files(name string) (files []string, err error) {
	resolved, entry, err := v.resolve(name)
	switch {
	case err != nil:
		return nil, err
	case resolved != Clean(name):
		return nil, fmt.Errorf("%s is a link; name %s", name, resolved)
	case !entry.dir:
		return []string{resolved}, nil
	}
	for _, base := range entry.names() {
		if name := Child(resolved, base); entry.children[base].link == "" && v.allows(name, true) {
			below, err := v.Files(name)
			if err != nil {
				return nil, err
			}
			files = append(files, below...)
		}
	}
	return files, nil
}

// Sum identifies the content of a file without reading it.
func (v View) Sum(name string) (string, error) {
	entry, err := v.open(name, false)
	if err != nil {
		return "", err
	}
	return hex.EncodeToString(entry.sum[:]), nil
}

func (v View) open(name string, wantDir bool) (*node, error) {
	resolved, entry, err := v.resolve(name)
	switch {
	case err != nil:
		return nil, err
	case !v.allows(resolved, false):
		return nil, outside(name)
	case wantDir && !entry.dir:
		return nil, fmt.Errorf("%s is not a folder", Clean(name))
	case !wantDir && entry.dir:
		return nil, fmt.Errorf("%s is a folder", Clean(name))
	case entry.size > v.tree.Limits.FileBytes:
		return nil, fmt.Errorf("%s is larger than the limit of %d MiB", Clean(name), v.tree.Limits.FileBytes>>20)
	}
	return v.tree.content(resolved, entry)
}

// resolve checks the confinement at every step, so that the answer says nothing about what lies outside it.
// For a path that does not exist, it also gives where that would be.
func (v View) resolve(name string) (string, *node, error) {
	current, reached, rest := ".", &v.tree.root, strings.Split(Clean(name), "/")
	for links := 0; len(rest) > 0; {
		next, entry := path.Join(current, rest[0]), reached.child(rest[0])
		rest = rest[1:]
		if !fs.ValidPath(next) {
			return "", nil, fmt.Errorf("%s leads out of the source", Clean(name))
		}
		if !v.allows(next, true) {
			return "", nil, outside(name)
		}
		if entry == nil {
			// A link may hold dots.
			entry = v.tree.root.find(next)
		}
		switch {
		case entry == nil:
			return path.Join(next, path.Join(rest...)), nil, fmt.Errorf("%s: %w", Clean(name), fs.ErrNotExist)
		case entry.link == "":
			current, reached = next, entry
		case path.IsAbs(entry.link):
			return "", nil, fmt.Errorf("%s is a symbolic link that leads out of the source", next)
		case links == maxLinks:
			return "", nil, fmt.Errorf("%s is a loop of symbolic links", next)
		default:
			links++
			rest = append(strings.Split(entry.link, "/"), rest...)
		}
	}
	return current, reached, nil
}

func (v View) allows(name string, orOnTheWay bool) bool {
	for _, allowed := range v.confinement {
		if !slices.ContainsFunc(allowed, func(folder string) bool {
			return within(name, folder) || orOnTheWay && within(folder, name)
		}) {
			return false
		}
	}
	return true
}

func within(name, folder string) bool {
	return folder == "." || name == folder || strings.HasPrefix(name, folder+"/")
}

func outside(name string) error {
	return fmt.Errorf("%s is %w; its parent can add a folder to source.include", Clean(name), ErrOutside)
}
