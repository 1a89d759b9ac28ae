package plan

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/croft-dev/croft/internal/manifest"
)

// Entry records one object of a Sync. It is stored, so fields are only ever added.
type Entry struct {
	manifest.Ref
	Version string `json:"version"`
	// UID is empty from when the object is about to be applied until it has been.
	UID types.UID `json:"uid,omitempty"`
	// Digest is that of the step that was applied.
	Digest string `json:"digest,omitempty"`
	// Fields is a digest of the fields that Croft then owned. Whoever changes one of them takes it over.
	Fields string `json:"fields,omitempty"`
}

// Inventory is every object that a Sync has applied, or is about to.
type Inventory map[manifest.Ref]Entry

// Expect adds the objects of a plan, so that a crash while applying it leaves no orphan.
func (i Inventory) Expect(p *Plan) {
	for ref, step := range p.steps {
		entry := i[ref]
		entry.Ref, entry.Version = ref, step.Version
		i[ref] = entry
	}
}

// Surplus lists what a plan no longer holds, without the namespaces that its objects still live in.
func (i Inventory) Surplus(p *Plan) []Entry {
	inhabited := map[string]bool{}
	for ref := range p.steps {
		inhabited[ref.Namespace] = true
	}
	var surplus []Entry
	for ref, entry := range i {
		if p.steps[ref] == nil && (ref.GroupKind() != manifest.NamespaceKind || !inhabited[ref.Name]) {
			surplus = append(surplus, entry)
		}
	}
	slices.SortFunc(surplus, byRef)
	return surplus
}

// Entries lists the inventory in order.
func (i Inventory) Entries() []Entry { return slices.SortedFunc(maps.Values(i), byRef) }

// DeleteOrder groups entries. Each group is gone before the next is deleted.
func DeleteOrder(entries []Entry) [][]Entry {
	return groupBy(slices.Clone(entries), func(a, b Entry) int { return cmp.Compare(RankOf(b.GroupKind()), RankOf(a.GroupKind())) })
}

// MarshalJSON writes a sorted list.
func (i Inventory) MarshalJSON() ([]byte, error) { return json.Marshal(i.Entries()) }

// UnmarshalJSON reads a list.
func (i *Inventory) UnmarshalJSON(data []byte) error {
	var entries []Entry
	err := json.Unmarshal(data, &entries)
	*i = make(Inventory, len(entries))
	for _, entry := range entries {
		(*i)[entry.Ref] = entry
	}
	return err
}

func byRef(a, b Entry) int { return a.Compare(b.Ref) }
