package plan

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/croft-dev/croft/internal/delivery/health"
	"github.com/croft-dev/croft/internal/kube/manifest"
)

// Entry records one object of a Sync. It is stored, so fields are only ever added.
type Entry struct {
	manifest.Ref
	Version string `json:"version"`
	// UID is empty from when the object is about to be applied until it has been.
	UID types.UID `json:"uid,omitempty"`
	// Digest is that of the step that was applied.
	Digest string `json:"digest,omitempty"`
	// Fields is a digest of the fields that Croft owned after the apply. It changes when another manager changes one of them.
	Fields string `json:"fields,omitempty"`
	// Replicas is the spec.replicas that was applied, so that a change to it can be told from an autoscaler's.
	Replicas int64 `json:"replicas,omitempty"`

	// Autoscaled is set from when the source has an autoscaler for it, until that is gone and the replicas are the source's again.
	Autoscaled bool `json:"autoscaled,omitempty"`
	// Warning says what its chart has got wrong in it.
	Warning string `json:"warning,omitempty"`
	// Finish is set for an object that has run to its end, and will be deleted for that. Until then a Job Lingers, with a longer TTL than its own.
	Finish  Finish `json:"finish,omitzero"`
	Lingers bool   `json:"lingers,omitempty"`
	// What the object's policy said, for when it is no longer in the render.
	Prune     Removal `json:"prune,omitempty"`
	Delete    Removal `json:"delete,omitempty"`
	PruneLast bool    `json:"pruneLast,omitempty"`
	Wave      int     `json:"wave,omitempty"`
	Depth     int     `json:"depth,omitempty"`
	Hook      bool    `json:"hook,omitempty"`

	// Live is what the live object asked for when it was last seen, as far as that counts.
	Live OptOut `json:"live,omitempty"`
	// Since is the release that first held the object.
	Since int64 `json:"since,omitempty"`
	// MovedIn is set if it was taken over from another Sync.
	MovedIn bool `json:"movedIn,omitempty"`
	// Health is what the last pass found. It is zero for a child Sync that is applied, which has a status of its own.
	Health health.Record `json:"health,omitzero"`
	// HealthyAt is a digest of the version that was found healthy, and of the checks. It spares a restart the read.
	HealthyAt string `json:"healthyAt,omitempty"`
	// Dropped is set while the latest render lacks the object.
	Dropped Dropped `json:"dropped,omitzero"`
	// Held is set once its delete waits for approval, Approved if that came with its release, and Marked once it may go ahead.
	Held     bool `json:"held,omitempty"`
	Approved bool `json:"approved,omitempty"`
	Marked   bool `json:"doomed,omitempty"`
}

// Finish is the result of an object that has a time to live.
type Finish struct {
	Done    bool   `json:"done"`
	Failure string `json:"failure,omitempty"`
	// Again is set from a sync request until the next run has been made, which may have to wait for the last to be deleted.
	Again bool `json:"again,omitempty"`
}

// Dropped records when an object left the render, so that this can be ordered against changes to other Syncs.
type Dropped struct {
	// After is the last revision that held the object, and AfterTime when that was the source's latest.
	After     string    `json:"after,omitempty"`
	AfterTime time.Time `json:"afterTime,omitzero"`
	// Time is when the first render without it was made.
	Time time.Time `json:"time"`
	// Release is the one that was then active.
	Release int64 `json:"release,omitempty"`
	// Doubt, if set, is why nobody may have meant it. Then the delete needs approval.
	Doubt string `json:"doubt,omitempty"`
}

// Inventory is every object that a Sync has applied, or is about to.
type Inventory map[manifest.Ref]Entry

// Expect adds the steps of a release, so that a crash while applying them leaves no orphan.
func (i Inventory) Expect(schedule Schedule, release int64) {
	for _, stage := range schedule {
		for _, step := range stage {
			entry, known := i[step.Ref]
			if !known {
				entry.Since = release
			} else if step.Shared {
				continue
			}
			entry.Ref = step.Ref
			entry.Version = step.Version
			entry.Hook = step.HookKey != ""
			entry.Held = false
			entry.Approved = false
			entry.Marked = false
			entry.Prune = step.Policy.Prune
			entry.Delete = step.Policy.Delete
			entry.PruneLast = step.Policy.PruneLast
			entry.Wave, entry.Depth = step.Order.Wave, step.Order.Depth
			i[step.Ref] = entry
		}
	}
}

// NoteDropped marks the objects that a new plan lacks, and unmarks those that it has again. doubt may be nil.
func (i Inventory) NoteDropped(p *Plan, dropped Dropped, doubt func(manifest.Ref) string) {
	for ref, entry := range i {
		if p.Holds(ref) {
			entry.Dropped = Dropped{}
		} else if entry.Dropped.Time.IsZero() {
			entry.Dropped = dropped
			if doubt != nil && !entry.Hook {
				entry.Dropped.Doubt = doubt(ref)
			}
		}
		i[ref] = entry
	}
}

// Update changes the entries of some objects, where they exist.
func (i Inventory) Update(refs []manifest.Ref, change func(*Entry)) {
	for _, ref := range refs {
		if entry, exists := i[ref]; exists {
			change(&entry)
			i[ref] = entry
		}
	}
}

// Release forgets the objects that a plan says to leave alone.
func (i Inventory) Release(p *Plan) {
	for ref, step := range p.untouched {
		if step.Policy.Mode == Skip {
			delete(i, ref)
		}
	}
}

// Stale lists what the plan of a release no longer holds. It leaves out a namespace
// that the plan's objects still live in, and an object that the plan holds under another group.
func (i Inventory) Stale(p *Plan, release int64) []Entry {
	var stale []Entry
	for ref, entry := range i {
		if !p.Holds(ref) && (!entry.Hook || entry.Since != release) {
			stale = append(stale, entry)
		}
	}
	if len(stale) == 0 {
		return nil
	}
	inhabited, wanted := map[string]bool{}, map[types.UID]bool{}
	for ref := range p.steps {
		inhabited[ref.Namespace], wanted[i[ref].UID] = true, true
	}
	stale = slices.DeleteFunc(stale, func(entry Entry) bool {
		return entry.UID != "" && wanted[entry.UID] || entry.GroupKind() == manifest.NamespaceKind && inhabited[entry.Name]
	})
	slices.SortFunc(stale, byRef)
	return stale
}

// Entries lists the inventory in order.
func (i Inventory) Entries() []Entry { return slices.SortedFunc(maps.Values(i), byRef) }

// DeleteOrder groups entries. Each group is gone before the next is deleted.
func DeleteOrder(entries []Entry) [][]Entry {
	return groupBy(slices.Clone(entries), func(a, b Entry) int {
		rankA, rankB := RankOf(a.GroupKind()), RankOf(b.GroupKind())
		// Foundations go last, whatever their wave.
		return cmp.Or(cmp.Compare(min(rankB, Roles), min(rankA, Roles)), cmp.Compare(b.Wave, a.Wave), cmp.Compare(b.Depth, a.Depth), cmp.Compare(rankB, rankA))
	})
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

// StrayDoubt is the doubt about the objects of a file that now holds something else.
func StrayDoubt(file string) string {
	return "a commit left something in " + file + " that is no Kubernetes object"
}
