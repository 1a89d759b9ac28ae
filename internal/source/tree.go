// Package source turns a location into an immutable tree of files.
package source

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"time"
)

// Limits bound what one source may cost.
type Limits struct {
	// Files is the number of files in a tree.
	Files int
	// FileBytes is the size of a file that can be read. A larger one may exist.
	FileBytes int64
	// TreeBytes is the size of a download, and of the tree that it holds.
	TreeBytes int64
	// GitObjectBytes is the size of one object in a Git pack, which may have to be held in memory.
	GitObjectBytes int64
	// Timeout bounds one fetch.
	Timeout time.Duration
}

// DefaultLimits lie well above what real repositories need.
var DefaultLimits = Limits{Files: 500_000, FileBytes: 64 << 20, TreeBytes: 2 << 30, GitObjectBytes: 256 << 20, Timeout: 5 * time.Minute}

const maxPath = 4096

// Tree is the files of one revision. Only their index is in memory: the content
// lies in an unlinked temporary file, which goes when the Tree is collected.
type Tree struct {
	// Revision reads like main@sha1:COMMIT.
	Revision string

	nodes   map[string]*node
	blobs   *os.File
	limits  Limits
	fetched time.Time
	// stamp is the cheap sign by which a fetcher sees that nothing has changed.
	stamp string
}

type node struct {
	offset, size int64
	sum          [16]byte
	link         string
	dir          bool
	children     []string
}

// Builder assembles a Tree.
type Builder struct {
	tree *Tree
	size int64
}

// NewBuilder starts an empty tree.
func NewBuilder(limits Limits) (*Builder, error) {
	blobs, err := os.CreateTemp("", "croft-tree-")
	if err == nil {
		err = os.Remove(blobs.Name())
	}
	if err != nil {
		return nil, fmt.Errorf("making room for the source: %w", err)
	}
	return &Builder{tree: &Tree{nodes: map[string]*node{".": {dir: true}}, blobs: blobs, limits: limits}}, nil
}

// AddFile stores a file.
func (b *Builder) AddFile(name string, content io.Reader) error {
	hash := sha256.New()
	size, err := io.Copy(io.MultiWriter(b.tree.blobs, hash), io.LimitReader(content, b.tree.limits.FileBytes+1))
	if err != nil {
		return fmt.Errorf("storing %s: %w", name, err)
	}
	file := &node{offset: b.size, size: size, sum: [16]byte(hash.Sum(nil))}
	if b.size += size; b.size > b.tree.limits.TreeBytes {
		return fmt.Errorf("the source is larger than the limit of %d MiB", b.tree.limits.TreeBytes>>20)
	}
	return b.add(name, file)
}

// AddLink stores a symbolic link. Where it leads is checked when it is read.
func (b *Builder) AddLink(name, target string) error { return b.add(name, &node{link: target}) }

func (b *Builder) add(name string, entry *node) error {
	if !fs.ValidPath(name) || name == "." {
		return fmt.Errorf("the source holds the path %q, which leaves it", name)
	}
	if len(name) > maxPath {
		return fmt.Errorf("the source holds a path longer than %d bytes", maxPath)
	}
	if len(b.tree.nodes) > b.tree.limits.Files {
		return fmt.Errorf("the source holds more than the limit of %d files", b.tree.limits.Files)
	}
	if _, taken := b.tree.nodes[name]; taken {
		return fmt.Errorf("the source holds %s twice", name)
	}
	parent, exists := b.tree.nodes[path.Dir(name)]
	if !exists {
		parent = &node{dir: true}
		if err := b.add(path.Dir(name), parent); err != nil {
			return err
		}
	} else if !parent.dir {
		return fmt.Errorf("the source holds %s, but %s is not a folder", name, path.Dir(name))
	}
	parent.children = append(parent.children, path.Base(name))
	b.tree.nodes[name] = entry
	return nil
}

// Digest identifies the names and content added so far.
func (b *Builder) Digest() string {
	hash := sha256.New()
	for _, name := range slices.Sorted(maps.Keys(b.tree.nodes)) {
		entry := b.tree.nodes[name]
		fmt.Fprintf(hash, "%q %x %q\n", name, entry.sum, entry.link)
	}
	return hex.EncodeToString(hash.Sum(nil))
}

// Finish returns the tree, less what its .sourceignore files name.
func (b *Builder) Finish(revision string) *Tree {
	b.tree.dropIgnored(".", nil)
	for _, entry := range b.tree.nodes {
		slices.Sort(entry.children)
	}
	b.tree.Revision, b.tree.fetched = revision, time.Now()
	return b.tree
}
