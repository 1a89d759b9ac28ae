package convert

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	croftv1 "github.com/croft-dev/croft/api/v1"
)

func (c *converter) readGenerators(list *field) *stamping {
	s := &stamping{variables: map[string]string{}, onlyLists: true}
	var kinds []string
	for _, entry := range list.items() {
		var made croftv1.SetGenerator
		if matrix := entry.at("matrix"); matrix.exists() {
			s.onlyLists = false
			for _, factor := range matrix.at("generators").items() {
				made.Product = append(made.Product, c.readGenerator(factor, s))
			}
		} else {
			made.Generator = c.readGenerator(entry, s)
		}
		s.generators, kinds = append(s.generators, made), append(kinds, kindsOf(made))
		if local, covers := forHub(made); covers {
			s.onHub = append(s.onHub, local)
		}
	}
	if len(slices.Compact(kinds)) != 1 {
		list.report(Error, "a SyncSet's generators each have their own variables, so they must be of one kind; write one ApplicationSet for each")
	}
	return s
}

func kindsOf(made croftv1.SetGenerator) (kinds string) {
	for _, one := range append(slices.Clip(made.Product), made.Generator) {
		kinds += fmt.Sprint(one.List != nil, one.Directories != nil, one.Files != nil, one.Clusters != nil)
	}
	return kinds
}

// forHub is a generator with this cluster in place of its clusters. Argo CD's own cluster has no labels, so only an empty selector has it.
func forHub(made croftv1.SetGenerator) (croftv1.SetGenerator, bool) {
	everywhere := func(one croftv1.Generator) bool { return one.Clusters != nil && one.Clusters.Size() == 0 }
	if at := slices.IndexFunc(made.Product, everywhere); at >= 0 && len(made.Product) == 2 {
		return croftv1.SetGenerator{Generator: made.Product[1-at]}, true
	}
	return croftv1.SetGenerator{Generator: croftv1.Generator{List: &[]map[string]string{{}}}}, everywhere(made.Generator)
}

func (c *converter) readGenerator(entry *field, s *stamping) (made croftv1.Generator) {
	entry.at("selector").fail("a SyncSet does not filter items; narrow the generator itself")
	var from *field
	switch {
	case entry.at("list").exists():
		from, made.List = entry.at("list"), &[]map[string]string{}
		from.at("elementsYaml").fail("write the elements out")
		for _, element := range from.at("elements").items() {
			item := map[string]string{}
			flattenInto(item, "", element)
			for key := range item {
				s.variables[key] = "${item." + key + "}"
			}
			*made.List, s.items = append(*made.List, item), append(s.items, item)
		}
	case entry.at("git").exists():
		from, s.onlyLists = entry.at("git"), false
		made = c.readGitGenerator(from, s)
	case entry.at("clusters").exists():
		from, s.onlyLists = entry.at("clusters"), false
		made.Clusters = new(decode[metav1.LabelSelector](from.at("selector")))
		if _, onlyOthers := made.Clusters.MatchLabels[argoSecretLabel]; onlyOthers {
			// Every Cluster passes this, and it keeps the selector from being the empty one.
			delete(made.Clusters.MatchLabels, argoSecretLabel)
			made.Clusters.MatchExpressions = append(made.Clusters.MatchExpressions, metav1.LabelSelectorRequirement{Key: argoSecretLabel, Operator: metav1.LabelSelectorOpDoesNotExist})
		}
		s.variables["name"], s.variables["nameNormalized"], s.variables["server"] = clusterVariable, clusterVariable, clusterVariable
		from.at("flatList").fail("a SyncSet stamps one Sync for each cluster")
		from.report(Note, "it picks Clusters; register each with croft cluster add, with the labels that its Secret had")
	default:
		entry.pass()
		entry.report(Error, "a SyncSet has lists, Git folders and files, clusters, and the matrix of two; have CI write the items to files, and use those")
		return made
	}
	if template := from.at("template"); template.at("spec", "source").set() || template.at("spec", "project").set() || template.at("spec", "destination").set() || template.at("metadata").set() {
		template.fail("a SyncSet has one template; write another ApplicationSet")
	}
	from.pass("template")
	for key, value := range from.at("values").textMap() {
		s.variables["values."+key] = placeholder.ReplaceAllStringFunc(value, func(match string) string {
			known, isKnown := s.variables[strings.TrimPrefix(placeholder.FindStringSubmatch(match)[1], ".")]
			if !isKnown {
				from.at("values").fail("a SyncSet has no variable for %s", match)
			}
			return known
		})
	}
	return made
}

func flattenInto(item map[string]string, prefix string, from *field) {
	for _, key := range from.keys() {
		if inner := from.at(key); len(inner.keys()) > 0 {
			flattenInto(item, prefix+key+".", inner)
		} else {
			item[prefix+key] = inner.text()
		}
	}
}

// maxSegments is how many parts of a path a template can name.
const maxSegments = 16

func (c *converter) readGitGenerator(git *field, s *stamping) (made croftv1.Generator) {
	own := croftv1.Source{Git: gitAt(git.at("repoURL").required(), git.at("revision")), Path: ".", SecretRef: c.repositorySecret(git.at("repoURL")), Interval: git.at("requeueAfterSeconds").duration()}
	if s.source = cmp.Or(s.source, &own); !sameRepository(own, *s.source) || !sameRevision(own, *s.source) {
		git.fail("a SyncSet reads one repository, at one revision; write another ApplicationSet")
	}
	patterns, list := &croftv1.PathPatterns{}, git.at("directories")
	names := map[string]string{"path": "${dir.path}", "path.basename": "${dir.name}"}
	if made.Directories = patterns; git.at("files").set() {
		made, list, s.files = croftv1.Generator{Files: patterns}, git.at("files"), true
		names = map[string]string{"path": "${file.dir}", "path.basename": "${file.dirName}"}
	}
	names["path.path"], names["path.basenameNormalized"] = names["path"], names["path.basename"]
	for i := range maxSegments {
		variable := strings.Replace(names["path"], "}", fmt.Sprint(".", i, "}"), 1)
		names[fmt.Sprint("path[", i, "]")], names[fmt.Sprint("path.segments.", i)] = variable, variable
	}
	for name, variable := range names {
		s.variables[strings.TrimPrefix(git.at("pathParamPrefix").text()+"."+name, ".")] = variable
	}
	for _, entry := range list.items() {
		if pattern := entry.at("path").required(); entry.at("exclude").flag() {
			patterns.Exclude = append(patterns.Exclude, pattern)
		} else {
			patterns.Include = append(patterns.Include, pattern)
		}
	}
	return made
}
