package controller

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	croftv1 "github.com/croft-dev/croft/api/v1"
	"github.com/croft-dev/croft/internal/delivery"
	"github.com/croft-dev/croft/internal/render"
	"github.com/croft-dev/croft/internal/source"
)

// setUpDelivery gives delivery's controllers a manager of their own, whose cache sees nothing outside the scope.
// The function that it returns runs them until ctx ends.
func (s *supervisor) setUpDelivery(ctx context.Context, terms terms) (run func() error, err error) {
	mgr, err := manager.New(s.mgr.GetConfig(), managerOptions(ctx, s.options.Log, terms.cacheRules()))
	if err != nil {
		return nil, err
	}
	options := delivery.Options{
		Namespace: s.options.Namespace, WatchNamespaces: terms.scope.Namespaces, ClusterName: s.options.ClusterName,
		Renderer: render.NewPool(terms.Limits.Render()), Pushes: s.pushes.receive(ctx, int64(terms.Limits.MaxPushSize)),
		Fetcher: source.Fetcher{Mirrors: terms.Mirrors, AllowLoopback: s.options.AllowLoopback, Limits: terms.Limits.Source()},
	}
	return func() error {
		defer options.Renderer.Close()
		return mgr.Start(ctx)
	}, delivery.Setup(mgr, options)
}

func (t terms) cacheRules() map[client.Object]cache.ByObject {
	rules := map[client.Object]cache.ByObject{}
	if t.scope.Namespaces != nil {
		watched := map[string]cache.Config{}
		for _, namespace := range t.scope.Namespaces {
			watched[namespace] = cache.Config{}
		}
		rules[&croftv1.Sync{}] = cache.ByObject{Namespaces: watched}
	}
	return rules
}
