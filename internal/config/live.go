package config

import (
	"context"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/manager"
)

// Live follows the ConfigMap, on every replica. While that is invalid it keeps the last good settings.
type Live struct {
	informer cache.Controller
	loaded   chan struct{}

	mu        sync.Mutex
	current   Config
	listeners []func()
}

// Follow adds a Live to a manager. An invalid ConfigMap is logged, and gets an event.
func Follow(mgr manager.Manager, namespace string) (*Live, error) {
	clients, err := kubernetes.NewForConfigAndClient(mgr.GetConfig(), mgr.GetHTTPClient())
	if err != nil {
		return nil, err
	}
	live, events := &Live{loaded: make(chan struct{})}, mgr.GetEventRecorder("croft")
	load := func(object any) {
		source := object.(*corev1.ConfigMap)
		config, err := FromData(source.Data)
		if err != nil {
			mgr.GetLogger().Error(err, "keeping the last good settings", "configMap", namespace+"/"+Name)
			events.Eventf(source, nil, corev1.EventTypeWarning, "InvalidConfig", "Load", "keeping the last good settings: %.900s", err.Error())
			return
		}
		live.set(config)
	}
	_, live.informer = cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: cache.NewListWatchFromClient(clients.CoreV1().RESTClient(), "configmaps", namespace, fields.OneTermEqualSelector("metadata.name", Name)),
		ObjectType:    &corev1.ConfigMap{},
		Handler: cache.ResourceEventHandlerFuncs{
			AddFunc: load, UpdateFunc: func(_, object any) { load(object) }, DeleteFunc: func(any) { live.set(Config{}) },
		},
	})
	return live, mgr.Add(live)
}

// Get waits for the first look at the ConfigMap, so that nobody acts on defaults that it overrides.
func (l *Live) Get(ctx context.Context) (Config, error) {
	select {
	case <-l.loaded:
	case <-ctx.Done():
		return Config{}, ctx.Err()
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.current, nil
}

// OnChange has a function called after each reload.
func (l *Live) OnChange(listener func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.listeners = append(l.listeners, listener)
}

func (l *Live) set(config Config) {
	l.mu.Lock()
	l.current = config
	listeners := l.listeners
	l.mu.Unlock()
	for _, listener := range listeners {
		listener()
	}
}

// NeedLeaderElection is false, so that followers have the settings too.
func (*Live) NeedLeaderElection() bool { return false }

// Start follows the ConfigMap until ctx ends.
func (l *Live) Start(ctx context.Context) error {
	go func() {
		if cache.WaitForCacheSync(ctx.Done(), l.informer.HasSynced) {
			close(l.loaded)
		}
	}()
	l.informer.RunWithContext(ctx)
	return nil
}
