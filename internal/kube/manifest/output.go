package manifest

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	sigsyaml "sigs.k8s.io/yaml"

	"github.com/croft-dev/croft/internal/kube/manifest/syntax"
)

// helmSeparator is where Helm cuts a template's output, even if the line goes on.
var helmSeparator = regexp.MustCompile(`(?m)^---[ \t]*`)

// ReadOutput is Read for what a template has written, read as Helm reads it: of two equal keys the last wins,
// and each document gains a newline, which a block scalar at its end keeps. The objects get no line, since the output's are not the file's.
func ReadOutput(origin Origin, output, template string) (content File, err error) {
	output = strings.ReplaceAll(output, "\r\n", "\n")
	rest := output
	for _, document := range helmSeparator.Split(strings.TrimLeftFunc(output, unicode.IsSpace), -1) {
		document = strings.TrimLeftFunc(document, unicode.IsSpace)
		rest = rest[strings.Index(rest, document):]
		data, err := sigsyaml.YAMLToJSON([]byte(document + "\n"))
		if err != nil {
			linesBefore := strings.Count(output[:len(output)-len(rest)], "\n")
			return File{}, outputError(written{origin.File, []byte(template)}, output, document, linesBefore, err)
		}
		if err := content.addJSON(data, origin, nil); err != nil {
			return File{}, err
		}
		rest = rest[len(document):]
	}
	return content, nil
}

// outputError points at the line of the template that has written the mistake, if that can be told. The output may hold secrets, and is not quoted.
func outputError(template written, output, document string, linesBefore int, refusal error) error {
	mistake, found := syntax.Find(document)
	if !found {
		message, _, _ := strings.Cut(strings.TrimPrefix(refusal.Error(), "yaml: "), "map[")
		return fmt.Errorf("%s: its output is not valid YAML: %s", template.file, message)
	}
	mistake.Line += linesBefore
	lines := strings.Split(string(template.text), "\n")
	at := writerOfLine(lines, strings.Split(output, "\n"), mistake.Line-1)
	if at < 0 {
		return Origin{File: template.file, Line: 1}.Errorf("its output is not valid YAML, at line %d and column %d of that output: %s", mistake.Line, mistake.Column, mistake.Message)
	}
	if before, _, hasAction := strings.Cut(lines[at], "{{"); hasAction {
		mistake.Column = min(mistake.Column, utf8.RuneCountInString(before)+1)
	}
	return template.quoting(at+1, mistake.Column, fmt.Errorf("its output is not valid YAML: %s", mistake.Message))
}

var action = regexp.MustCompile(`\{\{.*?(\}\}|$)`)

// writerOfLine finds the line of a template whose text, around its actions, is that of one line of the output. It is -1 if there is doubt.
func writerOfLine(template, output []string, at int) int {
	var writers []int
	var pattern *regexp.Regexp
	longest := 0
	for i, line := range template {
		parts := action.Split(line, -1)
		literal := len(strings.TrimSpace(strings.Join(parts, "")))
		if literal == 0 || literal < longest || !strings.HasPrefix(output[at], parts[0]) {
			continue
		}
		for j := range parts {
			parts[j] = regexp.QuoteMeta(parts[j])
		}
		matches, err := regexp.Compile("^" + strings.Join(parts, ".*") + "$")
		if err != nil || !matches.MatchString(output[at]) {
			continue
		}
		if literal > longest {
			writers = nil
		}
		writers, pattern, longest = append(writers, i), matches, literal
	}
	if len(writers) == 1 {
		return writers[0]
	}
	// Lines that read the same are told apart by their order, if each has written once.
	var alike []int
	for i, line := range output {
		if pattern != nil && pattern.MatchString(line) {
			alike = append(alike, i)
		}
	}
	if len(writers) == 0 || len(alike) != len(writers) {
		return -1
	}
	return writers[slices.Index(alike, at)]
}
