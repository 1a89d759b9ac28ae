package v1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Source is a folder at a location. With no location, the Sync inherits
// location, revision and credentials from the Sync that applied it.
//
// +kubebuilder:validation:XValidation:rule="has(self.git) || has(self.path)",message="give git, or a path in the source of the Sync that applies this one"
// +kubebuilder:validation:XValidation:rule="has(self.git) || (!has(self.secretRef) && !has(self.interval))",message="an inherited source takes its credentials and interval from its parent"
// +kubebuilder:validation:XValidation:rule="!has(self.git) || !has(self.include)",message="include is for inherited sources; a Sync reads all of its own"
type Source struct {
	// Git is a Git repository.
	Git *GitSource `json:"git,omitempty"`

	// Path is the folder to render, from the root of the source.
	Path SourcePath `json:"path,omitempty"`

	// Include names more folders that an inheriting Sync may read, such as
	// shared Kustomize bases, when it runs as someone other than its parent.
	// +kubebuilder:validation:MaxItems=64
	// +listType=atomic
	Include []SourcePath `json:"include,omitempty"`

	// SecretRef names a Secret with credentials: username and password, or bearerToken.
	SecretRef *LocalReference `json:"secretRef,omitempty"`

	// Interval is the time between looks at the source. The default is 1m.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^([0-9]+([.][0-9]+)?(ms|s|m|h))+$') && duration(self) >= duration('1s')",message="interval is a duration of at least 1s, such as 30s or 5m"
	Interval *metav1.Duration `json:"interval,omitempty"`
}

// SourcePath is a slash-separated path inside a source.
// +kubebuilder:validation:MaxLength=1024
// +kubebuilder:validation:XValidation:rule="!self.matches('(^|/)[.][.](/|$)')",message="a path starts at the root of the source and cannot hold .."
type SourcePath string

// GitSource is a branch of a Git repository.
type GitSource struct {
	// URL of the repository. Credentials go in source.secretRef.
	// +kubebuilder:validation:MaxLength=2048
	// +kubebuilder:validation:XValidation:rule="self.matches('^https?://[^/]')",message="url starts with https:// or http://"
	// +kubebuilder:validation:XValidation:rule="!self.matches('^https?://[^/@]*:[^/@]*@')",message="put the password in a Secret and name it in source.secretRef"
	URL string `json:"url"`

	// Branch to follow. The default is the repository's default branch.
	// +kubebuilder:validation:MaxLength=255
	Branch string `json:"branch,omitempty"`
}
