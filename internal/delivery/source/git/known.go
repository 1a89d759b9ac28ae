package git

import (
	"encoding/binary"
	"errors"
	"io"
	"sort"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/storer"

	"github.com/croft-dev/croft/internal/delivery/source"
)

// errNotIncremental marks the failure of a fetch that builds on the one before. A whole one may still succeed.
var errNotIncremental = errors.New("fetching only what has changed")

// storedObject is an entry of a tree's index.
type storedObject struct {
	Hash plumbing.Hash
	Type plumbing.ObjectType
	source.Blob
}

// entryBytes is the size of a storedObject in the index.
const entryBytes = len(plumbing.Hash{}) + 2 + 2*8 + len(source.Blob{}.Sum)

// appendTo and parseEntry are written out because binary.Read takes a fifth of a fetch.
func (o storedObject) appendTo(index []byte) []byte {
	var pointer byte
	if o.IsPointer {
		pointer = 1
	}
	index = append(append(index, o.Hash[:]...), byte(o.Type), pointer)
	index = binary.NativeEndian.AppendUint64(binary.NativeEndian.AppendUint64(index, uint64(o.Offset)), uint64(o.Size))
	return append(index, o.Sum[:]...)
}

func parseEntry(entry []byte) (o storedObject) {
	entry = entry[copy(o.Hash[:], entry):]
	o.Type, o.IsPointer = plumbing.ObjectType(entry[0]), entry[1] == 1
	o.Offset, o.Size = int64(binary.NativeEndian.Uint64(entry[2:])), int64(binary.NativeEndian.Uint64(entry[10:]))
	copy(o.Sum[:], entry[18:])
	return o
}

// known holds the Git objects of the previous tree, which the server need not send again. The zero value has none.
type known struct {
	tree   *source.Tree
	commit plumbing.Hash
	index  []byte
	// entries has where each object is in the index, by the start of its hash. Of two that start alike, one is unknown.
	entries map[uint64]int
}

// knownOf takes a tree that may be nil. One whose index cannot be read gives nothing.
func knownOf(tree *source.Tree) known {
	if tree == nil || tree.Index.Size == 0 {
		return known{}
	}
	index := make([]byte, tree.Index.Size)
	if _, err := io.ReadFull(tree.Open(tree.Index), index); err != nil {
		return known{}
	}
	_, digest := source.SplitRevision(tree.Revision)
	found := known{tree, plumbing.NewHash(strings.TrimPrefix(digest, "sha1:")), index, make(map[uint64]int, len(index)/entryBytes)}
	for at := 0; at < len(index); at += entryBytes {
		found.entries[binary.NativeEndian.Uint64(index[at:])] = at
	}
	return found
}

func (k known) find(kind plumbing.ObjectType, hash plumbing.Hash) (storedObject, bool) {
	at, has := k.entries[binary.NativeEndian.Uint64(hash[:])]
	if !has {
		return storedObject{}, false
	}
	object := parseEntry(k.index[at:])
	return object, object.Hash == hash && (kind == plumbing.AnyObject || kind == object.Type)
}

// entriesOf is a folder's part of the index, which is in the order of the storage. It begins with the folder's own object, which is not empty.
func (k known) entriesOf(seal source.Seal) []byte {
	first := sort.Search(len(k.index)/entryBytes, func(i int) bool {
		object := parseEntry(k.index[i*entryBytes:])
		return object.Offset+object.Size > seal.Offset
	})
	return k.index[first*entryBytes : (first+seal.Blobs)*entryBytes]
}

// withKnown adds the known objects to those that were downloaded.
type withKnown struct {
	storer.EncodedObjectStorer
	known
}

func (w withKnown) EncodedObject(kind plumbing.ObjectType, hash plumbing.Hash) (plumbing.EncodedObject, error) {
	stored, has := w.find(kind, hash)
	if !has {
		return w.EncodedObjectStorer.EncodedObject(kind, hash)
	}
	content := make([]byte, stored.Size)
	if _, err := io.ReadFull(w.tree.Open(stored.Blob), content); err != nil {
		return nil, err
	}
	object := &plumbing.MemoryObject{}
	object.SetType(stored.Type)
	_, err := object.Write(content)
	return hashed{object, hash}, err
}

// hashed is an object that need not be hashed again.
type hashed struct {
	plumbing.EncodedObject
	hash plumbing.Hash
}

func (h hashed) Hash() plumbing.Hash { return h.hash }
