package convert

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/croft-dev/croft/internal/manifest"
)

const (
	capsuleGroup    = "capsule.clastix.io"
	fluxSourceGroup = "source.toolkit.fluxcd.io"
	fluxOperator    = "fluxcd.controlplane.io"
	argoGroup       = "argoproj.io"
	configSyncGroup = "configsync.gke.io"
	configMgmtGroup = "configmanagement.gke.io"
)

var (
	capsuleTenantKind        = schema.GroupKind{Group: capsuleGroup, Kind: "Tenant"}
	capsuleConfigurationKind = schema.GroupKind{Group: capsuleGroup, Kind: "CapsuleConfiguration"}
	tenantOwnerKind          = schema.GroupKind{Group: capsuleGroup, Kind: "TenantOwner"}
	tenantResourceKind       = schema.GroupKind{Group: capsuleGroup, Kind: "TenantResource"}
	globalResourceKind       = schema.GroupKind{Group: capsuleGroup, Kind: "GlobalTenantResource"}

	gitRepositoryKind     = schema.GroupKind{Group: fluxSourceGroup, Kind: "GitRepository"}
	ociRepositoryKind     = schema.GroupKind{Group: fluxSourceGroup, Kind: "OCIRepository"}
	helmRepositoryKind    = schema.GroupKind{Group: fluxSourceGroup, Kind: "HelmRepository"}
	helmChartKind         = schema.GroupKind{Group: fluxSourceGroup, Kind: "HelmChart"}
	artifactGeneratorKind = schema.GroupKind{Group: "source.extensions.fluxcd.io", Kind: "ArtifactGenerator"}
	kustomizationKind     = schema.GroupKind{Group: "kustomize.toolkit.fluxcd.io", Kind: "Kustomization"}
	helmReleaseKind       = schema.GroupKind{Group: "helm.toolkit.fluxcd.io", Kind: "HelmRelease"}
	fluxInstanceKind      = schema.GroupKind{Group: fluxOperator, Kind: "FluxInstance"}

	applicationKind    = schema.GroupKind{Group: argoGroup, Kind: "Application"}
	applicationSetKind = schema.GroupKind{Group: argoGroup, Kind: "ApplicationSet"}
	projectKind        = schema.GroupKind{Group: argoGroup, Kind: "AppProject"}

	rootSyncKind  = schema.GroupKind{Group: configSyncGroup, Kind: "RootSync"}
	repoSyncKind  = schema.GroupKind{Group: configSyncGroup, Kind: "RepoSync"}
	applySpecKind = schema.GroupKind{Group: configSyncGroup, Kind: "apply-spec"}

	accountKind    = schema.GroupKind{Kind: "ServiceAccount"}
	configMapKind  = schema.GroupKind{Kind: "ConfigMap"}
	deploymentKind = schema.GroupKind{Group: "apps", Kind: "Deployment"}
)

// kind says how the objects of one kind are converted.
type kind struct {
	convert func(*converter, *document)
	// limits is set where a field that is not understood may hold a tenant back.
	limits        bool
	clusterScoped bool
}

var kinds map[schema.GroupKind]kind

// The table is filled here, because what it names refers back to it.
func init() {
	kinds = map[schema.GroupKind]kind{
		capsuleTenantKind:        {convert: (*converter).capsuleTenant, limits: true, clusterScoped: true},
		capsuleConfigurationKind: {convert: (*converter).checkCapsuleConfiguration, limits: true, clusterScoped: true},
		tenantOwnerKind:          {convert: (*converter).checkTenantOwner, limits: true, clusterScoped: true},
		tenantResourceKind:       {convert: (*converter).checkTenantResource, limits: true},
		globalResourceKind:       {convert: (*converter).checkTenantResource, limits: true, clusterScoped: true},

		gitRepositoryKind:     {convert: (*converter).checkFluxSource},
		ociRepositoryKind:     {convert: (*converter).checkFluxSource},
		helmRepositoryKind:    {convert: (*converter).checkFluxSource},
		helmChartKind:         {convert: (*converter).checkFluxSource},
		artifactGeneratorKind: {convert: (*converter).checkArtifactGenerator},
		kustomizationKind:     {convert: (*converter).kustomization},
		helmReleaseKind:       {convert: (*converter).helmRelease},
		fluxInstanceKind:      {convert: (*converter).fluxInstance},

		applicationKind:    {convert: (*converter).application},
		applicationSetKind: {convert: (*converter).applicationSet},
		projectKind:        {convert: (*converter).appProject, limits: true},

		rootSyncKind:  {convert: (*converter).rootSync},
		repoSyncKind:  {convert: (*converter).repoSync},
		applySpecKind: {convert: (*converter).applySpec, clusterScoped: true},
	}
}

// Kinds lists the kinds that are converted, for those who read them from a cluster.
func Kinds() (list []schema.GroupKind) {
	for name := range kinds {
		if name != applySpecKind {
			list = append(list, name)
		}
	}
	slices.SortFunc(list, func(a, b schema.GroupKind) int { return strings.Compare(a.String(), b.String()) })
	return list
}

// isForeign reports whether one of the old tools serves a kind. Argo's other projects share its group.
func isForeign(name schema.GroupKind) bool {
	if name.Group == argoGroup {
		return kinds[name].convert != nil || name.Kind == "ArgoCD"
	}
	return strings.HasSuffix(name.Group, ".fluxcd.io") || slices.Contains([]string{capsuleGroup, fluxOperator, configSyncGroup, configMgmtGroup}, name.Group)
}

// locate gives an object's Ref the namespace that it would be applied to.
func locate(object manifest.Object, namespace string) manifest.Object {
	if namespaced, known := manifest.BuiltinScopes(object.GroupKind()); kinds[object.GroupKind()].clusterScoped || known && !namespaced {
		object.Namespace = ""
	} else if object.Namespace == "" {
		object.Namespace = namespace
	}
	return object
}

const flatten = "Croft does not read a hierarchical repository; flatten it with nomos hydrate --output DIR, commit that, and set sourceFormat: unstructured"

// leaveOut reports a kind of the old tools that Croft has nothing for.
func leaveOut(d *document) {
	level, advice := Note, "Croft has nothing like it"
	switch d.Kind {
	case "Alert", "Provider":
		advice = "set spec.notify on the Syncs"
	case "Receiver":
		advice = "set source.webhook on the Sync"
	case "ImageRepository", "ImagePolicy", "ImageUpdateAutomation":
		advice = "keep Flux's image controllers, or use a bot that commits to Git"
	case "Bucket", "ExternalArtifact":
		advice = "publish the files with croft push, and use source.oci"
	case "ProxySetting", "GlobalProxySettings":
		advice = proxyAdvice
	case "ConfigManagement", "ArgoCD", "FluxReport":
		advice = "it belongs to the old tool's installation"
	case "Repo", "HierarchyConfig":
		level, advice = Error, flatten
	case "ClusterSelector", "NamespaceSelector":
		level, advice = Error, "name clusters with the annotation croft.dev/clusters, and copy into namespaces with a Tenant's resources"
	case "ResourceSet", "ResourceSetInputProvider":
		level, advice = Error, "what it makes would be missing; write a SyncSet"
	default:
		if d.Group == capsuleGroup {
			level, advice = Error, "it may limit a tenant; set the limit in the Tenant's quotas or rules, and remove it"
		}
	}
	d.root.report(level, "it is left out: %s", advice)
}
