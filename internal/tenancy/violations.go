package tenancy

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	croftv1 "github.com/croft-dev/croft/api/v1"
	"github.com/croft-dev/croft/internal/audit"
	"github.com/croft-dev/croft/internal/rules"
)

const (
	maxViolations = 50
	// auditDelay gathers the changes to a tenant's namespaces into one audit.
	auditDelay = time.Second
	// auditInterval applies only while violations stand or can arise. Under enforced rules a clean tenant stays clean.
	auditInterval = time.Minute
)

// inspector writes status.violations. It has its own queue, so that a slow audit delays nobody's access.
type inspector struct {
	cached  client.Client
	auditor *audit.Auditor
}

func setupInspector(mgr manager.Manager) error {
	auditor, err := audit.New(mgr.GetConfig())
	if err != nil {
		return err
	}
	soon := func(queue requestQueue, namespaces ...client.Object) {
		for _, namespace := range namespaces {
			if tenant := namespace.GetAnnotations()[croftv1.MemberOfAnnotation]; tenant != "" {
				queue.AddAfter(requestFor(tenant), auditDelay)
			}
		}
	}
	return builder.ControllerManagedBy(mgr).Named("violations").
		Watches(&corev1.Namespace{}, handler.Funcs{
			CreateFunc: func(_ context.Context, e event.CreateEvent, queue requestQueue) { soon(queue, e.Object) },
			UpdateFunc: func(_ context.Context, e event.UpdateEvent, queue requestQueue) {
				soon(queue, e.ObjectOld, e.ObjectNew)
			},
			DeleteFunc: func(_ context.Context, e event.DeleteEvent, queue requestQueue) { soon(queue, e.Object) },
		}, builder.WithPredicates(predicate.Or[client.Object](predicate.LabelChangedPredicate{}, predicate.AnnotationChangedPredicate{}))).
		Complete(&inspector{cached: mgr.GetClient(), auditor: auditor})
}

func (i *inspector) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	tenant, members := &croftv1.Tenant{}, &corev1.NamespaceList{}
	if err := i.cached.Get(ctx, request.NamespacedName, tenant); err != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	if err := i.cached.List(ctx, members, client.MatchingFields{memberOfIndex: tenant.Name}); err != nil {
		return reconcile.Result{}, err
	}
	slices.SortFunc(members.Items, func(a, b corev1.Namespace) int { return cmp.Compare(a.Name, b.Name) })
	var all []croftv1.Violation
	for _, namespace := range members.Items {
		if namespace.DeletionTimestamp != nil {
			continue
		}
		found, err := i.auditor.Namespace(ctx, &namespace, rules.Of(&namespace))
		if err != nil {
			return reconcile.Result{}, err
		}
		all = append(all, found...)
	}
	if err := i.write(ctx, tenant, all); err != nil || len(all) == 0 && tenant.Spec.Rules.Mode != croftv1.ModeWarn {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	return reconcile.Result{RequeueAfter: auditInterval}, nil
}

func (i *inspector) write(ctx context.Context, tenant *croftv1.Tenant, all []croftv1.Violation) error {
	shown := all[:min(len(all), maxViolations)]
	if slices.Equal(shown, tenant.Status.Violations) && len(all) == int(tenant.Status.ViolationCount) {
		return nil
	}
	patch, _ := json.Marshal(map[string]map[string]any{"status": {"violations": shown, "violationCount": len(all)}}) // Plain data cannot fail to encode.
	return i.cached.Status().Patch(ctx, tenant, client.RawPatch(types.MergePatchType, patch))
}
