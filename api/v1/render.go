package v1

import apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

// RenderSpec holds the fields of a Sync that shape its render.
type RenderSpec struct {
	// Kustomize changes the rendered objects, whether they come from plain files, a kustomization or a chart.
	Kustomize *KustomizeSpec `json:"kustomize,omitempty"`

	// Helm configures the chart that the source's path holds.
	Helm *HelmSpec `json:"helm,omitempty"`

	// Vars replace ${NAME} in the objects, or in the values of a chart. They win over varsFrom.
	// +kubebuilder:validation:MaxProperties=256
	Vars map[string]string `json:"vars,omitempty"`

	// VarsFrom takes a variable from each key of ConfigMaps and Secrets. A later one wins.
	// +kubebuilder:validation:MaxItems=32
	// +listType=atomic
	VarsFrom []DataReference `json:"varsFrom,omitempty"`

	// Decryption opens files that SOPS has encrypted, with the age and PGP private keys in a Secret.
	Decryption *SecretUse `json:"decryption,omitempty"`
}

// DataReference names a ConfigMap or a Secret in the Sync's namespace. It is watched.
type DataReference struct {
	// Kind is ConfigMap or Secret.
	// +kubebuilder:validation:Enum=ConfigMap;Secret
	Kind string `json:"kind"`

	// Name of the object.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`

	// Optional passes over one that is missing.
	Optional bool `json:"optional,omitempty"`
}

// HelmSpec configures a release. Values are merged in this order: the chart's, valuesFiles, valuesFrom, values.
type HelmSpec struct {
	// ReleaseName is .Release.Name. The default is the Sync's name.
	// +kubebuilder:validation:MaxLength=53
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$`
	ReleaseName string `json:"releaseName,omitempty"`

	// Values are the chart's values.
	// +kubebuilder:validation:Type=object
	Values *apiextensionsv1.JSON `json:"values,omitempty"`

	// ValuesFiles are files of the source, from the chart's folder. One that starts with / is from the root.
	// +kubebuilder:validation:MaxItems=32
	// +listType=atomic
	ValuesFiles []string `json:"valuesFiles,omitempty"`

	// ValuesFrom takes values from ConfigMaps and Secrets.
	// +kubebuilder:validation:MaxItems=32
	// +listType=atomic
	ValuesFrom []ValuesReference `json:"valuesFrom,omitempty"`

	// SkipCRDs leaves out the chart's crds folder.
	SkipCRDs bool `json:"skipCRDs,omitempty"`

	// SkipSchemaValidation leaves values.schema.json unread.
	SkipSchemaValidation bool `json:"skipSchemaValidation,omitempty"`
}

// ValuesReference is one key of a ConfigMap or a Secret.
type ValuesReference struct {
	DataReference `json:",inline"`

	// ValuesKey is the key. The default is values.yaml.
	// +kubebuilder:validation:MaxLength=253
	ValuesKey string `json:"valuesKey,omitempty"`

	// TargetPath, such as auth.password, sets one value to the key's text, instead of reading it as YAML.
	// +kubebuilder:validation:MaxLength=253
	TargetPath string `json:"targetPath,omitempty"`
}

// KustomizeSpec holds fields of a kustomization.
type KustomizeSpec struct {
	// Patches are strategic merge or JSON patches.
	// +listType=atomic
	Patches []Patch `json:"patches,omitempty"`

	// Images change the names, tags and digests of images.
	// +listType=atomic
	Images []Image `json:"images,omitempty"`

	// Components are folders of Kustomize components, from the source's path.
	// +listType=atomic
	Components []string `json:"components,omitempty"`
}

// Patch changes objects.
type Patch struct {
	// Patch is a strategic merge patch, or a list of JSON patch operations, as YAML or JSON.
	// +kubebuilder:validation:MinLength=1
	Patch string `json:"patch"`

	// Target selects the objects. A strategic merge patch may name its own.
	Target *PatchTarget `json:"target,omitempty"`
}

// PatchTarget selects the objects that match all of its fields.
type PatchTarget struct {
	// Group is an API group.
	Group string `json:"group,omitempty"`
	// Version is an API version.
	Version string `json:"version,omitempty"`
	// Kind is a kind.
	Kind string `json:"kind,omitempty"`
	// Namespace is a regular expression.
	Namespace string `json:"namespace,omitempty"`
	// Name is a regular expression.
	Name string `json:"name,omitempty"`
	// LabelSelector is written as for kubectl.
	LabelSelector string `json:"labelSelector,omitempty"`
	// AnnotationSelector is a label selector that is applied to annotations.
	AnnotationSelector string `json:"annotationSelector,omitempty"`
}

// Image changes every use of an image.
type Image struct {
	// Name is the image as the objects name it, without a tag.
	Name string `json:"name"`
	// NewName replaces the name.
	NewName string `json:"newName,omitempty"`
	// NewTag replaces the tag.
	NewTag string `json:"newTag,omitempty"`
	// Digest pins the image.
	Digest string `json:"digest,omitempty"`
}
