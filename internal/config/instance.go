package config

import (
	"context"
	"fmt"
	"os"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	croftv1 "github.com/croft-dev/croft/api/v1"
)

// DefaultNamespace is where Croft is installed unless another is named.
const DefaultNamespace = "croft-system"

// The environment variables that name an instance's namespace and ConfigMap.
const (
	NamespaceVariable = "CROFT_NAMESPACE"
	ConfigVariable    = "CROFT_CONFIG"
)

// The annotations by which the Sync CRD names the main instance: the one that handles the namespaces with no croft.dev/instance.
const (
	NamespaceAnnotation = "croft.dev/instance-namespace"
	ConfigAnnotation    = "croft.dev/instance-config"
)

// SyncCRDName is the name of the CRD that carries those annotations.
const SyncCRDName = "syncs." + croftv1.Group

// Instance says where an instance is, and how that is known.
type Instance struct {
	Namespace, ConfigMap Setting
}

// SyncCRD is an empty object to read the Sync CRD's metadata into.
func SyncCRD() *metav1.PartialObjectMetadata {
	crd := &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Name: SyncCRDName}}
	crd.SetGroupVersionKind(apiextensionsv1.SchemeGroupVersion.WithKind("CustomResourceDefinition"))
	return crd
}

// Locate finds an instance's namespace and its ConfigMap, each on its own: by flag, which is empty if it was not given,
// then in the environment, then on the Sync CRD, then by default. With a nil cluster the CRD is not asked.
func Locate(ctx context.Context, cluster client.Reader, namespaceFlag, configFlag string) (Instance, error) {
	namespace := first("namespace", Setting{Value: namespaceFlag, From: "a flag"}, Setting{Value: os.Getenv(NamespaceVariable), From: "$" + NamespaceVariable})
	configMap := first("configMap", Setting{Value: configFlag, From: "a flag"}, Setting{Value: os.Getenv(ConfigVariable), From: "$" + ConfigVariable})
	crd := SyncCRD()
	if cluster != nil && (namespace.Value == "" || configMap.Value == "") {
		// A tenant's owner may not read CRDs.
		err := cluster.Get(ctx, client.ObjectKeyFromObject(crd), crd)
		if client.IgnoreNotFound(err) != nil && !apierrors.IsForbidden(err) && !meta.IsNoMatchError(err) {
			return Instance{}, fmt.Errorf("reaching the cluster: %w", err)
		}
	}
	annotated := func(key string) Setting {
		return Setting{Value: crd.Annotations[key], From: "annotation " + key + " of CRD " + SyncCRDName}
	}
	found := Instance{
		Namespace: first(namespace.Name, namespace, annotated(NamespaceAnnotation), Setting{Value: DefaultNamespace, From: FromDefault}),
		ConfigMap: first(configMap.Name, configMap, annotated(ConfigAnnotation), Setting{Value: Name, From: FromDefault}),
	}
	if err := checkName("the namespace from "+found.Namespace.From, found.Namespace.Value, validation.IsDNS1123Label); err != nil {
		return found, err
	}
	return found, checkName("the ConfigMap from "+found.ConfigMap.From, found.ConfigMap.Value, validation.IsDNS1123Subdomain)
}

func first(name string, candidates ...Setting) Setting {
	for _, candidate := range candidates {
		if candidate.Value != "" {
			candidate.Name = name
			return candidate
		}
	}
	return Setting{Name: name}
}
