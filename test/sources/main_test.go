package sources_test

import (
	"context"
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"

	croftv1 "github.com/croft-dev/croft/api/v1"
	. "github.com/croft-dev/croft/internal/testbed"
)

const (
	marker = "marker-s3cr3t"
	ready  = croftv1.ReasonReady
)

var bed *Bed

func TestMain(m *testing.M) { Main(m, &bed) }

// team is a tenant's namespace.
type team struct {
	*testing.T
	namespace string
}

func newTeam(t *testing.T, spec string) team {
	t.Helper()
	_, namespace := bed.NewTenant(t, spec)
	return team{t, namespace}
}

// sync applies a Sync whose spec is the entries of a flow map. It is deleted after the test.
func (m team) sync(name, format string, args ...any) *croftv1.Sync {
	m.Helper()
	bed.Apply(m, "apiVersion: croft.dev/v1\nkind: Sync\nmetadata: {name: %s, namespace: %s}\nspec: {%s}", name, m.namespace, fmt.Sprintf(format, args...))
	m.Cleanup(func() { _ = bed.Client.Delete(context.Background(), Named[croftv1.Sync](m.namespace, name)) })
	return Named[croftv1.Sync](m.namespace, name)
}

func (m team) secret(name, format string, args ...any) {
	m.Helper()
	bed.Apply(m, "apiVersion: v1\nkind: Secret\nmetadata: {name: %s, namespace: %s}\nstringData: {%s}", name, m.namespace, fmt.Sprintf(format, args...))
}

// holds is a check that a key of a ConfigMap has a value.
func (m team) holds(name, key, want string) func() error {
	return func() error {
		live := Named[corev1.ConfigMap](m.namespace, name)
		if err := bed.Alive(m, live); err != nil {
			return err
		}
		return Equal(key+" of ConfigMap "+name, live.Data[key], want)
	}
}

func configMap(name, value string) string {
	return fmt.Sprintf("---\napiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: %s\ndata:\n  key: %s\n", name, value)
}
