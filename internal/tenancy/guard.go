package tenancy

import (
	"sync/atomic"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/event"
)

// GuardState is what is known of the namespace guard.
type GuardState struct {
	// InForce is set once a dry-run has shown the guard refusing.
	InForce bool
	// Policy owns the roles that rely on the guard, and Binding their bindings,
	// so that Kubernetes revokes them with the guard even while Croft is down.
	Policy, Binding metav1.OwnerReference
}

// Guard carries the guard's state to the Tenant controller.
type Guard struct {
	state   atomic.Pointer[GuardState]
	changed chan event.TypedGenericEvent[struct{}]
}

// NewGuard starts with the state unknown, in which nothing is granted or revoked.
func NewGuard() *Guard {
	return &Guard{changed: make(chan event.TypedGenericEvent[struct{}], 1)}
}

// Set publishes a state.
func (g *Guard) Set(state GuardState) {
	if previous := g.state.Swap(&state); previous != nil && *previous == state {
		return
	}
	select {
	case g.changed <- event.TypedGenericEvent[struct{}]{}:
	default:
	}
}
