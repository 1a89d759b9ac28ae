package delivery_test

import (
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	croftv1 "github.com/croft-dev/croft/api/v1"
	. "github.com/croft-dev/croft/internal/testbed"
	"github.com/croft-dev/croft/internal/testbed/tool"
)

func expiringJob(name, outcome string, ttl int) string {
	return job(name, outcome) + fmt.Sprintf("  ttlSecondsAfterFinished: %d\n", ttl)
}

// runsOf counts the Jobs that are created in a namespace from now on.
func runsOf(t *testing.T, namespace string) *atomic.Int64 {
	events, err := bed.As(t, "watcher", "system:masters").Watch(t.Context(), &batchv1.JobList{}, client.InNamespace(namespace))
	Must(t, err)
	runs := &atomic.Int64{}
	go func() {
		for event := range events.ResultChan() {
			if event.Type == watch.Added {
				runs.Add(1)
			}
		}
	}()
	return runs
}

func (a app) lacksJob(name string) func() error {
	return func() error { return bed.Absent(a, Named[batchv1.Job](a.namespace, name)) }
}

func TestAJobThatHasExpiredIsNotRunAgain(t *testing.T) {
	a := readyApp(t, Files{"map.yaml": configMap("a", "1")}, "")
	runs := runsOf(t, a.namespace)
	a.deploys(Files{"job.yaml": expiringJob("once", "Succeeded", 0)})
	Eventually(t, a.lacksJob("once"))
	a.settles()
	bed.StopController(t)
	bed.StartController(t)
	a.deploys(Files{"map.yaml": configMap("a", "2")})
	Must(t, errors.Join(a.lacksJob("once")(), Equal("the runs", runs.Load(), 1)))

	a.deploys(Files{"job.yaml": expiringJob("once", "Succeeded", 1)})
	Eventually(t, func() error {
		return errors.Join(a.lacksJob("once")(), Equal("the runs after a change", runs.Load(), 2))
	})
}

func TestAJobThatHasFailedAndExpiredIsNotReady(t *testing.T) {
	t.Parallel()
	a := readyApp(t, Files{"map.yaml": configMap("a", "1")}, "")
	runs := runsOf(t, a.namespace)
	a.push(Files{"job.yaml": expiringJob("once", "Failed", 0)})
	a.await(croftv1.ReasonUnhealthy, "has failed and expired", "croft sync")
	bed.Poll(t, a.sync)
	Eventually(t, func() error { return errors.Join(a.lacksJob("once")(), Equal("the runs", runs.Load(), 2)) })
}

func TestASyncRequestOutlastsTheDeletionOfAFailedJob(t *testing.T) {
	t.Parallel()
	for _, drift := range []string{"Repair", "Report"} {
		t.Run(drift, func(t *testing.T) {
			t.Parallel()
			a := readyApp(t, Files{"map.yaml": configMap("a", "1")}, "  drift: "+drift)
			runs := runsOf(t, a.namespace)
			a.push(Files{"job.yaml": strings.Replace(expiringJob("once", "Failed", 0), "name: once,", "name: once, finalizers: [example.com/hold],", 1)})
			a.await(croftv1.ReasonUnhealthy, "has failed and expired")
			bed.Poll(t, a.sync)
			Eventually(t, a.has(a.object("batch/v1", "Job", "once"), ".metadata.finalizers", `["example.com/hold"]`))
			Must(t, Patch(t, bed.Client, Named[batchv1.Job](a.namespace, "once"), `{"metadata":{"finalizers":null}}`))
			Eventually(t, func() error { return Equal("the runs", runs.Load(), 2) })
			a.await(croftv1.ReasonUnhealthy, "has failed and expired")
			Must(t, Equal("the runs in the end", runs.Load(), 2))
		})
	}
}

func TestAJobWithoutATTLComesBack(t *testing.T) {
	t.Parallel()
	a := readyApp(t, Files{"job.yaml": job("kept", "Succeeded")}, "")
	runs := runsOf(t, a.namespace)
	Must(t, bed.Client.Delete(t.Context(), Named[batchv1.Job](a.namespace, "kept"), client.PropagationPolicy(metav1.DeletePropagationBackground)))
	Eventually(t, func() error { return Equal("the runs", runs.Load(), 2) })
}

func TestPlaceholdersKeepWhatOthersFillIn(t *testing.T) {
	t.Parallel()
	name := Name("hooks")
	files := func(label, password string) Files {
		return chartOf(fmt.Sprintf(`
apiVersion: v1
kind: Secret
metadata: {name: cert, labels: {version: %[2]s}}
data: {tls.crt: "", tls.key: , password: %[3]q}
stringData: {token: ""}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: %[1]s, labels: {version: %[2]s}}
webhooks: [{name: a.example.com, sideEffects: None, admissionReviewVersions: [v1], clientConfig: {service: {namespace: none, name: none}, caBundle: Cg== } }]
`, name, label, password))
	}
	a := readyApp(t, files("one", "b2xk"), "")
	secret, webhook := a.object("v1", "Secret", "cert"), a.object("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", name)
	Must(t, Patch(t, bed.Client, secret, `{"data":{"tls.crt":"Y3J0","tls.key":"a2V5","password":"d3Jvbmc="}}`, client.FieldOwner("operator")))
	Must(t, Patch(t, bed.Client, secret, `{"data":{"token":"dG9r","extra":"eA=="}}`, client.FieldOwner("kubectl-patch")))
	Must(t, bed.Client.Patch(t.Context(), webhook, client.RawPatch(types.JSONPatchType, []byte(`[{"op":"add","path":"/webhooks/0/clientConfig/caBundle","value":"Y2E="}]`)), client.FieldOwner("cainjector")))
	Eventually(t, a.has(secret, ".data", `{"password":"b2xk","tls.crt":"Y3J0","tls.key":"a2V5","token":"dG9r"}`))

	a.deploys(files("two", ""))
	a.settles()
	Must(t, errors.Join(a.has(secret, ".data", `{"password":"","tls.crt":"Y3J0","tls.key":"a2V5","token":"dG9r"}`)(), a.has(webhook, ".webhooks[0].clientConfig.caBundle", "Y2E=")()))
}

const autoscaler = `---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: web}
spec: {minReplicas: 1, maxReplicas: 9, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web} }
`

func TestReplicasThatLeaveTheSource(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct{ before, inGit, byHand, want string }{
		"go to an autoscaler that comes":    {"3", autoscaler, "", "3"},
		"go to an autoscaler that is there": {"3", "", autoscaler, "3"},
		"start a workload that was stopped": {"0", autoscaler, "", "1"},
		"are the default with none":         {"3", "", "", "1"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			a := readyApp(t, Files{"web.yaml": workload("Deployment", "replicas: "+test.before, "", "")}, "")
			if test.byHand != "" {
				bed.Apply(t, "%s", strings.Replace(test.byHand, "{name: web}", "{name: web, namespace: "+a.namespace+"}", 1))
			}
			for _, change := range []string{"", "args: [later]"} {
				a.deploys(Files{"web.yaml": workload("Deployment", "", "", change) + test.inGit})
				Must(t, a.has(a.object("apps/v1", "Deployment", "web"), ".spec.replicas", test.want)())
			}
		})
	}
}

func TestAnAdoptionKeepsWhatOthersHaveWritten(t *testing.T) {
	t.Parallel()
	const secret = "---\n{apiVersion: v1, kind: Secret, metadata: {name: cert}, data: {key: %q}}\n"
	a := readyApp(t, Files{"map.yaml": configMap("a", "1")}, "")
	kubectl := func(words ...string) {
		dir := Files{"all.yaml": workload("Deployment", "replicas: 2", "", "") + workload("StatefulSet", "replicas: 2", "", "") + fmt.Sprintf(secret, "eA==")}.Folder(t)
		tool.Run(t, dir, append([]string{"kubectl", "--kubeconfig", bed.Kubeconfig(), "-n", a.namespace}, words...)...)
	}
	kubectl("apply", "-f", "all.yaml")
	scaled := a.object("apps/v1", "Deployment", "web")
	Must(t, bed.Client.SubResource("scale").Patch(t.Context(), scaled.DeepCopy(), client.RawPatch(types.MergePatchType, []byte(`{"spec":{"replicas":4}}`)), client.FieldOwner("autoscaler")))

	a.deploys(Files{"all.yaml": workload("Deployment", "replicas: 2", "", "") + workload("StatefulSet", "", "", "") + fmt.Sprintf(secret, "")})
	Must(t, errors.Join(a.has(scaled, ".spec.replicas", "4")(), a.has(a.object("apps/v1", "StatefulSet", "web"), ".spec.replicas", "2")(), a.has(a.object("v1", "Secret", "cert"), ".data.key", "eA==")()))
}

func TestReplicasReturnWhenTheirAutoscalerIsPruned(t *testing.T) {
	t.Parallel()
	web := workload("Deployment", "replicas: 2", "", "") + configMaps("a", "b")
	a := readyApp(t, Files{"web.yaml": web + autoscaler}, "")
	live := a.object("apps/v1", "Deployment", "web")
	Must(t, bed.Client.SubResource("scale").Patch(t.Context(), live.DeepCopy(), client.RawPatch(types.MergePatchType, []byte(`{"spec":{"replicas":4}}`)), client.FieldOwner("autoscaler")))
	a.settles()
	Must(t, a.has(live, ".spec.replicas", "4")())
	a.push(Files{"web.yaml": web})
	Eventually(t, a.has(live, ".spec.replicas", "2"))
}

func TestFieldsThatAreAssignedLaterMayBeEmptyInTheSource(t *testing.T) {
	t.Parallel()
	a := readyApp(t, Files{"all.yaml": `
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: {volumeName: "", accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: app}, imagePullSecrets: []}`}, "")
	account := a.object("v1", "ServiceAccount", "app")
	Must(t, Patch(t, bed.Client, account, `{"imagePullSecrets":[{"name":"injected"}]}`, client.FieldOwner("injector")))
	a.settles()
	Must(t, errors.Join(a.has(account, ".imagePullSecrets[*].name", "injected")(), a.has(a.object("v1", "PersistentVolumeClaim", "data"), ".status.phase", "Bound")()))
}
