package check_test

import (
	"strings"
	"testing"

	. "github.com/croft-dev/croft/internal/testbed"
)

const twoContainers = `apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata:
      labels: {app: web}
      annotations:
        example.com/port: "80"
    spec:
      containers:
      - name: web
        image: quay.io/oil/web:1
        ports: [{containerPort: 80}]
      - name: proxy
        image: quay.io/oil/proxy:1
        ports:
        - containerPort: 81
        resources:
          limits:
            memory: 1Gi
`

func TestAMistakeIsPlacedAtItsLineAndColumn(t *testing.T) {
	slipped := func(old, typed string) Files {
		return Files{"oil/web.yaml": strings.Replace(twoContainers, old, typed, 1)}
	}
	overlay := func(kustomization string, more Files) Files {
		return Files{"oil/web.yaml": twoContainers, "oil/kustomization.yaml": "resources: [web.yaml]\n" + kustomization}.With("oil", more)
	}
	chart := func(more Files) Files {
		return Files{"oil/Chart.yaml": "apiVersion: v2\nname: shop\nversion: 1.0.0\n"}.With("oil", more)
	}
	const patch = "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: web}\nspec:\n  template:\n    spec:\n      containers:\n      - name: proxy\n        colour: red\n"
	inline := "patches:\n- patch: |\n    " + strings.ReplaceAll(patch, "\n", "\n    ")
	for name, c := range map[string]struct {
		files Files
		want  []string
	}{
		"indentation":             {slipped("      - name: proxy", "     - name: proxy"), []string{"web.yaml:17:6: error", "indented by 5, where 6 would fit: `- name: proxy`"}},
		"a type in a list":        {slipped("Port: 81", "Port: http"), []string{"web.yaml:20:11: error", "containers[1].ports[0].containerPort: a string is given where a number"}},
		"a key with dots":         {slipped(`"80"`, "80"), []string{"web.yaml:11:9: error", "put it in quotes"}},
		"a quantity":              {slipped("1Gi", "1GB"), []string{"web.yaml:23:13: error", "limits.memory: quantities must match"}},
		"a map for a list":        {slipped("- containerPort: 81", "  containerPort: 81"), []string{"web.yaml:19:9: error", "a map is given where a list is needed"}},
		"an unknown field":        {slipped("limits", "limit"), []string{"web.yaml:22:11: error", "unknown field"}},
		"a no-break space":        {slipped("        resources", "        \u00a0resources"), []string{"web.yaml:21:9: error", "a no-break space (U+00A0)"}},
		"one after a colon":       {slipped("memory: ", "memory:\u00a0"), []string{"web.yaml:23:20: error", "a no-break space (U+00A0)"}},
		"one below the field":     {slipped(" {matchLabels: {app: web}}", "\n    matchLabels:\n    \u00a0 app: web"), []string{"web.yaml:8:5: error", "a no-break space (U+00A0)"}},
		"a misspelt kind":         {slipped("Deployment", "Deploymnt"), []string{"web.yaml:2:1: error", "no kind Deploymnt"}},
		"a kind of another group": {slipped("apps/v1", "v1"), []string{"web.yaml:1:1: error", "no kind Deployment"}},
		"a zero-width space":      {slipped("resources", "resour\u200bces"), []string{"web.yaml:21:15: error", "a zero-width space (U+200B)"}},
		"a full-width colon":      {slipped("name: web", "name：web"), []string{"web.yaml:4:7: error", "a full-width colon (U+FF1A)"}},
		"a typed List":            {Files{"oil/l.yaml": "apiVersion: v1\nkind: ConfigMapList\nitems:\n- metadata: {name: a}\n  dta: {}\n- metadata: {name: b}\n  dta: {}"}, []string{"l.yaml:5:3: error", "l.yaml:7:3: error"}},
		"items on one line":       {Files{"oil/l.yaml": "{apiVersion: v1, kind: ConfigMapList, items: [\n{metadata: {name: a}, data: {k: v}}, {metadata: {name: b}, data: {k: 1}}]}"}, []string{"l.yaml:2:67: error"}},
		"a List in JSON":          {Files{"oil/l.json": `{"apiVersion": "v1", "kind": "ConfigMapList", "items": [` + "\n" + `{"metadata": {"name": "a"}, "dta": {}}]}`}, []string{"l.json:2:29: error"}},
		"a kustomization's field": {overlay("namePrefx: a-", nil), []string{"kustomization.yaml:2:1: error", `unknown field "namePrefx"`}},
		"a kustomization's type":  {overlay("images:\n- name: a\n- name: b\n  newTag: 1.2", nil), []string{"kustomization.yaml:5:3: error", "images[1].newTag", "put it in quotes"}},
		"a resource":              {overlay("", Files{"web.yaml": strings.Replace(twoContainers, "        resources:", "        resources", 1)}), []string{"web.yaml:21:18: error", "a colon is missing"}},
		"a repeated key":          {overlay("", Files{"web.yaml": strings.Replace(twoContainers, "- name: proxy", "  name: proxy", 1)}), []string{"web.yaml:17:9: error", "already defined at line 14"}},
		"a patch's field":         {overlay("patches: [{path: p.yaml}]", Files{"p.yaml": patch}), []string{"oil/p.yaml:9:9: error", "unknown field"}},
		"a patch's syntax":        {overlay("patches: [{path: p.yaml}]", Files{"p.yaml": strings.Replace(patch, "web}", "web", 1)}), []string{"oil/p.yaml:3:11: error", "not closed"}},
		"an inline patch's field": {overlay(inline, nil), []string{"kustomization.yaml:12:13: error", "unknown field"}},
		"its syntax":              {overlay(strings.Replace(inline, "web}", "web", 1), nil), []string{"kustomization.yaml:6:15: error", "not closed"}},
		"a chart's values":        {chart(Files{"values.yaml": "image:\n  name: web\n  tag: \"1\nsize: 2\n"}), []string{"oil/values.yaml:3:8: error", "quote is not closed: `tag: \"1`"}},
		"a dependency's values":   {chart(Files{"charts/db/Chart.yaml": "{apiVersion: v2, name: db, version: 1.0.0}", "charts/db/values.yaml": "a:\n\tb: 1\n"}), []string{"charts/db/values.yaml:2:1: error", "a tab"}},
		"Chart.yaml":              {chart(Files{"Chart.yaml": "apiVersion: v2\nname shop\nversion: 1.0.0\n"}), []string{"oil/Chart.yaml:2:5: error", "a colon is missing"}},
		"a type in Chart.yaml":    {chart(Files{"Chart.yaml": "apiVersion: v2\nname: shop\nversion: 1.0.0\nkeywords: shop\n"}), []string{"oil/Chart.yaml:4:1: error", "a list is needed"}},
		"a template's field":      {chart(Files{"templates/web.yaml": "{{- if true }}\n" + twoContainers + "        colour: red\n{{- end }}"}), []string{"templates/web.yaml:25:9: warning"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			checkIn(t, c.files, "--strict").Want(t, 1, c.want...)
		})
	}
	checkIn(t, slipped("limits", "limit"), "-o", "github").Want(t, 1, "line=22,col=11,")
	checkIn(t, slipped("limits", "limit"), "-o", "sarif").Want(t, 1, `"startColumn": 11`)
}
