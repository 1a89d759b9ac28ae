package convert

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	croftv1 "github.com/croft-dev/croft/api/v1"
)

const clusterVariable = "${cluster.name}"

var (
	placeholder = regexp.MustCompile(`\{\{-?\s*(.*?)\s*-?\}\}`)
	plainName   = regexp.MustCompile(`^\.?[A-Za-z_][-A-Za-z0-9_./]*$`)
	indexedName = regexp.MustCompile(`^index (\.[a-zA-Z.]+) "?([^" ]+)"?$`)
)

// stamping is an ApplicationSet's generators, and the variables that they give.
type stamping struct {
	generators []croftv1.SetGenerator
	source     *croftv1.Source
	// variables maps Argo CD's names to what stands for them.
	variables map[string]string
	// items are the entries of the lists, if there is no other generator.
	items            []map[string]string
	onlyLists, files bool
	// onHub are the generators for this cluster, which Argo CD counts among the clusters and Croft does not.
	onHub []croftv1.SetGenerator
}

func (c *converter) applicationSet(d *document) {
	spec := d.spec
	s := c.readGenerators(spec.at("generators"))
	spec.pass("goTemplate", "goTemplateOptions", "applyNestedSelectors")
	spec.at("templatePatch").fail("a SyncSet's template takes variables only; move the patch into the template")
	spec.at("ignoreApplicationDifferences").note("a SyncSet repairs its Syncs, but leaves a suspension, an approval and a rollback")
	spec.at("preservedFields").note("a SyncSet leaves alone the labels and annotations that its template does not set")
	if d.blocked() {
		spec.pass()
		return
	}
	if s.needsUnrolling(spec.at("template")) {
		spec.at("generators").report(Note, "its project, its cluster or a chart's values vary, which a SyncSet cannot keep, so each item becomes a Sync of its own")
		for _, item := range s.items {
			app := instantiate(d, item, false)
			c.emitDraft(d, c.draftApplication(d, app, app.at("metadata", "name").required()))
			reportUnreadTemplate(app)
		}
		spec.pass("template")
		return
	}
	for _, value := range retypedValues(spec.at("template")) {
		value.note("a SyncSet's variable is always text, so false would count as true in a chart; put numbers and booleans in a values file")
	}
	c.emitSet(d, d.Name, s, s.generators)
	if len(s.onHub) > 0 {
		for _, name := range []string{"name", "nameNormalized"} {
			s.variables[name] = localName
		}
		s.variables["server"] = localServer
		c.emitSet(d, d.Name+"-"+localName, s, s.onHub)
	}
	spec.pass("template")
}

func (s *stamping) needsUnrolling(template *field) bool {
	spec := instantiateWith(template, func(string) string { return "${}" }).at("spec")
	to := destinationOf(spec.at("destination"))
	return s.onlyLists && (isTemplated(spec.at("project").text()+to.server+to.name) || len(retypedValues(template)) > 0)
}

// bareValue finds a placeholder that is the whole of a value, and has no quotes.
var bareValue = regexp.MustCompile(`(?m)(^|: +|- +)\{\{[^{}]*\}\} *$`)

// retypedValues lists a chart's values that Argo CD parsed after it had filled them in, so that they may be no text.
func retypedValues(template *field) (found []*field) {
	spec := (&field{document: template.document, path: template.path, value: template.value}).at("spec")
	for _, from := range append(spec.at("sources").items(), spec.at("source")) {
		values := []*field{from.at("helm", "values")}
		for _, parameter := range from.at("helm", "parameters").items() {
			if !parameter.at("forceString").flag() {
				values = append(values, parameter.at("value"))
			}
		}
		found = append(found, slices.DeleteFunc(values, func(value *field) bool { return !bareValue.MatchString(value.text()) })...)
	}
	return found
}

// listedApplications are the Applications that ApplicationSets of lists make, whose namespaces a Tenant needs to know.
func (c *converter) listedApplications() (apps []*document) {
	for _, set := range c.all(applicationSetKind) {
		if s := c.readGenerators(set.spec.at("generators")); s.onlyLists {
			for _, item := range s.items {
				apps = append(apps, &document{Object: set.Object, spec: instantiate(set, item, false).at("spec")})
			}
		}
	}
	return apps
}

// instantiateWith copies a template, with each placeholder replaced. What is found in the copy is reported at the template.
func instantiateWith(template *field, replace func(expression string) string) *field {
	copied := &field{document: template.document, path: template.path, value: template.value}
	copied.rewrite(placeholder, func(match []string) string { return replace(match[1]) })
	return copied
}

func instantiate(d *document, variables map[string]string, fromFiles bool) *field {
	template, isGo := d.spec.at("template"), d.spec.at("goTemplate").flag()
	app := instantiateWith(template, func(expression string) string {
		name := strings.TrimPrefix(indexedName.ReplaceAllString(expression, "$1.$2"), ".")
		label, isLabel := strings.CutPrefix(name, "metadata.labels.")
		switch value, known := variables[name]; {
		case known:
			return value
		case isLabel && variables["server"] == clusterVariable:
			return "${cluster.labels." + label + "}"
		case fromFiles && plainName.MatchString(name) && !strings.HasPrefix(name, "path."):
			return "${file.values." + name + "}"
		case !isGo && (strings.HasPrefix(expression, ".") || strings.Contains(expression, " ")):
			return "{{ " + expression + " }}" // It is a chart's own.
		}
		template.report(Error, "a SyncSet has no variable for {{%s}}, and no functions; use a plain parameter of a list, a folder, a file or a cluster's name or label", expression)
		return ""
	})
	// Argo CD gives every Application of a set its finalizer.
	if metadata, isMap := app.at("metadata").value.(map[string]any); isMap && !d.spec.at("syncPolicy", "preserveResourcesOnDeletion").flag() {
		metadata["finalizers"] = []any{"resources-finalizer.argocd.argoproj.io"}
	}
	return app
}

func (c *converter) emitSet(d *document, name string, s *stamping, generators []croftv1.SetGenerator) {
	app := instantiate(d, s.variables, s.files)
	made := c.draftApplication(d, app, app.at("metadata", "name").required())
	reportUnreadTemplate(app)
	for i, sync := range made.syncs {
		set := &croftv1.SyncSet{ObjectMeta: metadataOf(d.root.at("metadata")), Spec: croftv1.SyncSetSpec{
			Source: s.source.DeepCopy(), Generators: generators, Stages: stagesOf(d.spec.at("strategy")), ServiceAccountName: made.account,
		}}
		// The Syncs are the set's children, and inherit from it.
		stamper := *c
		if s.source != nil {
			stamper.Parent = &Parent{Source: *s.source}
			c.shareSource(set.Spec.Source)
		}
		stamper.finish(sync, made.placeOf(i))
		if set.Spec.Source == nil && !hasLocation(sync.Spec.Source) {
			set.Spec.Source = &croftv1.Source{Path: "."}
		}
		set.Namespace, set.Name = made.namespace, draft{place: place{name: name}}.placeOf(i).name
		if isTemplated(set.Namespace) {
			app.at("spec", "destination").fail("the account that the project gives lies in a namespace that varies; name it as NAMESPACE:NAME")
		}
		readSetPolicy(d.spec.at("syncPolicy"), set)
		set.Spec.Template.Raw = templateOf(sync)
		c.emit(d, croftVersion, "SyncSet", set)
	}
}

// reportUnreadTemplate is for a copy of a template, which is no part of its document's tree.
func reportUnreadTemplate(app *field) {
	app.pass("metadata")
	app.reportUnread(Note, unknownField)
}

func templateOf(sync *croftv1.Sync) []byte {
	data, _ := json.Marshal(struct { // Plain data cannot fail to encode.
		Metadata metav1.ObjectMeta `json:"metadata"`
		Spec     croftv1.SyncSpec  `json:"spec"`
	}{metav1.ObjectMeta{Name: sync.Name, Labels: sync.Labels, Annotations: sync.Annotations}, sync.Spec})
	return data
}

func readSetPolicy(policy *field, set *croftv1.SyncSet) {
	set.Spec.DeletionPolicy = croftv1.DeletionDelete
	switch mode := policy.at("applicationsSync"); mode.text() {
	case "create-update":
		set.Spec.Prune = new(false)
	case "create-only":
		set.Spec.Prune = new(false)
		fallthrough
	case "create-delete":
		mode.note("a SyncSet updates its Syncs; to stop that, annotate the template with croft.dev/apply: create-only")
	}
}

func stagesOf(strategy *field) (stages []metav1.LabelSelector) {
	if strategy.at("type").text() != "RollingSync" {
		return nil
	}
	for _, step := range strategy.at("rollingSync", "steps").items() {
		step.at("maxUpdate").note("a stage moves all at once; split it by labels")
		stages = append(stages, metav1.LabelSelector{MatchExpressions: decode[[]metav1.LabelSelectorRequirement](step.at("matchExpressions"))})
	}
	return stages
}
