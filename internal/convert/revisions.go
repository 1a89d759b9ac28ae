package convert

import (
	"encoding/json"
	"slices"

	croftv1 "github.com/croft-dev/croft/api/v1"
	"github.com/croft-dev/croft/internal/manifest"
)

// Refers reports whether the conversion of a render may depend on what others define.
func Refers(objects []manifest.Object) bool {
	return slices.ContainsFunc(objects, func(object manifest.Object) bool {
		name := object.GroupKind()
		return kinds[name].convert != nil || name == manifest.NamespaceKind || name.Kind == "RoleBinding"
	})
}

// Digest changes whenever the options do.
func (o Options) Digest() string {
	known := manifest.DigestOf(o.Known)
	o.Known = nil
	data, _ := json.Marshal(o) // Plain data cannot fail to encode.
	return manifest.Digest(data, []byte(known))
}

func madeFrom(object manifest.Object) string {
	return object.Metadata().Annotations[croftv1.ConvertedFromAnnotation]
}

// Awaited picks, from an earlier conversion, what was made of the objects that now have a Missing reference.
func (r Result) Awaited(earlier []manifest.Object) (awaited []manifest.Object) {
	waiting := map[string]bool{}
	for _, finding := range r.Report {
		if finding.Level == Missing {
			waiting[finding.Object.String()] = true
		}
	}
	for _, object := range earlier {
		if len(waiting) > 0 && waiting[madeFrom(object)] {
			awaited = append(awaited, object)
		}
	}
	return awaited
}

// Moved lists the Syncs of an earlier conversion whose originals now give only others, or have gone back to the old tool.
func (r Result) Moved(earlier []manifest.Object) (moved []manifest.Ref) {
	made, was := map[string][]manifest.Ref{}, map[manifest.Ref]bool{}
	for _, object := range r.Made {
		made[madeFrom(object)] = append(made[madeFrom(object)], object.Ref)
	}
	for _, object := range earlier {
		was[object.Ref] = true
	}
	for _, object := range earlier {
		if object.GroupKind() != manifest.SyncKind && object.GroupKind() != manifest.SyncSetKind {
			continue
		}
		// An ApplicationSet's items come and go.
		now := made[madeFrom(object)]
		replaced := madeFrom(object) != "" && len(now) > 0 && !slices.ContainsFunc(now, func(ref manifest.Ref) bool { return was[ref] })
		if replaced || slices.Contains(r.optedOut, madeFrom(object)) {
			moved = append(moved, object.Ref)
		}
	}
	return moved
}

// Exposed lists the old tools' objects that were applied as they are, that a prune would delete, and that are still
// in the source. That is so when conversion is turned on for a Sync that has applied them.
func (r Result) Exposed(earlier, raw []manifest.Object) (exposed []manifest.Ref) {
	dropped := map[manifest.Ref]bool{}
	for _, object := range raw {
		dropped[object.Ref] = true
	}
	for _, object := range r.Objects() {
		delete(dropped, object.Ref)
	}
	for _, object := range earlier {
		if dropped[object.Ref] && (isForeign(object.GroupKind()) || isInstallation(object)) && object.Metadata().Annotations["croft.dev/prune"] != "keep" {
			exposed = append(exposed, object.Ref)
		}
	}
	return exposed
}
