package source

// Seal marks a folder that holds all of what its fetcher knows by an ID, and nothing else. The next tree can take such a folder as it is.
type Seal struct {
	ID string
	// Offset and Size are the one stretch of storage that has its content, and Blobs is how many lie there.
	Offset, Size int64
	Blobs        int
}

// Seal closes a folder. All that has been stored from the seal's offset on must be its content.
func (b *Builder) Seal(dir string, seal Seal) {
	if folder := b.Tree.root.find(dir); folder != nil {
		seal.Size = b.Tree.size - seal.Offset
		folder.seal = &seal
	}
}

// SealOf finds the seal of a folder. The tree may be nil.
func (t *Tree) SealOf(dir string) (seal Seal) {
	if t == nil {
		return seal
	}
	if folder := t.root.find(dir); folder != nil && folder.seal != nil {
		seal = *folder.seal
		seal.Offset += folder.offset
	}
	return seal
}

// Graft adds a sealed folder of another tree, and says how far its content has moved. The two trees share its nodes.
func (b *Builder) Graft(from *Tree, dir string) (moved int64, err error) {
	seal := from.SealOf(dir)
	copied, err := b.Copy(from, Blob{Offset: seal.Offset, Size: seal.Size})
	if err != nil {
		return 0, err
	}
	folder := new(*from.root.find(dir))
	moved = copied.Offset - seal.Offset
	folder.offset += moved
	if len(from.pointers) > 0 {
		for name := range folder.below(dir) {
			if pointer, is := from.pointers[name]; is {
				// Where its content lies is for this commit to say.
				pointer.Repository = nil
				b.Tree.pointers[name] = pointer
			}
		}
	}
	b.countBelow(folder)
	if err := b.checkBytes(); err != nil {
		return 0, err
	}
	return moved, b.add(dir, folder)
}

func (b *Builder) countBelow(folder *node) {
	b.entries += len(folder.children)
	b.ignores = b.ignores || folder.children[ignoreFile] != nil
	for _, child := range folder.children {
		if b.fileBytes += child.size; child.dir {
			b.countBelow(child)
		}
	}
}
