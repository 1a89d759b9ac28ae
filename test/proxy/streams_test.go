package proxy_test

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/streaming/pkg/httpstream"
	"k8s.io/streaming/pkg/httpstream/spdy"

	. "github.com/croft-dev/croft/internal/testbed"
)

// kubelet stands in for one: a command prints its own words, and every port answers in the same way.
func kubelet(w http.ResponseWriter, r *http.Request) {
	if strings.HasPrefix(r.URL.Path, "/containerLogs/") {
		fmt.Fprintln(w, "a line of the log")
		return
	}
	if _, err := httpstream.Handshake(r, w, []string{"v4.channel.k8s.io", "portforward.k8s.io"}); err != nil {
		return
	}
	connection := spdy.NewResponseUpgrader().UpgradeResponse(w, r, func(stream httpstream.Stream, replied <-chan struct{}) error {
		go func() {
			defer stream.Close()
			<-replied
			switch stream.Headers().Get(corev1.StreamType) {
			case corev1.StreamTypeStdout:
				fmt.Fprintln(stream, "ran", r.URL.Query()["command"])
			case corev1.StreamTypeData:
				fmt.Fprint(stream, "port "+stream.Headers().Get(corev1.PortHeader))
			}
		}()
		return nil
	})
	if connection != nil {
		<-connection.CloseChan()
	}
}

func streams(t *testing.T, proxy *rest.Config) {
	server := httptest.NewTLSServer(http.HandlerFunc(kubelet))
	t.Cleanup(server.Close)
	node := Named[corev1.Node]("", Name("node"))
	node.Status.Addresses = []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: "127.0.0.1"}}
	node.Status.DaemonEndpoints.KubeletEndpoint.Port = int32(server.Listener.Addr().(*net.TCPAddr).Port)
	Must(t, bed.Client.Create(t.Context(), node))
	robot, _, robots := robotOf(t, proxy)
	oil, prod := bed.NewTenant(t, "")

	for namespace, who := range map[string]caller{robots: robot, prod: withCertificate(t, proxy, oil+"-owner")} {
		addPod(t, namespace, "web", "nodeName: "+node.Name)
		who.sees(t, "pods -A --field-selector status.phase=Running", "web")
		who.kubectl(t, "logs web -n %s", namespace).Want(t, 0, "a line of the log")
		for _, websockets := range []string{"true", "false"} {
			run := who.command(t, "kubectl", "exec web -n "+namespace+" -- date -u")
			run.Env = append(run.Env, "KUBECTL_REMOTE_COMMAND_WEBSOCKETS="+websockets)
			Run(t, run).Want(t, 0, "ran [date -u]")
		}
		line, _ := Start(t, who.command(t, "kubectl", "port-forward web :80 --address 127.0.0.1 -n "+namespace)).Until(t, "Forwarding from")
		connection, err := net.Dial("tcp", strings.Fields(line)[2])
		Must(t, err)
		answer := make([]byte, len("port 80"))
		_, err = io.ReadFull(connection, answer)
		Must(t, err)
		Must(t, connection.Close())
		Must(t, Equal("the answer", string(answer), "port 80"))
	}
	robot.kubectl(t, "exec web -n %s -- date", prod).Want(t, 1, "Forbidden")
}
