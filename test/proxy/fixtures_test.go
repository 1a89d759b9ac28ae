package proxy_test

import (
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"strings"
	"testing"

	"k8s.io/client-go/rest"

	. "github.com/croft-dev/croft/internal/testbed"
	"github.com/croft-dev/croft/internal/testbed/tool"
)

// caller reaches the cluster through the proxy.
type caller struct {
	*rest.Config
	kubeconfig string
}

func withCertificate(t *testing.T, proxy *rest.Config, user string, groups ...string) caller {
	direct, err := bed.ConfigFor(user, groups...)
	Must(t, err)
	config := rest.CopyConfig(proxy)
	config.CertData, config.KeyData = direct.CertData, direct.KeyData
	return caller{config, WriteKubeconfig(t, config, "")}
}

func withToken(t *testing.T, proxy *rest.Config, token string) caller {
	config := rest.CopyConfig(proxy)
	config.BearerToken = token
	return caller{config, WriteKubeconfig(t, config, "")}
}

func (c caller) command(t *testing.T, program, line string) *exec.Cmd {
	command := exec.CommandContext(t.Context(), tool.Path(t, program), strings.Fields(line)...)
	command.Env = []string{"KUBECONFIG=" + c.kubeconfig, "HOME=" + t.TempDir()}
	return command
}

func (c caller) kubectl(t *testing.T, format string, args ...any) Result {
	t.Helper()
	return Run(t, c.command(t, "kubectl", fmt.Sprintf(format, args...)))
}

// sees waits until kubectl get prints exactly these names.
func (c caller) sees(t *testing.T, what string, names ...string) {
	t.Helper()
	Eventually(t, func() error {
		result := c.kubectl(t, "get %s -o jsonpath={.items[*].metadata.name}", what)
		return Equal(what, result.Stdout+result.Stderr, strings.Join(names, " "))
	})
}

// get makes a request with headers, given as names and values in turn.
func (c caller) get(t *testing.T, path string, headers ...string) (code int, body string) {
	t.Helper()
	config := rest.CopyConfig(c.Config)
	config.NextProtos = []string{"http/1.1"}
	client, err := rest.HTTPClientFor(config)
	Must(t, err)
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, c.Host+path, nil)
	Must(t, err)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Add(headers[i], headers[i+1])
	}
	response, err := client.Do(request)
	Must(t, err)
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	Must(t, err)
	return response.StatusCode, string(data)
}

func addNamespace(t *testing.T, tenant, name string) string {
	bed.Apply(t, "{apiVersion: v1, kind: Namespace, metadata: {name: %[1]s-%[2]s, labels: {croft.dev/tenant: %[1]s}}}", tenant, name)
	bed.AwaitMember(t, tenant, tenant+"-"+name)
	return tenant + "-" + name
}

func addPod(t *testing.T, namespace, name, spec string) {
	Eventually(t, func() error {
		return Apply(t, bed.Client, fmt.Sprintf(
			"{apiVersion: v1, kind: Pod, metadata: {name: %[2]s, namespace: %[1]s, labels: {app: %[2]s}}, spec: {containers: [{name: c, image: nginx}], %[3]s}}", namespace, name, spec))
	})
}
