package helm_test

import (
	"strings"
	"testing"

	"github.com/croft-dev/croft/internal/delivery/render/helm"
	rt "github.com/croft-dev/croft/internal/testbed/rendertest"
)

// chart has one ConfigMap, named after the chart, whose key holds the result of an expression.
func chart(dir, name, version, expression string) rt.Files {
	return rt.Files{
		dir + "Chart.yaml":          "apiVersion: v2\nname: " + name + "\nversion: " + version + "\n",
		dir + "values.yaml":         "size: small\n",
		dir + "templates/main.yaml": rt.ConfigMap("{{ .Chart.Name }}", "{{ "+expression+" | toJson }}"),
		dir + "templates/NOTES.txt": "Installed: {{ .Release.Name }}: enjoy",
	}
}

func web(expression string) rt.Files { return chart("", "web", "1.0.0", expression) }

func TestATemplateSeesTheReleaseAndTheCluster(t *testing.T) {
	const release = "list .Release.Name .Release.Namespace .Release.Revision .Release.IsInstall .Release.IsUpgrade"
	const lookup = `lookup "v1" "ConfigMap" "target" "live" | dig "data" "color" "none"`
	for name, test := range map[string]struct {
		sync rt.Sync
		want string
	}{
		"an install":        {rt.Sync{Files: web(release)}, `["shop","target",1,true,false]`},
		"an upgrade":        {rt.Sync{Files: web(release), Previous: 2, Spec: "helm: {releaseName: blue}"}, `["blue","target",3,false,true]`},
		"the version":       {rt.Sync{Files: web(".Capabilities.KubeVersion.Minor"), KubeVersion: "v1.31.4"}, `"31"`},
		"a served API":      {rt.Sync{Files: web(`.Capabilities.APIVersions.Has "example.com/v1"`), APIs: []string{"example.com/v1"}}, "true"},
		"an API not served": {rt.Sync{Files: web(`.Capabilities.APIVersions.Has "batch/v1"`), APIs: []string{"v1"}}, "false"},
		"a live object":     {rt.Sync{Files: web(lookup), Live: map[string]string{"ConfigMap/target/live": `{"data": {"color": "red"}}`}}, `"red"`},
		"a missing object":  {rt.Sync{Files: web(lookup)}, `"none"`},
	} {
		t.Run(name, func(t *testing.T) {
			test.sync.Render(t, helm.Renderer{}).WantNames("web").Want("web", "data.key", test.want)
		})
	}
}

func TestASecretThatAChartLooksUpIsHiddenInItsError(t *testing.T) {
	result := rt.Sync{
		Files: web(`fail (lookup "v1" "Secret" "target" "login" | dig "data" "password" "" | b64dec)`),
		Live:  map[string]string{"Secret/target/login": `{"data": {"password": "aHVudGVyMg=="}}`},
	}.Render(t, helm.Renderer{}).WantError("hunter2")
	if shown := result.Build.Secrets.Hide(result.Err.Error()); strings.Contains(shown, "hunter2") {
		t.Errorf("the message shows the password: %s", shown)
	}
}

func TestCRDsAreIncludedUnlessSkipped(t *testing.T) {
	files := chart("charts/web/", "web", "1.0.0", "1").With(rt.Files{
		"charts/web/crds/widget.yaml": "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata: {name: widgets.example.com}\n",
	})
	rt.Sync{Files: files, Path: "charts/web"}.Render(t, helm.Renderer{}).WantNames("widgets.example.com", "web").
		WantOrigin("web", "charts/web/templates/main.yaml:2").WantOrigin("widgets.example.com", "charts/web/crds/widget.yaml:2")
	rt.Sync{Files: files, Path: "charts/web", Spec: "helm: {skipCRDs: true}"}.Render(t, helm.Renderer{}).WantNames("web")
}

func TestAFileIsEmbeddedByteForByteWhateverItsFolderIsCalled(t *testing.T) {
	for _, name := range []string{"crds/all.bz2", "files/crds/a.yaml", "files/templates/mail.txt", "files/values.yaml"} {
		files := web(`.Files.Get "` + name + `" | b64enc`).With(rt.Files{name: "\xff\xfea\r\n"})
		rt.Sync{Files: files}.Render(t, helm.Renderer{}).Want("web", "data.key", `"//5hDQo="`)
	}
}

func TestAListThatHasANameGivesItsItems(t *testing.T) {
	const list = "apiVersion: v1\nkind: List\nmetadata: {name: all}\nitems:\n"
	files := web("1").With(rt.Files{"templates/none.yaml": list, "templates/one.yaml": list + "- {apiVersion: v1, kind: ConfigMap, metadata: {name: item}}\n"})
	rt.Sync{Files: files}.Render(t, helm.Renderer{}).WantNames("web", "item")
}

func TestATemplateMayWriteAKindWhoseGroupIsAToolsToo(t *testing.T) {
	files := web("1").With(rt.Files{"templates/group.yaml": "{apiVersion: kpt.dev/v1alpha1, kind: ResourceGroup, metadata: {name: group}}"})
	rt.Sync{Files: files}.Render(t, helm.Renderer{}).WantNames("group", "web")
}

func TestATemplateKeepsItsLineEndsInWhatIncludesIt(t *testing.T) {
	files := web(`include "x" . | b64enc`).With(rt.Files{"templates/_x.tpl": "{{ define \"x\" }}a\r\nb{{ end }}"})
	rt.Sync{Files: files}.Render(t, helm.Renderer{}).Want("web", "data.key", `"YQ0KYg=="`)
}

func TestEveryCRDOfAJSONStreamIsIncluded(t *testing.T) {
	const crd = `{"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "metadata": {"name": "`
	files := web("1").With(rt.Files{"crds/all.json": crd + "a\"}}\n" + crd + "b\"}}\n"})
	rt.Sync{Files: files}.Render(t, helm.Renderer{}).WantNames("a", "b", "web")
}

func TestHelmignoreLeavesFilesOut(t *testing.T) {
	files := web("1").With(rt.Files{".helmignore": "*.bak\ndrafts/\n", "templates/old.bak": rt.ConfigMap("old", "x"), "templates/drafts/new.yaml": rt.ConfigMap("new", "x")})
	rt.Sync{Files: files}.Render(t, helm.Renderer{}).WantNames("web")
}

func TestARemoteChartTakesValuesFromTheSyncsFolder(t *testing.T) {
	rt.Sync{
		Files: rt.Files{"prod/values.yaml": "size: large"}, Path: "prod",
		Spec:    "helm: {chart: {repo: 'https://charts.example.com', name: web, version: 1.0.0}, valuesFiles: [values.yaml]}",
		Remotes: map[string]rt.Files{"https://charts.example.com/web@1.0.0": web(".Values.size")},
	}.Render(t, helm.Renderer{}).Want("web", "data.key", `"large"`).WantOrigin("web", "https://charts.example.com/web//templates/main.yaml:2")
}

func TestAChartThatCannotBeInstalledIsRefused(t *testing.T) {
	const header = "apiVersion: v2\nname: web\nversion: 1.0.0\n"
	with := func(name, text string) rt.Files { return web("1").With(rt.Files{name: text}) }
	for name, test := range map[string]struct {
		sync rt.Sync
		want []string
	}{
		"a library":                {rt.Sync{Files: with("Chart.yaml", header+"type: library")}, []string{"library"}},
		"no version":               {rt.Sync{Files: with("Chart.yaml", "apiVersion: v2\nname: web")}, []string{"version"}},
		"an old cluster":           {rt.Sync{Files: with("Chart.yaml", header+"kubeVersion: '>=1.33.0'"), KubeVersion: "v1.31.4"}, []string{">=1.33.0", "v1.31.4"}},
		"an invalid release name":  {rt.Sync{Files: web("1"), Spec: "helm: {releaseName: My_Shop}"}, []string{"My_Shop", "releaseName"}},
		"a required value":         {rt.Sync{Files: chart("apps/site/", "web", "1.0.0", `required "set host" .Values.host`), Path: "apps/site"}, []string{"apps/site/templates/main.yaml:6", "set host"}},
		"output that is not YAML":  {rt.Sync{Files: with("templates/bad.yaml", "kind: [\n")}, []string{"templates/bad.yaml"}},
		"a CRD that is not YAML":   {rt.Sync{Files: with("crds/bad.yaml", "kind: [\n")}, []string{"crds/bad.yaml"}},
		"an invalid ignore rule":   {rt.Sync{Files: with(".helmignore", "**/tests")}, []string{".helmignore"}},
		"a link to its own folder": {rt.Sync{Files: with("files/again", rt.Link+".")}, []string{"symbolic links"}},
	} {
		t.Run(name, func(t *testing.T) { test.sync.Render(t, helm.Renderer{}).WantError(test.want...) })
	}
}

func TestCiphertextThatATemplateWouldDisguiseIsRefused(t *testing.T) {
	sealed := "ENC[AES256_GCM,data:aGk=,iv:" + strings.Repeat("a", 43) + "=,tag:" + strings.Repeat("b", 22) + "==,type:str]"
	files := web("sha256sum .Values.db.password").With(rt.Files{"values.yaml": "db: {password: '" + sealed + "'}"})
	rt.Sync{Files: files}.Render(t, helm.Renderer{}).WantError("db.password is ciphertext")
	rt.Sync{Files: files, Spec: "helm: {values: {db: {password: plain}}}"}.Render(t, helm.Renderer{}).WantNames("web")
}
