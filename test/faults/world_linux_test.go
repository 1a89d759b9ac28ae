package faults_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	croftv1 "github.com/croft-dev/croft/api/v1"
	"github.com/croft-dev/croft/internal/kube"
	"github.com/croft-dev/croft/internal/sandbox"
	"github.com/croft-dev/croft/internal/state"
	. "github.com/croft-dev/croft/internal/testbed"
)

const (
	pool = 4
	// fixedMaps are never taken out of Git, and outnumber the others, so that no delete waits for approval.
	fixedMaps, passingMaps = 6, 5
	// recovery is generous, since a client's back-off reaches half a minute.
	recovery = 3 * time.Minute
)

var teams = []string{"oil", "gas", "coal"}

// world is tenants who commit, make namespaces, fill their pools and try each other's doors, and what must be true of them.
type world struct {
	*Bed
	t      *testing.T
	random *rand.Rand
	gate   *gate
	repo   *Repo
	// stalled keeps the Git server from answering.
	stalled           atomic.Bool
	controller        *exec.Cmd
	log               *os.File
	profiles, webhook string
	owners            map[string]client.Client

	// wanted holds the value of each ConfigMap in Git, by NAMESPACE/NAME, and uids the UID that it was first seen with.
	wanted map[string]string
	uids   map[string]types.UID
	// mayRemove is unset while state is lost, when Croft is meant to prune nothing.
	mayRemove bool
	steps     int
}

func newWorld(t *testing.T) *world {
	w := &world{
		Bed: New(t), t: t, random: rand.New(rand.NewPCG(*seed, 1)), repo: NewRepo(t, Files{"README": ""}), mayRemove: true,
		profiles: FreeAddress(t), webhook: FreeAddress(t), owners: map[string]client.Client{}, wanted: map[string]string{}, uids: map[string]types.UID{},
	}
	w.HaltController()
	config, err := w.ControllerConfig()
	Must(t, err)
	w.gate = newGate(t, config)
	w.log, err = os.Create(filepath.Join(w.Dir, "logs", "croft.log"))
	Must(t, errors.Join(err, sandbox.WriteKubeconfig(filepath.Join(w.Dir, "gate"), &rest.Config{Host: w.gate.url}, "")))
	w.repo.URL = Serve(t, http.HandlerFunc(func(response http.ResponseWriter, request *http.Request) {
		for w.stalled.Load() && request.Context().Err() == nil {
			time.Sleep(50 * time.Millisecond)
		}
		w.repo.ServeHTTP(response, request)
	})) + "/repo"
	w.start()
	t.Cleanup(w.kill)
	for i, team := range teams {
		w.settle(team, teams[(i+1)%len(teams)])
	}
	return w
}

func (w *world) start() {
	w.controller = Command(w.t, "controller", "--kubeconfig", filepath.Join(w.Dir, "gate"), "-n", Namespace, "--allow-loopback", "--pprof-address", w.profiles, "--webhook-address", w.webhook)
	// Through a pipe, so that a full disk does not stop the log.
	w.controller.Stderr = struct{ *os.File }{w.log}
	Must(w.t, w.controller.Start())
}

func (w *world) kill() {
	_ = w.controller.Process.Kill()
	_ = w.controller.Wait()
}

func tenant(name, more string) string {
	return fmt.Sprintf(`{apiVersion: croft.dev/v1, kind: Tenant, metadata: {name: %[1]s}, spec: {owners: [{kind: User, name: %[1]s}], %[2]s}}`, name, more)
}

func (w *world) settle(team, neighbour string) {
	files := Files{team + "-trespass/a.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: trespass, namespace: " + neighbour + "}}"}
	for i := range fixedMaps {
		w.want(files, team, fmt.Sprint("fixed-", i), "first")
	}
	w.repo.Commit(w.t, files)
	w.Apply(w.t, "%s", tenant(team, fmt.Sprintf(`namespaces: {names: [%[1]s, %[1]s-batch]}, quotas: [{name: main, hard: {pods: "%[2]d"}}]`, team, pool)))
	w.AwaitMember(w.t, team, team)
	w.owners[team] = w.As(w.t, team)
	for _, path := range []string{team, team + "-trespass"} {
		Eventually(w.t, func() error {
			return Apply(w.t, w.owners[team], strings.Replace(w.repo.SyncYAML(team, path, path, ""), "interval: 1h", "interval: 1s", 1))
		})
	}
}

// want puts a ConfigMap in Git, or with no value takes it out.
func (w *world) want(files Files, team, name, value string) {
	key := team + "/" + name
	if value == "" {
		files[key+".yaml"] = Removed
		delete(w.wanted, key)
		delete(w.uids, key)
		return
	}
	files[key+".yaml"] = fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: %s, labels: {from: git}}, data: {key: %s}}", name, value)
	w.wanted[key] = value
}

// churn does one thing. Whether the cluster takes it is not its concern.
func (w *world) churn() {
	ctx, cancel := context.WithTimeout(w.t.Context(), 3*time.Second)
	defer cancel()
	w.steps++
	team := teams[w.random.IntN(len(teams))]
	owner, passing := w.owners[team], Named[corev1.Namespace]("", fmt.Sprint(team, "-", w.random.IntN(2)))
	pod := Named[corev1.Pod]([]string{team, team + "-batch"}[w.random.IntN(2)], fmt.Sprint("pod-", w.random.IntN(pool)))
	pod.Spec.Containers = []corev1.Container{{Name: "app", Image: "app"}}
	switch w.random.IntN(10) {
	case 0, 1, 2:
		files, name := Files{}, fmt.Sprint("passing-", w.random.IntN(passingMaps))
		w.want(files, team, "fixed-0", fmt.Sprint("step-", w.steps))
		if _, has := w.wanted[team+"/"+name]; !has {
			w.want(files, team, name, "here")
		} else if w.mayRemove {
			w.want(files, team, name, "")
		}
		w.repo.Commit(w.t, files)
	case 3, 4, 5:
		_ = owner.Create(ctx, pod)
	case 6:
		_ = owner.Delete(ctx, pod, client.GracePeriodSeconds(0))
	case 7:
		if owner.Create(ctx, passing) != nil {
			_ = owner.Delete(ctx, passing)
		}
	case 8:
		guest := &croftv1.Tenant{Spec: croftv1.TenantSpec{Owners: []croftv1.Owner{{Subject: croftv1.Subject{Kind: croftv1.UserKind, Name: "guest"}}}}}
		if guest.Name, guest.Spec.Namespaces.Names = "guest", []croftv1.DNSLabel{"guest"}; w.Client.Create(ctx, guest) != nil {
			_ = w.Client.Delete(ctx, guest)
		}
	default:
		_ = w.Client.Patch(ctx, Named[corev1.ConfigMap](team, "fixed-1"), client.RawPatch(types.MergePatchType, []byte(`{"data":{"key":"drifted"}}`)))
	}
	Must(w.t, w.safe(ctx))
}

func (w *world) churnFor(steps int) {
	for range steps {
		w.churn()
		time.Sleep(100 * time.Millisecond)
	}
}

// safe is what must hold at every moment. A server that is away shows nothing.
func (w *world) safe(ctx context.Context) (broken error) {
	var pods corev1.PodList
	var found corev1.ConfigMapList
	if errors.Join(w.Client.List(ctx, &pods), w.Client.List(ctx, &found)) != nil {
		return nil
	}
	counts, live := map[string]int{}, map[string]types.UID{}
	for _, pod := range pods.Items {
		team, _, _ := strings.Cut(pod.Namespace, "-")
		if counts[team]++; counts[team] > pool {
			broken = fmt.Errorf("%s has %d Pods, in a pool of %d", team, counts[team], pool)
		}
	}
	for _, item := range found.Items {
		if live[item.Namespace+"/"+item.Name] = item.UID; item.Name == "trespass" {
			broken = errors.Join(broken, errors.New("a tenant has written in "+item.Namespace))
		}
	}
	for key, uid := range w.uids {
		broken = errors.Join(broken, Equal("the UID of "+key+", which is wanted", live[key], uid))
	}
	return broken
}

// converged is what must hold once the faults and the churn have stopped.
func (w *world) converged() error {
	ctx := w.t.Context()
	var found corev1.ConfigMapList
	var bindings rbacv1.RoleBindingList
	stored, err := state.Store{Client: w.Client, Namespace: Namespace}.Syncs(ctx)
	if err := errors.Join(err, w.Client.List(ctx, &found, client.MatchingLabels{"from": "git"}), w.Client.List(ctx, &bindings, client.InNamespace("guest"))); err != nil {
		return err
	}
	live := map[string]string{}
	for _, item := range found.Items {
		live[item.Namespace+"/"+item.Name] = item.Data["key"]
	}
	err = errors.Join(Equal("the ConfigMaps", fmt.Sprint(live), fmt.Sprint(w.wanted)),
		Equal("whether the guest has access", len(bindings.Items) > 0, w.Get(w.t, Named[croftv1.Tenant]("", "guest")) == nil))
	head := strings.TrimSpace(w.repo.Git(w.t, "rev-parse", "HEAD"))
	for _, team := range teams {
		sync := Named[croftv1.Sync](team, team)
		err = errors.Join(err, w.Stands(w.t, Named[croftv1.Tenant]("", team), croftv1.ReasonReady), w.Stands(w.t, sync, croftv1.ReasonReady), Mentions(sync.Status.Revision, head),
			w.Stands(w.t, Named[croftv1.Sync](team, team+"-trespass"), croftv1.ReasonApplyFailed),
			w.owners[team].Create(ctx, Named[corev1.Namespace]("", team+"-asks-the-webhook"), client.DryRunAll),
			Forbidden(w.owners[team].List(ctx, &corev1.SecretList{}, client.InNamespace(teams[(slices.Index(teams, team)+1)%len(teams)]))))
		stored = slices.DeleteFunc(stored, func(key string) bool { return strings.HasPrefix(key, team+"/"+team) })
	}
	if err = errors.Join(err, Equal("the state of Syncs that do not exist", len(stored), 0)); err == nil {
		for _, item := range found.Items {
			w.uids[item.Namespace+"/"+item.Name] = item.UID
		}
	}
	return err
}

func (w *world) awaitConvergence(after string) {
	w.t.Helper()
	ctx, cancel := context.WithTimeout(w.t.Context(), recovery)
	defer cancel()
	before, began := maps.Clone(w.uids), time.Now()
	if err := kube.Retry(ctx, 250*time.Millisecond, w.converged); err != nil {
		log, _ := os.ReadFile(w.log.Name())
		w.t.Fatalf("after %s, with -seed %d: %v\nthe controller's last words:\n%s", after, *seed, err, log[max(len(log)-4000, 0):])
	}
	for key, uid := range before {
		Must(w.t, Equal("after "+after+", the UID of "+key, w.uids[key], uid))
	}
	Must(w.t, w.safe(ctx))
	w.t.Logf("%s: converged in %.1f s", after, time.Since(began).Seconds())
}
