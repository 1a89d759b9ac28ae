package manifest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	kjson "k8s.io/apimachinery/pkg/util/json"
	sigsyaml "sigs.k8s.io/yaml"
)

// ErrEncrypted keeps ciphertext from being applied.
var ErrEncrypted = errors.New("SOPS has encrypted it; set keyService, or name a Secret with its key in decryption.secretRef")

// Text turns a file as people save it (UTF-16, a byte order mark, CRLF) into plain UTF-8 with LF.
func Text(data []byte) []byte { return bytes.ReplaceAll(UTF8(data), []byte("\r\n"), []byte("\n")) }

// UTF8 is Text that leaves the line ends as they are.
func UTF8(data []byte) []byte {
	if decoded, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data); err == nil {
		return decoded
	}
	return data
}

// File is what a YAML or JSON file holds.
type File struct {
	Objects []Object
	// Stray is a digest of its documents that are no objects, such as an error page. It is empty if there are none.
	Stray string
}

// Parse is Read for a caller that wants only the objects.
func Parse(file string, data []byte) ([]Object, error) {
	content, err := Read(file, data)
	return content.Objects, err
}

// Read reads the objects in a YAML or JSON file, and unwraps Lists. Documents that are plainly
// no manifest are passed over; one that is nearly an object is an error with file and line.
func Read(file string, data []byte) (content File, err error) {
	data = Text(data)
	if json.Valid(data) {
		if err := content.addJSON(data, Origin{File: file, Line: 1}, nil); err != nil {
			return File{}, err
		}
		return content, nil
	}
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	for {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return content, nil
		} else if err != nil {
			return File{}, SyntaxError(file, data, err)
		}
		if err := content.addDocument(written{file, data}, &document); err != nil {
			return File{}, err
		}
	}
}

func (f *File) addDocument(in written, document *yaml.Node) error {
	if len(document.Content) == 0 {
		return nil
	}
	root := document.Content[0]
	origin := Origin{File: in.file, Line: root.Line}
	if isGarbledObject(root) {
		return in.errorAt(root, math.MaxInt, errors.New("the document reads as plain text, and not as an object; look for a // comment, or a colon with no space after it"))
	}
	// Decoding finds repeated keys and alias bombs.
	var checked any
	if err := root.Decode(&checked); err != nil {
		return cmp.Or(in.checkKeys(root), origin.Errorf("%s", withoutValues(err)))
	}
	// Kubernetes' own converter then gives each value the type that kubectl gives it.
	Steady(root)
	text, err := yaml.Marshal(root)
	if err == nil {
		text, err = sigsyaml.YAMLToJSON(text)
	}
	if err != nil {
		return origin.Errorf("the document cannot be written as JSON; look for an unquoted {{ template }}, or an alias of another document's anchor")
	}
	err = f.addJSON(text, origin, root)
	if invalid, isInvalid := errors.AsType[*InvalidObjectError](err); isInvalid && invalid.written != nil {
		node, whole := Locate(invalid.written, invalid.Field)
		if whole {
			return in.errorAt(node, node.Line+1, invalid)
		}
		return cmp.Or(in.blameLookalike(invalid.written.Line, lastOfHead(invalid.written), invalid), err)
	}
	return err
}

// lastOfHead is the last line on which a missing apiVersion, kind or name may have been meant.
func lastOfHead(root *yaml.Node) int {
	last := root.Line
	for _, node := range slices.Concat(Field(root, "metadata").Content, root.Content) {
		last = max(last, node.Line)
	}
	return last
}

var apiVersionKey, kindKey = regexp.MustCompile(`\bapiVersion"?[:：]`), regexp.MustCompile(`\bkind"?[:：]`)

// isGarbledObject detects an object that YAML has read as one long string. It would otherwise be skipped, and then pruned.
func isGarbledObject(root *yaml.Node) bool {
	return root.Kind == yaml.ScalarNode && root.Style == 0 && apiVersionKey.MatchString(root.Value) && kindKey.MatchString(root.Value)
}

// Steady readies a node to be encoded with its meaning intact. Left alone, the encoder writes "!!merge <<",
// adds lines to some block scalars, and turns an empty value in braces into a string.
func Steady(node *yaml.Node) { steady(node, false) }

// steady leaves a key with no value as it is where it can, since kustomize tells that from null.
func steady(node *yaml.Node, mayBeEmpty bool) {
	node.HeadComment = ""
	node.LineComment = ""
	node.FootComment = ""
	switch {
	case node.Tag == "!!merge":
		node.Tag = ""
	case node.Tag == "!!null" && node.Kind == yaml.ScalarNode && (node.Value != "" || !mayBeEmpty):
		node.Value = "null"
	case node.Kind == yaml.ScalarNode && strings.Contains(node.Value, "\n"):
		node.Style = node.Style&yaml.TaggedStyle | yaml.DoubleQuotedStyle
	}
	for i, child := range node.Content {
		steady(child, node.Kind == yaml.MappingNode && node.Style&yaml.FlowStyle == 0 && i%2 == 1)
	}
}

// ParseJSON is Parse for one JSON document whose origin is known.
func ParseJSON(data []byte, origin Origin) ([]Object, error) {
	var content File
	if err := content.addJSON(data, origin, nil); err != nil {
		return nil, err
	}
	return content.Objects, nil
}

// addJSON takes the node that the JSON was made from, or nil.
func (f *File) addJSON(data []byte, origin Origin, node *yaml.Node) error {
	var value any
	if err := kjson.Unmarshal(data, &value); err != nil {
		return origin.Errorf("%w", err)
	}
	return f.add(value, origin, node)
}

func (f *File) add(value any, origin Origin, node *yaml.Node) error {
	if node != nil {
		origin.Line = node.Line
	}
	switch value := value.(type) {
	case nil:
		return nil
	case []any:
		for i, item := range value {
			if err := f.add(item, origin, itemNode(node, i)); err != nil {
				return err
			}
		}
		return nil
	case map[string]any:
		content := &unstructured.Unstructured{Object: value}
		if isList(content) {
			return f.add(itemsOf(content), origin, node)
		} else if resemblesObject(value) && (origin.Chart.Name != "" || !isForATool(content)) {
			return f.addObject(content, origin, node)
		} else if len(value) == 0 {
			return nil
		}
	}
	f.Stray = Digest([]byte(f.Stray), fmt.Append(nil, value))
	return nil
}

func (f *File) addObject(content *unstructured.Unstructured, origin Origin, node *yaml.Node) error {
	if mac, _, _ := unstructured.NestedString(content.Object, "sops", "mac"); mac != "" && !StaysEncrypted(content.GetLabels(), content.GetAnnotations()) {
		return origin.Errorf("%w", ErrEncrypted)
	}
	if field, err := check(content); err != nil {
		return &FileError{Origin: origin, Err: &InvalidObjectError{Kind: content.GetKind(), Field: field, Err: err, written: node}}
	}
	object, err := New(content, origin)
	f.Objects = append(f.Objects, object)
	return err
}

// resemblesObject takes two of the three marks of an object, in any case, as intent.
func resemblesObject(document map[string]any) bool {
	marks := 0
	for key := range document {
		switch strings.ToLower(strings.TrimFunc(key, isInvisible)) {
		case "apiversion", "kind", "metadata":
			marks++
		}
	}
	return marks >= 2
}

// isForATool recognises a tool's own configuration file by its group. What a chart's template writes is meant for the cluster.
func isForATool(content *unstructured.Unstructured) bool {
	group, _, _ := strings.Cut(content.GetAPIVersion(), "/")
	return toolGroups[group]
}

func isInvisible(character rune) bool { return !strconv.IsPrint(character) }

var toolGroups = map[string]bool{
	"kustomize.config.k8s.io": true, "kind.x-k8s.io": true, "k3d.io": true, "skaffold": true, "backstage.io": true, "kpt.dev": true,
}

func check(content *unstructured.Unstructured) (path string, err error) {
	if content.GetKind() == "" {
		return "kind", errors.New("the object has no kind")
	}
	if version, err := schema.ParseGroupVersion(content.GetAPIVersion()); err != nil || version.Version == "" {
		return "apiVersion", fmt.Errorf("the %s needs an apiVersion, such as v1 or apps/v1", content.GetKind())
	}
	metadata, _ := content.Object["metadata"].(map[string]any)
	for _, field := range []string{"name", "namespace"} {
		if _, isText := metadata[field].(string); !isText && metadata[field] != nil {
			return "metadata." + field, fmt.Errorf("metadata.%s of the %s is not a string; put it in quotes", field, content.GetKind())
		}
	}
	if content.GetName() == "" && content.GetGenerateName() == "" {
		return "metadata.name", fmt.Errorf("the %s has no metadata.name", content.GetKind())
	}
	for _, field := range []string{"labels", "annotations"} {
		entries, isMap := metadata[field].(map[string]any)
		if !isMap && metadata[field] != nil {
			return "metadata." + field, fmt.Errorf("metadata.%s of %s %s is not a map", field, content.GetKind(), content.GetName())
		}
		for key, value := range entries {
			if value == nil {
				entries[key] = ""
			} else if _, isText := value.(string); !isText {
				return "metadata." + field + "." + key, fmt.Errorf("metadata.%s[%s] of %s %s is not a string; put it in quotes", field, key, content.GetKind(), content.GetName())
			}
		}
	}
	return "", nil
}

// Documents parses YAML without expanding its aliases, and returns the root of each document up to the first error.
func Documents(data []byte) ([]*yaml.Node, error) {
	var roots []*yaml.Node
	for decoder := yaml.NewDecoder(bytes.NewReader(Text(data))); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return roots, nil
		} else if err != nil {
			return roots, err
		}
		roots = append(roots, document.Content...)
	}
}

// Field follows keys from a node. It returns an empty node where there is none.
func Field(node *yaml.Node, keys ...string) *yaml.Node {
	if len(keys) == 0 {
		return node
	}
	for i := 0; node.Kind == yaml.MappingNode && i+1 < len(node.Content); i += 2 {
		if node.Content[i].Value == keys[0] {
			return Field(node.Content[i+1], keys[1:]...)
		}
	}
	return &yaml.Node{}
}
