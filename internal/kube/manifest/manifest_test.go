package manifest

import (
	"strings"
	"testing"
)

const head = "apiVersion: v1\nkind: ConfigMap\n"

// placed is the objects of a file as JSON, or else the error.
func placed(text string) string {
	objects, err := Parse("f.yaml", []byte(text))
	if err == nil {
		objects, err = Place(objects, "target", BuiltinScopes)
	}
	if err != nil {
		return err.Error()
	}
	var all []string
	for _, object := range objects {
		all = append(all, string(object.JSON))
	}
	return "[" + strings.Join(all, ",") + "]"
}

func TestParseAndPlace(t *testing.T) {
	const crd = "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: c}, spec: {group: x.io, scope: Cluster, names: {kind: W}}}\n---\n"
	for text, want := range map[string]string{
		head + "metadata: {name: a, uid: u, resourceVersion: '1'}\nstatus: {}":                                                                               `[{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"a","namespace":"target"}}]`,
		head + "metadata: {name: a, labels: &l {x: z}}\ndata: {<<: *l, b: c}":                                                                                `"data":{"b":"c","x":"z"}`,
		"{apiVersion: v1, kind: Namespace, metadata: {name: a, namespace: b}}":                                                                               `"metadata":{"name":"a"}`,
		crd + "{apiVersion: x.io/v1, kind: W, metadata: {name: w, namespace: b}}":                                                                            `"metadata":{"name":"w"}`,
		"{apiVersion: v1, kind: List, metadata: {name: all}, items: [{apiVersion: v1, kind: Pod, metadata: {name: a}}]}":                                     `[{"apiVersion":"v1","kind":"Pod"`,
		"{apiVersion: a.io/v1, kind: RuleList, metadata: {name: all}, items: [{apiVersion: a.io/v1, kind: Rule, metadata: {name: a}}]}":                      `[{"apiVersion":"a.io/v1","kind":"Rule"`,
		"{apiVersion: a.io/v1, kind: AllowList, metadata: {name: a}, items: [10.0.0.1]}":                                                                     `"kind":"AllowList"`,
		"{apiVersion: a.io/v1, kind: AllowList, metadata: {name: a}, items: [{kind: Allow, cidr: x}]}":                                                       `"kind":"AllowList"`,
		"{apiVersion: v1, kind: PodList, items: [{metadata: {name: a}}]}":                                                                                    `[{"apiVersion":"v1","kind":"Pod"`,
		"{apiVersion: v1, kind: List, items: [{metadata: {name: a}}]}":                                                                                       "has no kind",
		"{apiVersion: v1, kind: List, metadata: {annotations: {helm.sh/hook: pre-delete, a: b}}, items: [{apiVersion: v1, kind: Pod, metadata: {name: a}}]}": `"annotations":{"helm.sh/hook":"pre-delete"}`,
		"{apiVersion: v1, kind: List, items: [{apiVersion: v1, kind: Pod, metadata: {name: a}}]}":                                                            `[{"apiVersion":"v1","kind":"Pod"`,
		"{apiVersion: v1, kind: Secret, metadata: {name: a}, stringData: {k: v}}":                                                                            `"data":{"k":"dg=="}`,
		head + "metadata: {name: a}\ndata:\n  a: >\n    one\n      two\n    three\n":                                                                         `"a":"one\n  two\nthree\n"`,
		head + "metadata: {name: a}\ndata: {a: }":                                                                                                            `"data":{"a":null}`,
		"replicas: 2\n---\n---\nstages: [test]":                                                                                                              "[]",
		"// exported\n" + `{"apiVersion":"v1","kind":"Pod","metadata":{"name":"a"}}`:                                                                         "f.yaml:1:1: the document reads as plain text",
		"apiVersion:v1\nkind:Pod\nmetadata:{name:a}":                                                                                                         "f.yaml:1:1: the document reads as plain text",
		"Some notes on the apiVersion and the kind":                                                                                                          "[]",
		"a: b\n---\nkind: Pod\nmetadata: {name: a}":                                                                                                          "f.yaml:3: the Pod needs an apiVersion",
		"apiVersion: v1\nKind: Pod\nmetadata: {name: a}":                                                                                                     "f.yaml:1: the object has no kind",
		head + "metadata: {name: a, labels: {v: 1}}":                                                                                                         "put it in quotes",
		head + "metadata: {name: a}\nmetadata: {name: b}":                                                                                                    "f.yaml:4",
		head + "metadata: {name: a}\n---\n" + head + "metadata: {name: a, namespace: target}":                                                                "f.yaml:5: ConfigMap target/a is already defined at f.yaml:1",
	} {
		if got := placed(text); !strings.Contains(got, want) {
			t.Errorf("%s\ngot %s, want %s", text, got, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(head + "metadata: &m {name: a}\ndata: {<<: *m}\n---\n")
	f.Add("\xff\xfe[\x00]\x00")
	f.Fuzz(func(t *testing.T, text string) {
		written, _ := Parse("f.yaml", []byte(text))
		output, _ := ReadOutput(Origin{File: "f.yaml"}, text, text)
		for _, object := range append(written, output.Objects...) {
			if object.Kind == "" || object.Version == "" || object.Name+object.Metadata().GenerateName == "" {
				t.Fatalf("%s passes for an object", object.JSON)
			}
		}
	})
}
