package helm_test

import (
	"testing"

	"github.com/croft-dev/croft/internal/delivery/render/helm"
	rt "github.com/croft-dev/croft/internal/testbed/rendertest"
)

const remoteDB = "{name: db, version: ^2.0.0, repository: 'https://charts.example.com'}"

// withDependencies renders the chart in web. Each chart db gives its own version.
func withDependencies(t *testing.T, dependencies string, more rt.Files) rt.Result {
	t.Helper()
	files := chart("web/", "web", "1.0.0", "1").With(more)
	files["web/Chart.yaml"] += "dependencies: [" + dependencies + "]"
	return rt.Sync{Files: files, Path: "web", Remotes: map[string]rt.Files{
		"https://charts.example.com/db@^2.0.0": db("", "2.9.0"), "https://charts.example.com/db@2.1.0": db("", "2.1.0"),
	}}.Render(t, helm.Renderer{})
}

func db(dir, version string) rt.Files { return chart(dir, "db", version, ".Chart.Version") }

func TestADependencyIsFoundWhereHelmWouldFindIt(t *testing.T) {
	lock := func(version string) rt.Files {
		return rt.Files{"web/Chart.lock": "dependencies: [{name: db, version: " + version + ", repository: 'https://charts.example.com'}]"}
	}
	for name, test := range map[string]struct {
		dependency string
		files      rt.Files
		want       string
	}{
		"in its repository":             {remoteDB, nil, `"2.9.0"`},
		"at the locked version":         {remoteDB, lock("2.1.0"), `"2.1.0"`},
		"past a lock that is too old":   {remoteDB, lock("1.0.0"), `"2.9.0"`},
		"in the charts folder":          {remoteDB, db("web/charts/db/", "2.5.0"), `"2.5.0"`},
		"there, at another version":     {remoteDB, db("web/charts/db/", "1.5.0"), `"1.5.0"`},
		"in another folder of the repo": {"{name: db, version: 3.0.0, repository: 'file://../db'}", db("db/", "3.0.0"), `"3.0.0"`},
	} {
		t.Run(name, func(t *testing.T) {
			withDependencies(t, test.dependency, test.files).WantNames("web", "db").Want("db", "data.key", test.want)
		})
	}
}

func TestAliasesAndConditionsDecideWhichDependenciesAreRendered(t *testing.T) {
	const local = "name: db, version: 3.0.0, repository: 'file://../db'"
	withDependencies(t, "{"+local+", alias: orders}, {"+local+", alias: users}, {"+local+", alias: cache, condition: cache.enabled}",
		db("db/", "3.0.0").With(rt.Files{"web/values.yaml": "cache: {enabled: false}"})).WantNames("web", "orders", "users")
}

func TestAVersionThatAnAliasTakesDoesNotStandInForAnother(t *testing.T) {
	withDependencies(t, "{name: db, version: 1.5.0, repository: 'https://charts.example.com', alias: old}, "+remoteDB, db("web/charts/db/", "1.5.0")).
		WantNames("web", "old", "db").Want("db", "data.key", `"2.9.0"`)
}

func TestAnAliasOfAVersionThatIsNotTheOneInTheChartsFolderIsRefused(t *testing.T) {
	withDependencies(t, "{name: db, version: ^2.0.0, repository: 'https://charts.example.com', alias: orders}", db("web/charts/db/", "1.5.0")).
		WantError("web/Chart.yaml", "alias orders", "helm dependency update")
}

func TestADependencyThatCannotBeLoadedIsNamed(t *testing.T) {
	for dependency, want := range map[string][]string{
		"{name: db, version: 3.0.0, repository: '@stable'}":                    {"web/Chart.yaml", "dependency db", "charts folder"},
		"{name: db, version: 3.0.0, repository: 'file://../gone'}":             {"web/Chart.yaml", "dependency db", "gone"},
		"{name: db, version: 4.0.0, repository: 'file://../db'}":               {"db 4.0.0", "db 3.0.0"},
		"{name: db, version: 9.0.0, repository: 'https://charts.example.com'}": {"db@9.0.0"},
		"{name: web, version: 1.0.0, repository: 'file://.'}":                  {"cycle"},
	} {
		t.Run(dependency, func(t *testing.T) { withDependencies(t, dependency, db("db/", "3.0.0")).WantError(want...) })
	}
}
