package plan_test

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/croft-dev/croft/internal/delivery/plan"
	"github.com/croft-dev/croft/internal/kube/manifest"
)

// chartPlan plans hooks and objects of a chart, each written as "KIND NAME ANNOTATIONS".
func chartPlan(t *testing.T, chart manifest.Chart, objects ...string) (*plan.Plan, error) {
	t.Helper()
	var text string
	for _, object := range objects {
		words := append(strings.SplitN(object, " ", 3), "")
		apiVersion := cmp.Or(map[string]string{"Job": "batch/v1", "CustomResourceDefinition": "apiextensions.k8s.io/v1"}[words[0]], "v1")
		text += fmt.Sprintf("---\n{apiVersion: %s, kind: %s, metadata: {name: %s, annotations: {%s}}}\n", apiVersion, words[0], words[1], strings.ReplaceAll(words[2], "@", "helm.sh/"))
	}
	file, err := manifest.ReadOutput(manifest.Origin{File: "f.yaml", Chart: chart}, text, "")
	if err != nil {
		t.Fatal(err)
	}
	placed, err := manifest.Place(file.Objects, "shop", manifest.BuiltinScopes)
	if err != nil {
		return nil, err
	}
	return plan.New(placed, plan.Options{})
}

func TestAChartsHooksAreReadAsHelmReadsThem(t *testing.T) {
	const pre, post = "@hook: pre-install", "@hook: post-install"
	for name, test := range map[string]struct {
		objects []string
		tests   bool
		// want is an install. A hook has its phase after its name.
		want string
	}{
		"a hook and an object":     {objects: []string{"ServiceAccount app " + pre, "ServiceAccount app"}, want: "app/-1 app"},
		"hooks of two events":      {objects: []string{"Job a " + pre, "Job a @hook: pre-delete"}, want: "a/-1"},
		"two Jobs of one name":     {objects: []string{"Job a " + pre, "Job a @hook-weight: '1', " + pre}, want: "a/-1 a/-1"},
		"one hook twice":           {objects: []string{"Job a " + pre, "Job a " + pre, "Secret b " + pre, "Secret b other: value, " + pre}, want: "b/-1 a/-1"},
		"one object twice":         {objects: []string{"Secret a", "Secret a"}, want: "a"},
		"a CRD for Helm 2":         {objects: []string{"CustomResourceDefinition a", "CustomResourceDefinition a @hook: crd-install"}, want: "a"},
		"weights that are none":    {objects: []string{"Job c @hook-weight: '', " + pre, "Job b @hook-weight: high, " + pre, "Job a @hook-weight: '1', " + pre}, want: "b/-1 c/-1 a/-1"},
		"hooks that Helm skips":    {objects: []string{"Job a @hook: 'pre-install,nightly'", "Job b @hook: ''", "Job d @hook: 'pre-install,'", "Secret c"}, want: "c"},
		"tests":                    {objects: []string{"Pod a @hook: test", "Pod a @hook: test-success", "Secret b"}, want: "b"},
		"tests that are asked for": {objects: []string{"Pod a @hook: test", "Pod b @hook: test-failure", "Job c " + post, "Secret d"}, tests: true, want: "d c/1 a/2"},
	} {
		t.Run(name, func(t *testing.T) {
			planned, err := chartPlan(t, manifest.Chart{Name: "web", Test: test.tests}, test.objects...)
			if err != nil {
				t.Fatal(err)
			}
			schedule, err := planned.Schedule(plan.Install, "")
			var got []string
			for _, step := range slices.Concat(schedule...) {
				if step.HookKey == "" {
					got = append(got, step.Name)
				} else {
					got = append(got, fmt.Sprint(step.Name, "/", step.Order.Phase))
				}
			}
			if strings.Join(got, " ") != test.want || err != nil {
				t.Errorf("got %q, %v, want %q", got, err, test.want)
			}
		})
	}
}

func TestAUsersOwnHooksAreStrict(t *testing.T) {
	for want, objects := range map[string][]string{
		"already defined": {"Job a @hook: pre-install", "Job a @hook: pre-delete"},
		"a whole number":  {"Job a @hook: pre-install, @hook-weight: high"},
		"one of":          {"Job a @hook: 'pre-install,nightly'"},
	} {
		if _, err := chartPlan(t, manifest.Chart{}, objects...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", objects, err, want)
		}
	}
}

func TestOnlyTheFirstToolsDeletePolicyCounts(t *testing.T) {
	policy, err := plan.PolicyOf(manifest.Ref{}, nil, map[string]string{
		"argocd.argoproj.io/hook": "PreSync", "argocd.argoproj.io/hook-delete-policy": "BeforeHookCreation", "helm.sh/hook-delete-policy": "hook-succeeded",
	})
	if err != nil || policy.Hook.DeleteOnSuccess || !policy.Hook.DeleteBefore {
		t.Errorf("got %+v, %v", policy.Hook, err)
	}
}
