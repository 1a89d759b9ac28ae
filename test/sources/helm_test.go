package sources_test

import (
	"errors"
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/client-go/discovery"

	croftv1 "github.com/croft-dev/croft/api/v1"
	. "github.com/croft-dev/croft/internal/testbed"
)

func TestChartFollowsItsRangeAndItsValues(t *testing.T) {
	t.Parallel()
	m, repo := newTeam(t, ""), NewChartRepo(t, Chart("web", "1.0.0"))
	sync := m.sync("shop", "source: {chart: {repo: %q, name: web, version: 1.x}}, helm: {valuesFrom: [{kind: Secret, name: values}]}", repo.URL)
	bed.Await(t, sync, croftv1.ReasonRenderFailed, "Secret "+m.namespace+"/values does not exist")
	for _, value := range []string{"first", "second"} {
		m.secret("values", "values.yaml: 'key: %s'", value)
		Eventually(t, m.holds("shop-web", "key", value))
	}
	repo.Publish(t, Chart("web", "1.1.0"), Chart("web", "2.0.0"))
	bed.Poll(t, sync)
	bed.Await(t, sync, ready, "1.1.0@sha256:")
	Must(t, m.holds("shop-web", "version", "1.1.0")())
}

func TestChartSeesTheClusterAsItsIdentity(t *testing.T) {
	t.Parallel()
	m, neighbour := newTeam(t, ""), newTeam(t, "")
	m.secret("login", "password: own")
	neighbour.secret("login", "password: %s", marker)
	looksIn := func(namespace string) Files {
		return Files{"templates/seen.yaml": configMap("seen", `{{ (lookup "v1" "Secret" "`+namespace+`" "login").data.password | b64dec }}`) + `
  cluster: {{ .Capabilities.KubeVersion.Version }} {{ .Capabilities.APIVersions.Has "croft.dev/v1/Sync" }} {{ .Capabilities.APIVersions.Has "extensions/v1beta1" }}
  others: "{{ len (lookup "v1" "Secret" .Release.Namespace "none") }} {{ len (lookup "v1" "Secret" .Release.Namespace "").items }}"`}
	}
	repo := NewRepo(t, Chart("web", "1.0.0").With("", looksIn(m.namespace)))
	sync := m.sync("shop", "source: {git: {url: %q}}", repo.URL)
	bed.Await(t, sync, ready)
	version, err := discovery.NewDiscoveryClientForConfigOrDie(bed.Admin).ServerVersion()
	Must(t, err)
	Must(t, errors.Join(m.holds("seen", "cluster", version.GitVersion+" true false")(), m.holds("seen", "others", "0 1")()))

	bed.Push(t, repo, sync, looksIn(neighbour.namespace))
	bed.Await(t, sync, croftv1.ReasonRenderFailed, "forbidden")
	Must(t, m.holds("seen", "key", "own")())
}

func TestCRDsAreUpgraded(t *testing.T) {
	t.Parallel()
	group := Name("charts") + ".example.com"
	definition := func(short string) Files {
		return Files{"crds/crd.yaml": fmt.Sprintf(`apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.%[1]s, creationTimestamp: null}
spec:
  group: %[1]s
  scope: Cluster
  names: {kind: Widget, plural: widgets, shortNames: [%[2]s]}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
status: {acceptedNames: {kind: "", plural: ""}, storedVersions: null}
`, group, short)}
	}
	repo := NewRepo(t, Chart("web", "1.0.0").With("", definition("old")).With("templates", Files{
		"w.yaml": "apiVersion: " + group + "/v1\nkind: Widget\nmetadata: {name: w, namespace: {{ .Release.Namespace }} }",
	}))
	sync := bed.NewSync(t, repo, Namespace, ".", "  targetNamespace: "+bed.NewNamespace(t))
	bed.Await(t, sync, ready)
	bed.Push(t, repo, sync, definition("new"))
	bed.Await(t, sync, ready)
	live := Named[apiextensionsv1.CustomResourceDefinition]("", "widgets."+group)
	Must(t, bed.Get(t, live))
	Must(t, Equal("the short name", live.Spec.Names.ShortNames[0], "new"))
}

func TestRandomPasswordsDoNotChurn(t *testing.T) {
	m, charts := newTeam(t, ""), NewChartRepo(t, Chart("db", "1.0.0"))
	repo := NewRepo(t, Files{}.With("web", Chart("web", "1.0.0").With("", Files{
		"Chart.yaml":         "apiVersion: v2\nname: web\nversion: 1.0.0\ndependencies: [{name: db, version: 1.x, repository: '" + charts.URL + "'}]",
		"templates/pwd.yaml": configMap("login", "x{{ randAlphaNum 16 }}") + "  release: '{{ .Release.IsInstall }} {{ .Release.IsUpgrade }}'",
	})))
	sync := m.sync("shop", "source: {git: {url: %q}, path: web}", repo.URL)
	bed.Await(t, sync, ready)
	first := Named[corev1.ConfigMap](m.namespace, "login")
	Must(t, errors.Join(bed.Get(t, first), m.holds("login", "release", "true false")()))

	bed.Poll(t, sync)
	bed.StopController(t)
	bed.StartController(t)
	bed.Await(t, sync, ready, bed.Push(t, repo, sync, Files{"README.md": "unrelated"}))
	Must(t, m.holds("login", "key", first.Data["key"])())

	bed.Push(t, repo, sync, Files{"web/values.yaml": "key: changed"})
	Eventually(t, m.holds("login", "release", "false true"))
}
