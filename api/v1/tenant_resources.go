package v1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// ResourceOfLabel names the tenant from whose spec.resources an object comes.
const ResourceOfLabel = "croft.dev/resource-of"

// TenantResource is an object that is kept in a tenant's namespaces.
// +kubebuilder:validation:XValidation:rule="has(self.object) != has(self.copy)",message="give either object or copy"
type TenantResource struct {
	// Object is a namespaced object, with no namespace. In its text, $(croft.tenant)
	// and $(croft.namespace) stand for the tenant's name and the namespace's.
	// +kubebuilder:pruning:PreserveUnknownFields
	Object *runtime.RawExtension `json:"object,omitempty"`

	// Copy names an object outside every tenant, which is copied and followed.
	Copy *CopySource `json:"copy,omitempty"`

	// NamespaceSelector chooses among the tenant's namespaces. Without it, all.
	NamespaceSelector *metav1.LabelSelector `json:"namespaceSelector,omitempty"`
}

// CopySource names the original of a copy.
type CopySource struct {
	// APIVersion of the original.
	// +kubebuilder:validation:MinLength=1
	APIVersion string `json:"apiVersion"`
	// Kind of the original.
	// +kubebuilder:validation:MinLength=1
	Kind string `json:"kind"`
	// Namespace of the original.
	Namespace DNSLabel `json:"namespace"`
	// Name of the original, and of its copies. It may hold $(croft.tenant) and $(croft.namespace).
	// +kubebuilder:validation:MinLength=1
	Name string `json:"name"`
}
