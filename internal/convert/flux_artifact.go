package convert

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	croftv1 "github.com/croft-dev/croft/api/v1"
	"github.com/croft-dev/croft/internal/manifest"
	"github.com/croft-dev/croft/internal/source"
)

// carving is an artifact that is a folder of one source, with files that are merged into a chart's values.
type carving struct {
	alias, folder string
	valuesFiles   []string
}

const rearranged = "Croft renders files where they lie, so an artifact must be folders of one source, laid out as they are there; point the object at the source itself"

func (c *converter) checkArtifactGenerator(d *document) {
	d.spec.pass("sources")
	for _, artifact := range d.spec.at("artifacts").items() {
		artifact.pass("name", "revision", "originRevision")
		carve(artifact)
	}
}

func carve(artifact *field) (carved carving) {
	for _, operation := range artifact.at("copy").items() {
		alias, from, _ := strings.Cut(strings.TrimPrefix(operation.at("from").required(), "@"), "/")
		to := strings.TrimPrefix(operation.at("to").required(), "@artifact/")
		if carved.alias = cmp.Or(carved.alias, alias); carved.alias != alias {
			operation.fail(rearranged)
		}
		if exclude := operation.at("exclude"); slices.ContainsFunc(exclude.texts(), mayMatchManifests) {
			exclude.note("move these patterns to a .sourceignore file at the root of the source, or the files are rendered")
		}
		if strategy := operation.at("strategy").text(); strategy == "Merge" && path.Base(to) == "values.yaml" {
			carved.valuesFiles = append(carved.valuesFiles, path.Join("/", from))
		} else if folder, inPlace := offsetOf(from, to); !inPlace || cmp.Or(strategy, "Overwrite") != "Overwrite" || cmp.Or(carved.folder, folder) != folder {
			operation.fail(rearranged)
		} else {
			carved.folder = folder
		}
	}
	return carved
}

func mayMatchManifests(pattern string) bool {
	return slices.Contains([]string{"", ".yaml", ".yml", ".json"}, path.Ext(pattern)) || strings.Contains(path.Ext(pattern), "*")
}

// offsetOf gives the folder of the source that a copy makes the root of the artifact. A folder copied under another
// name has none.
func offsetOf(from, to string) (folder string, inPlace bool) {
	contents, isGlob := strings.CutSuffix("/"+from, "/**")
	if strings.ContainsAny(contents, "*?[{") {
		return "", false
	}
	if !isGlob && (to == "" || strings.HasSuffix(to, "/")) {
		to = path.Join(to, path.Base(from))
	}
	folder, inPlace = strings.CutSuffix(strings.TrimSuffix(path.Join("/", contents), "/"), strings.TrimSuffix(path.Join("/", to), "/"))
	return source.Clean(folder), inPlace
}

// artifact resolves an ExternalArtifact to the source that it was carved from.
func (c *converter) artifact(reference *field, ref manifest.Ref, within croftv1.SourcePath, helm *croftv1.HelmSpec) croftv1.Source {
	for _, generator := range c.all(artifactGeneratorKind) {
		artifacts := generator.spec.at("artifacts").items()
		at := slices.IndexFunc(artifacts, func(artifact *field) bool { return artifact.at("name").text() == ref.Name })
		if generator.Namespace != ref.Namespace || at < 0 {
			continue
		}
		carved := carve(artifacts[at])
		reference.answerFor(generator)
		for _, origin := range generator.spec.at("sources").items() {
			if origin.at("alias").text() != carved.alias {
				continue
			}
			kind := schema.GroupKind{Group: fluxSourceGroup, Kind: origin.at("kind").text()}
			found := c.plainSource(reference, manifest.RefTo(kind, cmp.Or(origin.at("namespace").text(), ref.Namespace), origin.at("name").text()))
			found.Path = croftv1.SourcePath(path.Join(carved.folder, string(within)))
			if helm != nil {
				helm.ValuesFiles = append(helm.ValuesFiles, carved.valuesFiles...)
			} else if len(carved.valuesFiles) > 0 {
				reference.fail(rearranged)
			}
			return found
		}
		reference.fail("%s has no source with the alias %q", generator.Ref, carved.alias)
		return croftv1.Source{}
	}
	reference.report(Missing, "no ArtifactGenerator that is converted and within reach makes %s; add it beside this object", ref)
	return croftv1.Source{}
}
