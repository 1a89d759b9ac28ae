package source

import (
	"path"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/format/gitignore"

	"github.com/croft-dev/croft/internal/kube/manifest"
)

const ignoreFile = ".sourceignore"

type ignoreRules []gitignore.Pattern

func (r ignoreRules) match(name string, isDir bool) bool {
	return len(r) > 0 && gitignore.NewMatcher(r).Match(segmentsOf(name), isDir)
}

// Ignore is the patterns of a .gitignore at the root of a source.
type Ignore struct {
	rules ignoreRules
	text  string
}

// NewIgnore reads patterns, one to a line.
func NewIgnore(text string) Ignore { return Ignore{parseIgnore([]byte(text), nil), text} }

// Match reports whether a path is ignored.
func (i Ignore) Match(name string, isDir bool) bool { return i.rules.match(name, isDir) }

// HasExceptions reports whether a pattern may bring back what an earlier one has matched.
func (i Ignore) HasExceptions() bool { return strings.Contains(i.text, "!") }

// withRulesOf adds those of a folder's .sourceignore.
func (t *Tree) withRulesOf(dir string, rules ignoreRules) ignoreRules {
	name := path.Join(dir, ignoreFile)
	if t.root.find(name) == nil {
		return rules
	}
	text, _ := t.View().Read(name)
	return append(slices.Clip(rules), parseIgnore(text, segmentsOf(dir))...)
}

// withoutIgnored is a folder less what the .sourceignore files at and below it name. It is the same node if that is nothing.
func (t *Tree) withoutIgnored(dir string, folder *node, patterns ignoreRules) *node {
	patterns = t.withRulesOf(dir, patterns)
	kept := folder
	edit := func() map[string]*node {
		if kept == folder {
			kept = folder.editable()
		}
		return kept.children
	}
	for _, base := range folder.names() {
		name, child := Child(dir, base), folder.children[base]
		if patterns.match(name, child.dir) {
			delete(edit(), base)
			t.dropPointers(name, child)
		} else if child.dir {
			if left := t.withoutIgnored(name, child, patterns); left != child {
				edit()[base] = left
			}
		}
	}
	return kept
}

func (t *Tree) dropPointers(name string, entry *node) {
	delete(t.pointers, name)
	for below := range entry.below(name) {
		delete(t.pointers, below)
	}
}

func parseIgnore(rules []byte, folder []string) []gitignore.Pattern {
	var patterns []gitignore.Pattern
	for line := range strings.Lines(string(manifest.Text(rules))) {
		line = strings.TrimRight(line, "\r\n")
		if strings.TrimSpace(line) != "" && !strings.HasPrefix(line, "#") {
			patterns = append(patterns, gitignore.ParsePattern(line, folder))
		}
	}
	return patterns
}

func segmentsOf(name string) []string {
	if name == "." {
		return nil
	}
	return strings.Split(name, "/")
}
