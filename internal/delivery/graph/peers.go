package graph

import (
	"maps"
	"math"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"

	croftv1 "github.com/croft-dev/croft/api/v1"
	"github.com/croft-dev/croft/internal/delivery/plan"
	"github.com/croft-dev/croft/internal/delivery/render"
	"github.com/croft-dev/croft/internal/kube/identity"
)

// Scope is where an object can move within one commit: among the Syncs of one repository that apply to one cluster.
type Scope struct {
	Repository Repository
	Cluster    string
}

// Doubt is why it is not known which objects a Sync wants at a revision.
type Doubt int

// The doubts.
const (
	// NotStarted Syncs are new, or still to be created. Their rights may be still to come too.
	NotStarted Doubt = iota + 1
	NotRendered
	// HeldBack Syncs wait for an ancestor, which may wait for the Sync that asks to be Ready.
	HeldBack
	Stopped
	Unreadable
	// Unlike Syncs have come in the place of a child, and lack its objects.
	Unlike
)

// Peer is a Sync to which an object may have moved.
type Peer struct {
	Key      Key
	Identity identity.User
	// ParentIdentity and Created are set for one that has not started. It may be about to get any right that its parent has.
	ParentIdentity identity.User
	Created        time.Time
	// Coming is set for one that is yet to be made, or to be changed. Identity is then its parent's, and Account the one that it will name.
	Coming  bool
	Account string
	// Planned is the placement of one that is coming.
	Planned Placement
	// Queued is set for one that is coming, but only once a Sync of its name has finished being deleted.
	Queued bool
	Doubt  Doubt
	// Busy is set if it is under way, and does not wait for a person.
	Busy bool
	// By is the ancestor that holds it back.
	By   Key
	Stop Stop
	// Rendered is set if it has ever rendered, and Reads are what it then read.
	Rendered bool
	Reads    render.Reads
	Lag      Lag
}

// String reads like "Sync oil/shop, which has not started".
func (p Peer) String() string {
	why := map[Doubt]string{
		NotStarted: "which has not started", NotRendered: "which has yet to render this revision",
		HeldBack: "which Sync " + p.By.String() + " holds back", Unreadable: "whose state cannot be read",
		Unlike: "which has come in their Sync's place with another path or targetNamespace",
		Stopped: map[StopCause]string{
			Suspended: "which is suspended", Blocked: "which cannot start",
			FetchFailed: "which cannot fetch this revision", RenderFailed: map[bool]string{true: "whose render has since broken", false: "which fails to render"}[p.Rendered],
		}[p.Stop.Cause],
	}[p.Doubt]
	return "Sync " + p.Key.String() + ", " + why
}

// StoppedBefore reports whether a peer had stopped before an object was dropped, and so did not stop by taking it in.
// filesChanged says whether the files that it last rendered differ at the revision that dropped the object.
//
//	suspended       before the last revision that held the object, or before the drop with its files unchanged
//	render failed   on the same input as at that revision, or since before it
//	blocked         since before that revision
//	fetch failed    since before that revision, and only if it has never rendered: it cannot see what has changed
func (p Peer) StoppedBefore(dropped plan.Dropped, filesChanged bool) bool {
	if p.Doubt != Stopped {
		return false
	}
	earlier := p.Stop.Time.Before(dropped.AfterTime)
	switch p.Stop.Cause {
	case Suspended:
		return earlier || p.Stop.Time.Before(dropped.Time) && !filesChanged
	case RenderFailed:
		return earlier || dropped.After != "" && SameRevision(p.Stop.Revision, dropped.After)
	case FetchFailed:
		return earlier && !p.Rendered
	}
	return earlier
}

// peers lists the Syncs of a scope whose wishes at a revision are not known. With no revision, any that they have rendered will do.
func (g Graph) peers(asker Key, scope Scope, revision string) []Peer {
	found := map[Key]Peer{}
	for key, node := range g.all(anyFact) {
		if g.cluster(node) != "" && g.cluster(node) != scope.Cluster || !g.manages(key.Namespace) || g.IsLeaving(key) {
			continue
		}
		inRepository := scope.Repository.MayEqual(g.Repository(key))
		// A Sync on this cluster can make one for a member.
		reaches := g.cluster(node) == scope.Cluster || key.Set || node.Latest != nil && len(node.Latest.Children) > 0
		if key != asker && inRepository && reaches {
			if peer := g.doubt(key, node, revision); peer.Doubt != 0 {
				peer.Lag = g.lag(asker, key, revision)
				found[key] = peer
			}
		}
		for _, peer := range g.comingChildren(key, node, scope, inRepository) {
			if peer.Key != asker {
				found[peer.Key] = peer
			}
		}
	}
	return slices.SortedFunc(maps.Values(found), func(a, b Peer) int { return a.Key.Compare(b.Key) })
}

// comingChildren lists the Syncs of a scope that a parent has yet to create, or to point at other content.
func (g Graph) comingChildren(key Key, parent *Node, scope Scope, inRepository bool) (peers []Peer) {
	if parent.Latest == nil {
		return nil
	}
	for childKey, child := range parent.Latest.Children {
		reaches := g.member(child.Cluster) == scope.Cluster || childKey.Set
		inScope := child.Inherits && inRepository || scope.Repository.MayEqual(child.Repository)
		if !reaches || !inScope || !g.manages(childKey.Namespace) {
			continue
		}
		// It has no identity yet, and can get none with more rights than its parent's.
		peer := Peer{Key: childKey, Identity: parent.Identity, Coming: true, Account: child.Account, Planned: child.Placement, Doubt: NotStarted}
		// One that was deleted by hand is missing for as long as its parent repairs nothing.
		peer.Busy = parent.Stop.Cause == "" && parent.Sync.Spec.Drift != croftv1.DriftReport
		live, unapplied := g.Node(childKey), parent.hasYetToApply(childKey)
		// One that is leaving has come back in Git, and will be made anew.
		peer.Queued = live != nil && g.IsLeaving(childKey)
		if !g.IsLeaving(childKey) && (!unapplied || SelectionOf(live.Sync.Spec) == child.Selection) {
			continue
		}
		if unapplied || parent.Active == nil || !parent.Active.Holds(childKey.Ref()) {
			peer.Doubt, peer.By = HeldBack, key
		}
		peers = append(peers, peer)
	}
	return peers
}

// Sibling is a child that may be another child renamed, whatever source it names. Its Doubt is Unlike once it has rendered.
type Sibling struct {
	Peer
	// Since is the parent's release that brought it.
	Since int64
	Child
}

// siblings lists the children that a Sync has got after a release.
func (g Graph) siblings(key Key, after int64) (siblings []Sibling) {
	parent := g.Node(key)
	for _, childKey := range parent.children() {
		child, node := parent.Latest.Children[childKey], g.Node(childKey)
		sibling := Sibling{Since: math.MaxInt64, Child: child, Peer: Peer{Key: childKey, Identity: parent.Identity, Coming: true, Account: child.Account, Doubt: NotStarted}}
		if entry, applied := parent.Inventory[childKey.Ref()]; applied {
			sibling.Since = entry.Since
		}
		switch {
		case !g.manages(childKey.Namespace), sibling.Since <= after:
			continue
		case node == nil:
		// What an agent renders shows only in the status.
		case node.Latest != nil, node.Sync.Status.Revision != "", meta.IsStatusConditionTrue(node.Sync.Status.Conditions, croftv1.ConditionSourceReady):
			sibling.Doubt = Unlike
		case node.Stop.Cause != "":
			sibling.Peer = Peer{Key: childKey, Identity: node.Identity, Doubt: Stopped, Stop: node.Stop}
		}
		siblings = append(siblings, sibling)
	}
	return siblings
}

func (n *Node) hasYetToApply(child Key) bool {
	if n.Latest == nil {
		return false
	}
	step := n.Latest.Step(child.Ref())
	return step != nil && n.Inventory[child.Ref()].Digest != step.Digest
}

func (n *Node) resolvedAt(revision string) bool {
	return n.Resolved != "" && n.Generation == n.Sync.Generation && (revision == "" || SameRevision(n.Resolved, revision))
}

// doubt has no Doubt for a Sync whose plans are all that it wants at the revision.
func (g Graph) doubt(key Key, node *Node, revision string) Peer {
	peer := Peer{Key: key, Identity: node.Identity, Stop: node.Stop, Rendered: node.Latest != nil}
	// A stop that has just ended is no longer a reason to pass over the Sync.
	stopped := node.Stop.Cause == Suspended && node.Sync.Spec.Suspend ||
		(node.Stop.Cause == Blocked || node.Stop.Cause == FetchFailed) && node.Generation == node.Sync.Generation
	switch {
	case node.Unreadable:
		peer.Doubt = Unreadable
	case node.resolvedAt(revision) && node.Stop.Cause == "":
	case stopped, node.resolvedAt(revision):
		peer.Doubt = Stopped
		if node.Stop.Cause == Suspended && node.Latest != nil {
			peer.Reads = node.Latest.Reads
		}
	default:
		peer.Busy = node.Pending || node.Generation != node.Sync.Generation
		by, disowned := g.holdsBack(key, revision)
		switch {
		case disowned:
		case !by.IsZero():
			peer.Doubt, peer.By = HeldBack, by
		case node.Latest == nil && node.Stop.Cause == "":
			peer.Doubt, peer.Created = NotStarted, node.Sync.CreationTimestamp.Time
			if parent := g.Node(node.Parent); parent.isParent(key) {
				peer.ParentIdentity = parent.Identity
			}
		default:
			peer.Doubt = NotRendered
		}
	}
	return peer
}

// holdsBack finds the ancestor that keeps a revision from a Sync that inherits. disowned is set if it will never
// get the revision, because at that revision its parent, or one further up, no longer has it.
func (g Graph) holdsBack(key Key, revision string) (by Key, disowned bool) {
	for parentKey, child := range g.ancestors(key) {
		parent := g.Node(parentKey)
		if parent == nil || !g.Node(child).inherits() {
			break
		}
		offer := parent.Offer.For(child)
		offered := offer != nil && offer.View != nil && (revision == "" || SameRevision(offer.Revision, revision))
		if offered && !offer.Children[child].Inherits {
			return Key{}, true
		}
		cannotMove := parent.Stop.Cause != "" && parent.Stop.Cause != RenderFailed || parent.Sync.DeletionTimestamp != nil
		if !offered && (cannotMove || parent.resolvedAt(revision)) || offered && parent.hasYetToApply(child) {
			return parentKey, false
		} else if offered {
			break
		}
	}
	return Key{}, false
}
