package tenancy

import (
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"

	croftv1 "github.com/croft-dev/croft/api/v1"
)

// Access lists the roles and bindings that a tenant with these namespaces gets while the guard is in force.
func Access(tenant *croftv1.Tenant, namespaces []string) []client.Object {
	guard := GuardState{InForce: true}
	objects := slices.Concat(sharedRoles(guard), clusterAccess(tenant, guard))
	for _, namespace := range namespaces {
		objects = append(objects, namespaceAccess(tenant, namespace, guard)...)
	}
	return objects
}
