package delivery_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	croftv1 "github.com/croft-dev/croft/api/v1"
	"github.com/croft-dev/croft/internal/delivery/graph"
	. "github.com/croft-dev/croft/internal/testbed"
)

const unreadable = "apiVersion: v1\nkind: [\n"

// family is a Sync of the folder root, and a namespace for the objects of all its descendants.
type family struct {
	app
	// names holds the name of the Sync of each folder.
	names map[string]string
}

func newFamily(t *testing.T) *family {
	t.Helper()
	return &family{app{T: t, namespace: bed.NewNamespace(t)}, map[string]string{}}
}

// child is a new Sync of a folder. spec holds more entries of a flow map.
func (f *family) child(folder, spec string) string {
	f.names[folder] = Name(folder)
	return child(Namespace, f.names[folder], folder, "targetNamespace: "+f.namespace+", "+spec)
}

func (f *family) start(files Files) {
	f.Helper()
	f.repo = NewRepo(f, files)
	f.sync = bed.NewSync(f, f.repo, Namespace, "root", "  targetNamespace: "+f.namespace)
	f.await(ready)
}

func (f *family) of(folder string) app {
	return app{f.T, f.repo, Named[croftv1.Sync](Namespace, f.names[folder]), f.namespace}
}

// keeps is a check that a ConfigMap has the UID that it has now.
func (a app) keeps(name string) func() error {
	before := uidOf(a.T, a.configMap(name))
	return func() error { return Equal("the UID of "+name, uidOf(a.T, a.configMap(name)), before) }
}

func TestObjectsKeepTheirUIDs(t *testing.T) {
	t.Parallel()
	namespace, left, right, group := bed.NewNamespace(t), Name("left"), Name("right"), Name("g")+".example.com"
	into := "targetNamespace: " + namespace
	repo := NewRepo(t, Files{
		"root/left.yaml": child(Namespace, left, "left", into), "root/right.yaml": child(Namespace, right, "right", into), "root/crd.yaml": crd(group, "Namespaced"),
		"left/stay.yaml": configMaps("l") + widget(group+"/v1", "w"), "left/moving.yaml": configMaps("moving") + claim("data"), "right/stay.yaml": configMaps("r"),
	})
	a := app{t, repo, bed.NewSync(t, repo, Namespace, "root", "  "+into), namespace}
	a.await(ready)
	uids := func() string {
		w := &unstructured.Unstructured{Object: map[string]any{"apiVersion": group + "/v1", "kind": "Widget", "metadata": map[string]any{"name": "w", "namespace": namespace}}}
		return fmt.Sprint(uidOf(t, a.configMap("moving")), uidOf(t, a.configMap("r")), uidOf(t, Named[corev1.PersistentVolumeClaim](namespace, "data")), uidOf(t, w))
	}
	before, moving := uids(), configMaps("moving")+claim("data")
	for _, change := range []struct {
		what  string
		files Files
	}{
		{"a move between siblings", Files{"left/moving.yaml": Removed, "right/moving.yaml": moving}},
		{"a move to the parent", Files{"right/moving.yaml": Removed, "root/moving.yaml": moving}},
		{"a move to a new child", Files{"root/moving.yaml": Removed, "new/moving.yaml": moving, "root/new.yaml": child(Namespace, Name("new"), "new", into)}},
		{"a renamed Sync", Files{"root/right.yaml": child(Namespace, Name("renamed"), "right", into), "root/new.yaml": child(Namespace, Name("renamed"), "new", into)}},
		{"a move from a child that goes to its parent", Files{"root/new.yaml": Removed, "new": Removed, "root/moving.yaml": moving}},
		{"another API version", Files{"left/stay.yaml": configMaps("l") + widget(group+"/v2", "w")}},
	} {
		a.await(ready, a.push(change.files))
		Must(t, Equal("the UIDs after "+change.what, uids(), before))
	}
}

func TestAMoveBetweenSyncsThatPollApartKeepsTheUID(t *testing.T) {
	t.Parallel()
	namespace := bed.NewNamespace(t)
	repo := NewRepo(t, Files{"left/a.yaml": configMaps("l"), "left/moving.yaml": configMaps("moving"), "right/a.yaml": configMaps("r")})
	bed.Apply(t, "{apiVersion: v1, kind: Secret, metadata: {name: %s, namespace: %s}, stringData: {password: unused}}", namespace, Namespace)
	a := app{t, repo, bed.NewSync(t, repo, Namespace, "left", "  targetNamespace: "+namespace), namespace}
	right := bed.NewSync(t, repo, Namespace, "right", "  targetNamespace: "+namespace)
	Must(t, Patch(t, bed.Client, right, `{"spec":{"source":{"secretRef":{"name":"`+namespace+`"}}}}`))
	a.await(ready)
	bed.Await(t, right, ready)
	before := uidOf(t, a.configMap("moving"))

	revision := a.push(Files{"left/moving.yaml": Removed, "right/moving.yaml": configMaps("moving")})
	a.await(ready, revision)
	bed.Await(t, right, ready, revision)
	Must(t, Equal("the UID", uidOf(t, a.configMap("moving")), before))

	// Only the Sync that lets go can fetch, for a while.
	repo.Password.Store(new("unused"))
	revision = bed.Push(t, repo, right, Files{"right/moving.yaml": Removed, "left/moving.yaml": configMaps("moving")})
	bed.Await(t, right, croftv1.ReasonWaiting, "cannot fetch this revision")
	repo.Password.Store(nil)
	a.await(ready, revision)
	Must(t, Equal("the UID after a failed fetch", uidOf(t, a.configMap("moving")), before))
}

func TestAChildThatWasLeftBehindHoldsUpNoPrune(t *testing.T) {
	t.Parallel()
	namespace, stays, left := bed.NewNamespace(t), Name("stays"), Name("left")
	into := "targetNamespace: " + namespace
	repo := NewRepo(t, Files{
		"root/stays.yaml": child(Namespace, stays, "stays", into), "root/left.yaml": child(Namespace, left, "left", into),
		"stays/a.yaml": configMaps("a"), "stays/b.yaml": configMaps("b"), "left/c.yaml": configMaps("c"),
	})
	a := app{t, repo, bed.NewSync(t, repo, Namespace, "root", "  prune: false"), namespace}
	a.await(ready)
	a.await(ready, a.push(Files{"root/left.yaml": Removed}))
	bed.Await(t, Named[croftv1.Sync](Namespace, left), croftv1.ReasonWaiting, "does not hold this Sync")
	a.await(ready, a.push(Files{"stays/b.yaml": Removed}))
	Must(t, errors.Join(a.lacks("b")(), a.holds("c", "1")()))
}

func TestAChildNamedLikeASyncSetIsRefused(t *testing.T) {
	t.Parallel()
	newApp(t, Files{"a.yaml": child(Namespace, `"`+graph.SetPrefix+`x"`, "x", "")}, "").await(croftv1.ReasonApplyFailed, "Invalid value")
}

func TestAChildThatWaitsToBePrunedDoesNotConflictWithItsSuccessor(t *testing.T) {
	t.Parallel()
	f := newFamily(t)
	_, prod := bed.NewTenant(t, "")
	f.namespace = prod
	f.start(Files{"root/a.yaml": configMaps("a"), "root/data.yaml": claim("data"), "root/shop.yaml": f.child("shop", ""), "shop/all.yaml": configMaps("s")})
	f.push(Files{"root/data.yaml": Removed, "root/shop.yaml": child(prod, "shop", "shop", "")})
	f.await(held)
	f.of("shop").await(croftv1.ReasonWaiting, "does not hold this Sync")
	bed.Await(t, Named[croftv1.Sync](prod, "shop"), ready)
	bed.Stays(t, func() error {
		live := f.configMap("s")
		return errors.Join(bed.Get(t, live), Equal("the holder", live.Annotations[croftv1.SyncAnnotation], prod+"/shop"))
	}, f.sync, f.of("shop").sync, Named[croftv1.Sync](prod, "shop"))
}

func TestSiblingsThatAreBehindAreAskedToFetchOnce(t *testing.T) {
	t.Parallel()
	f := newFamily(t)
	f.start(Files{"root/a.yaml": configMaps("a"), "root/b.yaml": configMaps("b")})
	for i := range 2 {
		// Each is left at a revision of its own, by a parent that is not to move.
		folder := fmt.Sprint("parent", i)
		f.repo.Commit(t, Files{folder + "/child.yaml": f.child(fmt.Sprint("child", i), ""), fmt.Sprint("child", i, "/a.yaml"): configMaps(folder)})
		parent := bed.NewSync(t, f.repo, Namespace, folder, "")
		bed.Poll(t, parent)
		bed.Await(t, parent, ready)
		Must(t, Patch(t, bed.Client, parent, `{"spec":{"suspend":true}}`))
		bed.Await(t, parent, croftv1.ReasonSuspended)
	}
	f.await(ready, f.push(Files{"root/b.yaml": Removed}), "pruning waits")
	before := f.repo.Requests.Load()
	bed.StaysPast(t, 3*time.Second, func() error {
		return Equal("whether it fetches over and over", f.repo.Requests.Load() > before+5, false)
	}, f.sync)
}

func TestTheSecondSyncSaysWhoHasAnObject(t *testing.T) {
	t.Parallel()
	a := readyApp(t, Files{"a.yaml": configMap("shared", "first"), "b.yaml": configMaps("b")}, "")
	before := uidOf(t, a.configMap("shared"))
	second := bed.NewSync(t, NewRepo(t, Files{"a.yaml": configMap("shared", "second")}), Namespace, ".", "  targetNamespace: "+a.namespace)
	bed.Await(t, second, croftv1.ReasonContested, "belongs to Sync "+Namespace+"/"+a.sync.Name)
	bed.Stays(t, a.holds("shared", "first"), a.sync, second)

	a.push(Files{"a.yaml": Removed})
	bed.Await(t, second, ready)
	Must(t, errors.Join(a.holds("shared", "second")(), Equal("the UID", uidOf(t, a.configMap("shared")), before)))
}

func TestATenantCannotKeepThePlatformsObjectByWantingIt(t *testing.T) {
	t.Parallel()
	_, prod := bed.NewTenant(t, "")
	name := Name("grant")
	role := "{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: " + name + "}}"
	a := readyApp(t, Files{"role.yaml": role, "a.yaml": configMaps("a")}, "")
	bed.Await(t, bed.NewSync(t, NewRepo(t, Files{"role.yaml": role}), prod, ".", ""), croftv1.ReasonApplyFailed)
	a.await(ready, a.push(Files{"role.yaml": Removed}))
	Must(t, bed.Absent(t, Named[rbacv1.ClusterRole]("", name)))
}

func TestAMoveOutlastsFailedAttemptsToFixItsNewHome(t *testing.T) {
	t.Parallel()
	f := newFamily(t)
	f.start(Files{
		"root/all.yaml": f.child("left", "") + f.child("right", ""),
		"left/a.yaml":   configMaps("l"), "left/moving.yaml": configMaps("moving"), "right/a.yaml": configMaps("r"),
	})
	kept := f.keeps("moving")
	for _, files := range []Files{
		{"left/moving.yaml": Removed, "right/moving.yaml": unreadable},
		{"right/moving.yaml": unreadable + "# not fixed"},
		{"left/a.yaml": configMap("l", "2")},
	} {
		revision := f.push(files)
		f.of("right").await(croftv1.ReasonRenderFailed, revision)
		left := f.of("left")
		Eventually(t, func() error {
			return errors.Join(bed.Stands(t, left.sync, croftv1.ReasonWaiting, "whose render has since broken"), Equal("the revision", left.sync.Status.Revision, revision))
		})
	}
	f.await(ready, f.push(Files{"right/moving.yaml": configMaps("moving")}))
	Must(t, kept())
}

func TestASyncThatWasBrokenBeforeHoldsUpNoPrune(t *testing.T) {
	t.Parallel()
	f := newFamily(t)
	f.start(Files{"root/all.yaml": f.child("left", "") + f.child("right", ""), "left/a.yaml": configMaps("a"), "left/b.yaml": configMaps("b"), "left/c.yaml": configMaps("c"), "right/a.yaml": configMaps("r")})
	f.of("left").await(ready, f.push(Files{"right/a.yaml": unreadable}))
	for _, name := range []string{"b", "c"} {
		f.of("left").await(ready, f.push(Files{"left/" + name + ".yaml": Removed}))
		Must(t, f.lacks(name)())
	}
}

func TestAMoveToASyncThatComesLaterInTheOrderKeepsTheUID(t *testing.T) {
	t.Parallel()
	f := newFamily(t)
	infra := f.child("infra", "")
	f.start(Files{
		"root/all.yaml": infra + f.child("apps", "dependsOn: [{name: "+f.names["infra"]+"}]"), "apps/shop.yaml": f.child("shop", ""), "shop/a.yaml": configMaps("s"),
		"infra/a.yaml": configMaps("a", "b", "c"), "infra/first.yaml": configMaps("first"), "infra/second.yaml": configMaps("second"), "infra/old.yaml": configMaps("old"),
	})
	first, second := f.keeps("first"), f.keeps("second")

	// The shop gets this revision only after apps, which waits for infra to be Ready.
	f.await(ready, f.push(Files{"infra/first.yaml": Removed, "infra/old.yaml": Removed, "shop/first.yaml": configMaps("first"), "apps/new.yaml": configMaps("new")}))
	Eventually(t, f.lacks("old"))
	Must(t, first())

	late := strings.Replace(f.child("late", ""), "metadata: {", "metadata: {annotations: {croft.dev/wave: '1'}, ", 1)
	f.await(ready, f.push(Files{"infra/second.yaml": Removed, "late/second.yaml": configMaps("second"), "root/late.yaml": late}))
	Must(t, second())
}

func TestAPruneThatWaitsForAHeldBackSyncSaysSo(t *testing.T) {
	t.Parallel()
	f := newFamily(t)
	f.start(Files{
		"root/all.yaml": f.child("left", "") + f.child("apps", ""), "apps/shop.yaml": f.child("shop", ""), "shop/a.yaml": configMaps("s"),
		"left/a.yaml": configMaps("l"), "left/moving.yaml": configMaps("moving"),
	})
	kept := f.keeps("moving")
	f.of("apps").croft("suspend").Want(t, 0)
	f.of("apps").await(croftv1.ReasonSuspended)
	revision := f.push(Files{"left/moving.yaml": Removed, "shop/moving.yaml": configMaps("moving")})
	f.of("left").await(ready, revision, "pruning waits", f.names["shop"]+", which Sync "+Namespace+"/"+f.names["apps"]+" holds back")
	f.of("apps").croft("resume").Want(t, 0)
	f.of("shop").await(ready, revision)
	Must(t, kept())
}

func TestARollbackAsksBeforeItDeletesWhatMovedIn(t *testing.T) {
	t.Parallel()
	f := newFamily(t)
	f.start(Files{
		"root/all.yaml": f.child("left", "") + f.child("right", "autoRollback: true"),
		"left/a.yaml":   configMaps("l"), "left/moving.yaml": configMaps("moving"), "right/a.yaml": configMaps("r", "s"),
	})
	kept := f.keeps("moving")
	f.push(Files{"left/moving.yaml": Removed, "right/moving.yaml": configMaps("moving") + job("check", "Failed", "croft.dev/wave: '1'")})
	f.of("right").await(held, "moving, which came from another Sync")
	f.await(ready, f.push(Files{"right/moving.yaml": configMaps("moving"), "right/check.yaml": job("check", "Succeeded", "croft.dev/force: 'true'")}))
	Must(t, kept())
}

func TestARenamedSyncRunsNoDeleteHook(t *testing.T) {
	t.Parallel()
	f := newFamily(t)
	started := jobsStarted(t, f.namespace)
	f.start(Files{"root/a.yaml": configMaps("a"), "root/shop.yaml": f.child("shop", ""), "shop/all.yaml": configMaps("s") + job("wipe", "Succeeded", "helm.sh/hook: pre-delete")})
	kept := f.keeps("s")
	f.await(ready, f.push(Files{"root/shop.yaml": f.child("shop", "")}))
	Must(t, errors.Join(kept(), started("")()))

	f.await(ready, f.push(Files{"root/shop.yaml": Removed}))
	Must(t, errors.Join(f.lacks("s")(), started("wipe")()))
}

func TestASyncThatIsRenamedByHandKeepsItsObjects(t *testing.T) {
	t.Parallel()
	old := readyApp(t, Files{"a.yaml": configMaps("a") + job("wipe", "Succeeded", "helm.sh/hook: pre-delete")}, "  deletionPolicy: Delete")
	started, kept := jobsStarted(t, old.namespace), old.keeps("a")
	Must(t, bed.Get(t, old.sync))
	successor := Named[croftv1.Sync](old.sync.Namespace, Name("renamed"))
	successor.Spec = old.sync.Spec
	Must(t, errors.Join(bed.Client.Create(t.Context(), successor), bed.Client.Delete(t.Context(), old.sync)))
	Eventually(t, func() error { return bed.Absent(t, old.sync) })
	bed.Await(t, successor, ready)
	Must(t, errors.Join(kept(), started("")()))
}

func TestAParentThatIsRenamedByHandWithItsChildKeepsTheObjects(t *testing.T) {
	t.Parallel()
	f := newFamily(t)
	started := jobsStarted(t, f.namespace)
	// Making a key takes the new child long enough for the old one to go first.
	f.start(Files{
		"root/shop.yaml": f.child("shop", ""), "renamed/shop.yaml": f.child("shop", ""), "shop/Chart.yaml": "{apiVersion: v2, name: shop, version: 1.0.0}",
		"shop/templates/all.yaml": `{{ $_ := genCA "slow" 1 }}` + "\n" + configMaps("s") + job("wipe", "Succeeded", "helm.sh/hook: pre-delete"),
	})
	kept := f.keeps("s")
	Must(t, Patch(t, bed.Client, f.sync, `{"spec":{"deletionPolicy":"Delete"}}`))
	f.await(ready)
	successor := bed.NewSync(t, f.repo, Namespace, "renamed", "")
	Must(t, bed.Client.Delete(t.Context(), f.sync))
	Eventually(t, func() error { return bed.Absent(t, f.sync) })
	bed.Await(t, successor, ready)
	Must(t, errors.Join(kept(), started("")()))
}

func TestADeletedSyncThatAnotherFinalizerKeepsSaysSo(t *testing.T) {
	t.Parallel()
	for _, policy := range []string{"Delete", "Keep"} {
		a := readyApp(t, Files{"a.yaml": configMaps("a")}, "  deletionPolicy: "+policy)
		Must(t, Patch(t, bed.Client, a.sync, `{"metadata":{"finalizers":["example.com/backup","`+croftv1.CascadeFinalizer+`"]}}`))
		Must(t, bed.Client.Delete(t.Context(), a.sync))
		a.await(croftv1.ReasonDeleting, "waiting for the finalizer example.com/backup")
		Must(t, Equal("whether its object is gone", a.lacks("a")() == nil, policy == "Delete"))
		Must(t, Patch(t, bed.Client, a.sync, `{"metadata":{"finalizers":null}}`))
	}
}

// It stops the controller, so it runs alone.
func TestARestartBetweenAnOldSyncAndItsSuccessorLosesNothing(t *testing.T) {
	old := readyApp(t, Files{"a.yaml": configMaps("a")}, "  deletionPolicy: Delete")
	kept := old.keeps("a")
	// The successor has all these to put back before it takes the object, or says that it wants it.
	files := Files{"a.yaml": configMap("a", "1", "croft.dev/wave: '1'")}
	for i := range 200 {
		files["many.yaml"] += fmt.Sprintf("---\n{apiVersion: v1, kind: Secret, metadata: {name: s%d}}\n", i)
	}
	successor := bed.NewSync(t, NewRepo(t, files), Namespace, ".", "  targetNamespace: "+old.namespace)
	bed.Await(t, successor, croftv1.ReasonContested)
	bed.StopController(t)
	Must(t, errors.Join(bed.Client.Delete(t.Context(), old.sync), bed.Client.DeleteAllOf(t.Context(), &corev1.Secret{}, client.InNamespace(old.namespace))))
	bed.StartController(t)
	bed.Await(t, successor, ready)
	Must(t, kept())
}
