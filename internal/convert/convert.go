// Package convert turns the objects of Capsule, Flux, Argo CD and Config Sync into Croft's. It knows no cluster.
//
// Every field is carried over or reported, and an object whose limits cannot be kept is refused.
package convert

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	croftv1 "github.com/croft-dev/croft/api/v1"
	"github.com/croft-dev/croft/internal/manifest"
)

// Options say who converts, and what else they know.
type Options struct {
	// Instance is the namespace of the Croft instance.
	Instance string
	// Platform is set when a platform identity converts. Only then does anything go to the instance's namespace.
	Platform bool
	// Namespace is for objects that name none.
	Namespace string
	// Parent is nil for objects that come from no source.
	Parent *Parent
	// Known holds the Definitions of other renders, to which the objects may refer.
	Known []manifest.Object
}

// Parent is the Sync whose render is converted.
type Parent struct {
	// Lineage is the Sync and then its ancestors, whose names are taken.
	Lineage []manifest.Ref
	// Source is the Sync's path, at the location that it has or inherits.
	Source croftv1.Source
	// Home is the location of the repository that the old tool was bootstrapped from.
	Home croftv1.Source
	// Aliases are other URLs of its repository.
	Aliases []string
	// Imagined is set where there is no such Sync yet, so that the old tool's own root has to become one.
	Imagined bool
}

// Result is a converted render.
type Result struct {
	// Made are Croft's objects, what they need, and the objects that had to be amended.
	Made []manifest.Object
	// Kept are the objects that no tool has a part in.
	Kept   []manifest.Object
	Report Report
	// optedOut names the old tools' objects among those that are kept.
	optedOut []string
}

// Objects is all that a Sync would apply.
func (r Result) Objects() []manifest.Object { return slices.Concat(r.Kept, r.Made) }

// converter is one conversion.
type converter struct {
	Options
	*catalog
	result Result
	// made is the output of the document in hand. It is dropped if that proves to be blocked.
	made []manifest.Object
}

// Convert converts the objects of one render.
func Convert(objects []manifest.Object, options Options) Result {
	c := &converter{Options: options, catalog: newCatalog(Definitions(objects, options.Namespace), options.Known)}
	installed := installation{}
	for _, object := range objects {
		switch located := locate(object, options.Namespace); {
		case optedOut(object):
			c.leaveToOldTool(object, located)
		case installed.take(located):
		case isForeign(object.GroupKind()):
			c.convert(open(located))
		default:
			c.amend(object, located)
		}
	}
	c.result.Report = append(c.result.Report, installed.report()...)
	c.addBootstrapNamespaces()
	c.refuseDuplicates()
	return c.result
}

func optedOut(object manifest.Object) bool {
	return strings.Contains(string(object.JSON), croftv1.ConvertAnnotation) && object.Metadata().Annotations[croftv1.ConvertAnnotation] == "disabled"
}

// leaveToOldTool passes an object on. No Sync may delete one of the old tool's, which would then delete all that it runs.
func (c *converter) leaveToOldTool(object, located manifest.Object) {
	if isForeign(object.GroupKind()) || isInstallation(located) {
		content, err := object.Content()
		if err == nil {
			content.SetAnnotations(keptForEver(content.GetAnnotations()))
			object, err = manifest.New(content, object.Origin)
		}
		if err != nil {
			c.result.Report = append(c.result.Report, Finding{Level: Error, Origin: located.Origin, Object: located.Ref, Message: err.Error()})
			return
		}
		c.result.optedOut = append(c.result.optedOut, located.String())
	}
	c.result.Kept = append(c.result.Kept, object)
}

const unknownField = "Croft does not know this field, and leaves it out; check its spelling, or do without it"

func (c *converter) convert(d *document) {
	c.made = nil
	switch kind := kinds[d.GroupKind()]; {
	case kind.convert == nil:
		leaveOut(d)
	case kind.limits:
		kind.convert(c, d)
		d.root.reportUnread(Error, "Croft does not know this field, and it may be a limit; remove it, and set what it did on the Tenant")
	default:
		kind.convert(c, d)
		d.root.reportUnread(Note, unknownField)
	}
	if !d.blocked() {
		c.result.Made = append(c.result.Made, c.made...)
	}
	c.result.Report = append(c.result.Report, d.findings...)
}

// emit adds an object to the output of a document.
func (c *converter) emit(d *document, apiVersion, kind string, object metav1.Object) {
	object.SetAnnotations(withEntry(object.GetAnnotations(), croftv1.ConvertedFromAnnotation, d.String()))
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
	made := manifest.Object{}
	if err == nil {
		content["apiVersion"], content["kind"] = apiVersion, kind
		delete(content, "status")
		made, err = manifest.New(&unstructured.Unstructured{Object: content}, d.Origin)
	}
	if err != nil {
		d.root.report(Error, "%v", err)
	}
	c.made = append(c.made, made)
}

const croftVersion = croftv1.Group + "/v1"

// toolMarks are the prefixes of what the old tools, and kubectl, write on the objects that they apply.
var toolMarks = []string{
	"kubectl.kubernetes.io/", "reconcile.fluxcd.io/", "meta.helm.sh/", "config.k8s.io/", "configsync.gke.io/", "configmanagement.gke.io/",
	"kustomize.toolkit.fluxcd.io/name", "helm.toolkit.fluxcd.io/name", "argocd.argoproj.io/tracking-id", "app.kubernetes.io/managed-by",
}

// metadataOf carries over labels and annotations, which may order the object or keep it from being pruned.
func metadataOf(metadata *field) metav1.ObjectMeta {
	carried := metav1.ObjectMeta{Labels: metadata.at("labels").textMap(), Annotations: metadata.at("annotations").textMap()}
	isMark := func(key, _ string) bool {
		return key != "configsync.gke.io/cluster-name-selector" && slices.ContainsFunc(toolMarks, func(mark string) bool { return strings.HasPrefix(key, mark) })
	}
	maps.DeleteFunc(carried.Labels, isMark)
	maps.DeleteFunc(carried.Annotations, isMark)
	return carried
}

// refuseDuplicates allows the same Namespace to be asked for twice, and nothing else.
func (c *converter) refuseDuplicates() {
	first := map[manifest.Ref]manifest.Object{}
	c.result.Made = slices.DeleteFunc(c.result.Made, func(object manifest.Object) bool {
		other, repeated := first[object.Ref]
		if !repeated {
			first[object.Ref] = object
		} else if object.GroupKind() != manifest.NamespaceKind {
			from := cmp.Or(madeFrom(other), "an object")
			c.result.Report = append(c.result.Report, Finding{
				Level: Error, Origin: object.Origin, Object: object.Ref,
				Message: "it is made from both " + madeFrom(object) + " and " + from + "; rename one of them",
			})
		}
		return repeated
	})
}
