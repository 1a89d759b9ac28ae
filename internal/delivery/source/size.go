package source

import "encoding/hex"

const (
	// entryBytes is about what the index takes for a file with a short path.
	entryBytes = 256
	// commitBytes is room for a commit with a long message.
	commitBytes = 64 << 10
)

// Size is what a tree takes: bytes on disk, and files in the index in memory. A long path counts as several files.
type Size struct{ Bytes, Files int64 }

// Size is that of the whole tree.
func (v View) Size() Size { return Size{v.tree.size - v.tree.uncounted, v.tree.files} }

func (t *Tree) countFiles() {
	t.files += 1 + t.root.countBelow(0)
	for _, name := range t.unfetched {
		t.files += int64(1 + len(name)/entryBytes)
	}
}

// countBelow takes the length of the folder's path, with its slash.
func (n *node) countBelow(prefix int) (files int64) {
	for name, child := range n.children {
		length := prefix + len(name)
		files += int64(1+(length+len(child.link))/entryBytes) + child.countBelow(length+1)
	}
	return files
}

// exempt leaves out of the Size what a fetcher has stored beside the files, as far as that is in proportion to them.
func (t *Tree) exempt(stored int64, entries int) {
	t.uncounted = min(max(stored, 0), commitBytes+entryBytes*int64(entries))
}

// Emptied is the tree without its files. It keeps its Size, and serves a fetcher as the previous tree.
func (t *Tree) Emptied() *Tree {
	return &Tree{Revision: t.Revision, Fingerprint: t.Fingerprint, size: t.size, uncounted: t.uncounted, files: t.files}
}

// IsEmptied reports whether Emptied has made the tree, which may be nil.
func (t *Tree) IsEmptied() bool { return t != nil && !t.root.dir }

// SharedAs is a short text that is equal only for locations that share a fetch.
func (l Location) SharedAs() string {
	digest := l.Digest()
	return hex.EncodeToString(digest[:12])
}
