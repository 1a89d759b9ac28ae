package controller

import (
	"context"
	"slices"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	croftv1 "github.com/croft-dev/croft/api/v1"
	"github.com/croft-dev/croft/internal/tenancy"
)

func TestARoleTakesOverRulesBeforeAnotherGoesAndGrantsComeLast(t *testing.T) {
	role := func(name string, verbs ...string) client.Object {
		return &rbacv1.ClusterRole{
			ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{croftv1.ManagedForLabel: "oil"}}, Rules: []rbacv1.PolicyRule{{Verbs: verbs}},
		}
	}
	builder := fake.NewClientBuilder().WithObjects(role("stays", "get"), role("goes", "use"))
	for _, kind := range managedKinds {
		builder.WithIndex(kind.object, tenancy.ManagedForIndex, func(object client.Object) []string { return []string{object.GetLabels()[croftv1.ManagedForLabel]} })
	}
	var writes []string
	note := func(verb string, object client.Object) error {
		writes = append(writes, verb+" "+object.GetName())
		return nil
	}
	recording := builder.WithInterceptorFuncs(interceptor.Funcs{
		Create: func(_ context.Context, _ client.WithWatch, object client.Object, _ ...client.CreateOption) error {
			return note("create", object)
		},
		Update: func(_ context.Context, _ client.WithWatch, object client.Object, _ ...client.UpdateOption) error {
			return note("update", object)
		},
		Delete: func(_ context.Context, _ client.WithWatch, object client.Object, _ ...client.DeleteOption) error {
			return note("delete", object)
		},
	}).Build()
	manager := &objectManager{cached: recording, live: recording, wake: func(string) {}}
	err := manager.converge(t.Context(), "oil", []client.Object{role("comes", "list"), role("stays", "get", "use")})
	if want := []string{"update stays", "delete goes", "create comes"}; err != nil || !slices.Equal(writes, want) {
		t.Errorf("it wrote %q, not %q: %v", writes, want, err)
	}
}
