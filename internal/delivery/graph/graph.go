// Package graph is what Syncs know of each other: who is whose parent, who shares a repository, who wants which object.
//
// A Graph is a snapshot with pure queries. A Store holds the current one, and wakes a Sync when an answer that it has read changes.
// Every fact that can let a delete go ahead comes from a Sync's object or its stored state. The others, such as the revision that
// a Sync has last looked at, are empty after a restart, which makes deletes wait until they are known again.
package graph

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"time"

	croftv1 "github.com/croft-dev/croft/api/v1"
	"github.com/croft-dev/croft/internal/delivery/plan"
	"github.com/croft-dev/croft/internal/delivery/render"
	"github.com/croft-dev/croft/internal/delivery/source"
	"github.com/croft-dev/croft/internal/kube/condition"
	"github.com/croft-dev/croft/internal/kube/identity"
	"github.com/croft-dev/croft/internal/kube/manifest"
)

// maxDepth bounds a walk up the tree of Syncs, which may apply each other.
const maxDepth = 32

// Node is one Sync. It is never changed once it is in a Graph.
type Node struct {
	// Sync stands for a SyncSet too.
	Sync *croftv1.Sync
	// Parent is the Sync whose mark it carries. Whoever may patch it can forge that, so queries check it against the parent's facts.
	Parent Key
	// RefreshAfter is the latest time at which another Sync has asked it to fetch.
	RefreshAfter time.Time
	Facts
}

// Facts are what a Sync's passes have established.
type Facts struct {
	Identity identity.User
	// Unreadable is set while its stored state cannot be read.
	Unreadable bool
	Inventory  plan.Inventory
	// Active is the plan that it enforces, and Latest that of its latest render. Either may be nil.
	Active, Latest *Plan
	// Resolved is the last revision that it has rendered or failed to, under the spec of Generation.
	Resolved   string
	Generation int64
	// Pending is set while it has no such revision, but a fetch or a render is under way.
	Pending bool
	Stop    Stop
	// PolledElsewhere is set if a member's agent fetches its source, so that it cannot be asked to catch up.
	PolledElsewhere bool
	// Assigned is the repository of a source that a hub has assigned.
	Assigned Repository
	// InheritedCluster is the cluster name that it last had from its parent.
	InheritedCluster string

	// Offer is what its children inherit.
	Offer *Offer
	// Held is why Offer may not be the source's latest revision.
	Held condition.Outcome
	// FetchedAfter is the latest sync request that its last fetch satisfies.
	FetchedAfter time.Time
	// Definitions are nil unless it converts.
	Definitions *Definitions
	// Rollout is empty unless it is a SyncSet with spec.rollout.
	Rollout Rollout
}

func (f Facts) equal(other Facts) bool {
	return f.Identity == other.Identity && f.Unreadable == other.Unreadable && f.Active == other.Active && f.Latest == other.Latest &&
		f.Resolved == other.Resolved && f.Generation == other.Generation && f.Pending == other.Pending && f.Stop == other.Stop && f.Assigned == other.Assigned &&
		f.PolledElsewhere == other.PolledElsewhere && f.InheritedCluster == other.InheritedCluster && f.Offer == other.Offer && f.Held == other.Held &&
		f.FetchedAfter.Equal(other.FetchedAfter) && f.Definitions == other.Definitions && maps.Equal(f.Inventory, other.Inventory) && maps.Equal(f.Rollout, other.Rollout)
}

// Plan is the plan of one render.
type Plan struct {
	*plan.Plan
	// Revision is the first that gave the render, Fetched when that was the latest, and Reads the files that decided it.
	Revision string
	Fetched  time.Time
	Reads    render.Reads
	// Secrets are the values that nothing may show of its objects.
	Secrets []string
	// Strays are as in render.Result.
	Strays map[string]string
	// Children are the Syncs among its objects. Those that go to a member of the fleet are only objects.
	Children map[Key]Child
}

// Child is a Sync as its parent has rendered it.
type Child struct {
	// Selection is a digest of the fields that select content.
	Selection string
	// Inherits is set if it has a path and no location. Otherwise Repository is its own.
	Inherits   bool
	Repository Repository
	Cluster    string
	// Account is its serviceAccountName.
	Account   string
	Gates     Gates
	Placement Placement
	// Stage is that of a rollout, from 1. PullRequest is the revision of a preview.
	Stage       int
	PullRequest string
}

// Placement is which folder a Sync puts into which namespace.
type Placement struct{ Path, Target string }

// PlacementOf reads that of a Sync in a namespace.
func PlacementOf(namespace string, spec croftv1.SyncSpec) Placement {
	placement := Placement{Path: source.Clean(string(spec.Source.Path)), Target: cmp.Or(string(spec.TargetNamespace), namespace)}
	if chart := spec.Source.Chart; chart != nil {
		placement.Path = chart.Name
	}
	return placement
}

// Gates are the fields with which a parent can hold its child's releases back.
type Gates struct {
	Manual bool
	// Windows is a digest, or empty if there are none.
	Windows string
}

// GatesOf reads a Sync's gates.
func GatesOf(spec croftv1.SyncSpec) Gates {
	gates := Gates{Manual: spec.Approval == croftv1.ApprovalManual}
	if len(spec.Windows) > 0 {
		gates.Windows = manifest.Digest(fmt.Append(nil, spec.Windows))
	}
	return gates
}

// Includes reports whether each of the given gates is among these.
func (g Gates) Includes(other Gates) bool {
	return (g.Manual || !other.Manual) && (other.Windows == "" || g.Windows == other.Windows)
}

// Offer is a revision that a parent passes to its children.
type Offer struct {
	Revision string
	Children map[Key]Child
	// View is nil after a restart, until the parent has fetched the revision again.
	View     *source.View
	Location source.Location
	// Behind holds the children that stay with an earlier offer, since the server refuses this revision for their tenant.
	Behind map[Key]*Offer
}

// For is the offer that one child has. It is nil for a nil offer.
func (o *Offer) For(child Key) *Offer {
	if o == nil {
		return nil
	}
	return cmp.Or(o.Behind[child], o)
}

// Definitions are the objects of other tools in a render, to which other Syncs' conversions may refer.
type Definitions struct {
	Objects []manifest.Object
	Digest  string
}

// StopCause is why a Sync does not follow its source.
type StopCause string

// The causes. They are stored.
const (
	Suspended StopCause = "suspended"
	// Blocked Syncs cannot start: their identity, their cluster or their spec is refused.
	Blocked      StopCause = "blocked"
	FetchFailed  StopCause = "fetchFailed"
	RenderFailed StopCause = "renderFailed"
)

// Stop says since when a Sync has not followed its source. It is stored. The zero Stop is a Sync that does.
type Stop struct {
	Cause StopCause `json:"cause"`
	Time  time.Time `json:"time"`
	// Input is a digest of what a failed render has read, and Revision the first at which it read that.
	Input    string `json:"input,omitempty"`
	Revision string `json:"revision,omitempty"`
}

// Then is the stop once next has been observed. A stop that goes on keeps its beginning.
func (s Stop) Then(next Stop) Stop {
	if s.Cause == next.Cause && s.Input == next.Input {
		return s
	}
	return next
}

// Graph is a snapshot of Syncs.
type Graph struct {
	nodes   map[Key]*Node
	manages func(namespace string) bool
	// isLocal may be nil.
	isLocal func(cluster string) bool
	// touch records what a query has read.
	touch func(topic)
}

// New makes a graph of nodes that are all one instance's.
func New(nodes map[Key]*Node) Graph {
	return Graph{nodes: nodes, manages: func(string) bool { return true }, touch: func(topic) {}}
}

// Node is nil for a Sync that does not exist.
func (g Graph) Node(key Key) *Node {
	g.touch(topic{key: key})
	return g.nodes[key]
}

// all is every node, for a query that depends on one aspect of them.
func (g Graph) all(depends aspect) map[Key]*Node {
	g.touch(topic{aspect: depends})
	return g.nodes
}

// cluster is the member that a Sync applies to, or empty for this one.
func (g Graph) cluster(n *Node) string { return g.member(string(n.Sync.Spec.Cluster)) }

// member is empty for a Cluster that stands for this one.
func (g Graph) member(cluster string) string {
	if cluster != "" && g.isLocal != nil && g.isLocal(cluster) {
		return ""
	}
	return cluster
}

// inherits reports whether a Sync takes its source from its parent.
func (n *Node) inherits() bool {
	_, own := source.Locate(n.Sync.Spec.Source)
	return !own && n.Sync.Annotations[croftv1.LoanAnnotation] == "" && !HasNoSource(n.Sync)
}

// HasNoSource reports whether a Sync stands for a SyncSet whose generators read no files.
func HasNoSource(sync *croftv1.Sync) bool {
	_, own := source.Locate(sync.Spec.Source)
	return KeyOf(sync).Set && !own && sync.Spec.Source.Path == ""
}

// SelectionOf is a digest of the fields that select content. None of them may have a default in the CRD.
// It is stored with an assigned source, so it must stay the same from release to release.
func SelectionOf(spec croftv1.SyncSpec) string {
	data, _ := json.Marshal(croftv1.SyncSpec{Source: spec.Source, RenderSpec: spec.RenderSpec}) // Plain data cannot fail to encode.
	var tree any
	_ = json.Unmarshal(data, &tree)
	// Free-form values keep the order in which they were written, until they pass through a map.
	data, _ = json.Marshal(tree)
	return manifest.Digest(data)
}
