package delivery_test

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	croftv1 "github.com/croft-dev/croft/api/v1"
	. "github.com/croft-dev/croft/internal/testbed"
)

// placed is where an object of the model repository lies, and what it holds.
type placed struct{ folder, value string }

// randomChange adds, moves and drops objects of the model, and returns the files that do the same.
func randomChange(random *rand.Rand, model map[string]placed, uids map[string]types.UID, commit int) Files {
	const objects = 24
	folders := []string{"root", "left", "right"}
	files := Files{}
	for range 10 {
		// A name is never used again once it has been dropped, so any new UID is a wrong delete.
		name := fmt.Sprint("object-", random.IntN(objects))
		for uids[name] == "dropped" {
			name += "x"
		}
		if was, exists := model[name]; exists {
			files[was.folder+"/"+name+".yaml"] = Removed
			if delete(model, name); random.IntN(3) == 0 {
				uids[name] = "dropped"
				continue
			}
		}
		model[name] = placed{folders[random.IntN(len(folders))], fmt.Sprint(commit)}
		files[model[name].folder+"/"+name+".yaml"] = configMap(name, model[name].value, "croft.dev/prune: allow")
	}
	return files
}

func TestKillsAtRandomPointsLoseNothingAndLeaveNothing(t *testing.T) {
	const seed, commits = 20261225, 14
	random := rand.New(rand.NewPCG(seed, 0))
	namespace := bed.NewNamespace(t)
	into := "targetNamespace: " + namespace
	repo := NewRepo(t, Files{
		"root/left.yaml": child(Namespace, Name("left"), "left", into), "root/right.yaml": child(Namespace, Name("right"), "right", into),
		"root/anchor.yaml": configMap("anchor-root", "1"), "left/anchor.yaml": configMap("anchor-left", "1"), "right/anchor.yaml": configMap("anchor-right", "1"),
	})
	root := bed.NewSync(t, repo, Namespace, "root", "  "+into)
	bed.Await(t, root, ready)
	bed.StopController(t)

	model, uids := map[string]placed{}, map[string]types.UID{}
	live := func() map[string]string {
		var list corev1.ConfigMapList
		Must(t, bed.Client.List(t.Context(), &list, client.InNamespace(namespace)))
		values := map[string]string{}
		for _, item := range list.Items {
			if !strings.HasPrefix(item.Name, "object-") {
				continue
			}
			values[item.Name] = item.Data["key"]
			if _, wanted := model[item.Name]; wanted && uids[item.Name] == "" {
				uids[item.Name] = item.UID
			}
			if _, wanted := model[item.Name]; wanted && uids[item.Name] != item.UID {
				t.Fatalf("%s was deleted and made again while Git held it", item.Name)
			}
		}
		for name := range model {
			if _, exists := values[name]; !exists && uids[name] != "" {
				t.Fatalf("%s was deleted while Git held it", name)
			}
		}
		return values
	}

	var revision string
	for commit := range commits {
		files := randomChange(random, model, uids, commit)
		if random.IntN(3) == 0 {
			files["root/left.yaml"] = child(Namespace, Name("renamed"), "left", into)
		}
		revision = repo.Commit(t, files)

		before := live()
		controller := Command(t, "controller", "--kubeconfig", bed.Kubeconfig(), "-n", Namespace, "--watch-namespaces", Namespace)
		Must(t, controller.Start())
		Eventually(t, func() error { return Equal("whether it has begun", !maps.Equal(live(), before), true) })
		time.Sleep(time.Duration(random.IntN(4)*random.IntN(60)) * time.Millisecond)
		Must(t, controller.Process.Kill())
		_ = controller.Wait()
	}

	bed.StartController(t)
	want := map[string]string{}
	for name, object := range model {
		want[name] = object.value
	}
	Eventually(t, func() error {
		return errors.Join(bed.Stands(t, root, croftv1.ReasonReady, revision), Equal("the cluster", fmt.Sprint(live()), fmt.Sprint(want)))
	})
}
