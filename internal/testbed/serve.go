package testbed

import (
	"bufio"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Token makes a ServiceAccount if it is missing, and gives a token of it.
func (b *Bed) Token(t testing.TB, namespace, name string) string {
	t.Helper()
	account, request := Named[corev1.ServiceAccount](namespace, name), &authenticationv1.TokenRequest{}
	Must(t, client.IgnoreAlreadyExists(b.Client.Create(t.Context(), account)))
	Must(t, b.Client.SubResource("token").Create(t.Context(), account, request))
	return request.Status.Token
}

// Start runs a command until the test ends, and gives what it prints.
func Start(t testing.TB, command *exec.Cmd) *Output {
	t.Helper()
	out, err := command.StdoutPipe()
	Must(t, err)
	command.Stderr = os.Stderr
	Must(t, command.Start())
	t.Cleanup(func() {
		_ = command.Process.Kill()
		_ = command.Wait()
	})
	return &Output{out.(*os.File), bufio.NewReader(out)}
}

// Output is what a running command prints.
type Output struct {
	pipe  *os.File
	lines *bufio.Reader
}

// Until reads up to a line that mentions every part. It returns that line, and all that came before it.
func (o *Output) Until(t testing.TB, parts ...string) (line, before string) {
	t.Helper()
	Must(t, o.pipe.SetReadDeadline(time.Now().Add(patience)))
	for {
		line, err := o.lines.ReadString('\n')
		if Mentions(line, parts...) == nil {
			return strings.TrimSpace(line), before
		} else if err != nil {
			t.Fatalf("want a line with %q, got %v after: %s", parts, err, before)
		}
		before += line
	}
}

// Address waits for a line that mentions every part, and gives the URL at its end.
func (o *Output) Address(t testing.TB, parts ...string) string {
	t.Helper()
	line, _ := o.Until(t, parts...)
	return line[strings.LastIndex(line, " ")+1:]
}
