package web_test

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	croftv1 "github.com/croft-dev/croft/api/v1"
	"github.com/croft-dev/croft/internal/sandbox"
	. "github.com/croft-dev/croft/internal/testbed"
)

const password = "correct-horse-battery"

// newShop applies testdata/shop to a namespace.
func newShop(t *testing.T, repo *Repo, namespace, api string) *croftv1.Sync {
	bed.Apply(t, "{apiVersion: v1, kind: Secret, metadata: {name: vars, namespace: %s}, stringData: {PASSWORD: %s}}", namespace, password)
	bed.Apply(t, "%s", repo.SyncYAML(namespace, "shop", ".", fmt.Sprintf("  drift: Report\n  vars: {HOST: %s.example.com, API: %s}\n  varsFrom: [{kind: Secret, name: vars}]", namespace, api)))
	return Named[croftv1.Sync](namespace, "shop")
}

func shopRepo(t *testing.T) *Repo {
	return NewRepo(t, Files{"shop.yaml": read(t, "testdata/shop/shop.yaml")})
}

func podOf(t *testing.T, namespace, app string) *corev1.Pod {
	var pods corev1.PodList
	Must(t, bed.Client.List(t.Context(), &pods, client.InNamespace(namespace), client.MatchingLabels{"app": app}))
	return &pods.Items[0]
}

func writeLog(t *testing.T, pod *corev1.Pod, line string) {
	Must(t, Patch(t, bed.Client, pod, describe(map[string]any{"metadata": map[string]any{"annotations": map[string]string{sandbox.LogAnnotation: pod.Annotations[sandbox.LogAnnotation] + "\n" + line}}})))
}

// tour is one browser's way through every page, with the tenant oil.
type tour struct {
	browser
	site string
	repo *Repo
	shop *croftv1.Sync
}

// everyPage also gives the picture in the README.
func everyPage(t *testing.T, site string) {
	bed.Apply(t, `{apiVersion: croft.dev/v1, kind: Tenant, metadata: {name: oil}, spec: {namespaces: {names: [oil-dev, oil-prod], max: 4}, quotas: [{name: main, hard: {pods: "40"}}],
  owners: [{kind: ServiceAccount, namespace: oil-prod, name: alice}], members: [{kind: ServiceAccount, namespace: oil-prod, name: bob}]}}`)
	bed.AwaitMember(t, "oil", "oil-dev")
	bed.AwaitMember(t, "oil", "oil-prod")
	r := tour{browser: newBrowser(t), site: site, repo: shopRepo(t)}
	r.shop = newShop(t, r.repo, "oil-prod", "1.4.2")
	bed.Await(t, newShop(t, r.repo, "oil-dev", "1.6.0"), croftv1.ReasonReady)
	bed.Await(t, r.shop, croftv1.ReasonReady)
	for _, step := range []func(){r.picture, r.object, r.logs, r.actions, r.badRelease, r.viewer, r.versions, r.freeze, r.longAndEmpty} {
		step()
	}
}

func (r tour) open(path string) {
	r.t.Helper()
	r.do(chromedp.Navigate(r.site + path))
}

func (r tour) openObject(kind, name string) {
	r.t.Helper()
	r.open("/syncs/oil-prod/shop")
	r.follow(fmt.Sprintf("#objects a.title[href*='kind=%s'][href*='&name=%s']", kind, name))
}

func (r tour) become(namespace, account string) {
	r.t.Helper()
	r.follow("#sign-out")
	r.signIn(namespace, account)
}

func (r tour) picture() {
	r.open("/?q=shop&tenant=oil")
	r.signIn("oil-prod", "alice")
	r.holds("location.search", "?q=shop&tenant=oil")
	r.follow("#tile-good")
	r.holds("location.search", "?q=shop&state=good&tenant=oil")
	r.follow("a[href='/syncs/oil-prod/shop']")
	// Each card stands below the one that leads to it, or owns it.
	r.holds(`[...document.querySelectorAll(".flow > li > ul > li > ul > li > ul > li > ul > li > .node .title")].map((pod) => pod.innerText.slice(0, 4)).sort()`, "api-,web-,web-")
	r.shows(".flow > li", "Ingress", "oil-prod.example.com", "ClusterIP 80/TCP", "2/2 ready", "web:2.8.1", "Running")
	r.shows("#hooks", "migrate", "1 migration applied")
	r.shows("#link", "Live")
	r.search("report")
	r.lacks("#objects", "Ingress", "settings")
	r.shows("#objects", "0 3 29 2 *")
}

func (r tour) object() {
	r.openObject("Secret", "database")
	r.shows("#object", "password: '***'", "It is as the active release says")
	r.lacks("body", password, "Y29ycmVjdC1ob3JzZS1iYXR0ZXJ5")
	r.openObject("Deployment.apps", "web")
	r.shows("#object", "shop.yaml:17", `"change", by test`, "It is as the active release says", "readyReplicas: 2", "connecting with ***", "ScalingReplicaSet")
	web := Named[appsv1.Deployment]("oil-prod", "web")
	Must(r.t, Patch(r.t, bed.Client, web, `{"spec":{"replicas":3}}`))
	r.shows("#difference", "-  replicas: 3", "+  replicas: 2")
	r.lacks("#difference", "-            cpu")
	r.shows("#canvas", "3/3 ready")
	r.look("object")
	r.follow("#objects-tab")
	r.shows("#drift", "Deployment oil-prod/web")
	r.shows("#objects", "drifted")
	Must(r.t, Patch(r.t, bed.Client, web, `{"spec":{"replicas":2}}`))
	r.lacks("#summary", "differ")
	r.holds("document.querySelectorAll('.title[href*=\"kind=Pod&name=web-\"]').length", "2")
}

func (r tour) logs() {
	r.openObject("Deployment.apps", "web")
	r.follow("#object-logs")
	r.shows("#link", "Following")
	r.holds("document.querySelector('#log').innerText.split('GET /cart').length", "3")
	writeLog(r.t, podOf(r.t, "oil-prod", "web"), "\x1b[31mrefused\x1b[0m "+markup)
	r.shows("#log", "refused "+markup, "connecting with ***")
	r.holds("[document.title, document.querySelectorAll('main img, main script').length]", "Logs of oil-prod/shop · Croft,0")
	r.lacks("#log", "catalogue", password)
	r.look("logs")
	r.search("<IMG" + kb.Enter)
	r.holds("[location.search, document.querySelector('#log').childElementCount, document.querySelector('mark')?.innerText]", "q=%3CIMG", ",1,<img")
	r.follow("#previous")
	r.shows("#log", "no earlier run")
}

func (r tour) actions() {
	pod := podOf(r.t, "oil-prod", "api")
	r.openObject("Pod", pod.Name)
	r.follow("#act")
	r.shows("h1", "Delete Pod "+pod.Name+"?")
	r.look("confirm")
	Must(r.t, bed.Alive(r.t, pod))
	r.follow("#confirm")
	r.shows(".toast", "is being deleted")
	r.lacks("#objects", pod.Name)
	r.openObject("CronJob.batch", "report")
	r.follow("#act")
	r.follow("#confirm")
	r.shows("#objects", "report-now-", "Succeeded")
	pod = podOf(r.t, "oil-prod", "web")
	r.openObject("Deployment.apps", "web")
	r.follow("#act")
	r.follow("#confirm")
	Eventually(r.t, func() error { return bed.Absent(r.t, pod) })
	r.follow("#releases-tab")
	const alice = "system:serviceaccount:oil-prod:alice "
	r.shows("#record", alice+"restarted Deployment oil-prod/web", alice+"ran CronJob oil-prod/report", alice+"deleted Pod oil-prod/api-")
	// A restart is no drift.
	bed.Await(r.t, r.shop, croftv1.ReasonReady)
	Must(r.t, Equal("the objects that have drifted", len(r.shop.Status.Drifted), 0))
}

func (r tour) badRelease() {
	r.follow("#objects-tab")
	r.lacks("#rollouts", "web")
	r.lacks("#objects", "old")
	r.look("healthy")
	Must(r.t, Patch(r.t, bed.Client, r.shop, `{"spec":{"vars":{"API":"1.5.0"}}}`))
	crashes := func() { r.shows("#troubles", "Pod api-", "CrashLoopBackOff", "exit code 1") }
	crashes()
	r.shows("h1", "Crash loop")
	r.shows("#rollouts", "api:1.5.0", "0 of 1 new ready", "1 new · 1 old")
	r.shows("#objects", "old · 1/1 ready", "3 restarts")
	r.look("sync")
	r.follow("#suspend")
	r.shows("h1", "Suspended")
	crashes()
	r.follow("#resume")
	r.repo.Commit(r.t, Files{"broken.yaml": "a: ["})
	r.follow("#sync")
	r.shows("h1", "Render failed")
	crashes()
	r.follow("#troubles .button")
	r.follow("#previous")
	r.shows("#log", "opening the catalogue")

	// What is live still works, and is not what the source says.
	bed.Push(r.t, r.repo, r.shop, Files{"broken.yaml": "# fixed\n", "shop.yaml": strings.Replace(read(r.t, "testdata/shop/shop.yaml"), "{CURRENCY: EUR}", "{no spaces: EUR}", 1)})
	r.follow("#objects-tab")
	r.shows("#troubles", "ConfigMap settings", "Refused", "a valid config key")
	r.follow("#releases-tab")
	r.shows("#history", "Superseded")
	r.follow("#changes-2")
	r.shows("#comparison", "-      - image: registry.example.com/oil/api:1.4.2", "+      - image: registry.example.com/oil/api:1.5.0")
	r.look("releases")
}

// viewer may read, but for Secrets, and do nothing.
func (r tour) viewer() {
	r.become("oil-prod", "bob")
	r.shows("#tenants", "oil", "failing")
	r.follow("a[href='/syncs/oil-prod/shop']")
	r.shows("#objects", "Pod", "1 not shown to you")
	r.lacks("main", "database", "Suspend", "Roll back")
	r.openObject("Deployment.apps", "web")
	r.shows("#live", "readyReplicas")
	r.lacks("main .heading", "Restart")
	r.follow("#object-logs")
	r.shows("#log", "GET /cart")
	r.follow("#releases-tab")
	r.follow("#compare")
	r.shows("#comparison", "no spaces")
	r.follow("nav a[href='/versions']")
	r.shows("#grids", "oil-dev", "1.6.0")
	r.follow("nav a[href='/freezes']")
	r.shows("main", "Only the platform can freeze")
	r.follow("nav a[href='/tenants']")
	r.follow("#tenants h2 a")
	r.shows(".rules", "Network isolation", "None")
	r.lacks("main .heading", "Freeze")
}

// versions lays out statuses that test/promotion has the controller write.
func (r tour) versions() {
	bed.Apply(r.t, `{apiVersion: croft.dev/v1, kind: Promotion, metadata: {name: api, namespace: oil-dev}, spec: {suspend: true, git: {url: %[1]q, secretRef: {name: git}},
  artifacts: [{name: api, image: registry.example.com/oil/api}], steps: [{path: envs/dev, sync: {name: shop}, soak: 30m}, {path: envs/prod, sync: {name: shop, namespace: oil-prod}, via: PullRequest}]}}
---
{apiVersion: croft.dev/v1, kind: SyncSet, metadata: {name: regions, namespace: oil-dev}, spec: {source: {git: {url: %[1]q}}, generators: [{list: [{name: eu}, {name: us}]}],
  rollout: [{selector: {matchLabels: {region: eu}}}, {approval: Manual, maxAtOnce: 2}],
  template: {metadata: {name: "flags-${item.name}", labels: {region: "${item.name}"}}, spec: {source: {path: .}, vars: {NAME: "${item.name}"}}}}}
---
{apiVersion: croft.dev/v1, kind: SyncSet, metadata: {name: previews, namespace: oil-dev}, spec: {suspend: true, source: {git: {url: %[1]q}}, generators: [{pullRequests: {}}], template: {spec: {source: {path: .}}}}}`,
		NewRepo(r.t, Files{"a.yaml": configMap(`"flags-${NAME}"`, "on")}).URL)
	const version = `"versions": [{"name": "api", "repository": "registry.example.com/oil/api", "version": "1.6.0"}]`
	for object, status := range map[client.Object]string{
		Named[croftv1.Promotion]("oil-dev", "api"): `"steps": [{"path": "envs/dev", "state": "Passed", ` + version + `},
			{"path": "envs/prod", "state": "Proposed", "pullRequest": {"number": 12, "url": "https://git.example.com/oil/shop/pulls/12"}, ` + version + `}]`,
		Named[croftv1.SyncSet]("oil-dev", "previews"): `"previews": [{"number": 7, "url": "javascript:alert(1)", "commit": "3f9a1c07be52", "since": "2020-01-01T00:00:00Z", "namespace": "oil-pr-7", "state": "Queued"}]`,
	} {
		bed.Await(r.t, object, croftv1.ReasonSuspended)
		Must(r.t, bed.Client.Status().Patch(r.t.Context(), object, client.RawPatch(types.MergePatchType, []byte(`{"status": {`+status+`}}`))))
	}
	bed.Apply(r.t, "%s", r.repo.SyncYAML(Namespace, "addons", ".", "  suspend: true"))
	r.become(Namespace, "croft-platform")
	r.follow("nav a[href='/versions']")
	r.do(chromedp.Focus(chromedp.CSS("#by-tenant")), chromedp.KeyEvent("oil"))
	r.holds("location.search", "?tenant=oil")
	r.holds(`[...document.querySelectorAll("#grids tr")].slice(0, 2).map((row) => [...row.cells].map((cell) => cell.innerText.match(/[-\w.]{3,}/)))`, "Image,oil-dev,oil-prod,api,1.6.0,1.5.0")
	r.shows("#promotions", "envs/dev", "Passed", "soaks 30m", "Pull request 12")
	r.shows("#stages", "Stage 1: region=eu", "1 of 1 ready", "needs approval · 2 at once", "0 of 1 ready")
	r.shows("#previews", "oil-pr-7", "Queued")
	r.holds("document.querySelectorAll('a[href^=javascript]').length", "0")
	r.look("versions")
}

func (r tour) freeze() {
	r.open("/tenants/oil")
	r.follow("#freeze")
	r.do(chromedp.SendKeys(chromedp.CSS("#reason"), "audit & <b>more"), chromedp.SendKeys(chromedp.CSS("#until"), "2h"))
	r.follow("#freeze")
	r.shows(".question", "audit & <b>more", "oil")
	r.follow("#confirm")
	r.shows("#active", "audit & <b>more", "by system:serviceaccount:"+Namespace+":croft-platform")
	r.look("freezes")
	r.open("/syncs/oil-prod/shop/releases")
	r.shows("#record", "croft-platform froze it")
	r.open("/freezes")
	r.follow("#active a[id^=lift-freeze-]")
	r.follow("#confirm")
	r.lacks("#active", "& <b>more")
}

func (r tour) longAndEmpty() {
	long := strings.Repeat("a-very-long-name-", 12) + "x"
	files, home := Files{"empty/README": "", "long/a.yaml": configMap(long, strings.Repeat("w", 500))}, "oil-dev"
	for i := range 70 {
		files["long/a.yaml"] += configMap(fmt.Sprint("many-", i), "x")
	}
	repo := NewRepo(r.t, files)
	for i := range 40 {
		bed.Apply(r.t, "%s", repo.SyncYAML(home, fmt.Sprint("idle-", i), "empty", "  suspend: true"))
	}
	bed.Apply(r.t, "%s", repo.SyncYAML(home, long[:59], "long", ""))
	r.open("/syncs/oil-dev/idle-0")
	r.shows("#objects", "It has applied nothing")
	r.look("empty")
	r.open("/syncs/oil-dev/" + long[:59])
	r.shows("#objects", long, "1–60 of 71")
	r.look("long")
	r.follow("#next-page")
	r.shows("#objects", "61–71 of 71")

	r.open("/?tenant=oil&q=idle+suspended")
	r.shows("#tree", "1–25 of 40")
	r.do(chromedp.EmulateViewport(375, 720))
	r.holds("document.querySelector('#tenants').offsetTop < 4 * innerHeight", "true")
	r.follow("#next-page")
	r.shows("#tree", "26–40 of 40")
	r.open("/?tenant=oil&q=VALID+config+key")
	r.holds("[...document.querySelectorAll('.row')].map((row) => row.pathname)", "/syncs/oil-prod/shop")
	r.lacks("#tree", "idle")
	r.open("/tenants")
	r.look("tenants")
	r.open("/clusters")
	r.look("clusters")

	// An open page does not outlive its token, and the next says why.
	r.become("oil-prod", "alice")
	r.shows("#link", "Live")
	Must(r.t, bed.Client.Delete(r.t.Context(), Named[corev1.ServiceAccount]("oil-prod", "alice")))
	Eventually(r.t, func() error {
		bed.Apply(r.t, "%s", repo.SyncYAML(home, "idle-0", Name("path"), "  suspend: true"))
		text, err := chromedp.Run(r, chromedp.Evaluate[string]("document.body.innerText"))
		return errors.Join(err, Mentions(text, "no longer accepts your token"))
	})
}

// aViewerWithNoTenant has only a RoleBinding.
func aViewerWithNoTenant(t *testing.T, site string) {
	_, namespace := team(t, "")
	sync := bed.NewSync(t, NewRepo(t, Files{"a.yaml": configMap("a", "x")}), namespace, ".", "")
	bed.Apply(t, `{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: guest, namespace: %[1]s}, roleRef: {kind: ClusterRole, name: view},
  subjects: [{kind: ServiceAccount, namespace: %[1]s, name: guest}]}`, namespace)
	guest := signedIn(t, site, namespace, "guest")
	Eventually(t, func() error {
		return Mentions(guest.visit("/", nil).Want(t, http.StatusOK).Stdout, sync.Name, "You are in no tenant")
	})
}
