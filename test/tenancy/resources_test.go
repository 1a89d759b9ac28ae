package tenancy_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"

	croftv1 "github.com/croft-dev/croft/api/v1"
	. "github.com/croft-dev/croft/internal/testbed"
)

const aboutResource = `{object: {apiVersion: v1, kind: ConfigMap, metadata: {name: about}, data: {who: "$(croft.tenant) in $(croft.namespace)"}}}`

func about(t *testing.T, namespace, want string) func() error {
	return func() error {
		kept := Named[corev1.ConfigMap](namespace, "about")
		if err := bed.Get(t, kept); err != nil {
			return err
		}
		return Equal("the data", fmt.Sprint(kept.Data), want)
	}
}

func TestResourcesAreKeptUpdatedAndRemoved(t *testing.T) {
	t.Parallel()
	oil := newTeam(t, "resources: ["+aboutResource+", {namespaceSelector: {matchLabels: {env: dev}}, object: {apiVersion: v1, kind: LimitRange, metadata: {name: small}}}]")
	dev := oil.addNamespace(t, "dev")
	for _, name := range []string{oil.prod, dev} {
		Eventually(t, about(t, name, fmt.Sprintf("map[who:%s in %s]", oil.name, name)))
	}
	Must(t, Patch(t, oil.owner, namespace(dev), `{"metadata":{"labels":{"env":"dev"}}}`))
	Eventually(t, func() error { return bed.Alive(t, Named[corev1.LimitRange](dev, "small")) })
	Must(t, bed.Absent(t, Named[corev1.LimitRange](oil.prod, "small")))

	kept := Named[corev1.ConfigMap](oil.prod, "about")
	for _, err := range []error{
		oil.owner.Delete(t.Context(), kept), Patch(t, oil.owner, kept, `{"data":{"who":"me"}}`), Patch(t, oil.owner, kept, `{"metadata":{"labels":null}}`),
		oil.try(t, object{"v1", "Secret", "labels: {croft.dev/resource-of: " + oil.name + "}", ""}),
	} {
		Must(t, Forbidden(err, "what Croft keeps"))
	}
	Must(t, bed.Client.Delete(t.Context(), kept))
	Eventually(t, func() error { return bed.Alive(t, kept) })

	oil.change(t, `{"resources":[{"object":{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"about"},"data":{"new":"yes"}}}]}`)
	Eventually(t, about(t, dev, "map[new:yes]"))
	Eventually(t, func() error { return bed.Absent(t, Named[corev1.LimitRange](dev, "small")) })

	Must(t, Patch(t, bed.Client, namespace(dev), `{"metadata":{"labels":{"croft.dev/tenant":null}}}`))
	Eventually(t, func() error {
		released := namespace(dev)
		Must(t, bed.Get(t, released))
		return errors.Join(bed.Absent(t, Named[corev1.ConfigMap](dev, "about")),
			Equal("what is left on the namespace", fmt.Sprint(released.Labels, released.Annotations), "map[env:dev kubernetes.io/metadata.name:"+dev+"] map[]"))
	})
}

func TestACopyFollowsItsOriginal(t *testing.T) {
	t.Parallel()
	home := bed.NewNamespace(t)
	original := func(token string) {
		bed.Apply(t, `{apiVersion: v1, kind: Secret, stringData: {token: %s}, metadata: {name: pull, namespace: %s,
labels: {kustomize.toolkit.fluxcd.io/name: platform, purpose: pull}, annotations: {argocd.argoproj.io/tracking-id: x}}}`, token, home)
	}
	original("one")
	oil := newTeam(t, "resources: [{copy: {apiVersion: v1, kind: Secret, namespace: "+home+", name: pull}}]")
	copied := func(token string) func() error {
		return func() error {
			made := Named[corev1.Secret](oil.prod, "pull")
			Must(t, bed.Get(t, made))
			return Equal("the copy", fmt.Sprintln(string(made.Data["token"]), made.Labels, made.Annotations), token+" map[croft.dev/resource-of:"+oil.name+" purpose:pull] map[]\n")
		}
	}
	Eventually(t, copied("one"))
	original("two")
	Eventually(t, copied("two"))

	Must(t, bed.Client.Delete(t.Context(), Named[corev1.Secret](home, "pull")))
	bed.Await(t, oil.tenant(), croftv1.ReasonApplyFailed, "reading the original")
	Must(t, copied("two")())

	gas := newTeam(t)
	Must(t, Patch(t, bed.Client, gas.tenant(), `{"spec":{"resources":[{"copy":{"apiVersion":"v1","kind":"Secret","namespace":"`+oil.prod+`","name":"pull"}}]}}`))
	bed.Await(t, gas.tenant(), croftv1.ReasonApplyFailed, "move it outside every tenant")
	Must(t, bed.Absent(t, Named[corev1.Secret](gas.prod, "pull")))
}

func TestAResourceIsNeverConfusedWithTheTenantsOwnObject(t *testing.T) {
	t.Parallel()
	oil := newTeam(t)
	Must(t, oil.apply(t, "about", object{"v1", "ConfigMap", "", "data: {mine: 'yes'}"}))
	for resource, problem := range map[string][2]string{
		aboutResource: {croftv1.ReasonApplyFailed, "an object of its own with this name"},
		"{object: {apiVersion: v1, kind: Namespace, metadata: {name: more}}}": {croftv1.ReasonApplyFailed, "not namespaced"},
		"{object: {kind: ConfigMap}}":                                         {croftv1.ReasonInvalidSpec, "spec.resources[0]: an object needs apiVersion"},
	} {
		bed.Apply(t, "%s", tenantYAML(oil.name, "{resources: ["+resource+"]}"))
		bed.Await(t, oil.tenant(), problem[0], problem[1])
	}
	oil.change(t, `{"resources":null}`)
	Must(t, about(t, oil.prod, "map[mine:yes]")())
}

func TestADeletedTenantLeavesWhatItsWorkloadsNeed(t *testing.T) {
	t.Parallel()
	oil := newTeam(t, "network: {isolation: Tenant}", "resources: ["+aboutResource+
		", {object: {apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: support}, roleRef: {kind: ClusterRole, name: view}}}]")
	grant := Named[rbacv1.RoleBinding](oil.prod, "support")
	Must(t, bed.Alive(t, grant))
	Must(t, bed.Client.Delete(t.Context(), oil.tenant()))
	Eventually(t, func() error { return bed.Absent(t, grant) })
	bed.AwaitLastPass(t, oil.tenant())
	bed.Outlives(t, func() error {
		return errors.Join(bed.Alive(t, Named[corev1.ConfigMap](oil.prod, "about")), bed.Alive(t, Named[networkingv1.NetworkPolicy](oil.prod, "croft-isolation")))
	})
}

func TestAResourceThatCannotChangeInPlaceIsReplaced(t *testing.T) {
	t.Parallel()
	oil := newTeam(t)
	granting := func(kind, role string) string {
		return fmt.Sprintf(`{"resources":[{"object":{"apiVersion":"rbac.authorization.k8s.io/v1","kind":"RoleBinding","metadata":{"name":"support"},
"roleRef":{"kind":%q,"name":%q},"subjects":[{"kind":"Group","name":"support"}]}}]}`, kind, role)
	}
	grants := func(role string) error {
		binding := Named[rbacv1.RoleBinding](oil.prod, "support")
		return errors.Join(bed.Get(t, binding), Equal("the role", binding.RoleRef.Name, role))
	}
	for _, role := range []string{"admin", "view"} {
		oil.change(t, granting("ClusterRole", role))
		Must(t, grants(role))
	}
	Must(t, Patch(t, bed.Client, oil.tenant(), `{"spec":`+granting("Misspelt", "edit")+`}`))
	bed.Await(t, oil.tenant(), croftv1.ReasonApplyFailed, "Misspelt")
	Must(t, grants("view"))
}

func TestANamespaceThatIsReleasedDuringAPassKeepsNoResource(t *testing.T) {
	t.Parallel()
	oil, guests := withGuests(t)
	released := guests.Namespace
	unlabelled := make(chan error, 1)
	bed.DuringNextWrite(t, released, "rolebindings", func() {
		unlabelled <- Patch(t, bed.Client, namespace(released), `{"metadata":{"labels":{"croft.dev/tenant":null}}}`)
		// The controller's cache is to show it before the pass goes on.
		time.Sleep(500 * time.Millisecond)
	})
	oil.change(t, `{"members":[{"kind":"User","name":"newcomer"}]}`)
	Must(t, <-unlabelled)
	Eventually(t, func() error {
		left := namespace(released)
		return errors.Join(bed.Get(t, left), Equal("its tenant", left.Annotations[croftv1.MemberOfAnnotation], ""))
	})
	bed.Stays(t, func() error { return bed.Absent(t, guests) }, oil.tenant())
}

// withGuests makes a tenant with a RoleBinding among its resources, and gives that of a new namespace.
func withGuests(t *testing.T) (team, *rbacv1.RoleBinding) {
	t.Helper()
	oil := newTeam(t)
	oil.change(t, `{"resources":[`+bindingResource("guests", "guest")+`]}`)
	guests := Named[rbacv1.RoleBinding](oil.addNamespace(t, "old"), "guests")
	Must(t, bed.Alive(t, guests))
	return oil, guests
}

func TestANamespaceThatIsReplacedKeepsNoResource(t *testing.T) {
	t.Parallel()
	for _, labels := range []map[string]string{nil, {croftv1.TenantLabel: newTeam(t).name}} {
		_, guests := withGuests(t)
		bare := namespace(guests.Namespace)
		bare.Labels = labels
		Must(t, bed.Client.Update(t.Context(), bare))
		Eventually(t, func() error { return bed.Absent(t, guests) })
	}
}

// It stops the controller, so it runs alone.
func TestAReplacedNamespaceOfADeletedTenantKeepsNoAccess(t *testing.T) {
	oil, guests := withGuests(t)
	bed.StopController(t)
	Must(t, errors.Join(bed.Client.Update(t.Context(), namespace(guests.Namespace)), bed.Client.Delete(t.Context(), oil.tenant())))
	bed.StartController(t)
	Eventually(t, func() error { return bed.Absent(t, guests) })
}

func TestANamespaceThatMovesToADeletedTenantKeepsNoResource(t *testing.T) {
	t.Parallel()
	oil, guests := withGuests(t)
	gas := newTeam(t)
	moved := make(chan error, 1)
	// The old tenant's pass is held until the new one has lost its access.
	bed.DuringNextWrite(t, guests.Namespace, "rolebindings", func() {
		moved <- errors.Join(
			Patch(t, bed.Client, namespace(guests.Namespace), `{"metadata":{"labels":{"croft.dev/tenant":"`+gas.name+`"}}}`),
			bed.Client.Delete(t.Context(), gas.tenant()))
		time.Sleep(time.Second)
	})
	oil.change(t, `{"members":[{"kind":"User","name":"newcomer"}]}`)
	Must(t, <-moved)
	Eventually(t, func() error { return bed.Absent(t, guests) })
}
