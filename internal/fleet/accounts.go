package fleet

import (
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"

	croftv1 "github.com/croft-dev/croft/api/v1"
	"github.com/croft-dev/croft/internal/kube"
)

const (
	fieldManager = "croft-fleet"
	// memberLabel names the Cluster that an object on the hub is kept for.
	memberLabel = "fleet.croft.dev/member"
)

// The objects that the hub keeps for an agent, in the instance's namespace. A dot cannot be in a Cluster's name.
func agentName(cluster string) string      { return "agent." + cluster }
func joinName(cluster string) string       { return "join." + cluster }
func welcomeName(cluster string) string    { return "welcome." + cluster }
func assignmentName(cluster string) string { return "assignment." + cluster }

func ownedBy(kind string, owner client.Object) []metav1.OwnerReference {
	return []metav1.OwnerReference{{APIVersion: croftv1.GroupVersion.String(), Kind: kind, Name: owner.GetName(), UID: owner.GetUID()}}
}

func ownedMeta(cluster *croftv1.Cluster, namespace, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: namespace, Name: name, Labels: map[string]string{memberLabel: cluster.Name}, OwnerReferences: ownedBy("Cluster", cluster)}
}

func (h *hub) owned(cluster *croftv1.Cluster, name string) metav1.ObjectMeta {
	return ownedMeta(cluster, h.namespace, name)
}

// makeAccounts lets an agent read its own assignment and write its own status, and a join token do nothing but join.
func (h *hub) makeAccounts(ctx context.Context, cluster *croftv1.Cluster) error {
	onSecret := func(name string, verbs ...string) rbacv1.PolicyRule {
		return rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{"secrets"}, ResourceNames: []string{name}, Verbs: verbs}
	}
	holder := func(account string) []rbacv1.Subject {
		return []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: h.namespace, Name: account}}
	}
	reporter := ownedMeta(cluster, "", "croft:fleet:agent:"+cluster.Name)
	objects := []client.Object{
		&rbacv1.ClusterRole{ObjectMeta: reporter, Rules: []rbacv1.PolicyRule{
			{APIGroups: []string{croftv1.Group}, Resources: []string{"clusters/status"}, ResourceNames: []string{cluster.Name}, Verbs: []string{"patch"}},
		}},
		&rbacv1.ClusterRoleBinding{ObjectMeta: reporter, Subjects: holder(agentName(cluster.Name)), RoleRef: rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: reporter.Name}},
	}
	for account, rules := range map[string][]rbacv1.PolicyRule{
		agentName(cluster.Name): {onSecret(assignmentName(cluster.Name), "get", "list", "watch")},
		joinName(cluster.Name):  {onSecret(joinName(cluster.Name), "get", "patch"), onSecret(welcomeName(cluster.Name), "get")},
	} {
		objects = append(objects,
			&rbacv1.Role{ObjectMeta: h.owned(cluster, account), Rules: rules},
			&rbacv1.RoleBinding{ObjectMeta: h.owned(cluster, account), Subjects: holder(account), RoleRef: rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "Role", Name: account}},
			&corev1.ServiceAccount{ObjectMeta: h.owned(cluster, account), AutomountServiceAccountToken: new(false)})
	}
	var failures []error
	for _, object := range objects {
		failures = append(failures, applyTyped(ctx, h.platform, object))
	}
	return errors.Join(failures...)
}

// applyTyped server-side applies a typed object, and reads the answer into it.
func applyTyped(ctx context.Context, c client.Client, object client.Object) error {
	kind, err := apiutil.GVKForObject(object, kube.Scheme)
	if err != nil {
		return err
	}
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
	if err != nil {
		return err
	}
	delete(fields, "status")
	content := &unstructured.Unstructured{Object: fields}
	content.SetGroupVersionKind(kind)
	if err := kube.Apply(ctx, c, content, fieldManager); err != nil {
		return err
	}
	return runtime.DefaultUnstructuredConverter.FromUnstructured(content.Object, object)
}
