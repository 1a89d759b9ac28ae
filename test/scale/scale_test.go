package scale_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	croftv1 "github.com/croft-dev/croft/api/v1"
	. "github.com/croft-dev/croft/internal/testbed"
)

// awaitLong outlasts the usual patience.
func awaitLong(t *testing.T, sync *croftv1.Sync) {
	t.Helper()
	for end := time.Now().Add(5 * time.Minute); time.Now().Before(end) && bed.Stands(t, sync, croftv1.ReasonReady) != nil; {
		time.Sleep(time.Second)
	}
	bed.Await(t, sync, croftv1.ReasonReady)
}

func TestASyncOfTenThousandObjects(t *testing.T) {
	files, namespace := Files{}, bed.NewNamespace(t)
	for i := range 10_000 {
		files[fmt.Sprint(i/100, ".yaml")] += fmt.Sprintf("---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: c%d}, data: {key: '1'}}\n", i)
	}
	repo := NewRepo(t, files)
	sync := bed.NewSync(t, repo, Namespace, ".", "  targetNamespace: "+namespace)
	Must(t, Patch(t, bed.Client, sync, `{"spec":{"source":{"interval":"1s"}}}`))
	awaitLong(t, sync)
	Must(t, Equal("the count", sync.Status.Objects, 10_000))

	before := bed.Requests(t, "APPLY", "configmaps")
	bed.Await(t, sync, croftv1.ReasonReady, repo.Commit(t, Files{"0.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: c0}, data: {key: '2'}}"}))
	Must(t, errors.Join(Equal("the number of applies", bed.Requests(t, "APPLY", "configmaps")-before, 1), bed.Absent(t, Named[corev1.ConfigMap](namespace, "c99"))))
}

func TestASyncWithFiveMegabytesOfCRDs(t *testing.T) {
	random, files := rand.New(rand.NewPCG(5, 0)), Files{}
	for i := range 10 {
		var fields strings.Builder
		for fields.Len() < 520_000 {
			// Random text does not compress, so the state needs several Secrets.
			fmt.Fprintf(&fields, "          f%d: {type: string, description: x%x%x%x%x}\n", fields.Len(), random.Uint64(), random.Uint64(), random.Uint64(), random.Uint64())
		}
		files[fmt.Sprint(i, ".yaml")] = fmt.Sprintf(`apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: big%[1]ds.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Big%[1]d, plural: big%[1]ds}
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        type: object
        properties:
%[2]s`, i, fields.String())
	}
	repo := NewRepo(t, files)
	sync := bed.NewSync(t, repo, Namespace, ".", "")
	awaitLong(t, sync)
	var secrets corev1.SecretList
	Must(t, bed.Client.List(t.Context(), &secrets, client.InNamespace(Namespace)))
	chunks := 0
	for _, secret := range secrets.Items {
		if secret.Annotations["croft.dev/state-of"] == Namespace+"/"+sync.Name {
			chunks++
		}
	}
	if chunks < 2 {
		t.Fatalf("the state lies in %d Secrets, so chunking is not put to the test", chunks)
	}

	before := bed.Requests(t, "APPLY", "customresourcedefinitions")
	bed.StopController(t)
	revision := repo.Commit(t, Files{"README.md": "the same render"})
	bed.StartController(t)
	bed.Await(t, sync, croftv1.ReasonReady, revision)
	Must(t, Equal("the applies after a restart", bed.Requests(t, "APPLY", "customresourcedefinitions")-before, 0))
}
