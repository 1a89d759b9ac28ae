package source

import (
	"crypto/sha256"
	"io"
)

// Blob is content in a tree's storage.
type Blob struct {
	Offset, Size int64
	Sum          [16]byte
	IsPointer    bool
}

// Open reads a blob of the tree.
func (t *Tree) Open(blob Blob) io.Reader { return io.NewSectionReader(t.blobs, blob.Offset, blob.Size) }

// Store appends content to the storage.
func (b *Builder) Store(content io.Reader) (Blob, error) {
	hash := sha256.New()
	b.start = b.start[:0]
	size, err := io.CopyBuffer(io.MultiWriter(io.NewOffsetWriter(b.Tree.blobs, b.Tree.size), hash, &b.start), content, b.buffer[:])
	blob := Blob{Offset: b.Tree.size, Size: size, Sum: [16]byte(hash.Sum(nil))}
	_, blob.IsPointer = ParsePointer(b.start)
	b.Tree.size += size
	return blob, err
}

// fileStart keeps as much of a file as a pointer can take up.
type fileStart []byte

func (f *fileStart) Write(data []byte) (int, error) {
	*f = append(*f, data[:min(len(data), maxPointer-len(*f))]...)
	return len(data), nil
}

// run is a stretch of another tree's storage that is yet to be copied.
type run struct {
	from                 *Tree
	source, target, size int64
}

// Copy appends a blob of another tree. It can be read after the next Flush, so that neighbours are copied in one go.
func (b *Builder) Copy(from *Tree, blob Blob) (Blob, error) {
	if open := b.copying; open.from != from || open.source+open.size != blob.Offset || open.target+open.size != b.Tree.size {
		if err := b.Flush(); err != nil {
			return Blob{}, err
		}
		b.copying = run{from: from, source: blob.Offset, target: b.Tree.size}
	}
	blob.Offset = b.Tree.size
	b.copying.size += blob.Size
	b.Tree.size += blob.Size
	return blob, nil
}

// Flush completes the copies.
func (b *Builder) Flush() error {
	open := b.copying
	b.copying = run{}
	if open.size == 0 {
		return nil
	}
	_, err := io.CopyBuffer(io.NewOffsetWriter(b.Tree.blobs, open.target), open.from.Open(Blob{Offset: open.source, Size: open.size}), b.buffer[:])
	return err
}
