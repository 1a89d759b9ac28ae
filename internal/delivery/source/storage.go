package source

import (
	"crypto/sha256"
	"io"
	"strings"
	"time"

	"github.com/croft-dev/croft/internal/config"
)

// storage holds the content of a tree's files, one after another.
type storage interface {
	io.WriterAt
	io.ReaderAt
	io.Closer
}

type memoryStorage struct{ data []byte }

func (m *memoryStorage) ReadAt(data []byte, offset int64) (int, error) {
	return copy(data, m.data[offset:]), nil
}

func (m *memoryStorage) WriteAt(data []byte, offset int64) (int, error) {
	m.data = append(m.data, make([]byte, max(0, int(offset)+len(data)-len(m.data)))...)
	return copy(m.data[offset:], data), nil
}

func (*memoryStorage) Close() error { return nil }

// NewTree makes a small tree in memory, from the content of each path.
func NewTree(revision string, fetched time.Time, files map[string]string) (*Tree, error) {
	builder := newBuilder(config.DefaultSourceLimits, &memoryStorage{}, fetched)
	for name, content := range files {
		if err := builder.AddFile(name, strings.NewReader(content)); err != nil {
			return nil, err
		}
	}
	return builder.Finish(revision), nil
}

// With is a copy of a tree in which some files have other content. Both can be read for as long as either is.
func (t *Tree) With(files map[string][]byte) *Tree {
	changed, added := *t, &memoryStorage{}
	changed.blobs = layeredStorage{t.blobs, t.size, added}
	for name, content := range files {
		sum := sha256.Sum256(content)
		changed.root = *changed.root.with(segmentsOf(name), node{offset: t.size + int64(len(added.data)), size: int64(len(content)), sum: [16]byte(sum[:])})
		added.data = append(added.data, content...)
	}
	return &changed
}

// layeredStorage reads what lies past the end of one storage from another.
type layeredStorage struct {
	storage
	end   int64
	added storage
}

func (l layeredStorage) ReadAt(data []byte, offset int64) (int, error) {
	if offset >= l.end {
		return l.added.ReadAt(data, offset-l.end)
	}
	return l.storage.ReadAt(data, offset)
}
