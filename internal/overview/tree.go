package overview

import (
	croftv1 "github.com/croft-dev/croft/api/v1"
)

// Node is a Sync in its place in the tree.
type Node struct {
	Sync  *croftv1.Sync
	Depth int
	// Branch draws the way from the root.
	Branch string
}

// Tree lists the Syncs with each one's children after it.
func (o Overview) Tree() []Node {
	listed, children := map[string]bool{}, map[string][]*croftv1.Sync{}
	for i := range o.Syncs {
		sync := &o.Syncs[i]
		listed[keyOf(sync)] = true
		if sync.Status.Parent != keyOf(sync) {
			children[sync.Status.Parent] = append(children[sync.Status.Parent], sync)
		}
	}
	var nodes []Node
	placed := map[*croftv1.Sync]bool{}
	var place func(node Node, indent string)
	place = func(node Node, indent string) {
		if placed[node.Sync] {
			return
		}
		placed[node.Sync], nodes = true, append(nodes, node)
		own := children[keyOf(node.Sync)]
		for i, child := range own {
			if i == len(own)-1 {
				place(Node{child, node.Depth + 1, indent + "└─ "}, indent+"   ")
			} else {
				place(Node{child, node.Depth + 1, indent + "├─ "}, indent+"│  ")
			}
		}
	}
	for i := range o.Syncs {
		if sync := &o.Syncs[i]; !listed[sync.Status.Parent] || sync.Status.Parent == keyOf(sync) {
			place(Node{Sync: sync}, "")
		}
	}
	// What is left are Syncs that apply each other.
	for i := range o.Syncs {
		place(Node{Sync: &o.Syncs[i]}, "")
	}
	return nodes
}

func keyOf(sync *croftv1.Sync) string { return sync.Namespace + "/" + sync.Name }
