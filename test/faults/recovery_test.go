package faults_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	croftv1 "github.com/croft-dev/croft/api/v1"
	. "github.com/croft-dev/croft/internal/testbed"
)

var platform = Files{
	"cluster/all.yaml": `
apiVersion: croft.dev/v1
kind: Tenant
metadata: {name: oil}
spec:
  owners: [{kind: User, name: olive}]
  namespaces: {names: [oil-prod]}
  quotas: [{name: main, hard: {pods: "5"}}]
  deletionPolicy: Delete
---
{apiVersion: croft.dev/v1, kind: Sync, metadata: {name: shop, namespace: oil-prod}, spec: {source: {path: shop}, deletionPolicy: Delete}}`,
	"shop/a.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}",
	"shop/b.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: b}}",
	"shop/web.yaml": `{apiVersion: apps/v1, kind: Deployment, metadata: {name: web},
  spec: {selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: web, image: web}]}}}}`,
}

// backedUp is in the order in which a backup tool restores.
var backedUp = []schema.GroupVersionKind{
	{Version: "v1", Kind: "Namespace"}, {Version: "v1", Kind: "Secret"}, {Version: "v1", Kind: "ConfigMap"}, {Version: "v1", Kind: "ResourceQuota"},
	{Group: "rbac.authorization.k8s.io", Version: "v1", Kind: "ClusterRole"}, {Group: "rbac.authorization.k8s.io", Version: "v1", Kind: "ClusterRoleBinding"},
	{Group: "rbac.authorization.k8s.io", Version: "v1", Kind: "RoleBinding"}, {Group: "apps", Version: "v1", Kind: "Deployment"},
	{Group: croftv1.Group, Version: "v1", Kind: "Sync"}, {Group: croftv1.Group, Version: "v1", Kind: "Tenant"},
}

func TestAClusterIsRebuiltFromGitAndRestoredFromABackup(t *testing.T) {
	t.Parallel()
	repo, first := NewRepo(t, platform), New(t)
	first.Apply(t, "%s", repo.SyncYAML(Namespace, "root", "cluster", ""))
	first.Await(t, Named[croftv1.Sync](Namespace, "root"), croftv1.ReasonReady)
	Must(t, first.Alive(t, Named[corev1.ConfigMap]("oil-prod", "a")))
	Eventually(t, func() error {
		return first.As(t, "olive").Create(t.Context(), Named[corev1.Namespace]("", "oil-scratch"))
	})
	first.AwaitMember(t, "oil", "oil-scratch")

	t.Run("in order, with Croft stopped", func(t *testing.T) {
		second := New(t)
		second.HaltController()
		restore(t, first, second, backedUp)
		carriesOn(t, second, repo, "a")
	})
	t.Run("backwards, with Croft running", func(t *testing.T) {
		second, backwards := New(t), slices.Clone(backedUp)
		slices.Reverse(backwards[1:])
		restore(t, first, second, backwards)
		carriesOn(t, second, repo, "b")
	})
}

// carriesOn shows that a restored cluster recreates nothing, gives access, and prunes a ConfigMap that then leaves Git.
func carriesOn(t *testing.T, bed *Bed, repo *Repo, dropped string) {
	t.Helper()
	uids := func() (all []types.UID) {
		for _, object := range []client.Object{Named[appsv1.Deployment]("oil-prod", "web"), Named[corev1.Namespace]("", "oil-prod"), Named[corev1.Namespace]("", "oil-scratch")} {
			Must(t, bed.Alive(t, object))
			all = append(all, object.GetUID())
		}
		return all
	}
	restored, root := uids(), Named[croftv1.Sync](Namespace, "root")
	bed.StartController(t)
	bed.Await(t, root, croftv1.ReasonReady)
	bed.AwaitMember(t, "oil", "oil-scratch")
	Eventually(t, func() error {
		return bed.As(t, "olive").List(t.Context(), &corev1.PodList{}, client.InNamespace("oil-scratch"))
	})

	bed.Push(t, repo, root, Files{"shop/" + dropped + ".yaml": Removed})
	Eventually(t, func() error { return bed.Absent(t, Named[corev1.ConfigMap]("oil-prod", dropped)) })
	Must(t, Equal("the UIDs", fmt.Sprint(uids()), fmt.Sprint(restored)))
}

// restore creates what is missing, with no status, no field managers and a new UID. The ownerReferences it keeps lead nowhere.
func restore(t *testing.T, from, to *Bed, kinds []schema.GroupVersionKind) {
	t.Helper()
	for _, kind := range kinds {
		list := &unstructured.UnstructuredList{}
		list.SetGroupVersionKind(kind.GroupVersion().WithKind(kind.Kind + "List"))
		Must(t, from.Client.List(t.Context(), list))
		for i := range list.Items {
			item := &list.Items[i]
			delete(item.Object, "status")
			for _, field := range []string{"uid", "resourceVersion", "managedFields", "generation"} {
				unstructured.RemoveNestedField(item.Object, "metadata", field)
			}
			if err := client.IgnoreAlreadyExists(to.Client.Create(t.Context(), item)); err != nil {
				Must(t, errors.Join(fmt.Errorf("restoring %s %s", kind.Kind, item.GetName()), err))
			}
		}
	}
}
