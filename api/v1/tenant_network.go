package v1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Isolation says which Pods may connect to a tenant's.
// +kubebuilder:validation:Enum=None;Tenant;Namespace
type Isolation string

// The degrees of isolation.
const (
	IsolationNone      Isolation = "None"
	IsolationTenant    Isolation = "Tenant"
	IsolationNamespace Isolation = "Namespace"
)

// TenantNetwork limits the traffic that enters a tenant's namespaces.
type TenantNetwork struct {
	// Isolation Tenant admits the tenant's own Pods, and Namespace those of the same namespace. The default is the instance's, or None.
	Isolation Isolation `json:"isolation,omitempty"`

	// AllowFrom admits more.
	// +kubebuilder:validation:MaxItems=64
	// +listType=atomic
	AllowFrom []NetworkPeer `json:"allowFrom,omitempty"`
}

// NetworkPeer is a source of traffic.
// +kubebuilder:validation:XValidation:rule="[has(self.tenant), has(self.namespaces), has(self.cidr)].exists_one(given, given)",message="give one of tenant, namespaces and cidr"
type NetworkPeer struct {
	// Tenant admits the Pods of another tenant.
	Tenant DNSLabel `json:"tenant,omitempty"`
	// Namespaces admits the Pods of the namespaces that match and belong to no tenant.
	Namespaces *metav1.LabelSelector `json:"namespaces,omitempty"`
	// CIDR admits a range of addresses.
	// +kubebuilder:validation:MaxLength=49
	// +kubebuilder:validation:Format=cidr
	CIDR string `json:"cidr,omitempty"`
}
