// Package controller puts tenancy, admission and delivery together in one process.
package controller

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"os"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	managerconfig "sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	croftv1 "github.com/croft-dev/croft/api/v1"
	"github.com/croft-dev/croft/internal/admission"
	"github.com/croft-dev/croft/internal/config"
	"github.com/croft-dev/croft/internal/delivery"
	"github.com/croft-dev/croft/internal/fleet"
	"github.com/croft-dev/croft/internal/kube"
	"github.com/croft-dev/croft/internal/push"
	"github.com/croft-dev/croft/internal/render"
	"github.com/croft-dev/croft/internal/source"
	"github.com/croft-dev/croft/internal/tenancy"
)

// Options configure one instance.
type Options struct {
	// Namespace holds the instance's state.
	Namespace string
	// WatchNamespaces limits the instance to the Syncs of these namespaces, and leaves tenancy to the cluster-wide one.
	WatchNamespaces []string
	// ClusterName is what objects that name their clusters are matched against.
	ClusterName string
	// AllowLoopback lets tenants' sources reach loopback addresses.
	AllowLoopback bool
	Mirrors       source.Mirrors
	// Limits that are left zero are the defaults.
	SourceLimits source.Limits
	RenderLimits render.Limits
	// PushAddress serves push webhooks of up to PushBytes. Empty means off.
	PushAddress string
	PushBytes   int64

	LeaderElection bool
	InPod          bool
	WebhookAddress string
	WebhookURL     string
	// HealthAddress serves /healthz and /readyz. Empty means off.
	HealthAddress string
	// MetricsAddress serves /metrics. Empty means off.
	MetricsAddress string
	Log            logr.Logger
}

// RunningInPod reports whether a kubelet started this process.
func RunningInPod() bool {
	_, err := os.Stat("/var/run/secrets/kubernetes.io/serviceaccount/token")
	return err == nil && os.Getenv("KUBERNETES_SERVICE_HOST") != ""
}

// Run runs an instance until ctx ends.
func Run(ctx context.Context, cluster *rest.Config, options Options) error {
	ctx = logr.NewContext(ctx, options.Log)
	mgr, err := newManager(ctx, cluster, options)
	if err != nil {
		return err
	}
	settings, err := config.Follow(mgr, options.Namespace)
	if err != nil {
		return err
	}
	if options.hasTenancy() {
		guard := tenancy.NewGuard()
		webhooks := admission.Options{Namespace: options.Namespace, Address: options.WebhookAddress, URL: options.WebhookURL, InPod: options.InPod}
		if err := tenancy.Setup(ctx, mgr, options.Namespace, guard, settings); err != nil {
			return err
		}
		if err := admission.Setup(ctx, mgr, webhooks, guard); ctx.Err() != nil {
			return nil // It was stopped while starting.
		} else if err != nil {
			return err
		}
	}
	var pushes *push.Receiver
	if options.PushAddress != "" {
		pushes = push.NewReceiver(options.PushAddress, cmp.Or(options.PushBytes, push.DefaultMaxBytes))
		if err := mgr.Add(pushes); err != nil {
			return err
		}
	}
	var board *fleet.Board
	if len(options.WatchNamespaces) == 0 {
		board = fleet.NewBoard()
		if err := fleet.Setup(ctx, mgr, options.Namespace, board); err != nil {
			return err
		}
	}
	renderer := render.NewPool(cmp.Or(options.RenderLimits, render.DefaultLimits))
	defer renderer.Close()
	err = delivery.Setup(mgr, delivery.Options{
		Namespace: options.Namespace, WatchNamespaces: options.WatchNamespaces, ClusterName: options.ClusterName, Renderer: renderer, Pushes: pushes, Board: board,
		Fetcher: source.Fetcher{Mirrors: options.Mirrors, AllowLoopback: options.AllowLoopback, Limits: cmp.Or(options.SourceLimits, source.DefaultLimits)},
	})
	if err := errors.Join(err, mgr.AddHealthzCheck("ping", healthz.Ping), mgr.AddReadyzCheck("ping", healthz.Ping)); err != nil {
		return err
	}
	return mgr.Start(ctx)
}

func (o Options) hasTenancy() bool { return len(o.WatchNamespaces) == 0 }

func newManager(ctx context.Context, cluster *rest.Config, options Options) (manager.Manager, error) {
	return manager.New(kube.Unthrottled(cluster), manager.Options{
		Scheme: kube.Scheme, Logger: options.Log,
		BaseContext: func() context.Context { return context.WithoutCancel(ctx) },
		Cache:       cache.Options{DefaultTransform: cache.TransformStripManagedFields(), ByObject: cacheRules(options), SyncPeriod: new(time.Duration(0))},
		Controller:  managerconfig.Controller{SkipNameValidation: new(true)},
		Metrics:     metricsserver.Options{BindAddress: cmp.Or(options.MetricsAddress, "0")},

		HealthProbeBindAddress: options.HealthAddress,

		LeaderElection: options.LeaderElection, LeaderElectionID: "croft", LeaderElectionNamespace: options.Namespace,
		LeaderElectionReleaseOnCancel: true,
	})
}

func cacheRules(options Options) map[client.Object]cache.ByObject {
	if options.hasTenancy() {
		rules := tenancy.CacheRules()
		maps.Copy(rules, admission.CacheRules())
		return rules
	}
	watched := map[string]cache.Config{}
	for _, namespace := range options.WatchNamespaces {
		watched[namespace] = cache.Config{}
	}
	return map[client.Object]cache.ByObject{&croftv1.Sync{}: {Namespaces: watched}, &croftv1.SyncSet{}: {Namespaces: watched}}
}
