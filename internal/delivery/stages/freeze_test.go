package stages_test

import (
	"cmp"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	croftv1 "github.com/croft-dev/croft/api/v1"
	"github.com/croft-dev/croft/internal/delivery/graph"
	"github.com/croft-dev/croft/internal/fleet/protocol"
	"github.com/croft-dev/croft/internal/kube/manifest"
)

func (w *world) freeze(length time.Duration) {
	w.put(&croftv1.Freeze{ObjectMeta: metav1.ObjectMeta{Name: "incident"}, Spec: croftv1.FreezeSpec{Reason: "db down", Until: &metav1.Time{Time: w.now().Add(length)}}})
	w.settle()
}

func TestAFreezeHoldsReleasesAndDeletionsUntilItEndsAndRollbacksPassIt(t *testing.T) {
	w := start(t, files{"shop/web.json": appFile("web", "v1"), "db/db.json": appFile("db", "v1")})
	shop, db := w.create(platformKey("shop")), w.create(platformKey("db"), func(sync *croftv1.Sync) { sync.Spec.DeletionPolicy = croftv1.DeletionDelete })
	w.push(files{"shop/web.json": appFile("web", "v2")})
	w.freeze(time.Hour)
	w.wantReason(shop, ready, `frozen by Freeze incident ("db down") until`)

	w.ask(shop, croftv1.RollbackAnnotation, "1")
	w.wantImage("web", "v1")
	w.ask(shop, croftv1.RollbackAnnotation, "none")
	w.wantReason(shop, croftv1.ReasonFrozen, "Freeze incident")
	w.wantCondition(shop, croftv1.ConditionUpToDate, "False", "Freeze incident")
	w.deleteSync(db)
	w.run(50 * time.Minute)
	w.wantImage("web", "v1")
	w.wantImage("db", "v1")

	w.run(11 * time.Minute)
	w.wantImage("web", "v2")
	w.wantImage("db", "")
	want(w, "the Freezes in the status", len(w.syncs[shop].Status.Freezes), 0)
}

func TestAResumedSyncReadsItsSourceBeforeItRepairsDrift(t *testing.T) {
	shop := platformKey("shop")
	for name, test := range map[string]struct {
		root       graph.Key
		renderTime time.Duration
		comesBack  bool
	}{
		"its own source":      {shop, 30 * time.Second, false},
		"its parent's source": {platformKey("root"), 30 * time.Second, false},
		"a render that hangs": {shop, time.Hour, true},
	} {
		t.Run(name, func(t *testing.T) {
			w := start(t, files{"root/shop.json": syncFile(shop, "shop"), "shop/web.json": appFile("web", "v1"), "shop/old.json": appFile("old", "v1"), "other/a.json": appFile("a", "v1")})
			w.create(test.root)
			// This one keeps the revision before the commit at hand.
			w.create(platformKey("other"))
			w.suspend(shop, true)
			w.settle()
			delete(w.objects, appRef("old"))
			w.commit(files{"shop/old.json": ""})
			w.renderTime = map[graph.Key]time.Duration{shop: test.renderTime}
			writes := w.writes
			w.suspend(shop, false)
			w.settle()
			w.wantReason(shop, croftv1.ReasonProgressing, "resumed")
			w.run(2 * time.Minute)
			want(w, "whether the object has come back", w.objects[appRef("old")] != nil, test.comesBack)
			want(w, "whether anything was written", w.writes > writes, test.comesBack)
		})
	}
}

func TestASuspendedSyncIsRolledBackAndDoesNothingElse(t *testing.T) {
	w := start(t, files{"shop/web.json": appFile("web", "v1")})
	shop := w.create(platformKey("shop"))
	w.push(files{"shop/web.json": appFile("web", "v2"), "shop/db.json": appFile("db", "v1")})
	w.suspend(shop, true)
	w.ask(shop, croftv1.RollbackAnnotation, "1")
	w.wantReason(shop, croftv1.ReasonSuspended, "rolled back to release 1")
	w.wantImage("web", "v1")
	w.wantImage("db", "")
	want(w, "the request in the status", w.syncs[shop].Status.LastHandledRollback, "1")
	want(w, "the release in the status", w.syncs[shop].Status.History[0].RollbackTo, 1)

	delete(w.objects, appRef("web"))
	w.restart()
	w.settle()
	w.wantImage("web", "")
	w.suspend(shop, false)
	w.settle()
	w.wantReason(shop, croftv1.ReasonRolledBack)
	w.wantImage("web", "v1")
}

func TestTheWindowsOfATenantAndOfItsClassBindItsSyncs(t *testing.T) {
	w := start(t, files{"shop/web.json": appFile("web", "v1")})
	w.settings.AllowsSource = func(*corev1.Namespace, string) error { return nil }
	w.put(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "oil-prod", Labels: map[string]string{croftv1.TenantLabel: "oil"}, Annotations: map[string]string{
		croftv1.MemberOfAnnotation: "oil", croftv1.MemberSinceAnnotation: "2020-01-01T00:00:00Z",
	}}})
	twoHours := []croftv1.Window{{Schedule: "0 13 * * *", Duration: metav1.Duration{Duration: 2 * time.Hour}}}
	w.put(&croftv1.Tenant{ObjectMeta: metav1.ObjectMeta{Name: "oil"}, Spec: croftv1.TenantSpec{ClassName: "standard"}, Status: croftv1.TenantStatus{
		Namespaces: []string{"oil-prod"}, Class: &croftv1.AppliedClass{Name: "standard", Spec: croftv1.TenantClassSpec{Windows: twoHours}},
	}})
	w.restart()
	// A window of its own opens nothing that the tenant's keep closed.
	shop := w.create(graph.Key{Namespace: "oil-prod", Name: "shop"}, windows(croftv1.WindowAllow, "0 12,14 * * *"))
	w.wantReason(shop, croftv1.ReasonOutsideWindow, "of tenant oil", "13:00")
	w.run(110 * time.Minute)
	w.wantImage("web", "")
	w.run(11 * time.Minute)
	w.wantImage("web", "v1")
}

func TestTheHubPinsTheOwnSourceOfASyncThatItGates(t *testing.T) {
	w, member := startHub(t, files{"shop/web.json": appFile("web", "v1"), "db/db.json": appFile("db", "v1")})
	w.create(platformKey("db"))
	shop, free := w.create(platformKey("shop"), onMember, dependsOn("db")), w.create(platformKey("free"), onMember)
	pinned := func(key graph.Key) string {
		return cmp.Or(w.settings.Board.Last(key.String()).Inherited, &protocol.InheritedSource{}).Revision
	}
	want(w, "the pin of a Sync with no gate", pinned(free), "")
	want(w, "the first pin", pinned(shop), revisionOf(0))

	w.crashLoop("db")
	w.push(files{"shop/web.json": appFile("web", "v2")})
	w.wantReason(shop, croftv1.ReasonWaiting, "Sync platform/db")
	want(w, "the pin while the dependency fails", pinned(shop), revisionOf(0))

	// This agent knows no Freezes, so the hub stops its Syncs where they are.
	w.answer(member, free, ready)
	w.freeze(time.Hour)
	w.wantReason(free, croftv1.ReasonFrozen)
	want(w, "the pin under a Freeze", pinned(free), "main@sha1:there")
	w.run(time.Hour)
	want(w, "the pin after it", pinned(free), "")
}

func TestASyncForTheLocalClusterIsAnOrdinaryOne(t *testing.T) {
	w, _ := startHub(t, files{"a/web.json": appFile("web", "v1"), "a/db.json": appFile("db", "v1"), "b/cache.json": appFile("cache", "v1")})
	w.put(&croftv1.Cluster{ObjectMeta: metav1.ObjectMeta{Name: "hub"}, Spec: croftv1.ClusterSpec{Local: true}})
	a, b := w.create(platformKey("a")), w.create(platformKey("b"), func(sync *croftv1.Sync) { sync.Spec.Cluster = "hub" })
	w.wantReason(b, ready)
	want(w, "whether it is assigned", w.settings.Board.Last(b.String()) != nil, false)
	before := w.objects[appRef("db")].uid
	w.push(files{"a/db.json": "", "b/db.json": appFile("db", "v1")})
	w.wantReason(a, ready)
	w.wantReason(b, ready)
	want(w, "the object that has moved", w.objects[appRef("db")].uid, before)
}

const freezeFile = `{"apiVersion":"croft.dev/v1","kind":"Freeze","metadata":{"name":"kept"},"spec":{"reason":"db down"}}`

func (w *world) wantKeptFreeze(exists bool) {
	w.t.Helper()
	want(w, "whether the Freeze from Git exists", w.objects[manifest.RefTo(manifest.FreezeKind, "", "kept")] != nil, exists)
}

func TestARollbackKeepsTheFreezeThatItsSyncApplies(t *testing.T) {
	w := start(t, files{"shop/web.json": appFile("web", "v1")})
	shop := w.create(platformKey("shop"))
	w.push(files{"shop/web.json": appFile("web", "v2"), "shop/freeze.json": freezeFile})
	w.ask(shop, croftv1.RollbackAnnotation, "1")
	w.wantImage("web", "v1")
	w.wantKeptFreeze(true)
}

func TestAFreezeIsLiftedFromGitPastADependencyThatItHolds(t *testing.T) {
	w := start(t, files{"shop/web.json": appFile("web", "v1"), "shop/freeze.json": freezeFile, "db/db.json": appFile("db", "v1")})
	db, shop := w.create(platformKey("db")), w.create(platformKey("shop"), dependsOn("db"))
	w.wantKeptFreeze(true)
	w.freeze(time.Hour)
	w.push(files{"shop/web.json": appFile("web", "v2"), "shop/freeze.json": "", "db/db.json": appFile("db", "v2")})
	w.wantReason(db, croftv1.ReasonFrozen)
	w.wantReason(shop, croftv1.ReasonFrozen)
	w.wantKeptFreeze(false)
	w.wantImage("web", "v1")
}
