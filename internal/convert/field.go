package convert

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kjson "sigs.k8s.io/json"

	"github.com/croft-dev/croft/internal/manifest"
)

// document is another tool's object as it is being read. Its shape differs by version, and may hold
// fields that are newer than this code, so it is read through a tree that remembers what was looked at.
type document struct {
	manifest.Object
	root, spec *field
	findings   []Finding
}

func open(object manifest.Object) *document {
	d := &document{Object: object}
	d.root = &field{document: d}
	_ = kjson.UnmarshalCaseSensitivePreserveInts(object.JSON, &d.root.value) // It was encoded from a tree.
	d.root.pass("apiVersion", "kind", "metadata", "status")
	d.spec = d.root.at("spec")
	return d
}

// blocked reports whether anything keeps the object from being converted.
func (d *document) blocked() bool {
	return slices.ContainsFunc(d.findings, func(f Finding) bool { return f.Level != Note })
}

// field is one place in a document. It need not exist.
type field struct {
	document *document
	path     []string
	value    any
	children map[string]*field
	// settled is set once all of it has been carried over or reported.
	settled bool
}

func (f *field) child(step string, value any) *field {
	if f.children == nil {
		f.children = map[string]*field{}
	}
	if f.children[step] == nil {
		f.children[step] = &field{document: f.document, path: append(slices.Clip(f.path), step), value: value}
	}
	return f.children[step]
}

func (f *field) at(keys ...string) *field {
	for _, key := range keys {
		entries, isMap := f.value.(map[string]any)
		if !isMap && f.value != nil {
			f.mistyped("a map")
		}
		f = f.child(key, entries[key])
	}
	return f
}

func (f *field) items() []*field {
	values, isList := f.value.([]any)
	if !isList && f.value != nil {
		f.mistyped("a list")
	}
	items := make([]*field, len(values))
	for i, value := range values {
		items[i] = f.child(strconv.Itoa(i), value)
	}
	return items
}

func (f *field) keys() []string {
	entries, _ := f.value.(map[string]any)
	return slices.Sorted(maps.Keys(entries))
}

func (f *field) exists() bool { return f.value != nil }

// set reports whether the field says anything: false, "" and what is empty do not.
func (f *field) set() bool {
	switch value := f.value.(type) {
	case map[string]any:
		return len(value) > 0
	case []any:
		return len(value) > 0
	case int64:
		return true
	}
	return f.exists() && !reflect.ValueOf(f.value).IsZero()
}

// pass marks fields that need nothing done. With no keys it is this one.
func (f *field) pass(keys ...string) {
	f.settled = f.settled || len(keys) == 0
	for _, key := range keys {
		f.at(key).settled = true
	}
}

func (f *field) text() string {
	f.settled = true
	switch f.value.(type) {
	case nil:
		return ""
	case map[string]any, []any:
		f.mistyped("text")
		return ""
	}
	return fmt.Sprint(f.value)
}

func (f *field) flag() bool { return f.flagOr(false) }

func (f *field) flagOr(fallback bool) bool {
	value, isFlag := f.value.(bool)
	if f.settled = true; !f.exists() {
		return fallback
	} else if !isFlag {
		f.mistyped("true or false")
	}
	return value
}

func (f *field) texts() (texts []string) {
	for _, item := range f.items() {
		texts = append(texts, item.text())
	}
	return texts
}

// textMap is nil for a map that is empty.
func (f *field) textMap() (texts map[string]string) {
	for _, key := range f.keys() {
		texts = withEntry(texts, key, f.at(key).text())
	}
	return texts
}

// duration is nil where there is none, and at least the one second that Croft takes.
func (f *field) duration() *metav1.Duration {
	text := f.text()
	if seconds, err := strconv.Atoi(text); err == nil {
		text = strconv.Itoa(seconds) + "s"
	}
	value, err := time.ParseDuration(text)
	if err != nil {
		f.fail("%q is not a duration such as 5m", text)
		return nil
	}
	return &metav1.Duration{Duration: max(value, time.Second)}
}

// decode reads a field whose shape Croft shares.
func decode[T any](f *field) (value T) {
	if f.settled = true; !f.exists() {
		return value
	}
	data, _ := json.Marshal(f.value) // It was decoded from JSON.
	unknown, err := kjson.UnmarshalStrict(data, &value)
	if err != nil {
		f.report(Error, "%v", err)
	}
	for _, problem := range unknown {
		f.report(Error, "%v; remove it", problem)
	}
	return value
}

// note reports a field that is set and is not carried over as it stands.
func (f *field) note(format string, arguments ...any) {
	if f.settled = true; f.set() {
		f.report(Note, format, arguments...)
	}
}

// fail refuses the object, if the field is set.
func (f *field) fail(format string, arguments ...any) {
	if f.settled = true; f.set() {
		f.report(Error, format, arguments...)
	}
}

// required is the text of a field that must be there.
func (f *field) required() string {
	text := f.text()
	if text == "" {
		f.report(Error, "is missing")
	}
	return text
}

func (f *field) mistyped(wanted string) {
	f.settled = true
	f.report(Error, "must be %s", wanted)
}

func (f *field) report(level Level, format string, arguments ...any) {
	d := f.document
	d.findings = append(d.findings, Finding{Level: level, Origin: d.Origin, Object: d.Ref, Path: f.path, Message: fmt.Sprintf(format, arguments...)})
}

// answerFor takes on what blocks a document that the field refers to.
func (f *field) answerFor(other *document) {
	for _, finding := range other.findings {
		if finding.Level != Note {
			f.report(finding.Level, "%s: %s", other.Ref, finding.Detail())
			return
		}
	}
}

// reportUnread reports each field that nothing has looked at.
func (f *field) reportUnread(level Level, message string) {
	switch _, isList := f.value.([]any); {
	case f.settled || !f.set() && f.value != false: // A switch that is off may be a limit.
	case len(f.children) == 0:
		f.report(level, "%s", message)
	case isList:
		for _, item := range f.items() {
			item.reportUnread(level, message)
		}
	default:
		for _, key := range f.keys() {
			f.at(key).reportUnread(level, message)
		}
	}
}

// rewrite replaces the matches of a pattern in every string below a field that has not been read yet.
func (f *field) rewrite(pattern *regexp.Regexp, replace func(match []string) string) {
	f.value, f.children = rewritten(f.value, func(text string) string {
		return pattern.ReplaceAllStringFunc(text, func(match string) string { return replace(pattern.FindStringSubmatch(match)) })
	}), nil
}

func rewritten(value any, replace func(string) string) any {
	switch value := value.(type) {
	case string:
		return replace(value)
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			items[i] = rewritten(item, replace)
		}
		return items
	case map[string]any:
		entries := make(map[string]any, len(value))
		for _, key := range slices.Sorted(maps.Keys(value)) {
			entries[replace(key)] = rewritten(value[key], replace)
		}
		return entries
	}
	return value
}

func withEntry[V any](entries map[string]V, key string, value V) map[string]V {
	if entries == nil {
		entries = map[string]V{}
	}
	entries[key] = value
	return entries
}
