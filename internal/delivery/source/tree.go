// Package source turns a location into an immutable tree of files.
package source

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/croft-dev/croft/internal/config"
)

// MaxPath is the length of the longest path in a tree, in bytes.
const MaxPath = 4096

// Tree is the files of one revision. Only their index is in memory: the content
// lies in an unlinked temporary file, which goes when the Tree is collected.
type Tree struct {
	// Revision reads like main@sha1:COMMIT.
	Revision string
	Commit   Commit

	root    node
	blobs   storage
	Limits  config.SourceLimits
	fetched time.Time
	// Fingerprint is the cheap sign by which a fetcher sees that nothing has changed. Only the fetcher uses it, and may renew it.
	Fingerprint string
	// Index is what the fetcher has stored for its next fetch, if anything.
	Index Blob
	// Next, if set, is the next fetch of a listing. It keeps the ETags and the tokens of this one.
	Next func(ctx context.Context, request Request, previous *Tree) (*Tree, error)
	// unfetched are the paths of the submodules that were not fetched.
	unfetched []string
	medium    medium
	// size is the bytes in blobs, with the room that is reserved for objects.
	size int64
	// files is the Files of its Size, and uncounted the bytes that are not part of that.
	files, uncounted int64

	// pointers are the files that are in Git LFS, by path, and objects their content.
	pointers map[string]Pointer
	objects  map[Pointer]lfsObject

	// Only a working tree has these: its submodules that are checked out, and the files that .gitattributes gives to Git LFS.
	checkedOut, lfsFiles []string
	// lfsOff is set if it is shown as a Sync without source.git.lfs would fetch it.
	lfsOff bool
}

// Builder assembles a Tree.
type Builder struct {
	Tree   *Tree
	buffer [32 << 10]byte
	start  fileStart
	// fileBytes is the size of the files, without what the fetcher stores beside them.
	fileBytes int64
	copying   run
	// ignores is set once it has a .sourceignore.
	ignores bool
	// entries counts the files, folders and links, with the root.
	entries int
	// last is the folder that was last added to.
	last struct {
		name string
		*node
	}
}

// NewBuilder starts an empty tree.
func NewBuilder(limits config.SourceLimits) (*Builder, error) {
	blobs, err := os.CreateTemp("", "croft-tree-")
	if err == nil {
		err = os.Remove(blobs.Name())
	}
	if err != nil {
		return nil, fmt.Errorf("making room for the source: %w", err)
	}
	return newBuilder(limits, blobs, time.Now()), nil
}

func newBuilder(limits config.SourceLimits, blobs storage, fetched time.Time) *Builder {
	return &Builder{entries: 1, Tree: &Tree{
		root: *newFolder(), blobs: blobs, Limits: limits, fetched: fetched,
		pointers: map[string]Pointer{}, objects: map[Pointer]lfsObject{},
	}}
}

// Has reports whether something has been added at a path.
func (b *Builder) Has(name string) bool { return b.Tree.root.find(name) != nil }

// IsEmpty reports whether nothing has been added.
func (b *Builder) IsEmpty() bool { return b.entries == 1 }

// Child is path.Join for a clean folder and one name. It does not clean them again, which counts in a walk of a large tree.
func Child(dir, name string) string {
	if dir == "." {
		return name
	}
	return dir + "/" + name
}

// Discard frees a tree that will not be read, without waiting for the garbage collector.
func (t *Tree) Discard() error { return t.blobs.Close() }

func (t *Tree) bytesOf(entry *node) ([]byte, error) {
	data := make([]byte, entry.size)
	_, err := t.blobs.ReadAt(data, entry.offset)
	return data, err
}

// AddFile stores a file.
func (b *Builder) AddFile(name string, content io.Reader) error {
	blob, err := b.Store(b.LimitFile(content))
	if err != nil {
		return fmt.Errorf("storing %s: %w", name, err)
	}
	return b.AddBlob(name, blob)
}

// LimitFile ends a file just past the limit, which is enough to refuse a read of it.
func (b *Builder) LimitFile(content io.Reader) io.Reader {
	return io.LimitReader(content, b.Tree.Limits.FileBytes+1)
}

// AddBlob gives a name to content that is stored.
func (b *Builder) AddBlob(name string, blob Blob) error {
	file := &node{offset: blob.Offset, size: blob.Size, sum: blob.Sum}
	b.fileBytes += blob.Size
	if err := b.checkBytes(); err != nil {
		return err
	}
	if blob.IsPointer {
		flushErr := b.Flush()
		data, err := b.Tree.bytesOf(file)
		if err := errors.Join(flushErr, err); err != nil {
			return fmt.Errorf("storing %s: %w", name, err)
		}
		b.Tree.pointers[name], _ = ParsePointer(data)
	}
	return b.add(name, file)
}

func (b *Builder) checkBytes() error {
	if b.fileBytes > b.Tree.Limits.TreeBytes {
		return fmt.Errorf("the source is larger than the limit of %d MiB", b.Tree.Limits.TreeBytes>>20)
	}
	return nil
}

// AddLink stores a symbolic link. Where it leads is checked when it is read.
func (b *Builder) AddLink(name, target string) error { return b.add(name, &node{link: target}) }

func (b *Builder) add(name string, entry *node) error {
	if !fs.ValidPath(name) || name == "." {
		return fmt.Errorf("the source holds the path %q, which leaves it", name)
	}
	if len(name) > MaxPath {
		return fmt.Errorf("the source holds a path longer than %d bytes", MaxPath)
	}
	if b.entries > b.Tree.Limits.Files {
		return fmt.Errorf("the source holds more than the limit of %d files", b.Tree.Limits.Files)
	}
	dir, base := path.Split(name)
	if dir = cmp.Or(strings.TrimSuffix(dir, "/"), "."); dir != b.last.name {
		parent := b.Tree.root.find(dir)
		if parent == nil {
			parent = newFolder()
			if err := b.add(dir, parent); err != nil {
				return err
			}
		} else if !parent.dir {
			return fmt.Errorf("the source holds %s, but %s is not a folder", name, dir)
		}
		b.last.name, b.last.node = dir, parent
	}
	if b.last.children[base] != nil {
		return fmt.Errorf("the source holds %s twice", name)
	}
	b.last.children[base] = entry
	b.entries++
	b.ignores = b.ignores || base == ignoreFile
	return nil
}

// Digest identifies the names and content added so far.
func (b *Builder) Digest() string {
	hash := sha256.New()
	// Revisions are made of it, so it keeps to the order of whole paths.
	entries := maps.Collect(b.Tree.root.below("."))
	entries["."] = &b.Tree.root
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		entry := entries[name]
		fmt.Fprintf(hash, "%q %x %q\n", name, entry.sum, entry.link)
	}
	return hex.EncodeToString(hash.Sum(nil))
}

// Finish returns the tree, less what its .sourceignore files name.
func (b *Builder) Finish(revision string) *Tree {
	b.Tree.exempt(b.Tree.size-b.fileBytes, b.entries)
	if b.ignores {
		b.Tree.dropIgnoredSubmodules()
		b.Tree.root = *b.Tree.withoutIgnored(".", &b.Tree.root, nil)
	}
	b.Tree.reserveObjects()
	b.Tree.countFiles()
	b.Tree.Revision = revision
	return b.Tree
}
