package tenancy

import (
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"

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
	return slices.ContainsFunc(owners(tenant), func(owner croftv1.Owner) bool {
		switch subject := rbacSubject(owner.Subject); subject.Kind {
		case rbacv1.GroupKind:
			return slices.Contains(groups, subject.Name)
		case rbacv1.ServiceAccountKind:
			return identity.User(user) == identity.Account(subject.Namespace, subject.Name)
		default:
			return user == subject.Name
		}
	})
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
