package fleet

import (
	"context"
	"encoding/json"
	"net/http"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"

	croftv1 "github.com/croft-dev/croft/api/v1"
)

// secretWatch is a cache of some Secrets of one namespace.
type secretWatch struct {
	namespace string
	store     cache.Store
	informer  cache.Controller
}

// watchSecrets calls changed with each Secret that is selected, when it comes, changes or goes.
func watchSecrets(clients kubernetes.Interface, namespace string, narrow func(*metav1.ListOptions), changed func(*corev1.Secret)) *secretWatch {
	tell := func(object any) {
		if last, missed := object.(cache.DeletedFinalStateUnknown); missed {
			object = last.Obj
		}
		changed(object.(*corev1.Secret))
	}
	store, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: cache.NewFilteredListWatchFromClient(clients.CoreV1().RESTClient(), "secrets", namespace, narrow), ObjectType: &corev1.Secret{},
		Handler: cache.ResourceEventHandlerFuncs{AddFunc: tell, UpdateFunc: func(_, object any) { tell(object) }, DeleteFunc: tell},
	})
	return &secretWatch{namespace, store, informer}
}

func named(name string) func(*metav1.ListOptions) {
	return func(options *metav1.ListOptions) {
		options.FieldSelector = fields.OneTermEqualSelector("metadata.name", name).String()
	}
}

// get returns nil for a Secret that is not there. The result must not be changed.
func (w *secretWatch) get(name string) *corev1.Secret {
	object, _, _ := w.store.GetByKey(w.namespace + "/" + name)
	secret, _ := object.(*corev1.Secret)
	return secret
}

// Link is an agent's connection to its hub: one watch, and one kind of write.
type Link struct {
	ticket      Ticket
	clients     kubernetes.Interface
	assignments *secretWatch
}

// Dial follows the member's assignment until ctx ends, through any outage, and calls changed when there is another.
func Dial(ctx context.Context, credential Ticket, changed func()) (*Link, error) {
	config := credential.Config()
	// Naming a proxy function gives the link a connection of its own.
	config.Proxy = http.ProxyFromEnvironment
	clients, err := kubernetes.NewForConfig(rest.AddUserAgent(config, "agent"))
	if err != nil {
		return nil, err
	}
	watch := watchSecrets(clients, credential.Namespace, named(assignmentName(credential.Cluster)), func(*corev1.Secret) { changed() })
	go watch.informer.RunWithContext(ctx)
	return &Link{credential, clients, watch}, nil
}

// Assignment is the latest that the hub has published, or nil.
func (l *Link) Assignment() (*Assignment, error) {
	secret := l.assignments.get(assignmentName(l.ticket.Cluster))
	if secret == nil {
		return nil, nil
	}
	return decodeAssignment(secret.Data[assignmentKey])
}

// Report tells the hub how the member stands.
func (l *Link) Report(ctx context.Context, report croftv1.AgentReport) error {
	report.Seen = metav1.Now()
	patch, err := json.Marshal(croftv1.Cluster{Status: croftv1.ClusterStatus{Agent: &report}})
	if err != nil {
		return err
	}
	return l.clients.Discovery().RESTClient().Patch(types.MergePatchType).
		AbsPath("/apis", croftv1.Group, croftv1.GroupVersion.Version, "clusters", l.ticket.Cluster, "status").Body(patch).Do(ctx).Error()
}
