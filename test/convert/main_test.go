package convert_test

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/croft-dev/croft/internal/testbed"
)

var bed *Bed

func TestMain(m *testing.M) { Main(m, &bed) }

// definition stands for one of the old tools' CRDs, which are needed only where a test has their objects in the cluster.
func definition(group, version, kind, scope string) string {
	return fmt.Sprintf(`
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: %[5]s.%[1]s}
spec:
  group: %[1]s
  scope: %[4]s
  names: {kind: %[3]s, plural: %[5]s}
  versions: [{name: %[2]s, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]
`, group, version, kind, scope, strings.Replace(strings.ToLower(kind)+"s", "ys", "ies", 1))
}

func gitRepository(namespace, name, url string) string {
	return fmt.Sprintf("---\n{apiVersion: source.toolkit.fluxcd.io/v1, kind: GitRepository, metadata: {name: %s, namespace: %s}, spec: {url: %q, ref: {branch: main}}}\n", name, namespace, url)
}

func kustomization(namespace, name, spec string) string {
	return fmt.Sprintf("---\n{apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization, metadata: {name: %s, namespace: %s}, spec: {%s}}\n", name, namespace, spec)
}

func configMap(name string) string {
	return "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: " + name + "}}\n"
}
