package testbed

import (
	"context"
	"io"
	"net"
	"os/exec"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"

	coordinationv1 "k8s.io/api/coordination/v1"

	"github.com/croft-dev/croft/internal/sandbox"
)

// Replica is a controller in a process of its own.
type Replica struct {
	command *exec.Cmd
	address string
	killed  sync.Once
}

// Kill ends the replica with no warning, as the loss of its node would.
func (r *Replica) Kill() {
	r.killed.Do(func() {
		_ = r.command.Process.Kill()
		_ = r.command.Wait()
	})
}

// StartReplicas swaps the bed's controller for replicas behind one address, until the test ends.
// The first is the leader. The test must not be parallel.
func (b *Bed) StartReplicas(t testing.TB, count int) []*Replica {
	t.Helper()
	b.StopController(t)
	kubeconfig, lease := filepath.Join(t.TempDir(), "kubeconfig"), Named[coordinationv1.Lease](Namespace, "croft")
	config, err := b.ControllerConfig()
	Must(t, err)
	Must(t, sandbox.WriteKubeconfig(kubeconfig, config, ""))
	front := listenOnLoopback(t)
	t.Cleanup(func() { _ = b.Client.Delete(context.Background(), lease) })

	replicas := make([]*Replica, count)
	for i := range replicas {
		replica := &Replica{address: FreeAddress(t)}
		replica.command = Command(t, "controller", "--kubeconfig", kubeconfig, "-n", Namespace, "--leader-elect", "--allow-loopback",
			"--webhook-address", replica.address, "--webhook-url", "https://"+front.Addr().String())
		Must(t, replica.command.Start())
		t.Cleanup(replica.Kill)
		replicas[i] = replica
		Eventually(t, func() error { return b.Get(t, lease) })
	}
	for _, replica := range replicas {
		Eventually(t, func() error {
			connection, err := net.Dial("tcp", replica.address)
			if err == nil {
				err = connection.Close()
			}
			return err
		})
	}
	go balance(front, replicas)
	return replicas
}

func listenOnLoopback(t testing.TB) net.Listener {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	Must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	return listener
}

// balance stands in for a Service: it hands each connection to the next replica that answers.
func balance(front net.Listener, replicas []*Replica) {
	var turn atomic.Int64
	serveEach(front, func(caller net.Conn) {
		first := int(turn.Add(1))
		for i := range replicas {
			if backend, err := net.Dial("tcp", replicas[(first+i)%len(replicas)].address); err == nil {
				splice(caller, backend)
				return
			}
		}
	})
}

func serveEach(front net.Listener, serve func(caller net.Conn)) {
	for {
		caller, err := front.Accept()
		if err != nil {
			return
		}
		go func() {
			defer caller.Close()
			serve(caller)
		}()
	}
}

func splice(caller, backend net.Conn) {
	go func() {
		_, _ = io.Copy(backend, caller)
		_ = backend.Close()
	}()
	_, _ = io.Copy(caller, backend)
}
