package controller

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"sync"
	"time"

	"github.com/go-logr/logr"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	croftv1 "github.com/croft-dev/croft/api/v1"
	"github.com/croft-dev/croft/internal/tenancy"
	"github.com/croft-dev/croft/internal/tenancy/rbac"
)

// managedKinds are the kinds that Croft makes for tenants.
var managedKinds = []struct {
	object client.Object
	list   client.ObjectList
}{
	{&rbacv1.ClusterRoleBinding{}, &rbacv1.ClusterRoleBindingList{}},
	{&rbacv1.RoleBinding{}, &rbacv1.RoleBindingList{}},
	{&rbacv1.ClusterRole{}, &rbacv1.ClusterRoleList{}},
	{&corev1.ResourceQuota{}, &corev1.ResourceQuotaList{}},
	{&networkingv1.NetworkPolicy{}, &networkingv1.NetworkPolicyList{}},
	{&registrationv1.ValidatingAdmissionPolicyBinding{}, &registrationv1.ValidatingAdmissionPolicyBindingList{}},
}

type objectKey struct {
	kind, namespace, name string
}

func keyOf(object client.Object) objectKey {
	return objectKey{reflect.TypeOf(object).Elem().Name(), object.GetNamespace(), object.GetName()}
}

func (k objectKey) String() string {
	if k.namespace == "" {
		return k.kind + " " + k.name
	}
	return k.kind + " " + k.namespace + "/" + k.name
}

// objectManager makes the objects labelled for a tenant match a wanted set. It goes by the label and sets no
// owner reference to the Tenant, because the garbage collector cannot tell a deleted Tenant from a deleted CRD.
type objectManager struct {
	cached client.Client
	live   client.Reader
	// wake asks for another pass over a tenant.
	wake func(tenant string)
	// unseen holds what was created and has not reached the cache, so that it is not created twice.
	unseen sync.Map
}

// cacheTimeout is how long to wait for a created object to reach the cache. One that is deleted again while a watch is broken never does.
const cacheTimeout = 10 * time.Second

// expect records that an object is about to be created. It returns false if an earlier create has not reached the cache yet.
func (m *objectManager) expect(object client.Object) bool {
	key := keyOf(object)
	tenant := object.GetLabels()[croftv1.ManagedForLabel]
	since := time.Now()
	if _, expected := m.unseen.LoadOrStore(key, since); expected {
		return false
	}
	time.AfterFunc(cacheTimeout, func() {
		if m.unseen.CompareAndDelete(key, since) {
			m.wake(tenant)
		}
	})
	return true
}

func (m *objectManager) existing(ctx context.Context, tenant string) ([]client.Object, error) {
	var objects []client.Object
	for _, kind := range managedKinds {
		list := kind.list.DeepCopyObject().(client.ObjectList)
		if err := m.cached.List(ctx, list, client.MatchingFields{tenancy.ManagedForIndex: tenant}); err != nil {
			return nil, err
		}
		_ = meta.EachListItem(list, func(item runtime.Object) error {
			objects = append(objects, item.(client.Object))
			return nil
		})
	}
	return objects, nil
}

// errRevoking marks a failure to remove an object, as opposed to a failure to write one.
var errRevoking = errors.New("deleting")

// converge updates the ClusterRoles, revokes, and then grants, in the order given. One failure does not stop the rest.
func (m *objectManager) converge(ctx context.Context, tenant string, wanted []client.Object) error {
	existing, err := m.existing(ctx, tenant)
	if err != nil {
		return fmt.Errorf("%w stale objects: %w", errRevoking, err)
	}
	current := make(map[objectKey]client.Object, len(wanted))
	for _, object := range wanted {
		current[keyOf(object)] = nil
	}
	var stale []client.Object
	for _, object := range existing {
		if _, keep := current[keyOf(object)]; keep {
			current[keyOf(object)] = object
		} else {
			stale = append(stale, object)
		}
	}
	var failures []error
	write := func(object client.Object) {
		if err := m.ensure(ctx, object, current[keyOf(object)]); err != nil && !namespaceGone(err) {
			failures = append(failures, fmt.Errorf("writing %s: %w", keyOf(object), err))
		}
	}
	// A role that stays may take over the rules of one that goes, and its holders must not lose them meanwhile.
	var rest []client.Object
	for _, object := range wanted {
		if _, stays := current[keyOf(object)].(*rbacv1.ClusterRole); stays {
			write(object)
		} else {
			rest = append(rest, object)
		}
	}
	for _, object := range stale {
		if err := m.cached.Delete(ctx, object); client.IgnoreNotFound(err) != nil {
			failures = append(failures, fmt.Errorf("%w %s: %w", errRevoking, keyOf(object), err))
		} else {
			logWrite(ctx, "Pruned an object", object, err)
		}
	}
	for _, object := range rest {
		write(object)
	}
	return errors.Join(failures...)
}

func (m *objectManager) ensure(ctx context.Context, wanted, current client.Object) error {
	if current == nil {
		if !m.expect(wanted) {
			return nil
		}
		err := m.cached.Create(ctx, wanted)
		logWrite(ctx, "Created an object", wanted, err)
		if err != nil {
			m.seen(wanted)
		}
		if !apierrors.IsAlreadyExists(err) {
			return err
		}
		current = wanted.DeepCopyObject().(client.Object)
		if err := m.live.Get(ctx, client.ObjectKeyFromObject(wanted), current); err != nil {
			return err
		}
	}
	if equality.Semantic.DeepEqual(managedPart(wanted), managedPart(current)) {
		return nil
	}
	if changesInPlace(wanted, current) {
		return m.update(ctx, wanted, current)
	}
	// Do not delete the existing object if the API server would refuse its replacement.
	if err := m.cached.Create(ctx, wanted.DeepCopyObject().(client.Object), client.DryRunAll); apierrors.IsInvalid(err) {
		return err
	}
	if err := m.cached.Delete(ctx, current); client.IgnoreNotFound(err) != nil {
		return err
	}
	err := m.cached.Create(ctx, wanted)
	logWrite(ctx, "Recreated an object to change an immutable field", wanted, err)
	return err
}

// logWrite logs a write that succeeded. The reconcile reports one that failed.
func logWrite(ctx context.Context, message string, object client.Object, err error) {
	if err == nil {
		logr.FromContextOrDiscard(ctx).Info(message, "object", keyOf(object).String())
	}
}

func (m *objectManager) update(ctx context.Context, wanted, current client.Object) error {
	if _, needsVersion := wanted.(*registrationv1.ValidatingAdmissionPolicyBinding); needsVersion {
		wanted.SetResourceVersion(current.GetResourceVersion())
	}
	if _, hasAllowance := wanted.(*corev1.ResourceQuota); !hasAllowance || managedPart(wanted).Tenant != managedPart(current).Tenant {
		err := m.cached.Update(ctx, wanted)
		logWrite(ctx, "Updated an object", wanted, err)
		return err
	}
	// The allowance stays, but must not be brought back from a stale cache.
	wanted.SetAnnotations(current.GetAnnotations())
	wanted.SetResourceVersion(current.GetResourceVersion())
	err := m.cached.Update(ctx, wanted)
	logWrite(ctx, "Updated an object", wanted, err)
	return ignoreConflictOrGone(err)
}

// seen is called for every event on a managed object.
func (m *objectManager) seen(object client.Object) { m.unseen.Delete(keyOf(object)) }

// namespaceGone reports whether a write failed because its namespace is being deleted. A watch event follows, so it needs no retry.
func namespaceGone(err error) bool {
	return apierrors.IsNotFound(err) || apierrors.HasStatusCause(err, "NamespaceTerminating")
}

type grant struct {
	Tenant   string
	Labelled bool
	Owners   []string
	Role     rbacv1.RoleRef
	Subjects []rbacv1.Subject
	Rules    []rbacv1.PolicyRule
	Quota    corev1.ResourceQuotaSpec
	Network  networkingv1.NetworkPolicySpec
	Binding  registrationv1.ValidatingAdmissionPolicyBindingSpec
}

// fixed is the part that cannot be changed in place.
func (g grant) fixed() grant {
	return grant{Role: g.Role, Quota: corev1.ResourceQuotaSpec{Scopes: g.Quota.Scopes, ScopeSelector: g.Quota.ScopeSelector}}
}

func changesInPlace(wanted, current client.Object) bool {
	return equality.Semantic.DeepEqual(managedPart(wanted).fixed(), managedPart(current).fixed())
}

// managedPart is the part of an object that Croft decides.
func managedPart(object client.Object) grant {
	var decided grant
	decided.Tenant, decided.Labelled = object.GetLabels()[croftv1.ManagedForLabel]
	for _, owner := range object.GetOwnerReferences() {
		decided.Owners = append(decided.Owners, string(owner.UID))
	}
	switch object := object.(type) {
	case *corev1.ResourceQuota:
		decided.Quota = object.Spec
	case *networkingv1.NetworkPolicy:
		decided.Network = object.Spec
	case *registrationv1.ValidatingAdmissionPolicyBinding:
		decided.Binding = object.Spec
	case *rbacv1.ClusterRole:
		decided.Rules = object.Rules
	case *rbacv1.ClusterRoleBinding:
		decided.Role, decided.Subjects = object.RoleRef, object.Subjects
	case *rbacv1.RoleBinding:
		decided.Role, decided.Subjects = object.RoleRef, object.Subjects
	}
	return decided
}

func clientObjects(access []rbac.Object) []client.Object {
	objects := make([]client.Object, len(access))
	for i, object := range access {
		objects[i] = object
	}
	return objects
}
