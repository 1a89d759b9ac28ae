package stages_test

import (
	"errors"
	"maps"
	"slices"
	"testing"
	"time"

	croftv1 "github.com/croft-dev/croft/api/v1"
	"github.com/croft-dev/croft/internal/delivery/graph"
	"github.com/croft-dev/croft/internal/kube/identity"
	"github.com/croft-dev/croft/internal/kube/manifest"
)

var (
	twoFolders = files{"a/a.json": appFile("a", "v1"), "a/web.json": appFile("web", "v1"), "b/b.json": appFile("b", "v1")}
	moveWeb    = files{"a/web.json": "", "b/web.json": appFile("web", "v1")}
)

func TestAnObjectMovesBetweenSyncsHoweverTheySpellTheirRepository(t *testing.T) {
	for name, spell := range map[string]func(*croftv1.Source){
		"the default branch by name": func(s *croftv1.Source) { s.Git.Branch = "main" },
		"a .git suffix":              func(s *croftv1.Source) { s.Git.URL += ".git" },
		"SSH":                        func(s *croftv1.Source) { s.Git.URL = "git@git.example.com:fleet.git" },
		"a webhook": func(s *croftv1.Source) {
			s.Git.URL, s.Webhook = repoURL+"/", &croftv1.SecretUse{SecretRef: croftv1.SecretReference{Name: "hook"}}
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := start(t, twoFolders)
			a, b := w.create(platformKey("a")), w.create(platformKey("b"), func(sync *croftv1.Sync) { spell(&sync.Spec.Source) })
			uid := w.objects[appRef("web")].uid
			w.commit(moveWeb)
			w.ask(a, croftv1.RequestedAtAnnotation, "now")
			w.wantImage("web", "v1")
			want(w, "the holder", w.objects[appRef("web")].holder, b)
			want(w, "the UID", w.objects[appRef("web")].uid, uid)
			w.wantReason(a, ready)
		})
	}
}

func TestAWaitForAPeerEndsInAHoldAndNeverInADelete(t *testing.T) {
	b := graph.Key{Namespace: "oil", Name: "b"}
	for name, stop := range map[string]func(*world){
		"whose render has since broken": func(w *world) { w.commit(files{"b/broken.json": "{"}) },
		"which cannot fetch":            func(w *world) { w.unreachable[repoURL+".git"] = true },
		"which is suspended":            func(w *world) { w.edit(b, func(sync *croftv1.Sync) { sync.Spec.Suspend = true }) },
		"which has yet to render":       func(w *world) { w.renderTime = map[graph.Key]time.Duration{b: 2 * time.Hour} },
		"whose state cannot be read": func(w *world) {
			w.states[b].loadError = errors.New("timeout")
			w.restart()
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := start(t, twoFolders)
			a := w.create(platformKey("a"))
			w.create(b, func(sync *croftv1.Sync) { sync.Spec.Source.Git.URL += ".git" })
			stop(w)
			w.push(moveWeb)
			w.wantReason(a, croftv1.ReasonWaiting, "Sync oil/b", name)
			w.run(time.Hour)
			w.wantReason(a, croftv1.ReasonAwaitingApproval, "Sync oil/b")
			w.wantImage("web", "v1")
			w.approve(a)
			w.wantImage("web", "")
		})
	}
}

func TestAPeerThatCannotHaveReceivedAnObjectHoldsNoDelete(t *testing.T) {
	b := graph.Key{Namespace: "oil", Name: "b"}
	for name, c := range map[string]struct{ before, with func(*world) }{
		"it was broken before":    {before: func(w *world) { w.push(files{"b/broken.json": "{"}) }},
		"it was suspended before": {before: func(w *world) { w.edit(b, func(sync *croftv1.Sync) { sync.Spec.Suspend = true }) }},
		"it may not write there": {with: func(w *world) {
			w.powerless[identity.Account("oil", "default")] = true
			w.commit(files{"b/broken.json": "{"})
		}},
		"it follows another branch": {with: func(w *world) {
			w.update(b, func(sync *croftv1.Sync) { sync.Spec.Source.Git.Branch, sync.Spec.Source.Path = "next", "missing" })
		}},
	} {
		t.Run(name, func(t *testing.T) {
			w := start(t, twoFolders)
			a := w.create(platformKey("a"))
			w.create(b)
			for _, step := range []func(*world){c.before, c.with} {
				if step != nil {
					step(w)
				}
			}
			w.push(files{"a/web.json": ""})
			w.wantImage("web", "")
			w.wantReason(a, ready)
		})
	}
}

func TestADeleteThatWaitsDoesNotGoAheadWithItsSyncsRename(t *testing.T) {
	w := start(t, twoFolders)
	w.commit(files{"root/a.json": syncFile(platformKey("a"), "a")})
	root := w.create(platformKey("root"))
	w.create(platformKey("b"))
	w.push(files{"a/web.json": "", "b/web.json": appFile("web", "v1"), "b/broken.json": "{"})
	w.push(files{"root/a.json": syncFile(platformKey("renamed"), "a")})
	w.run(time.Hour)
	w.wantImage("web", "v1")
	w.wantReason(root, croftv1.ReasonAwaitingApproval, "platform/b")

	uid := w.objects[appRef("web")].uid
	w.push(files{"b/broken.json": ""})
	want(w, "the UID", w.objects[appRef("web")].uid, uid)
	want(w, "whether the old Sync is gone", w.syncs[platformKey("a")] == nil, true)
	w.wantReason(root, ready)
}

func TestDeletingMostOfASyncIsHeldThroughARestart(t *testing.T) {
	first, gone := files{"shop/a.json": appFile("a", "v1")}, files{}
	for _, app := range []string{"b", "c", "d"} {
		first["shop/"+app+".json"], gone["shop/"+app+".json"] = appFile(app, "v1"), ""
	}
	w := start(t, first)
	shop := w.create(platformKey("shop"))
	w.push(gone)
	w.wantReason(shop, croftv1.ReasonAwaitingApproval, "3 of the Sync's 4 objects")
	held := w.syncs[shop].Status.Pending.ID
	w.restart()
	w.run(time.Hour)
	w.wantImage("d", "v1")
	want(w, "the plan", w.syncs[shop].Status.Pending.ID, held)
	w.approve(shop)
	w.wantImage("d", "")
	w.wantReason(shop, ready)
}

func TestASyncThatDoesNotPruneForgetsWhatItDrops(t *testing.T) {
	w := start(t, twoFolders)
	a := w.create(platformKey("a"), func(sync *croftv1.Sync) { sync.Spec.Prune = new(false) })
	w.push(files{"a/web.json": ""})
	w.edit(a, func(sync *croftv1.Sync) { sync.Spec.Prune = nil })
	w.wantImage("web", "v1")
	w.wantReason(a, ready)
}

func TestDeletingASyncTakesItsObjectsOnlyIfItSaysSo(t *testing.T) {
	cascade := func(sync *croftv1.Sync) { sync.Spec.DeletionPolicy = croftv1.DeletionDelete }
	for name, c := range map[string]struct {
		change             func(*croftv1.Sync)
		wantImage, wantRun string
	}{
		"Keep":                   {func(*croftv1.Sync) {}, "v1", ""},
		"Delete":                 {cascade, "", "v1"},
		"Delete while suspended": {func(sync *croftv1.Sync) { sync.Spec.DeletionPolicy, sync.Spec.Suspend = croftv1.DeletionDelete, true }, "v1", ""},
	} {
		t.Run(name, func(t *testing.T) {
			w := start(t, files{"a/web.json": appFile("web", "v1"), "a/hook.json": appFile("backup", "v1", `"helm.sh/hook":"pre-delete"`)})
			a, ran := w.create(platformKey("a")), ""
			w.onDelete = func(_ graph.Key, live *object) {
				if live.Name == "web" {
					ran = imageOf(string(w.objects[appRef("backup")].json))
				}
			}
			w.update(a, c.change)
			w.deleteSync(a)
			w.settle()
			want(w, "whether the Sync is gone", w.syncs[a] == nil, true)
			want(w, "the hook before the delete", ran, c.wantRun)
			w.wantImage("web", c.wantImage)
		})
	}
}

// withWipeHook has a child of the root whose delete would run a hook.
var withWipeHook = files{
	"root/a.json": appFile("a", "v1"), "root/shop.json": syncFile(platformKey("shop"), "shop"),
	"shop/web.json": appFile("web", "v1"), "shop/hook.json": appFile("wipe", "v1", `"helm.sh/hook":"pre-delete"`),
}

// forbidWipe fails the test if the hook's object is there, or is ever deleted.
func (w *world) forbidWipe() (check func()) {
	w.onDelete = func(_ graph.Key, live *object) { want(w, "whether the hook has run", live.Name == "wipe", false) }
	return func() { want(w, "whether the hook has run", w.objects[appRef("wipe")] != nil, false) }
}

func TestARenamedSyncRunsNoDeleteHookWhenItVanishesDuringAPass(t *testing.T) {
	t.Parallel()
	for seed := range uint64(200) {
		w := newWorld(t, seed)
		w.overlapRate = 0.5
		w.commit(withWipeHook)
		w.create(platformKey("root"))
		noWipe := w.forbidWipe()
		w.push(files{"root/shop.json": syncFile(platformKey("renamed"), "shop")})
		w.settle()
		want(w, "whether the old Sync is gone", w.syncs[platformKey("shop")] == nil, true)
		noWipe()
	}
}

func TestAParentThatIsRenamedWithItsChildRunsNoDeleteHook(t *testing.T) {
	for name, held := range map[string]files{"a child": {"shop/child.json": syncFile(platformKey("web"), "web")}, "only the hook": {}} {
		t.Run(name, func(t *testing.T) {
			content := files{"web/web.json": appFile("web", "v1")}
			maps.Copy(content, withWipeHook)
			maps.Copy(content, held)
			delete(content, "shop/web.json")
			w := start(t, content)
			w.create(platformKey("root"))
			noWipe := w.forbidWipe()
			renamed := files{"root/shop.json": syncFile(platformKey("renamed"), "shop")}
			if len(held) > 0 {
				renamed["shop/child.json"] = syncFile(platformKey("web2"), "web")
			}
			w.push(renamed)
			w.settle()
			want(w, "whether the old Syncs are gone", w.syncs[platformKey("shop")] == nil && w.syncs[platformKey("web")] == nil, true)
			noWipe()
		})
	}
}

func TestADeletedSyncWaitsForASuccessorThatIsStillRendering(t *testing.T) {
	for name, test := range map[string]struct {
		path       string
		renderTime time.Duration
		kept       bool
	}{
		"it takes the objects": {"shop", time.Minute, true},
		"it wants others":      {"other", time.Minute, false},
		"it never renders":     {"shop", 24 * time.Hour, false},
	} {
		t.Run(name, func(t *testing.T) {
			content := files{"other/a.json": appFile("a", "v1")}
			maps.Copy(content, withWipeHook)
			w := start(t, content)
			old := w.create(platformKey("shop"), func(sync *croftv1.Sync) { sync.Spec.DeletionPolicy = croftv1.DeletionDelete })
			var deleted []string
			w.onDelete = func(_ graph.Key, live *object) { deleted = append(deleted, live.Name) }
			w.renderTime = map[graph.Key]time.Duration{platformKey("renamed"): test.renderTime}
			w.create(platformKey("renamed"), func(sync *croftv1.Sync) { sync.Spec.Source.Path = croftv1.SourcePath(test.path) })
			w.deleteSync(old)
			// It happened while no controller ran.
			w.syncs[old].DeletionTimestamp.Time = w.now().Add(-time.Hour)
			w.syncs[platformKey("renamed")].CreationTimestamp.Time = w.now().Add(-time.Hour)
			w.settle()
			w.wantReason(old, croftv1.ReasonDeleting, "may pass to Sync platform/renamed")
			w.run(6 * time.Minute)
			want(w, "whether the old Sync is gone", w.syncs[old] == nil, true)
			want(w, "whether the object is kept", !slices.Contains(deleted, "web"), test.kept)
			want(w, "whether the hook has run", slices.Contains(deleted, "wipe") || w.objects[appRef("wipe")] != nil, !test.kept)
		})
	}
}

func TestADeletedParentWaitsForTheChildrenOfItsSuccessor(t *testing.T) {
	t.Parallel()
	for seed := range uint64(200) {
		w, approval := newWorld(t, seed), []croftv1.ApprovalMode{"", croftv1.ApprovalManual}[seed%2]
		w.overlapRate = 0.8
		w.commit(withWipeHook)
		w.commit(files{"old/a.json": syncFile(platformKey("old-shop"), "shop"), "new/a.json": syncFile(platformKey("new-shop"), "shop")})
		old := w.create(platformKey("old"), func(sync *croftv1.Sync) { sync.Spec.DeletionPolicy = croftv1.DeletionDelete })
		w.settle()
		noWipe, uid := w.forbidWipe(), w.objects[appRef("web")].uid
		w.renderTime = map[graph.Key]time.Duration{platformKey("new"): time.Minute, platformKey("new-shop"): time.Minute}
		successor := w.create(platformKey("new"), func(sync *croftv1.Sync) { sync.Spec.Approval = approval })
		w.deleteSync(old)
		// The new child is still rendering, and after a restart waits for its parent's source.
		if w.run(time.Minute); seed%4 == 0 {
			w.restart()
		}
		w.run(10 * time.Minute)
		if approval == croftv1.ApprovalManual {
			w.wantReason(old, croftv1.ReasonDeleting, "platform/new-shop, which Sync platform/new holds back")
			w.approve(successor)
			w.run(10 * time.Minute)
		}
		want(w, "whether the old Sync is gone", w.syncs[old] == nil, true)
		want(w, "the UID of the object", w.objects[appRef("web")].uid, uid)
		noWipe()
	}
}

func TestADeletedSyncDoesNotWaitForAPeerThatIsStuck(t *testing.T) {
	w := start(t, withWipeHook)
	w.create(platformKey("root"))
	w.commit(files{"other/a.json": appFile("b", "v1")})
	other := w.create(platformKey("other"), func(sync *croftv1.Sync) { sync.Spec.DeletionPolicy = croftv1.DeletionDelete })
	w.edit(platformKey("shop"), func(sync *croftv1.Sync) { sync.Spec.Source.Path = "elsewhere" })
	w.wantReason(platformKey("shop"), croftv1.ReasonWaiting, "differ from those")
	w.restart()
	w.deleteSync(other)
	w.settle()
	want(w, "whether it is gone", w.syncs[other] == nil, true)
}

func TestNoDeleteHookRunsWhileASuccessorsStateCannotBeRead(t *testing.T) {
	w := start(t, withWipeHook)
	old := w.create(platformKey("shop"), func(sync *croftv1.Sync) { sync.Spec.DeletionPolicy = croftv1.DeletionDelete })
	successor := w.create(platformKey("renamed"), func(sync *croftv1.Sync) { sync.Spec.Source.Path = "shop" })
	noWipe := w.forbidWipe()
	// The successor has taken the objects, and the controller stops before the old Sync is finalized.
	w.deleteSync(old)
	w.objects[appRef("web")].holder, w.states[successor].loadError = successor, errors.New("timeout")
	w.restart()
	w.settle()
	noWipe()
	w.wantReason(old, croftv1.ReasonDeleting, "platform/renamed")
	w.states[successor].loadError = nil
	w.run(time.Hour)
	want(w, "whether the old Sync is gone", w.syncs[old] == nil, true)
	noWipe()
}

func TestDeletingASyncHoldsAProtectedObjectForApproval(t *testing.T) {
	claim := manifest.Ref{Kind: "PersistentVolumeClaim", Namespace: "shop", Name: "data"}
	w := start(t, files{"a/data.json": `{"apiVersion":"v1","kind":"PersistentVolumeClaim","metadata":{"name":"data","namespace":"shop"}}`})
	a := w.create(platformKey("a"), func(sync *croftv1.Sync) { sync.Spec.DeletionPolicy = croftv1.DeletionDelete })
	w.deleteSync(a)
	w.run(time.Hour)
	w.wantReason(a, croftv1.ReasonAwaitingApproval, claim.String())
	w.approve(a)
	want(w, "whether both are gone", w.syncs[a] == nil && w.objects[claim] == nil, true)
}

func TestAChildKeepsItsClustersNameThroughARestart(t *testing.T) {
	for name, then := range map[string]func(*world){
		"with its parent":                  func(*world) {},
		"with its parent suspended":        func(w *world) { w.suspend(platformKey("root"), true) },
		"with its parent cut off from Git": func(w *world) { w.unreachable[repoURL] = true },
		"without its parent":               func(w *world) { w.removeSync(platformKey("root")) },
	} {
		t.Run(name, func(t *testing.T) {
			w := start(t, files{
				"root/web.json": syncFile(platformKey("web"), "web"), "web/web.json": appFile("web", "v1"),
				"web/eu.json": appFile("eu", "v1", `"croft.dev/clusters":"eu-1"`), "web/else.json": appFile("else", "v1", `"croft.dev/clusters":"default"`),
			})
			w.create(platformKey("root"), func(sync *croftv1.Sync) { sync.Annotations[croftv1.ClusterAnnotation] = "eu-1" })
			w.wantImage("eu", "v1")
			then(w)
			writes := w.writes
			for range 5 {
				w.restart()
				w.run(time.Minute)
			}
			want(w, "the number of writes", w.writes, writes)
			w.wantImage("else", "")
		})
	}
}

func TestARollbackDeletesNothingThatWaitsForAPeer(t *testing.T) {
	w := start(t, twoFolders)
	a := w.create(platformKey("a"), autoRollback)
	w.create(platformKey("b"))
	w.push(files{"a/web.json": "", "b/web.json": appFile("web", "v1"), "b/broken.json": "{"})
	w.push(files{"a/a.json": appFile("a", badImage)})
	w.run(time.Hour)
	w.wantImage("a", "v1")
	w.wantImage("web", "v1")
	w.wantReason(a, croftv1.ReasonAwaitingApproval, "platform/b")
}

func TestApprovingAReleaseDoesNotEndTheWaitForAPeer(t *testing.T) {
	for name, move := range map[string]files{
		"one that is broken":           {"a/web.json": "", "b/web.json": appFile("web", "v1"), "b/broken.json": "{"},
		"a child of that very release": {"a/web.json": "", "c/web.json": appFile("web", "v1"), "a/c.json": syncFile(platformKey("c"), "c")},
	} {
		t.Run(name, func(t *testing.T) {
			w := start(t, twoFolders)
			a := w.create(platformKey("a"))
			w.create(platformKey("b"))
			w.edit(a, manual)
			uid := w.objects[appRef("web")].uid
			w.push(move)
			w.approve(a)
			w.push(files{"b/broken.json": ""})
			w.wantImage("web", "v1")
			want(w, "the UID", w.objects[appRef("web")].uid, uid)
			w.wantReason(a, ready)
		})
	}
}

func TestAPlanForApprovalShowsNoDeleteOfWhatHasOnlyMoved(t *testing.T) {
	w := start(t, twoFolders)
	a := w.create(platformKey("a"))
	w.create(platformKey("b"), func(sync *croftv1.Sync) { sync.Spec.Source.Git.Branch = "main" })
	w.edit(a, manual)
	w.commit(moveWeb)
	w.ask(a, croftv1.RequestedAtAnnotation, "now")
	want(w, "the number of deletes", w.syncs[a].Status.Pending.DeleteCount, 0)
}

func TestAChildWhoseStateCannotBeReadIsNotPruned(t *testing.T) {
	child := platformKey("db")
	w := start(t, files{"root/a.json": appFile("a", "v1"), "root/db.json": syncFile(child, "db"), "db/db.json": appFile("db", "v1", `"croft.dev/prune":"confirm"`)})
	root := w.create(platformKey("root"))
	w.states[child].loadError = errors.New("timeout")
	w.restart()
	w.push(files{"root/db.json": ""})
	w.run(time.Hour)
	w.wantReason(root, croftv1.ReasonWaiting, "what Sync platform/db would take")
	w.states[child].loadError = nil
	w.run(time.Hour)
	w.wantReason(root, croftv1.ReasonAwaitingApproval, "Deployment shop/db")
	w.wantImage("db", "v1")
}

func TestASyncWhoseStateCannotBeReadHoldsOnlyTheDeletesThatItCouldWant(t *testing.T) {
	w := start(t, twoFolders)
	a := w.create(platformKey("a"), func(sync *croftv1.Sync) { sync.Spec.DeletionPolicy = croftv1.DeletionDelete })
	b := w.create(graph.Key{Namespace: "oil", Name: "b"})
	w.states[b].loadError = errors.New("timeout")
	w.deleteSync(a)
	w.restart()
	w.settle()
	w.wantReason(a, croftv1.ReasonDeleting, "oil/b")
	w.powerless[identity.Account("oil", "default")] = true
	w.restart()
	w.settle()
	w.wantImage("web", "")
}

func TestAnObjectThatIsPrunedLastIsNamedWhileItWaits(t *testing.T) {
	w := start(t, files{"a/a.json": appFile("a", "v1"), "a/old.json": appFile("old", "v1", `"argocd.argoproj.io/sync-options":"PruneLast=true"`)})
	a := w.create(platformKey("a"))
	w.push(files{"a/a.json": appFile("a", badImage), "a/old.json": ""})
	w.wantImage("old", "v1")
	w.wantCondition(a, croftv1.ConditionApplied, "True", "Deployment shop/old is pruned last")
	w.push(files{"a/a.json": appFile("a", "v2")})
	w.wantImage("old", "")
}
