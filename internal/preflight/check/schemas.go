package check

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	schemacel "k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/listtype"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/apimachinery/pkg/util/validation/field"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	"k8s.io/client-go/applyconfigurations"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	strictjson "sigs.k8s.io/json"

	croftv1 "github.com/croft-dev/croft/api/v1"
	"github.com/croft-dev/croft/internal/kube"
	"github.com/croft-dev/croft/internal/kube/manifest"
	"github.com/croft-dev/croft/internal/kube/openapi"
	"github.com/croft-dev/croft/internal/preflight/walk"
)

// oldestMinor is that of the oldest Kubernetes that Croft runs on.
const oldestMinor = 30

// problem is a fault in one field.
type problem struct {
	field, message string
	// tolerated is set if Helm's client would pass over it.
	tolerated bool
}

// kind is what is known of one version of a kind.
type kind struct {
	resource schema.GroupVersionResource
	// known is false for a custom kind whose CRD is not at hand.
	known  bool
	level  Level
	remark string
	// misspelt is set if the remark is about the kind, and not about its apiVersion.
	misspelt bool
	decode   func(context.Context, []byte) (runtime.Object, []problem)
}

type schemas struct {
	crds  map[schema.GroupKind]*apiextensionsv1.CustomResourceDefinition
	kinds sync.Map
}

func newSchemas(chart []manifest.Object, world *walk.World) *schemas {
	s := &schemas{crds: map[schema.GroupKind]*apiextensionsv1.CustomResourceDefinition{}}
	objects := slices.Clone(chart)
	for _, definition := range world.Definitions {
		objects = append(objects, world.Objects[definition.CRD])
	}
	for _, object := range objects {
		if crd := (&apiextensionsv1.CustomResourceDefinition{}); object.GroupKind() == manifest.CRDKind && json.Unmarshal(object.JSON, crd) == nil {
			s.crds[schema.GroupKind{Group: crd.Spec.Group, Kind: crd.Spec.Names.Kind}] = crd
		}
	}
	return s
}

func (s *schemas) find(name schema.GroupVersionKind) kind {
	once, _ := s.kinds.LoadOrStore(name, sync.OnceValue(func() kind { return s.load(name) }))
	return once.(func() kind)()
}

func (s *schemas) load(name schema.GroupVersionKind) kind {
	found := kind{decode: decodeAny, known: true}
	found.resource, _ = meta.UnsafeGuessKindToResource(name)
	// The guess takes every final y for that of a policy.
	if strings.HasSuffix(name.Kind, "ay") || strings.HasSuffix(name.Kind, "ey") {
		found.resource.Resource = strings.ToLower(name.Kind) + "s"
	}
	crd := s.crds[name.GroupKind()]
	switch empty, err := kube.Scheme.New(name); {
	case crd != nil:
		found.resource.Resource = crd.Spec.Names.Plural
		if decode, err := customDecoder(crd, name.Version); err != nil {
			found.level = Error
			found.remark = fmt.Sprintf("the CRD %s %v", crd.Name, err)
		} else {
			found.decode = decode
		}
	case err == nil && name.Group != croftv1.Group:
		found.decode = func(_ context.Context, content []byte) (runtime.Object, []problem) {
			return decodeBuiltin(empty.DeepCopyObject(), content)
		}
		if dated, is := empty.(interface{ APILifecycleRemoved() (major, minor int) }); is {
			major, minor := dated.APILifecycleRemoved()
			found.level = Warning
			found.remark = fmt.Sprintf("Kubernetes %d.%d and later do not serve %s in %s", major, minor, name.Kind, name.GroupVersion())
			if minor <= oldestMinor {
				found.level = Error
			}
		}
	case kube.Scheme.IsGroupRegistered(name.Group) || !strings.Contains(name.Group, "."):
		found.known = false
		found.level = Error
		found.remark = fmt.Sprintf("there is no kind %s in %s", name.Kind, name.GroupVersion())
		found.misspelt = kube.Scheme.IsVersionRegistered(name.GroupVersion()) && !s.hasKind(name.Kind)
	default:
		found.known = false
		found.level = Note
		found.remark = "its fields were not checked, as its CRD is not among the files; give it with --with"
	}
	return found
}

// hasKind looks in every group.
func (s *schemas) hasKind(name string) bool {
	for known := range kube.Scheme.AllKnownTypes() {
		if known.Kind == name {
			return true
		}
	}
	for known := range s.crds {
		if known.Kind == name {
			return true
		}
	}
	return false
}

// admit decodes an object, and validates it.
func (k kind) admit(ctx context.Context, object manifest.Object, content []byte) (runtime.Object, []problem) {
	decoded, problems := k.decode(ctx, content)
	if metadata, has := decoded.(metav1.Object); has && !refuses(object, problems) {
		problems = append(problems, problemsOf(append(validateMetadata(object.Ref, metadata), validateBuiltin(decoded)...))...)
	}
	if object.GroupKind() == manifest.SecretKind {
		for i := range problems {
			problems[i].message = quoted.ReplaceAllString(strings.Replace(problems[i].message, `field "`+problems[i].field+`"`, "field "+problems[i].field, 1), "***")
		}
	}
	return decoded, problems
}

// refuses reports whether an object with these problems would not be applied.
func refuses(object manifest.Object, problems []problem) bool {
	return slices.ContainsFunc(problems, func(found problem) bool { return !found.tolerated || !object.FromChart() })
}

var quoted = regexp.MustCompile(`"(\\.|[^"\\])*"`)

func problemsOf(list field.ErrorList) (problems []problem) {
	for _, failure := range list {
		problems = append(problems, problem{field: failure.Field, message: strings.TrimPrefix(failure.Error(), "<nil>: ")})
	}
	return problems
}

func decodeAny(_ context.Context, content []byte) (runtime.Object, []problem) {
	object := &unstructured.Unstructured{}
	if err := object.UnmarshalJSON(content); err != nil {
		return nil, []problem{{message: "it is not a valid object"}}
	}
	return object, nil
}

// mergeSchema is what server-side apply checks built-in kinds against.
var mergeSchema = sync.OnceValue(func() managedfields.TypeConverter { return applyconfigurations.NewTypeConverter(clientgoscheme.Scheme) })

func decodeBuiltin(object runtime.Object, content []byte) (_ runtime.Object, problems []problem) {
	empty := object.DeepCopyObject()
	unknown, err := strictjson.UnmarshalStrict(content, object)
	if err != nil {
		decode := func(part []byte) error {
			return strictjson.UnmarshalCaseSensitivePreserveInts(part, empty.DeepCopyObject())
		}
		for _, bad := range manifest.BadFields(content, decode) {
			problems = append(problems, problem{field: bad.Path, message: bad.Error()})
		}
		return nil, problems
	}
	for _, err := range unknown {
		if located, is := errors.AsType[strictjson.FieldError](err); is {
			problems = append(problems, problem{field: located.FieldPath(), message: err.Error(), tolerated: true})
		}
	}
	if clientgoscheme.Scheme.Recognizes(object.GetObjectKind().GroupVersionKind()) {
		// This error of structured-merge-diff has no type of its own, so its text is matched.
		if _, err := mergeSchema().ObjectToTyped(object); err != nil && strings.Contains(err.Error(), "duplicate entries") {
			path, _, _ := strings.Cut(err.Error(), ":")
			problems = append(problems, problem{field: path, message: strings.TrimPrefix(err.Error(), "."), tolerated: true})
		}
	}
	return object, problems
}

// customDecoder prunes, defaults and validates with the API server's own code.
func customDecoder(crd *apiextensionsv1.CustomResourceDefinition, name string) (func(context.Context, []byte) (runtime.Object, []problem), error) {
	index := slices.IndexFunc(crd.Spec.Versions, func(version apiextensionsv1.CustomResourceDefinitionVersion) bool {
		return version.Name == name && version.Served && version.Schema != nil && version.Schema.OpenAPIV3Schema != nil
	})
	if index < 0 {
		return nil, fmt.Errorf("does not serve the version %s", name)
	}
	var properties apiextensions.JSONSchemaProps
	converting := apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(crd.Spec.Versions[index].Schema.OpenAPIV3Schema, &properties, nil)
	shape, shaping := structural.NewStructural(&properties)
	values, _, err := validation.NewSchemaValidator(&properties)
	err = errors.Join(converting, shaping, err)
	if err == nil {
		err = structural.ValidateStructural(nil, shape).ToAggregate()
	}
	if err != nil {
		return nil, fmt.Errorf("has an invalid schema: %w", err)
	}
	encoded, _ := json.Marshal(crd) // It was decoded from JSON.
	applied, err := openapi.FromCRD(encoded, name)
	if err != nil {
		return nil, fmt.Errorf("has an invalid schema: %w", err)
	}
	expressions := schemacel.NewValidator(shape, true, celconfig.PerCallLimit)
	return func(ctx context.Context, content []byte) (runtime.Object, []problem) {
		object, problems := decodeAny(ctx, content)
		if object == nil {
			return nil, problems
		}
		fields := object.(*unstructured.Unstructured).Object
		for _, finding := range applied.Fit(fields) {
			switch path := finding.Field(); finding.Fault {
			case openapi.UnknownField:
				problems = append(problems, problem{field: path, message: fmt.Sprintf("unknown field %q", path), tolerated: true})
			case openapi.Null:
				if !hasDefault(applied, finding.Path) {
					problems = append(problems, problem{field: path, message: path + " has no value; give it one, or remove it", tolerated: true})
				}
			}
		}
		defaulting.Default(fields, shape)
		failures := append(validation.ValidateCustomResource(nil, fields, values), listtype.ValidateListSetsAndMaps(nil, shape, fields)...)
		if len(failures) == 0 && expressions != nil {
			failures, _ = expressions.Validate(ctx, nil, shape, fields, nil, celconfig.RuntimeCELCostBudget)
		}
		return object, append(problems, problemsOf(failures)...)
	}, nil
}

// hasDefault reports whether the API server puts a default in the place of a null.
func hasDefault(kind openapi.Kind, path []any) bool {
	at := kind.Schema
	for _, step := range path {
		if name, isField := step.(string); isField {
			at = at.Field(name)
		} else {
			at = at.Item()
		}
	}
	return at != nil && at.Default != nil
}
