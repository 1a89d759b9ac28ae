package helm

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/loader/archive"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	"helm.sh/helm/v4/pkg/ignore"
	sigsyaml "sigs.k8s.io/yaml"

	croftv1 "github.com/croft-dev/croft/api/v1"
	"github.com/croft-dev/croft/internal/delivery/render"
	"github.com/croft-dev/croft/internal/delivery/render/sops"
	"github.com/croft-dev/croft/internal/delivery/source"
	"github.com/croft-dev/croft/internal/kube/manifest"
)

// The files that make a folder a chart.
const (
	ChartFile = "Chart.yaml"
	// maxChartDepth ends a cycle of dependencies or of symbolic links.
	maxChartDepth = 32
)

// loadChart reads a chart, and adds the dependencies that its charts folder lacks, as helm dependency build would.
func loadChart(b *render.Build, tree render.Files, dir string, depth int) (*chart.Chart, error) {
	if depth == maxChartDepth {
		return nil, fmt.Errorf("the dependencies of %s form a %w", tree.Show(dir), manifest.ErrCycle)
	}
	reader := chartReader{build: b, tree: tree, dir: dir, rules: ignore.Empty()}
	if rules, err := tree.Read(path.Join(dir, ignore.HelmIgnore)); err == nil {
		if reader.rules, err = ignore.Parse(bytes.NewReader(manifest.Text(rules))); err != nil {
			return nil, fmt.Errorf("%s: %w", tree.Show(path.Join(dir, ignore.HelmIgnore)), err)
		}
	}
	reader.rules.AddDefaults()
	if err := reader.add("."); err != nil {
		return nil, err
	}
	loaded, err := loader.LoadFiles(reader.files)
	if err == nil {
		err = refusePackedPointers(loaded)
	}
	if err != nil {
		return nil, cmp.Or(reader.explain(), fmt.Errorf("the chart %s: %w", tree.Show(dir), err))
	}
	var missing []*chart.Dependency
	for _, needed := range loaded.Metadata.Dependencies {
		switch other := holdsOtherVersion(loaded, needed); {
		case holds(loaded, needed):
		case other && needed.Alias != "":
			// Helm leaves the alias out without a word, and its objects would be pruned.
			return nil, fmt.Errorf("%s: the alias %s needs %s %s, and the charts folder has another version; run helm dependency update",
				tree.Show(path.Join(dir, ChartFile)), needed.Alias, needed.Name, needed.Version)
		case !other:
			missing = append(missing, needed)
		}
	}
	for _, needed := range missing {
		if address, isRemote := addressOf(loaded, needed); isRemote {
			// Asking for all of them at once has them fetched side by side.
			_, _ = b.Link.Remote(address).Stat(".")
		}
	}
	for _, needed := range missing {
		if err := addDependency(b, loaded, needed, tree, dir, depth); err != nil {
			return nil, err
		}
	}
	return loaded, nil
}

// refusePackedPointers looks into the archives in the charts folder, which Helm unpacks by itself.
func refusePackedPointers(parent *chart.Chart) error {
	for _, held := range parent.Dependencies() {
		for _, file := range held.Raw {
			if _, isPointer := source.ParsePointer(file.Data); isPointer && !source.IsMedia(file.Name) {
				return fmt.Errorf("%s of the dependency %s is a Git LFS pointer that was packed in place of its content; run git lfs pull before packing it", file.Name, held.Name())
			}
		}
		if err := refusePackedPointers(held); err != nil {
			return err
		}
	}
	return nil
}

func holds(parent *chart.Chart, needed *chart.Dependency) bool {
	return slices.ContainsFunc(parent.Dependencies(), func(held *chart.Chart) bool { return satisfies(held, needed) })
}

func satisfies(held *chart.Chart, needed *chart.Dependency) bool {
	return held.Name() == needed.Name && (needed.Repository == "" || needed.Version == "" || chartutil.IsCompatibleRange(needed.Version, held.Metadata.Version))
}

// holdsOtherVersion finds a chart that satisfies no dependency, and that Helm renders in this one's place all the same.
// Adding the right version beside it would mix the templates of the two.
func holdsOtherVersion(parent *chart.Chart, needed *chart.Dependency) bool {
	return slices.ContainsFunc(parent.Dependencies(), func(held *chart.Chart) bool {
		return held.Name() == needed.Name &&
			!slices.ContainsFunc(parent.Metadata.Dependencies, func(other *chart.Dependency) bool { return satisfies(held, other) })
	})
}

// addressOf keeps to the version in Chart.lock, if that is in the range.
func addressOf(parent *chart.Chart, needed *chart.Dependency) (address source.Address, isRemote bool) {
	wanted := &croftv1.ChartSource{Repo: needed.Repository, Name: needed.Name, Version: needed.Version}
	if parent.Lock != nil {
		for _, locked := range parent.Lock.Dependencies {
			if locked != nil && locked.Name == needed.Name && locked.Repository == needed.Repository && chartutil.IsCompatibleRange(needed.Version, locked.Version) {
				wanted.Version = locked.Version
			}
		}
	}
	scheme, _, _ := strings.Cut(needed.Repository, "://")
	return source.Address{Chart: wanted}, scheme == "https" || scheme == "http" || scheme == "oci"
}

func addDependency(b *render.Build, parent *chart.Chart, needed *chart.Dependency, tree render.Files, dir string, depth int) error {
	if holds(parent, needed) {
		return nil // Another alias of it has been added.
	}
	where := tree.Show(path.Join(dir, ChartFile))
	if address, isRemote := addressOf(parent, needed); isRemote {
		tree = b.Link.Remote(address)
		dir = "."
	} else if relative, isLocal := strings.CutPrefix(needed.Repository, "file://"); isLocal && !path.IsAbs(relative) {
		dir = path.Join(dir, relative)
	} else {
		// Asking for its folder has the failure name a submodule that is there.
		_, _ = tree.Stat(path.Join(dir, "charts", needed.Name))
		return fmt.Errorf("%s: the dependency %s is not in the charts folder; give its repository as a URL, or as file:// and a relative path", where, needed.Name)
	}
	loaded, err := loadChart(b, tree, dir, depth+1)
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s: the dependency %s: %w", where, needed.Name, err)
	} else if err != nil {
		return err
	}
	if parent.AddDependency(loaded); !holds(parent, needed) {
		return fmt.Errorf("%s: the dependency %s %s turns out to be %s %s", where, needed.Name, needed.Version, loaded.Name(), loaded.Metadata.Version)
	}
	return nil
}

type chartReader struct {
	build *render.Build
	tree  render.Files
	dir   string
	rules *ignore.Rules
	files []*archive.BufferedFile
}

func (r *chartReader) add(folder string) error {
	if strings.Count(folder, "/") == maxChartDepth {
		return fmt.Errorf("the chart %s holds a loop of symbolic links", r.tree.Show(r.dir))
	}
	names, err := r.tree.List(path.Join(r.dir, folder))
	for _, name := range names {
		if err == nil {
			err = r.addEntry(path.Join(folder, name))
		}
	}
	return err
}

func (r *chartReader) addEntry(name string) error {
	info, err := r.tree.Stat(path.Join(r.dir, name))
	switch {
	case r.rules.Ignore(name, fileKind{dir: info.Dir}):
		return nil
	case err != nil:
		return err
	case info.Dir:
		return r.add(name)
	}
	data, err := r.tree.Read(info.Real)
	if match := ownFile.FindStringSubmatch(name); err == nil && match != nil && match[1] == "values.yaml" {
		data, err = r.openValues(path.Join(r.dir, name), data)
	}
	// A template may embed any other file byte for byte.
	if textFile.MatchString(name) {
		data = manifest.UTF8(data)
	}
	r.files = append(r.files, &archive.BufferedFile{Name: name, Data: bytes.TrimPrefix(data, []byte("\ufeff"))})
	return err
}

// openValues refuses values that stay encrypted, since a template may turn them into what no longer looks like ciphertext.
func (r *chartReader) openValues(name string, data []byte) ([]byte, error) {
	data, err := r.build.Decrypt(r.tree, name, data)
	if err != nil || !sops.Encrypted(data) {
		return data, err
	}
	if values, _ := loader.LoadValues(bytes.NewReader(data)); values["sops"] != nil {
		return nil, fmt.Errorf("%s: %w", r.tree.Show(name), manifest.ErrEncrypted)
	}
	return data, nil
}

// inDependency matches the folder of a dependency, at any depth. Helm passes over one that begins with _ or a dot.
const inDependency = `^(?:charts/[^/_.][^/]*/)*`

// ownFile matches the path of a file at the top of a chart, or of a dependency that is a folder.
var ownFile = regexp.MustCompile(inDependency + `([^/]+)$`)

// textFile matches the files of a chart that Helm parses. They keep their line ends, which count in the checksum of a template.
var textFile = regexp.MustCompile(inDependency + `(?:Chart\.yaml|values\.yaml|values\.schema\.json|templates/.+)$`)

// explain finds the line and the column of what keeps Helm from loading a chart. It is nil if the cause is not in its YAML.
func (r *chartReader) explain() (err error) {
	for _, file := range r.files {
		shown := r.tree.Show(path.Join(r.dir, file.Name))
		switch match := ownFile.FindStringSubmatch(file.Name); {
		case match == nil || err != nil:
		case match[1] == "values.yaml":
			err = explainValues(shown, file.Data)
		case match[1] == ChartFile, match[1] == "requirements.yaml":
			err = manifest.Explain(shown, file.Data, func(part []byte) error { return sigsyaml.Unmarshal(part, new(chart.Metadata)) })
		case match[1] == "Chart.lock", match[1] == "requirements.lock":
			err = manifest.Explain(shown, file.Data, func(part []byte) error { return sigsyaml.Unmarshal(part, new(chart.Lock)) })
		}
	}
	return err
}

// fileKind is as much of a FileInfo as .helmignore needs.
type fileKind struct {
	fs.FileInfo
	dir bool
}

func (k fileKind) IsDir() bool { return k.dir }
