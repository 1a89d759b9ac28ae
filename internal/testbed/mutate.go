package testbed

import (
	"context"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"gomodules.xyz/jsonpatch/v2"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
)

// MutateConfigMaps installs a mutating webhook that gives the ConfigMap "a" of a namespace new data at every write. It counts the calls.
func (b *Bed) MutateConfigMaps(t testing.TB, namespace string) *atomic.Int64 {
	t.Helper()
	calls := &atomic.Int64{}
	b.intercept(t, namespace, "object.metadata.name == '"+probeName+"'", func(context.Context, admission.Request) admission.Response {
		return mutated(fmt.Sprint("mutated ", calls.Add(1)))
	})
	return calls
}

// probeName is that of the ConfigMap by whose change intercept knows that its webhook is called.
const probeName = "a"

func mutated(value string) admission.Response {
	return admission.Patched("", jsonpatch.NewOperation("add", "/data", map[string]string{"key": value}))
}

// intercept has a handler see the writes in a namespace that meet a condition in CEL: those to ConfigMaps, and to more resources.
func (b *Bed) intercept(t testing.TB, namespace, condition string, handle admission.HandlerFunc, more ...string) {
	t.Helper()
	name, server := Name("mutated"), httptest.NewTLSServer(&admission.Webhook{Handler: handle})
	t.Cleanup(server.Close)
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	b.Apply(t, `
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: %s}
webhooks:
- name: mutated.example.com
  admissionReviewVersions: [v1]
  sideEffects: None
  clientConfig: {url: %q, caBundle: %s}
  namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %s}}
  matchConditions: [{name: a, expression: %q}]
  rules: [{apiGroups: ["*"], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [%s]}]`,
		name, server.URL, base64.StdEncoding.EncodeToString(authority), namespace, condition, strings.Join(append(more, "configmaps"), ", "))
	t.Cleanup(func() {
		_ = b.Client.Delete(context.Background(), Named[registrationv1.MutatingWebhookConfiguration]("", name))
	})
	Eventually(t, func() error {
		probe := Named[corev1.ConfigMap](namespace, probeName)
		Must(t, b.Client.Create(t.Context(), probe, client.DryRunAll))
		return Mentions(probe.Data["key"], "mutated")
	})
}

// HangConfigMaps installs a webhook that answers no write to a ConfigMap of a namespace before the test ends. It counts the requests that wait for it.
func (b *Bed) HangConfigMaps(t testing.TB, namespace string) *atomic.Int64 {
	t.Helper()
	waiting := &atomic.Int64{}
	b.intercept(t, namespace, "true", func(ctx context.Context, request admission.Request) admission.Response {
		if request.Name == probeName {
			return mutated("mutated")
		}
		waiting.Add(1)
		defer waiting.Add(-1)
		select {
		case <-ctx.Done():
		case <-t.Context().Done():
		}
		return admission.Allowed("")
	})
	return waiting
}

// DuringNextWrite runs a function while the next write to a resource in a namespace waits, and so in the middle of a controller's pass.
func (b *Bed) DuringNextWrite(t testing.TB, namespace, resource string, do func()) {
	t.Helper()
	once := sync.OnceFunc(do)
	b.intercept(t, namespace, "true", func(_ context.Context, request admission.Request) admission.Response {
		if request.Resource.Resource == resource {
			once()
		} else if request.Name == probeName {
			return mutated("mutated")
		}
		return admission.Allowed("")
	}, resource)
}
