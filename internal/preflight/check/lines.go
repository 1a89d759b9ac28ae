package check

import (
	"bytes"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/croft-dev/croft/internal/delivery/source"
	"github.com/croft-dev/croft/internal/kube/manifest"
	"github.com/croft-dev/croft/internal/kube/manifest/syntax"
)

// objectAt is the first map of a file that starts at or after a line. It is nil if the file has none, or is not YAML up to there.
func objectAt(text []byte, line int) *yaml.Node {
	documents, _ := manifest.Documents(text)
	return firstMapFrom(documents, line)
}

func firstMapFrom(documents []*yaml.Node, line int) *yaml.Node {
	return firstNode(&yaml.Node{Content: documents}, func(node *yaml.Node) bool { return node.Kind == yaml.MappingNode && node.Line >= line })
}

// writtenAs finds an object in its file, or is nil. The items of a List may share a line, have none in JSON, and leave their kind to the List.
func writtenAs(text []byte, it *item) *yaml.Node {
	documents, _ := manifest.Documents(text)
	for _, root := range documents {
		for _, node := range manifest.Field(root, "items").Content {
			metadata, kind := manifest.Field(node, "metadata"), manifest.Field(node, "kind").Value
			namespace := manifest.Field(metadata, "namespace").Value
			isNamed := manifest.Field(metadata, "name").Value == it.Name && (namespace == "" || namespace == it.Namespace)
			if isNamed && (kind == "" || kind == it.Kind) && (node.Line == it.Origin.Line || root.Line >= it.Origin.Line && len(documents) == 1) {
				return node
			}
		}
	}
	if object := firstMapFrom(documents, it.Origin.Line); object != nil && manifest.Field(object, "kind").Value == it.Kind {
		return object
	}
	return nil
}

// placeField finds a field that a schema refuses: in the object, or else in the patch or the template that has written it.
// cause is an addition to the message, if the line has a character that passes for a space or a colon.
func (c *checker) placeField(it *item, field string) (place manifest.Origin, cause string) {
	text, _ := c.Files.Read(it.Origin.File) // What cannot be read holds no field.
	place = manifest.Origin{File: it.Origin.File, Line: max(it.Origin.Line, 1)}
	whole, below := false, 1
	if object := writtenAs(text, it); object != nil {
		var node *yaml.Node
		node, whole = manifest.Locate(object, field)
		if !whole && it.GroupKind() == manifest.SecretKind {
			// Its stringData has been moved into data.
			if plain, found := manifest.Locate(object, strings.Replace(field, "data", "stringData", 1)); found {
				node = plain
				whole = true
			}
		}
		place.Line = node.Line
		place.Column = node.Column
		if whole {
			below = max(lastLineOf(object, node)-node.Line, 1)
		}
	} else if key, found := onlyKey(text, field); found {
		place.Line = key.Line
		place.Column = key.Column
	}
	if !whole && hasField(it.JSON, field) {
		if patched, found := c.findInPatches(it, field); found {
			place = patched
			text, _ = c.Files.Read(place.File)
		}
	}
	if mistake, found := syntax.Lookalike(string(manifest.Text(text)), place.Line, place.Line+below); found {
		return manifest.Origin{File: place.File, Line: mistake.Line, Column: mistake.Column}, "; " + mistake.Message
	}
	return place, ""
}

// lastLineOf is where the last key or value under a key or an item of an object starts.
func lastLineOf(object, key *yaml.Node) int {
	last := key.Line
	firstNode(object, func(node *yaml.Node) bool {
		isPast := node.Line > key.Line && node.Column <= key.Column && node.Kind != yaml.SequenceNode
		if !isPast {
			last = max(last, node.Line)
		}
		return isPast
	})
	return last
}

func hasField(object []byte, field string) bool {
	root := objectAt(object, 1)
	if root == nil {
		return false
	}
	_, whole := manifest.Locate(root, field)
	return whole
}

var listIndex = regexp.MustCompile(`\[\d+\]`)

// onlyKey finds the one line of a template that starts with the last key of a field.
func onlyKey(text []byte, field string) (place manifest.Origin, found bool) {
	field = listIndex.ReplaceAllString(field, "")
	key := regexp.MustCompile(`(?m)^[ -]*()` + regexp.QuoteMeta(field[strings.LastIndex(field, ".")+1:]) + ":")
	matches := key.FindAllSubmatchIndex(text, 2)
	if len(matches) != 1 {
		return place, false
	}
	return manifest.Origin{Line: bytes.Count(text[:matches[0][0]], []byte("\n")) + 1, Column: matches[0][2] - matches[0][0] + 1}, true
}

// findInPatches looks for a field in the other documents of a render that are about the object. Of several, the one read last wins, as its patch does.
func (c *checker) findInPatches(it *item, field string) (place manifest.Origin, found bool) {
	// A patch names only the items of a list that it changes.
	field = listIndex.ReplaceAllString(field, "[*]")
	search := func(file string, root *yaml.Node, lines, margin int) {
		if manifest.Field(root, "kind").Value != it.Kind || !strings.Contains(it.Name, manifest.Field(root, "metadata", "name").Value) {
			return
		}
		if node, whole := manifest.Locate(root, field); whole {
			place = manifest.Origin{File: file, Line: node.Line + lines, Column: node.Column + margin}
			found = true
		}
	}
	for _, file := range it.unit.ManifestsRead() {
		text, _ := c.Files.Read(file)
		if !bytes.Contains(text, []byte(it.Kind)) {
			continue
		}
		documents, _ := manifest.Documents(text)
		for _, root := range documents {
			search(file, root, 0, 0)
			for _, entry := range manifest.Field(root, "patches").Content {
				block := manifest.Field(entry, "patch")
				if inline := objectAt([]byte(block.Value), 1); inline != nil && block.Style == yaml.LiteralStyle {
					search(file, inline, block.Line, marginOf(text, block.Line+inline.Line))
				}
			}
		}
	}
	return place, found
}

func marginOf(text []byte, line int) int {
	lines := bytes.Split(text, []byte("\n"))
	written := lines[min(line, len(lines))-1]
	return len(written) - len(bytes.TrimLeft(written, " "))
}

// lineOf finds a field of an object in its file, or with no field the value with which the message ends. Failing that, it is the object's line.
func lineOf(files source.View, origin manifest.Origin, field, message string) int {
	text, _ := files.Read(origin.File) // What cannot be read holds no field.
	object := objectAt(text, origin.Line)
	if object == nil {
		return max(origin.Line, 1)
	}
	if field != "" {
		node, _ := manifest.Locate(object, field)
		return node.Line
	}
	last := message[strings.LastIndex(message, " ")+1:]
	if value := firstNode(object, func(node *yaml.Node) bool {
		return node.Kind == yaml.ScalarNode && len(node.Value) > 2 && strings.Contains(message, " uses ") && strings.HasSuffix("/"+last, "/"+node.Value)
	}); value != nil {
		return value.Line
	}
	return object.Line
}

func firstNode(node *yaml.Node, wanted func(*yaml.Node) bool) *yaml.Node {
	if wanted(node) {
		return node
	}
	for _, child := range node.Content {
		if found := firstNode(child, wanted); found != nil {
			return found
		}
	}
	return nil
}
