package stages_test

import (
	"encoding/json"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	croftv1 "github.com/croft-dev/croft/api/v1"
	"github.com/croft-dev/croft/internal/delivery/graph"
	"github.com/croft-dev/croft/internal/delivery/source"
	"github.com/croft-dev/croft/internal/delivery/stages"
	"github.com/croft-dev/croft/internal/delivery/syncset"
	"github.com/croft-dev/croft/internal/fleet/protocol"
	"github.com/croft-dev/croft/internal/kube/identity"
)

func startHub(t *testing.T, first files) (*world, *croftv1.Cluster) {
	w := start(t, first)
	w.settings.Board = protocol.NewBoard()
	w.restart()
	member := &croftv1.Cluster{ObjectMeta: metav1.ObjectMeta{Name: "eu"}, Status: croftv1.ClusterStatus{Agent: &croftv1.AgentReport{}}}
	w.put(member)
	return w, member
}

func onMember(sync *croftv1.Sync) { sync.Spec.Cluster = "eu" }

// answer is the agent's report on the latest assignment of a Sync.
func (w *world) answer(member *croftv1.Cluster, key graph.Key, reason string) {
	assigned := w.settings.Board.Last(key.String())
	status := croftv1.SyncStatus{Revision: "main@sha1:there", Conditions: []metav1.Condition{
		{Type: croftv1.ConditionReady, Status: metav1.ConditionFalse, Reason: reason, Message: "says the agent"},
		{Type: croftv1.ConditionHealthy, Status: metav1.ConditionTrue, Reason: ready},
	}}
	if reason == ready {
		status.Conditions[0].Status = metav1.ConditionTrue
	}
	if assigned.Inherited != nil {
		status.Loan = protocol.Digest(assigned.Inherited)
	}
	raw, _ := json.Marshal(status)
	member.Status.Agent.Syncs = []croftv1.SyncReport{{Sync: key.String(), Assigned: protocol.Digest(assigned), Gone: assigned.Delete, Status: &runtime.RawExtension{Raw: raw}}}
	w.put(member)
	w.settle()
}

func TestASyncForAnAgentSaysWhatTheAgentHasAnswered(t *testing.T) {
	w, member := startHub(t, files{"shop/web.json": appFile("web", "v1")})
	shop := w.create(platformKey("shop"), onMember, func(sync *croftv1.Sync) { sync.Spec.DeletionPolicy = croftv1.DeletionDelete })
	w.wantReason(shop, croftv1.ReasonProgressing, "waiting for cluster eu")
	w.answer(member, shop, ready)
	w.wantReason(shop, ready, "says the agent")
	w.wantCondition(shop, croftv1.ConditionHealthy, "True")
	w.wantCondition(shop, croftv1.ConditionApplied, "Unknown", "does not report")
	w.wantImage("web", "")

	w.ask(shop, croftv1.RequestedAtAnnotation, "now")
	w.wantReason(shop, ready)
	w.run(time.Minute)
	w.wantReason(shop, croftv1.ReasonProgressing, "waiting for cluster eu")

	w.deleteSync(shop)
	w.run(time.Hour)
	want(w, "whether it waits for the agent", w.syncs[shop] != nil && w.settings.Board.Last(shop.String()).Delete, true)
	w.answer(member, shop, croftv1.ReasonDeleting)
	want(w, "whether it is gone", w.syncs[shop] == nil, true)
}

func TestTheHubAssignsAnInheritedSourceOnceItsOwnDependenciesAreReady(t *testing.T) {
	shop := platformKey("shop")
	w, member := startHub(t, files{"root/shop.json": syncFile(shop, "shop", `"cluster":"eu"`, `"dependsOn":[{"name":"db"}]`), "db/db.json": appFile("db", "v1")})
	w.create(platformKey("root"))
	w.wantReason(shop, croftv1.ReasonWaiting, "Sync platform/db")
	want(w, "whether it is assigned", w.settings.Board.Last(shop.String()) != nil, false)

	w.create(platformKey("db"))
	assigned := w.settings.Board.Last(shop.String())
	want(w, "the assigned revision", assigned.Inherited.Revision, revisionOf(0))
	want(w, "the dependencies left to the agent", len(assigned.Spec.DependsOn), 0)
	w.answer(member, shop, ready)
	want(w, "the revision", w.syncs[shop].Status.Revision, revisionOf(0))
	w.wantReason(platformKey("root"), ready)
}

func TestAMemberRendersOnlyWhatTheHubHasAssigned(t *testing.T) {
	w := start(t, files{"shop/web.json": appFile("web", "v1"), "other/web.json": appFile("web", "secret")})
	spec := croftv1.SyncSpec{Source: croftv1.Source{Path: "shop"}}
	assigned := &protocol.InheritedSource{
		Location: source.Location{Address: source.Address{Git: &croftv1.GitSource{URL: repoURL}}}, Revision: revisionOf(0),
		Confinement: [][]string{{"shop"}}, Selection: graph.SelectionOf(spec),
	}
	shop := w.create(platformKey("shop"), func(sync *croftv1.Sync) {
		sync.Spec, sync.Annotations[croftv1.LoanAnnotation] = spec, protocol.Digest(assigned)
	})
	w.wantReason(shop, croftv1.ReasonSourceFailed, "the hub has assigned")

	data, _ := json.Marshal(assigned)
	w.put(&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: instance, Name: protocol.InheritedSourceSecret(shop.String())}, Data: map[string][]byte{protocol.InheritedSourceKey: data}})
	w.settle()
	w.wantReason(shop, ready)
	want(w, "the source in the status", w.syncs[shop].Status.Loan, protocol.Digest(assigned))

	w.push(files{"shop/web.json": appFile("web", "v2")})
	w.wantReason(shop, croftv1.ReasonWaiting, "until the hub moves it")
	w.edit(shop, func(sync *croftv1.Sync) { sync.Spec.Source.Path = "other" })
	w.wantReason(shop, croftv1.ReasonSourceFailed, "differ from those on the hub")
	w.wantImage("web", "v1")
}

func TestDrainingAMemberTakesAwayItsObjectsAndLeavesTheSync(t *testing.T) {
	w, member := startHub(t, files{"shop/web.json": appFile("web", "v1")})
	member.Spec.Push = &croftv1.SecretUse{}
	shop := w.create(platformKey("shop"), onMember)
	for _, c := range []struct {
		drain         bool
		reason, image string
	}{{false, ready, "v1"}, {true, croftv1.ReasonDrained, ""}, {false, ready, "v1"}} {
		member.Spec.Drain = c.drain
		w.put(member)
		w.settle()
		w.wantReason(shop, c.reason)
		w.wantImage("web", c.image)
	}
}

func TestASyncLeavesAnAgentOnceItsAccountMayNotUseTheCluster(t *testing.T) {
	w, member := startHub(t, files{"shop/web.json": appFile("web", "v1")})
	shop := w.create(graph.Key{Namespace: "ops", Name: "shop"}, onMember)
	w.answer(member, shop, ready)
	w.run(stages.RightsLife / 2)
	w.powerless[identity.Account("ops", "default")] = true
	w.wantReason(shop, ready)
	w.run(stages.RightsLife)
	w.wantReason(shop, croftv1.ReasonClusterRefused, "may not use cluster eu")
}

func TestASyncGoesOnlyToAClusterThatItMayUse(t *testing.T) {
	w, _ := startHub(t, nil)
	w.powerless[identity.Account("ops", "default")] = true
	w.wantReason(w.create(graph.Key{Namespace: "ops", Name: "a"}, onMember), croftv1.ReasonClusterRefused, "may not use cluster eu")
	w.wantReason(w.create(platformKey("b"), func(sync *croftv1.Sync) { sync.Spec.Cluster = "us" }), croftv1.ReasonWaiting, "no Cluster us")

	w.settings.AllowsSource = func(*corev1.Namespace, string) error { return nil }
	w.put(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "oil-prod", Labels: map[string]string{croftv1.TenantLabel: "oil"}, Annotations: map[string]string{
		croftv1.MemberOfAnnotation: "oil", croftv1.MemberSinceAnnotation: "2020-01-01T00:00:00Z",
	}}})
	w.restart()
	c := w.create(graph.Key{Namespace: "oil-prod", Name: "c"}, onMember)
	w.wantReason(c, croftv1.ReasonWaiting, "its tenant oil is gone")
	w.put(&croftv1.Tenant{ObjectMeta: metav1.ObjectMeta{Name: "oil"}, Status: croftv1.TenantStatus{Namespaces: []string{"oil-prod"}}})
	w.settle()
	w.wantReason(c, croftv1.ReasonClusterRefused, "tenant oil is not placed on cluster eu")
}

func (w *world) putSet(generator croftv1.Generator, template string) graph.Key {
	set := &croftv1.SyncSet{ObjectMeta: metav1.ObjectMeta{Namespace: instance, Name: "all"}, Spec: croftv1.SyncSetSpec{
		Source:     &croftv1.Source{Git: &croftv1.GitSource{URL: repoURL}},
		Generators: []croftv1.SetGenerator{{Generator: generator}}, Template: apiextensionsv1.JSON{Raw: []byte(template)},
	}}
	w.put(set)
	w.edit(graph.KeyOf(set), func(sync *croftv1.Sync) { sync.Spec = syncset.AsSync(set).Spec })
	return graph.KeyOf(set)
}

func TestASetHasASyncForEachFolderAndPrunesNoneWhileAnItemFails(t *testing.T) {
	w := start(t, files{"apps/a/a.json": appFile("a", "v1"), "apps/b/b.json": appFile("b", "v1")})
	set := w.putSet(croftv1.Generator{Directories: &croftv1.PathPatterns{Include: []string{"apps/*"}}}, `{"metadata":{"name":"${dir.name}"},"spec":{"source":{"path":"${dir.path}"}}}`)
	w.wantReason(set, ready)
	w.wantImage("b", "v1")

	w.push(files{"apps/b/b.json": "", "apps/Not A Name/c.json": appFile("c", "v1")})
	w.run(time.Hour)
	w.wantReason(set, croftv1.ReasonGeneratorFailed, "pruning is paused")
	w.wantImage("b", "v1")

	w.push(files{"apps/Not A Name/c.json": ""})
	w.wantReason(set, ready)
	w.wantImage("b", "")
}

func TestASetSeesOnlyTheClustersThatItsIdentityMayUse(t *testing.T) {
	w, _ := startHub(t, files{"apps/a.json": appFile("a", "v1")})
	w.powerless[w.settings.Instance.Platform()] = true
	set := w.putSet(croftv1.Generator{Clusters: &metav1.LabelSelector{}}, `{"metadata":{"name":"${cluster.name}"},"spec":{"source":{"path":"apps"}}}`)
	w.wantReason(set, ready)
	want(w, "the number of Syncs", w.syncs[set].Status.Objects, 0)
	clear(w.powerless)
	w.ask(set, croftv1.RequestedAtAnnotation, "now")
	w.wantReason(platformKey("eu"), ready)
}
