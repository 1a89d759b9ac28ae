package tenancy

import (
	"context"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	croftv1 "github.com/croft-dev/croft/api/v1"
	"github.com/croft-dev/croft/internal/identity"
)

// owners lists a tenant's owners, with the user that its Syncs run as.
func owners(tenant *croftv1.Tenant) []croftv1.Owner {
	syncs := croftv1.Subject{Kind: croftv1.UserKind, Name: string(identity.Tenant(tenant.Name))}
	return append(slices.Clip(tenant.Spec.Owners), croftv1.Owner{Subject: syncs})
}

// Owns reports whether the Tenant lists the user, or one of its groups, as an owner.
func Owns(tenant *croftv1.Tenant, user string, groups []string) bool {
	keys := keysOfUser(user, groups)
	return slices.ContainsFunc(keysOfOwners(tenant), func(key string) bool { return slices.Contains(keys, key) })
}

// OwnedBy lists, from the manager's cache, the tenants that a user owns. They must not be changed.
func OwnedBy(ctx context.Context, cached client.Reader, user string, groups []string) ([]croftv1.Tenant, error) {
	var owned []croftv1.Tenant
	for _, key := range keysOfUser(user, groups) {
		var list croftv1.TenantList
		if err := cached.List(ctx, &list, client.MatchingFields{ownersIndex: key}, client.UnsafeDisableDeepCopy); err != nil {
			return nil, err
		}
		owned = append(owned, list.Items...)
	}
	slices.SortFunc(owned, func(a, b croftv1.Tenant) int { return strings.Compare(a.Name, b.Name) })
	return slices.CompactFunc(owned, func(a, b croftv1.Tenant) bool { return a.Name == b.Name }), nil
}

func keysOfUser(user string, groups []string) []string {
	keys := []string{rbacv1.UserKind + ":" + user}
	for _, group := range groups {
		keys = append(keys, rbacv1.GroupKind+":"+group)
	}
	return keys
}

func keysOfOwners(tenant *croftv1.Tenant) (keys []string) {
	for _, owner := range owners(tenant) {
		subject := rbacSubject(owner.Subject)
		if subject.Kind == rbacv1.ServiceAccountKind {
			subject.Kind, subject.Name = rbacv1.UserKind, string(identity.Account(subject.Namespace, subject.Name))
		}
		keys = append(keys, subject.Kind+":"+subject.Name)
	}
	return keys
}

func rbacSubject(subject croftv1.Subject) rbacv1.Subject {
	if namespace, name, ok := identity.User(subject.Name).Account(); ok {
		return rbacv1.Subject{Kind: rbacv1.ServiceAccountKind, Namespace: namespace, Name: name}
	}
	if subject.Kind == croftv1.ServiceAccountKind {
		return rbacv1.Subject{Kind: rbacv1.ServiceAccountKind, Namespace: string(subject.Namespace), Name: subject.Name}
	}
	return rbacv1.Subject{APIGroup: rbacv1.GroupName, Kind: string(subject.Kind), Name: subject.Name}
}

func rolesOf(tenant *croftv1.Tenant, owner croftv1.Owner) []croftv1.RoleName {
	if len(owner.Roles) > 0 {
		return owner.Roles
	}
	return tenant.Spec.Roles
}

// maySync holds when a Sync that runs as the tenant could do nothing that the owner cannot.
func maySync(tenant *croftv1.Tenant, owner croftv1.Owner) bool {
	held := rolesOf(tenant, owner)
	return !slices.ContainsFunc(tenant.Spec.Roles, func(role croftv1.RoleName) bool { return !slices.Contains(held, role) })
}

func appliesNamespaces(owner croftv1.Owner) bool {
	if owner.ApplyNamespaces != nil {
		return *owner.ApplyNamespaces
	}
	return rbacSubject(owner.Subject).Kind == rbacv1.ServiceAccountKind ||
		owner.Kind == croftv1.GroupKind && strings.HasPrefix(owner.Name+":", "system:serviceaccounts:")
}

func ownersWhere(tenant *croftv1.Tenant, include func(croftv1.Owner) bool) []rbacv1.Subject {
	var subjects []rbacv1.Subject
	for _, owner := range owners(tenant) {
		if include(owner) {
			subjects = appendSubject(subjects, owner.Subject)
		}
	}
	return subjects
}

func everyOwner(croftv1.Owner) bool { return true }

func appendSubject(subjects []rbacv1.Subject, subject croftv1.Subject) []rbacv1.Subject {
	if converted := rbacSubject(subject); !slices.Contains(subjects, converted) {
		return append(subjects, converted)
	}
	return subjects
}
