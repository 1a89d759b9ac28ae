package proxy_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/dynamic/dynamicinformer"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	. "github.com/croft-dev/croft/internal/testbed"
)

// informers follows ConfigMaps in all namespaces: by an informer, and by a paged list and a retrying watch from its version, as Argo CD does.
func informers(t *testing.T, proxy *rest.Config) {
	robot, tenant, prod := robotOf(t, proxy)
	_, foreign := bed.NewTenant(t, "")
	add := func(namespace string) {
		bed.Apply(t, "{apiVersion: v1, kind: ConfigMap, metadata: {name: app, namespace: %s, labels: {app: x}}}", namespace)
	}
	add(prod)
	add(foreign)
	robot.sees(t, "configmaps -A -l app=x", "app")
	informer := dynamicinformer.NewFilteredDynamicInformer(dynamic.NewForConfigOrDie(robot.Config), corev1.SchemeGroupVersion.WithResource("configmaps"), "", 0, nil,
		func(options *metav1.ListOptions) { options.LabelSelector = "app=x" }).Informer()
	go informer.RunWithContext(t.Context())
	holds := func(keys ...string) {
		t.Helper()
		Eventually(t, func() error {
			return errors.Join(Equal("whether it has synced", informer.HasSynced(), true),
				Equal("the informer's keys", fmt.Sprint(slices.Sorted(slices.Values(informer.GetStore().ListKeys()))), fmt.Sprint(keys)))
		})
	}
	holds(prod + "/app")

	// This namespace comes into view between the list and the watch, with an object that is older than both.
	adopted := bed.NewNamespace(t)
	add(adopted)
	maps := kubernetes.NewForConfigOrDie(robot.Config).CoreV1().ConfigMaps("")
	listed, err := maps.List(t.Context(), metav1.ListOptions{LabelSelector: "app=x", Limit: 500})
	Must(t, errors.Join(err, Equal("the number listed", len(listed.Items), 1)))
	Must(t, Patch(t, bed.Client, Named[corev1.Namespace]("", adopted), fmt.Sprintf(`{"metadata":{"labels":{"croft.dev/tenant":%q}}}`, tenant)))
	holds(adopted+"/app", prod+"/app")
	watcher, err := watchtools.NewRetryWatcherWithContext(t.Context(), listed.ResourceVersion, &cache.ListWatch{WatchFunc: func(options metav1.ListOptions) (watch.Interface, error) {
		options.LabelSelector, options.TimeoutSeconds = "app=x", new(int64(2))
		return maps.Watch(t.Context(), options)
	}})
	Must(t, err)
	defer watcher.Stop()
	next := func(want string) {
		t.Helper()
		event := <-watcher.ResultChan()
		Must(t, Equal("the next event", fmt.Sprint(event.Type, " ", event.Object.(client.Object).GetNamespace()), want))
	}
	next("ADDED " + adopted)
	for _, namespace := range []string{foreign, prod} {
		Must(t, bed.Client.Delete(t.Context(), Named[corev1.ConfigMap](namespace, "app")))
	}
	next("DELETED " + prod)
	holds(adopted + "/app")
}
