package state

import (
	"cmp"
	"context"

	"github.com/croft-dev/croft/internal/config"
	"github.com/croft-dev/croft/internal/delivery/budget"
	"github.com/croft-dev/croft/internal/delivery/desired"
	"github.com/croft-dev/croft/internal/kube/packed"
)

// renderPlaces is the most renders in a state: the history, the last healthy release, and one that waits.
func (s Store) renderPlaces() int { return cmp.Or(s.HistoryLimit, config.DefaultHistoryLimit) + 2 }

// Sources are those that were stored with the state that was last loaded. They are nil if none were.
func (f *File) Sources() []budget.Source { return f.sources }

// NoteSources has each later Save store them.
func (f *File) NoteSources(sources []budget.Source) { f.sources = sources }

// Size is the most bytes that the Secrets can come to while no render is larger than the latest, which may be nil.
// Counting the history before it has filled lets every later release of that size pass a limit, and stay within it.
func (f *File) Size(ctx context.Context, latest *desired.Render) int64 {
	var each int
	if latest != nil {
		each = f.sizeOf(ctx, latest.Digest())
		if each == 0 {
			data, _ := packed.Marshal(latest) // Save reports the error.
			each = len(data)
		}
	}
	size := f.indexSize + each*max(0, f.store.renderPlaces()-len(f.renders))
	for digest := range f.renders {
		size += max(each, f.sizeOf(ctx, digest))
	}
	return int64(size)
}

// sizeOf is zero for a render that is not stored. It reads one that was stored without its size.
func (f *File) sizeOf(ctx context.Context, digest string) int {
	stored := f.renders[digest]
	if stored.parts == nil || stored.size > 0 {
		return max(len(stored.packed), stored.size)
	}
	data, err := f.readParts(ctx, stored.parts)
	if err != nil {
		return len(stored.parts) * chunkBytes
	}
	// Secrets that are missing are not looked for again.
	stored.size = max(len(data), 1)
	f.renders[digest] = stored
	return stored.size
}
