package delivery_test

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/croft-dev/croft/internal/kube/manifest"
	. "github.com/croft-dev/croft/internal/testbed"
)

func (a app) actions() string {
	var actions []string
	for _, change := range a.sync.Status.Pending.Changes {
		actions = append(actions, string(change.Action)+" "+change.Name)
	}
	return strings.Join(actions, ", ")
}

func approvedApp(t *testing.T, files Files, spec string) app {
	t.Helper()
	a := newApp(t, files, "  approval: Manual\n"+spec)
	a.await(held)
	a.croft("approve").Want(t, 0)
	a.await(ready)
	return a
}

func TestAPlanShowsAHookThatIsItsOnlyChange(t *testing.T) {
	t.Parallel()
	dependency := readyApp(t, Files{"a.yaml": configMaps("a")}, "")
	a := approvedApp(t, Files{"a.yaml": configMaps("a")}, "  dependsOn: [{name: "+dependency.sync.Name+"}]")
	Files{"job.yaml": strings.Replace(job("migrate", "Succeeded", "croft.dev/hook: pre-sync"), "image: busybox", "image: busybox, args: [DROP TABLE orders]", 1)}.Write(t, a.repo.Dir)
	diff := Command(t, "diff", a.repo.Dir, "--sync", Namespace+"/"+a.sync.Name, "--kubeconfig", bed.Kubeconfig())
	Run(t, diff).Want(t, 1, "run Job "+a.namespace+"/migrate", "DROP TABLE orders", "depends on Sync "+Namespace+"/"+dependency.sync.Name+": Ready", "by test <test@example.com>")

	a.push(nil)
	a.await(held, "apply 0 objects and delete 0, and run 1 hooks")
	a.croft("approve", "--dry-run").Want(t, 0, "Job "+a.namespace+"/migrate: before the other objects", "+        - DROP TABLE orders",
		`"change", by test <test@example.com> (unverified)`, "It depends on Sync "+Namespace+"/"+dependency.sync.Name+": Ready at main@sha1:")
	a.croft("approve").Want(t, 0)
	a.await(ready)
	bed.Croft(t, "diff", a.repo.Dir, "--sync", Namespace+"/"+a.sync.Name).Want(t, 0, "No changes")
}

func TestAPlanIsADiffAgainstTheCluster(t *testing.T) {
	t.Parallel()
	secret := func(value string) string {
		return "---\n{apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {password: " + value + "}}\n"
	}
	a := approvedApp(t, Files{"a.yaml": configMaps("a", "b") + configMap("once", "1", "croft.dev/apply: create-only") + secret("first-password"), "old.yaml": configMaps("old", "pinned")}, "")
	Must(t, Patch(t, bed.Client, a.configMap("pinned"), `{"metadata":{"annotations":{"croft.dev/prune":"keep"}}}`))
	existing := a.configMap("existing")
	existing.Data = map[string]string{"key": "by hand", "handwritten": "precious"}
	Must(t, bed.Client.Create(t.Context(), existing, client.FieldOwner("kubectl-create")))

	a.push(Files{"old.yaml": Removed, "a.yaml": configMaps("a", "existing", "new") + configMap("b", "2") + configMap("once", "2", "croft.dev/apply: create-only") + secret("second-password")})
	a.await(held, "apply 4 objects and delete 1")
	Must(t, Equal("the changes", a.actions(), "delete old, release pinned, adopt existing, create new, update b, update login"))
	shown := a.croft("approve", "--dry-run").Want(t, 0, "-  handwritten: precious", "-  key: by hand", `+  key: "2"`, "*** (changed)")
	if strings.Contains(shown.Stdout, "-password") || strings.Contains(shown.Stdout, base64.StdEncoding.EncodeToString([]byte("second-password"))) {
		t.Errorf("the plan shows a Secret:\n%s", shown.Stdout)
	}
	bed.Croft(t, "diff", a.repo.Dir, "--sync", Namespace+"/"+a.sync.Name).Want(t, 1, "would be adopted", "-  handwritten: precious", "release ConfigMap "+a.namespace+"/pinned")

	// What has been written since the plan was shown is not approved away.
	first := a.sync.Status.Pending.ID
	Must(t, Patch(t, bed.Client, existing, `{"data":{"later":"unseen"}}`, client.FieldOwner("kubectl-edit")))
	a.croft("approve", "--plan", first).Want(t, 0)
	Eventually(t, func() error {
		return errors.Join(bed.Stands(t, a.sync, held), Mentions(fmt.Sprint(a.sync.Status.Pending), "later: unseen"))
	})
	a.croft("approve").Want(t, 0)
	a.await(ready)
	existing = a.configMap("existing")
	Must(t, errors.Join(bed.Get(t, existing), Equal("the data", fmt.Sprint(existing.Data), "map[key:1]"), a.holds("once", "1")(), a.holds("pinned", "1")()))
}

func TestAdoptingAWorkloadShowsNoDefaultAsLost(t *testing.T) {
	t.Parallel()
	a := approvedApp(t, Files{"a.yaml": configMaps("a")}, "")
	objects, err := manifest.Parse("web.yaml", []byte(strings.Replace(deployment("web", "Running"), "image: nginx", "image: nginx, env: [{name: DEBUG, value: verbose}]", 1)))
	Must(t, err)
	byHand, err := objects[0].Content()
	Must(t, err)
	byHand.SetNamespace(a.namespace)
	Must(t, bed.Client.Create(t.Context(), byHand, client.FieldOwner("kubectl-create")))
	Eventually(t, func() error {
		return errors.Join(bed.Get(t, byHand), Equal("its revision", byHand.GetAnnotations()["deployment.kubernetes.io/revision"], "1"))
	})
	// Its status changes all the while that the plan is made.
	busy, stop := context.WithCancel(t.Context())
	defer stop()
	go func() {
		for count := 0; busy.Err() == nil; count++ {
			_ = bed.Client.Status().Patch(busy, byHand, client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"status":{"collisionCount":%d}}`, count)))
		}
	}()
	a.push(Files{"web.yaml": deployment("web", "Running")})
	a.await(held)
	diff := a.sync.Status.Pending.Changes[0].Diff
	Must(t, errors.Join(Mentions(diff, "-        - name: DEBUG"), Equal("the number of lines that go, in\n"+diff, strings.Count(diff, "\n-")-strings.Count(diff, "\n+"), 3)))
}

func TestAPlanShowsTheDeleteHooksOfAChild(t *testing.T) {
	t.Parallel()
	namespace := bed.NewNamespace(t)
	repo := NewRepo(t, Files{
		"root/child.yaml": child(Namespace, Name("db"), "db", "targetNamespace: "+namespace), "root/rest.yaml": configMaps("a", "b", "c"),
		"db/all.yaml": claim("data") + job("wipe", "Succeeded", "croft.dev/hook: pre-delete"),
	})
	a := app{t, repo, bed.NewSync(t, repo, Namespace, "root", "  targetNamespace: "+namespace), namespace}
	a.await(ready)
	a.push(Files{"root/child.yaml": Removed})
	a.await(held)
	a.croft("approve", "--dry-run").Want(t, 0, "Job "+namespace+"/wipe: before the deletes of Sync", "/data: goes with Sync")
}
