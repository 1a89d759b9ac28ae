package git

import (
	"bytes"
	"slices"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/storer"

	"github.com/croft-dev/croft/internal/delivery/source"
)

// assembly is a tree in the making, with the index of its objects.
type assembly struct {
	*source.Builder
	known known
	index []byte
}

// assemble makes room for as much as the base has, which may be nil.
func assemble(builder *source.Builder, base *source.Tree) *assembly {
	known := knownOf(base)
	return &assembly{builder, known, make([]byte, 0, len(known.index)*9/8)}
}

// keep puts an object into the tree's storage. A file past the limit is cut short, and can be the base of no delta.
func (a *assembly) keep(objects storer.EncodedObjectStorer, kind plumbing.ObjectType, hash plumbing.Hash) (blob source.Blob, err error) {
	if stored, has := a.known.find(kind, hash); has {
		blob, err = a.Copy(a.known.tree, stored.Blob)
	} else {
		blob, err = a.store(objects, kind, hash)
	}
	a.index = storedObject{hash, kind, blob}.appendTo(a.index)
	return blob, err
}

// kept counts the objects so far.
func (a *assembly) kept() int { return len(a.index) / entryBytes }

// graft takes a folder from the known tree, if it is unchanged there. It returns how many of Git's trees that has, or zero.
func (a *assembly) graft(dir string, hash plumbing.Hash) (trees int, err error) {
	seal := a.known.tree.SealOf(dir)
	if seal.ID != hash.String() {
		return 0, nil
	}
	moved, err := a.Graft(a.known.tree, dir)
	for entry := range slices.Chunk(a.known.entriesOf(seal), entryBytes) {
		object := parseEntry(entry)
		if object.Type == plumbing.TreeObject {
			trees++
		}
		object.Offset += moved
		a.index = object.appendTo(a.index)
	}
	return trees, err
}

func (a *assembly) store(objects storer.EncodedObjectStorer, kind plumbing.ObjectType, hash plumbing.Hash) (source.Blob, error) {
	object, err := objects.EncodedObject(kind, hash)
	if err != nil {
		return source.Blob{}, err
	}
	content, err := object.Reader()
	if err != nil {
		return source.Blob{}, err
	}
	defer content.Close()
	if kind == plumbing.BlobObject {
		return a.Store(a.LimitFile(content))
	}
	return a.Store(content)
}

// storeIndex keeps it on disk, since it is read only when the ref has moved.
func (a *assembly) storeIndex() (err error) {
	a.Tree.Index, err = a.Store(bytes.NewReader(a.index))
	return err
}
