package state

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/croft-dev/croft/internal/delivery/budget"
	"github.com/croft-dev/croft/internal/delivery/desired"
	"github.com/croft-dev/croft/internal/delivery/graph"
	"github.com/croft-dev/croft/internal/kube/packed"
)

// format is the version of the stored form. Adding a field does not change it.
const format = 2

// The keys of a head Secret.
const (
	formatKey = "format"
	chunkKey  = "chunk"
	moreKey   = "more"
	// renderPrefix is followed by a digest.
	renderPrefix = "render."
)

const (
	// A head holds one chunk and at most nine small renders, within a Secret's limit of 1 MiB.
	chunkBytes = 640 << 10
	// smallRender is the packed size up to which a render lies in the head, where it costs no request.
	smallRender = 32 << 10
)

// FormatError says that the state was written by a later release.
type FormatError struct {
	Secret string
	Format int
}

func (e FormatError) Error() string {
	return fmt.Sprintf("the Secret %s has format %d, from a later release of Croft; upgrade", e.Secret, e.Format)
}

// File is the state of one Sync: a head Secret, and the Secrets that it names.
// Writing the head commits a change, so a reader sees the old state or the new, whole.
type File struct {
	store Store
	sync  graph.Key
	// head, if set, is what the next Load takes in place of a request.
	head *corev1.Secret
	// version is the head's resourceVersion, and parts are all the Secrets that it names.
	version string
	parts   []string
	renders map[string]storedRender
	// indexSize is the bytes in the chunks.
	indexSize int
	sources   []budget.Source
}

// storedRender has a render's bytes, or the names of the Secrets that do.
type storedRender struct {
	packed []byte
	parts  []string
	// size is the bytes in the parts, or zero if that is not known.
	size int
}

// index is the JSON in the chunks of format 2.
type index struct {
	State
	// Latest is a digest. That of the active render is in the first release.
	Latest string `json:"latest,omitempty"`
	// Parts names the Secrets of each render that is not in the head.
	Parts map[string][]string `json:"parts,omitempty"`
	// Sizes are the bytes in those Secrets.
	Sizes map[string]int `json:"sizes,omitempty"`
	// Sources are what a tenant's Sync followed when this was written.
	Sources []budget.Source `json:"sources,omitzero"`
}

// Load reads the state, in any released format. With none stored, it returns the zero State.
func (f *File) Load(ctx context.Context) (State, error) {
	head := f.head
	f.head, f.version, f.parts, f.renders = nil, "", nil, map[string]storedRender{}
	f.indexSize, f.sources = 0, nil
	if head == nil {
		head = f.secret(f.name(), nil)
		if err := f.store.Client.Get(ctx, client.ObjectKeyFromObject(head), head); client.IgnoreNotFound(err) != nil {
			return State{}, err
		}
	}
	if head.ResourceVersion == "" {
		return State{}, nil
	}
	stored, _ := strconv.Atoi(string(head.Data[formatKey])) // The chunks decide whether it is damaged.
	if stored > format {
		return State{}, FormatError{head.Namespace + "/" + head.Name, stored}
	}
	f.version, f.parts = head.ResourceVersion, strings.Fields(string(head.Data[moreKey]))
	more, err := f.readParts(ctx, f.parts)
	if err != nil {
		return State{}, err
	}
	packed := slices.Concat(head.Data[chunkKey], more)
	if stored == 1 {
		state, renders, err := migrateFormat1(packed)
		maps.Copy(f.renders, renders)
		return state, err
	}
	return f.decode(ctx, head, packed)
}

func (f *File) decode(ctx context.Context, head *corev1.Secret, packed []byte) (State, error) {
	var read index
	if err := unpack(packed, &read); err != nil {
		return State{}, err
	}
	f.indexSize, f.sources = len(packed), read.Sources
	for key, data := range head.Data {
		if digest, isRender := strings.CutPrefix(key, renderPrefix); isRender {
			f.renders[digest] = storedRender{packed: data}
		}
	}
	for digest, parts := range read.Parts {
		f.renders[digest], f.parts = storedRender{parts: parts, size: read.Sizes[digest]}, append(f.parts, parts...)
	}
	state, err := read.State, error(nil)
	if read.Latest != "" {
		state.Latest, err = f.Render(ctx, read.Latest)
	}
	if active := state.Current().Render; active == read.Latest {
		state.Active = state.Latest
	} else if active != "" && err == nil {
		state.Active, err = f.Render(ctx, active)
	}
	if err != nil {
		// What is left of the renders must not pass for sound in a new state.
		clear(f.renders)
		return State{}, err
	}
	return state, nil
}

// Render reads the render of a release in the state that was last loaded or saved.
func (f *File) Render(ctx context.Context, digest string) (*desired.Render, error) {
	stored := f.renders[digest]
	more, err := f.readParts(ctx, stored.parts)
	if err != nil {
		return nil, err
	}
	return unpackRender(slices.Concat(stored.packed, more))
}

// Save replaces the state, unless another writer has since it was loaded. It writes no large render that is stored already.
func (f *File) Save(ctx context.Context, state State) error {
	renders, err := f.storeRenders(ctx, state)
	if err != nil {
		return err
	}
	written := index{State: state, Parts: map[string][]string{}, Sizes: map[string]int{}, Sources: f.sources}
	data := map[string][]byte{formatKey: []byte(strconv.Itoa(format))}
	if state.Latest != nil {
		written.Latest = state.Latest.Digest()
	}
	var parts []string
	for digest, stored := range renders {
		if stored.packed != nil {
			data[renderPrefix+digest] = stored.packed
		} else {
			written.Parts[digest], parts = stored.parts, append(parts, stored.parts...)
			written.Sizes[digest] = stored.size
		}
	}
	encoded, err := packed.Marshal(written)
	if err != nil {
		return err
	}
	first := min(len(encoded), chunkBytes)
	more, err := f.writeParts(ctx, encoded[first:])
	if err != nil {
		return err
	}
	data[chunkKey], data[moreKey], parts = encoded[:first], []byte(strings.Join(more, " ")), append(parts, more...)
	if err := f.writeHead(ctx, data); err != nil {
		return err
	}
	// Listing also finds what a writer that crashed has left.
	changed := !sets.New(parts...).Equal(sets.New(f.parts...))
	f.parts, f.renders, f.indexSize = parts, renders, len(encoded)
	if !changed {
		return nil
	}
	return f.deleteAllBut(ctx, append([]string{f.name()}, parts...))
}

// storeRenders packs the renders that are new, and writes those that are large.
func (f *File) storeRenders(ctx context.Context, state State) (map[string]storedRender, error) {
	renders := map[string]storedRender{}
	for _, release := range state.History {
		if stored, known := f.renders[release.Render]; known {
			renders[release.Render] = stored
		}
	}
	for _, render := range []*desired.Render{state.Latest, state.Active} {
		if render == nil {
			continue
		}
		stored, known := f.renders[render.Digest()]
		if !known {
			var err error
			if stored.packed, err = packed.Marshal(render); err != nil {
				return nil, err
			}
		}
		renders[render.Digest()] = stored
		if state.Active == state.Latest {
			break
		}
	}
	for digest, stored := range renders {
		if len(stored.packed) > smallRender {
			parts, err := f.writeParts(ctx, stored.packed)
			if err != nil {
				return nil, err
			}
			renders[digest] = storedRender{parts: parts, size: len(stored.packed)}
		}
	}
	return renders, nil
}

func (f *File) writeHead(ctx context.Context, data map[string][]byte) (err error) {
	head := f.secret(f.name(), data)
	head.ResourceVersion = f.version
	if f.version != "" {
		err = f.store.Client.Update(ctx, head)
	}
	if f.version == "" || apierrors.IsNotFound(err) {
		head.ResourceVersion = ""
		err = f.store.Client.Create(ctx, head)
	}
	if err == nil {
		f.version = head.ResourceVersion
	}
	return err
}
