package fleet_test

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	croftv1 "github.com/croft-dev/croft/api/v1"
	. "github.com/croft-dev/croft/internal/testbed"
)

const ready = croftv1.ReasonReady

var hub *Bed

func TestMain(m *testing.M) { Main(m, &hub) }

// member is a cluster of the fleet.
type member struct {
	*Bed
	name string
}

// joinToken asks a hub for a token that leads to the given address.
func joinToken(t *testing.T, hub *Bed, name, server string, flags ...string) string {
	t.Helper()
	return hub.Croft(t, append([]string{"cluster", "token", name, "-n", Namespace, "--server", server}, flags...)...).Want(t, 0).Stdout
}

func (m member) join(t *testing.T, token string) Result {
	t.Helper()
	command := Command(t, "cluster", "join", "-n", Namespace, "--kubeconfig", m.Kubeconfig())
	command.Stdin = strings.NewReader(token)
	return Run(t, command)
}

func settings(value string) string {
	return fmt.Sprintf("---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {key: %q}}\n", value)
}

// holds is a check that the ConfigMap settings has a value.
func holds(t *testing.T, bed *Bed, namespace, want string) func() error {
	return func() error {
		live := Named[corev1.ConfigMap](namespace, "settings")
		if err := bed.Alive(t, live); err != nil {
			return err
		}
		return Equal("the settings in "+namespace, live.Data["key"], want)
	}
}

func lacks(t *testing.T, bed *Bed, namespace string) func() error {
	return func() error { return bed.Absent(t, Named[corev1.ConfigMap](namespace, "settings")) }
}

// syncSet is a document. Each of spec holds an entry of a flow map.
func syncSet(namespace, name string, spec ...string) string {
	return fmt.Sprintf("---\n{apiVersion: croft.dev/v1, kind: SyncSet, metadata: {name: %s, namespace: %s}, spec: {%s}}\n", name, namespace, strings.Join(spec, ", "))
}
