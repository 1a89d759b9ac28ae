package source

import (
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/croft-dev/croft/internal/kube/manifest"
)

// filterRule is a line of a .gitattributes that says something of the attribute filter.
// go-git's matcher lets an earlier line override a later one, which Git does not.
type filterRule struct {
	// pattern is in segments. It starts at the file's folder, which lies depth segments below the root.
	pattern []string
	depth   int
	isLFS   bool
}

// filterRules are in Git's order: the last that matches decides. macros says what each macro makes of filter.
type filterRules struct {
	rules  []filterRule
	macros map[string]bool
}

// findLFSFiles lists the files at and below dir that .gitattributes has Git store as pointers.
func (t *Tree) findLFSFiles(dir string, above filterRules) (found []string) {
	if slices.Contains(t.checkedOut, dir) {
		above = filterRules{}
	}
	text, _ := t.View().Read(path.Join(dir, ".gitattributes"))
	own := above.with(text, len(segmentsOf(dir)))
	folder := t.root.find(dir)
	for _, base := range folder.names() {
		name, entry := Child(dir, base), folder.child(base)
		// Git LFS leaves links and empty files as they are.
		if entry.dir {
			found = append(found, t.findLFSFiles(name, own)...)
		} else if entry.size > 0 && own.saysLFS(name) {
			found = append(found, name)
		}
	}
	return found
}

func (r filterRules) with(text []byte, depth int) filterRules {
	r.rules = slices.Clip(r.rules)
	if r.macros == nil {
		r.macros = map[string]bool{}
	}
	for line := range strings.Lines(string(manifest.Text(text))) {
		pattern, attributes := splitAttributes(strings.TrimSpace(line))
		isLFS, isSet := r.filterIn(attributes)
		if macro, isMacro := strings.CutPrefix(pattern, "[attr]"); isSet && isMacro {
			r.macros[macro] = isLFS
		} else if isSet && !strings.HasPrefix(pattern, "#") && !strings.HasPrefix(pattern, "!") {
			if !strings.Contains(pattern, "/") {
				pattern = "**/" + pattern
			}
			// git lfs track writes a space as a class, which path.Match lacks.
			pattern = strings.NewReplacer("[[:space:]]", "[ \t]", "[!", "[^").Replace(strings.TrimPrefix(pattern, "/"))
			r.rules = append(r.rules, filterRule{strings.Split(pattern, "/"), depth, isLFS})
		}
	}
	return r
}

func splitAttributes(line string) (pattern string, attributes []string) {
	if quoted, err := strconv.QuotedPrefix(line); err == nil && line[0] == '"' {
		pattern, _ = strconv.Unquote(quoted) // QuotedPrefix has checked it.
		return pattern, strings.Fields(line[len(quoted):])
	}
	if fields := strings.Fields(line); len(fields) > 0 {
		return fields[0], fields[1:]
	}
	return "", nil
}

func (r filterRules) filterIn(attributes []string) (isLFS, isSet bool) {
	for _, attribute := range slices.Backward(attributes) {
		if name, _, _ := strings.Cut(strings.TrimLeft(attribute, "-!"), "="); name == "filter" {
			return attribute == "filter=lfs", true
		} else if isLFS, isMacro := r.macros[attribute]; isMacro {
			return isLFS, true
		}
	}
	return false, false
}

func (r filterRules) saysLFS(name string) bool {
	for _, rule := range slices.Backward(r.rules) {
		if matchSegments(rule.pattern, segmentsOf(name)[rule.depth:]) {
			return rule.isLFS
		}
	}
	return false
}

func matchSegments(pattern, name []string) bool {
	switch {
	case len(pattern) == 0 || len(name) == 0:
		return len(pattern) == len(name)
	case pattern[0] == "**":
		return len(pattern) == 1 || matchSegments(pattern[1:], name) || matchSegments(pattern, name[1:])
	}
	matches, _ := path.Match(pattern[0], name[0]) // A malformed pattern matches nothing.
	return matches && matchSegments(pattern[1:], name[1:])
}
