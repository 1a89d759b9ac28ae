package tenancy

import (
	"context"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	croftv1 "github.com/croft-dev/croft/api/v1"
	"github.com/croft-dev/croft/internal/tenancy/rbac"
)

// PoolMembers lists, from the manager's cache, the namespaces that must be counted into a tenant's pools. They must not be changed.
func PoolMembers(ctx context.Context, cached client.Reader, instanceNamespace, tenant string) ([]corev1.Namespace, error) {
	var labelled corev1.NamespaceList
	err := cached.List(ctx, &labelled, client.MatchingFields{TenantIndex: tenant}, client.UnsafeDisableDeepCopy)
	return slices.DeleteFunc(labelled.Items, func(namespace corev1.Namespace) bool {
		return namespace.DeletionTimestamp != nil || !MayJoin(instanceNamespace, namespace.Name)
	}), err
}

// MayJoin repeats the policy croft-reserved-namespaces, for labels that were set before it was installed.
func MayJoin(instanceNamespace, name string) bool {
	return name != instanceNamespace && name != "openshift" && !strings.HasPrefix(name, "kube-") && !strings.HasPrefix(name, "openshift-")
}

// Cache indexes.
const (
	TenantIndex = "tenant"
	// LabelledOrMemberIndex also finds the namespaces that have lost a tenant's label, until they are released.
	LabelledOrMemberIndex = "labelledOrMember"
	ManagedForIndex       = "managedFor"
	NamesIndex            = "names"
	RolesIndex            = "roles"
	ClassIndex            = "class"
	OwnersIndex           = "owners"
)

// OwnedBy lists, from the manager's cache, the tenants that a user owns. They must not be changed.
func OwnedBy(ctx context.Context, cached client.Reader, user string, groups []string) ([]croftv1.Tenant, error) {
	var owned []croftv1.Tenant
	for _, key := range rbac.KeysOfUser(user, groups) {
		var list croftv1.TenantList
		if err := cached.List(ctx, &list, client.MatchingFields{OwnersIndex: key}, client.UnsafeDisableDeepCopy); err != nil {
			return nil, err
		}
		owned = append(owned, list.Items...)
	}
	slices.SortFunc(owned, func(a, b croftv1.Tenant) int { return strings.Compare(a.Name, b.Name) })
	return slices.CompactFunc(owned, func(a, b croftv1.Tenant) bool { return a.Name == b.Name }), nil
}
