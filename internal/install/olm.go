package install

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/croft-dev/croft/internal/config"
	"github.com/croft-dev/croft/internal/identity"
	"github.com/croft-dev/croft/internal/kube"
	"github.com/croft-dev/croft/internal/manifest"
)

// Complete applies what an OLM bundle cannot hold: the admission policies, and the CRD's pointer to a cluster-wide instance.
// controller is the instance's own configuration, from which it acts as its platform account.
func Complete(ctx context.Context, controller *rest.Config, options Options) error {
	asPlatform := rest.CopyConfig(controller)
	asPlatform.Impersonate = rest.ImpersonationConfig{UserName: string(identity.Account(options.Namespace, identity.PlatformAccount))}
	c, err := kube.NewClient(asPlatform)
	if err != nil {
		return err
	}
	options.Values = Set(options.Values, "shared", true)
	objects, err := Objects(options)
	if err != nil {
		return err
	}
	policies := slices.DeleteFunc(objects, func(object manifest.Object) bool { return object.Group != admissionGroup })
	if err := applyAll(ctx, c, policies); err != nil {
		return err
	}
	// An OperatorGroup can be narrowed, and then the pointer must go.
	annotations := fmt.Sprintf(`{%q:null,%q:null}`, config.NamespaceAnnotation, config.ConfigAnnotation)
	if len(options.WatchNamespaces) == 0 {
		annotations = fmt.Sprintf(`{%q:%q,%q:%q}`, config.NamespaceAnnotation, options.Namespace, config.ConfigAnnotation, options.Values["configMapName"])
	} else if found, err := survey(ctx, c); err != nil || found.has(found.main) {
		return err
	} else if found.main == options.Namespace {
		if err := revokeGuarded(ctx, c); err != nil {
			return err
		}
	}
	return c.Patch(ctx, config.SyncCRD(), client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"annotations":`+annotations+`}}`)))
}
