package manifest

import (
	"fmt"
	"strings"
	"testing"
)

func TestAnErrorNamesTheColumnAndTheFix(t *testing.T) {
	const named = head + "metadata:\n  name: a\n"
	for text, want := range map[string]string{
		named + "   namespace: b":                       "5:4: the line is indented by 3, where 2 would fit: `namespace: b`",
		named + "\tnamespace: b":                        `5:1: a tab is in the indentation, where YAML takes only spaces: "\tnamespace: b"`,
		named + "  namespace b\ndata: {}":               "5:12: a colon is missing after the key",
		named + "  namespace:b\ndata: {}":               "5:13: a space is missing after the colon",
		named + "data:\n  a: \"1\n  b: 2\n  c: \"3\"\n": "6:6: this quote is not closed",
		named + "data:\n  a: see: b":                    "6:9: a value that holds a colon",
		named + "data:\n  a: *.example.com":             "6:6: the value starts with a character that YAML reserves",
		named + "data:\n  a: \"C:\\apps\\x\"":           "6:9: a backslash starts an escape",
		named + "data:\n  a: {{ b }}":                   "6:7: a key is itself a map",
		named + "data:\n  a: caf\xe9":                   "6:9: this byte is not UTF-8",
		named + "data:\n  é: 1\n  ü:\u00a02\n  c: 3":    "7:5: a no-break space (U+00A0)",
		"```yaml\n" + named + "```":                     "1:1: a Markdown fence",
		named + "--\n" + named:                          "5:1: documents are separated by three dashes",
		named + "---\n" + named + "  labels: {a: 1}":    "10:12: metadata.labels[a]",
		"\u200b" + named:                                "1:1: the ConfigMap needs an apiVersion, such as v1 or apps/v1; a zero-width space",
		head + "metadata:\n\u00a0\u00a0name: a":         "4:1: the ConfigMap has no metadata.name; a no-break space",
		"apiVersion：v1\nkind：Pod":                       "a full-width colon (U+FF1A)",

		"kind: List\nitems:\n- {apiVersion: v1, kind: Pod, metadata: {name: a}}\n- apiVersion: v1\n  kind: Pod\n  metadata: {name: 1}": "6:14: metadata.name of the Pod",

		// A fix must not hide the mistake in a block of text.
		"a:\n  description: |-\n    Text.\n  properties:\n    b: A text\n      of two lines\n    c: Another\n      of two\n    d:\n      type string\n      format: date\n": "10:11: a colon is missing",
		`{"a":"` + strings.Repeat("x", 3000) + `" "b":1}`: "1:3009: the JSON",

		// Of two mistakes, the first is named.
		named + "data:\n  a: 1\n b: 2\n  c: 3\n  d: 4\n  e: 5\n  f 6\n  g: 7": "7:2: the line is indented by 1",
	} {
		if got := placed(text); !strings.Contains(got, want) {
			t.Errorf("%s\ngot %s, want %s", text, got, want)
		}
	}
}

func TestAListsItemsHaveTheirOwnLines(t *testing.T) {
	const item = "{apiVersion: v1, kind: Pod, metadata: {name: a}}"
	for text, want := range map[string]string{
		"kind: List\nitems:\n- " + item + "\n\n- " + item:                  "[3 5]",
		"- " + item + "\n- kind: List\n  items:\n  - " + item:              "[1 4]",
		"kind: List\nall: &all\n- " + item + "\nitems: *all":               "[1]",
		"kind: List\nitems: []\n<<: {items: [" + item + "]}\n---\n" + item: "[1 5]",
	} {
		objects, err := Parse("f.yaml", []byte(text))
		var lines []int
		for _, object := range objects {
			lines = append(lines, object.Origin.Line)
		}
		if fmt.Sprint(lines) != want || err != nil {
			t.Errorf("%s\ngot %v, %v, want %s", text, lines, err, want)
		}
	}
}

func TestAMistakeIsFoundDeepInALongDocument(t *testing.T) {
	var text strings.Builder
	text.WriteString(head + "data:\n")
	for i := range 20_000 {
		fmt.Fprintf(&text, "  k%d:\n    a: 1\n    b: 2\n", i)
	}
	if got := placed(strings.Replace(text.String(), "k15000:\n ", "k15000:\n  ", 1)); !strings.HasPrefix(got, "f.yaml:45005:6: the line is indented by 5") {
		t.Error(got)
	}
}

func TestNoErrorShowsASecret(t *testing.T) {
	const secret = "apiVersion: v1\nkind: Secret\nmetadata: {name: a}\ndata:\n  a: b\n"
	for _, text := range []string{
		secret + "   c: hunter2", secret + "  c: \"hunter2", secret + "  c: *hunter2", secret + "  c: !!int hunter2", secret + "  a: hunter2",
		secret + "  hunter2\n  d: e", secret + "  c: {{hunter2}}", secret + "  c: [{hunter2: 1}: 2]",
		"data: {a: hunter2\nkind Secret", `{"kind":"Secret","data":{"a":"hunter2" "b":1}}`,
		"secretGenerator:\n- literals:\n  - 'a=hunter2", "db:\n  password: hunter2: x", "env:\n- name: DB_PASSWORD\n  value: \"hunter2",
		"credentials:\n  a: b\n c: hunter2", "url: \"postgres://app:hunter2@db", "tls:\n  key: \"hunter2", secret + "---\n  c: \"hunter2",
	} {
		if got := placed(text); !strings.HasPrefix(got, "f.yaml:") || strings.Contains(got, "hunter2") {
			t.Errorf("%s\ngives %s", text, got)
		}
	}
}

func TestLocateFollowsDottedKeysAliasesAndMerges(t *testing.T) {
	documents, _ := Documents([]byte("base: &b\n  a.b/c: 1\n  a: {d: 2}\nlist:\n- x\n- <<: *b\n  e: *b\n"))
	for path, want := range map[string]string{
		"base.a.b/c": "2:3 true", "base[a.b/c]": "2:3 true", "base.a.d": "3:7 true", "list[1].a.d": "3:7 true", "list[*].e.a": "3:3 true", "list[1].f": "6:3 false", "list[2]": "4:1 false",
	} {
		node, whole := Locate(documents[0], path)
		if got := fmt.Sprintf("%d:%d %t", node.Line, node.Column, whole); got != want {
			t.Errorf("%s: got %s, want %s", path, got, want)
		}
	}
}
