// Package plan turns objects and an inventory into ordered steps. It knows no cluster.
package plan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/croft-dev/croft/internal/manifest"
)

// Step is one object to keep applied.
type Step struct {
	manifest.Object
	// Digest changes whenever what is to be applied does.
	Digest string
	// Needs must be healthy before a change to the object is applied.
	Needs []manifest.Ref
}

// Plan is the steps of one render.
type Plan struct {
	// Stages run one after another, and the steps of a stage at once.
	Stages [][]*Step
	steps  map[manifest.Ref]*Step
}

// New orders objects that manifest.Place has made fit to apply.
func New(objects []manifest.Object) (*Plan, error) {
	p := &Plan{steps: make(map[manifest.Ref]*Step, len(objects))}
	ordered := make([]*Step, 0, len(objects))
	for _, object := range objects {
		if object.Name == "" {
			return nil, fmt.Errorf("%s: this %s has no name; only a hook may use generateName", object.Origin, object.Kind)
		}
		step := &Step{Object: object, Digest: object.Digest()}
		p.steps[object.Ref], ordered = step, append(ordered, step)
	}
	defined := manifest.Definitions(objects)
	for _, step := range ordered {
		for _, need := range []manifest.Ref{manifest.RefTo(manifest.NamespaceKind, "", step.Namespace), defined[step.GroupKind()].CRD} {
			if p.steps[need] != nil {
				step.Needs = append(step.Needs, need)
			}
		}
	}
	p.Stages = groupBy(ordered, func(a, b *Step) int { return cmp.Compare(RankOf(a.GroupKind()), RankOf(b.GroupKind())) })
	return p, nil
}

// Step finds the step of an object, or nil.
func (p *Plan) Step(ref manifest.Ref) *Step { return p.steps[ref] }

// Len is the number of steps.
func (p *Plan) Len() int { return len(p.steps) }

// groupBy sorts items, and splits them wherever neighbours differ.
func groupBy[T any](items []T, compare func(a, b T) int) [][]T {
	slices.SortStableFunc(items, compare)
	var groups [][]T
	for start, end := 0, 1; start < len(items); end++ {
		if end == len(items) || compare(items[start], items[end]) != 0 {
			groups, start = append(groups, items[start:end:end]), end
		}
	}
	return groups
}

// Equal reports whether two plans apply the same objects.
func (p *Plan) Equal(other *Plan) bool {
	return maps.EqualFunc(p.steps, other.steps, func(a, b *Step) bool { return a.Digest == b.Digest })
}
