package v1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Sync keeps the objects that a source describes applied to the cluster.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:categories=croft,shortName=sy
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:printcolumn:name="Revision",type=string,JSONPath=`.status.revision`,priority=1
// +kubebuilder:printcolumn:name="Identity",type=string,JSONPath=`.status.identity`,priority=1
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type Sync struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec SyncSpec `json:"spec"`
	// +optional
	// +kubebuilder:default={observedGeneration: 0}
	Status SyncStatus `json:"status,omitzero"`
}

// SyncList is a list of Syncs.
// +kubebuilder:object:root=true
type SyncList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []Sync `json:"items"`
}

// SyncSpec says what to apply, where, and as whom.
type SyncSpec struct {
	// Source is where the manifests come from.
	Source Source `json:"source"`

	// RenderSpec turns the source's files into objects.
	RenderSpec `json:",inline"`

	// TargetNamespace is for objects that name none. The default is the Sync's own.
	TargetNamespace DNSLabel `json:"targetNamespace,omitempty"`

	// ServiceAccountName is an account in the Sync's namespace to run as. Naming
	// one takes the right to impersonate it. Without it, the namespace decides.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$`
	ServiceAccountName string `json:"serviceAccountName,omitempty"`

	// Prune deletes the objects that the source no longer holds.
	// +kubebuilder:default=true
	Prune *bool `json:"prune,omitempty"`

	// DeletionPolicy Delete removes the Sync's objects with it. Keep leaves them.
	// +kubebuilder:default=Keep
	DeletionPolicy DeletionPolicy `json:"deletionPolicy,omitempty"`

	// Suspend stops applying, pruning and drift repair.
	Suspend bool `json:"suspend,omitempty"`
}

// SyncStatus is what Croft has made of a Sync.
type SyncStatus struct {
	// ObservedGeneration is the generation that this status describes.
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// Conditions follow kstatus.
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// Revision is the last revision that was applied in full, such as main@sha1:COMMIT.
	Revision string `json:"revision,omitempty"`

	// Objects is the number of objects in that revision.
	Objects int32 `json:"objects,omitempty"`

	// Parent is the namespace/name of the Sync that applied this one.
	Parent string `json:"parent,omitempty"`

	// Identity is the user that the Sync was authorised to run as.
	Identity string `json:"identity,omitempty"`

	// DefaultIdentity is the user that a Sync in this namespace runs as when it
	// names no ServiceAccount, as last seen.
	DefaultIdentity string `json:"defaultIdentity,omitempty"`

	// LastHandledRequest is the last value of croft.dev/requested-at that was acted on.
	LastHandledRequest string `json:"lastHandledRequest,omitempty"`
}
