package source

import (
	"iter"
	"maps"
	"slices"
	"strings"
)

// node is a file, a folder or a symbolic link. Trees share nodes, so those of a finished tree never change.
type node struct {
	// offset is where a file's content begins. A folder's is added to the offsets of all that it holds, and of its seal.
	offset, size int64
	sum          [16]byte
	link         string
	dir          bool
	children     map[string]*node
	seal         *Seal
}

func newFolder() *node { return &node{dir: true, children: map[string]*node{}} }

// editable is a copy of a folder whose children may be changed.
func (n *node) editable() *node {
	return &node{offset: n.offset, dir: true, children: maps.Clone(n.children)}
}

// child has the folder's offset in its own. It is nil if there is none of that name.
func (n *node) child(name string) *node {
	child := n.children[name]
	if child != nil && n.offset != 0 {
		child = new(*child)
		child.offset += n.offset
	}
	return child
}

// names are those of a folder's children, in order.
func (n *node) names() []string { return slices.Sorted(maps.Keys(n.children)) }

// find follows a clean path, and no link. It is nil if nothing is there.
func (n *node) find(name string) *node {
	if name == "." {
		return n
	}
	for segment := range strings.SplitSeq(name, "/") {
		if n = n.child(segment); n == nil {
			return nil
		}
	}
	return n
}

// below gives all that a folder holds, with its path. A folder comes before what is in it.
func (n *node) below(dir string) iter.Seq2[string, *node] {
	return func(yield func(string, *node) bool) { n.walk(dir, yield) }
}

func (n *node) walk(dir string, yield func(string, *node) bool) bool {
	for _, base := range n.names() {
		if name, child := Child(dir, base), n.child(base); !yield(name, child) || !child.walk(name, yield) {
			return false
		}
	}
	return true
}

// with is a copy of a folder that has another file at a path. It shares all that is not on the way there.
func (n *node) with(segments []string, file node) *node {
	if len(segments) == 0 {
		return &file
	}
	changed := newFolder()
	if n != nil && n.dir {
		changed = n.editable()
	}
	file.offset -= changed.offset
	changed.children[segments[0]] = changed.children[segments[0]].with(segments[1:], file)
	return changed
}
