package convert

import (
	"cmp"
	"encoding/json"
	"reflect"

	croftv1 "github.com/croft-dev/croft/api/v1"
)

func (c *converter) kustomization(d *document) {
	spec := d.spec
	sync := &croftv1.Sync{ObjectMeta: metadataOf(d.root.at("metadata"))}
	made := &sync.Spec
	if made.Source = c.fluxSource(spec.at("sourceRef"), pathOf(spec.at("path")), nil); installsTool(made.Source) {
		spec.note(leftOutAsInstallation)
		return
	}
	if c.isParent(made.Source) && c.Parent.Imagined {
		made.Source = c.orphan().fluxSource(spec.at("sourceRef"), made.Source.Path, nil)
	}
	p := c.placeFlux(d)
	kustomize := fluxKustomize(spec)
	kustomize.Namespace, kustomize.Components = spec.at("targetNamespace").text(), spec.at("components").texts()
	kustomize.NamePrefix, kustomize.NameSuffix = spec.at("namePrefix").text(), spec.at("nameSuffix").text()
	made.Kustomize, made.TargetNamespace = unlessEmpty(kustomize), croftv1.DNSLabel(kustomize.Namespace)
	if kustomize.Namespace == "" && p.namespace == c.Instance {
		made.TargetNamespace = "default"
	}
	made.DependsOn, made.Health, made.Ignore = c.fluxDependencies(d, p), fluxHealth(spec), fluxIgnoreRules(spec.at("ignore"))
	made.Force, made.Suspend, made.Prune = spec.at("force").flag(), spec.at("suspend").flag(), new(spec.at("prune").flag())
	policy := cmp.Or(spec.at("deletionPolicy").text(), "MirrorPrune")
	setDeletion(sync, policy != "Orphan" && (policy != "MirrorPrune" || *made.Prune))
	readPostBuild(spec.at("postBuild"), &made.RenderSpec)
	if decryption := spec.at("decryption"); decryption.at("secretRef").set() {
		decryption.pass("provider")
		made.Decryption = &croftv1.SecretUse{SecretRef: *cmp.Or(secretOf(decryption.at("secretRef")), &croftv1.SecretReference{})}
		decryption.at("serviceAccountName").note("Croft decrypts with age and PGP keys only")
	} else {
		decryption.fail("Croft uses no cloud key service; add an age recipient with sops updatekeys, and name its key in secretRef")
	}
	// Croft follows changes instead of an interval, and always checks health.
	spec.pass("interval", "retryInterval", "wait", "validation")
	spec.at("healthChecks").note("Croft checks every object that the Sync applies; to wait for any other, name it in a later Sync's dependsOn")
	spec.at("buildMetadata").note("set buildMetadata in the kustomization.yaml")
	spec.at("ignoreMissingComponents").note("a missing component is an error; remove it from the list")
	c.emitSync(d, sync, p)
}

// setDeletion says whether a Sync's objects go with it, whether a person or its parent deletes it.
func setDeletion(sync *croftv1.Sync, cascades bool) {
	if cascades {
		sync.Spec.DeletionPolicy = croftv1.DeletionDelete
	} else {
		sync.Annotations = withEntry(sync.Annotations, croftv1.KeepObjectsAnnotation, "true")
	}
}

func unlessEmpty[T any](value T) *T {
	if reflect.ValueOf(value).IsZero() {
		return nil
	}
	return &value
}

// fluxKustomize reads the fields that a Kustomization and a post-renderer share.
func fluxKustomize(spec *field) (made croftv1.KustomizeSpec) {
	made.Patches, made.Images = decode[[]croftv1.Patch](spec.at("patches")), decode[[]croftv1.Image](spec.at("images"))
	for _, patch := range spec.at("patchesStrategicMerge").items() {
		made.Patches = append(made.Patches, croftv1.Patch{Patch: string(decode[json.RawMessage](patch))})
	}
	for _, patch := range spec.at("patchesJson6902").items() {
		made.Patches = append(made.Patches, croftv1.Patch{Patch: string(decode[json.RawMessage](patch.at("patch"))), Target: decode[*croftv1.PatchTarget](patch.at("target"))})
	}
	if labels := spec.at("commonMetadata", "labels").textMap(); labels != nil {
		made.Labels = []croftv1.Labels{{Pairs: labels}}
	}
	if annotations := spec.at("commonMetadata", "annotations").textMap(); annotations != nil {
		// Kustomize's commonAnnotations would reach Pod templates, and roll them out.
		encoded, _ := json.Marshal(annotations) // Plain data cannot fail to encode.
		made.Patches = append(made.Patches, patchAll(`"metadata": {"name": "any", "annotations": `+string(encoded)+`}`, croftv1.PatchTarget{Name: ".*"}))
	}
	return made
}

func patchAll(body string, target croftv1.PatchTarget) croftv1.Patch {
	return croftv1.Patch{Patch: `{"apiVersion": "v1", "kind": "Any", ` + body + `}`, Target: &target}
}

func readPostBuild(postBuild *field, made *croftv1.RenderSpec) {
	made.Vars = postBuild.at("substitute").textMap()
	for _, reference := range postBuild.at("substituteFrom").items() {
		made.VarsFrom = append(made.VarsFrom, dataReferenceOf(reference))
	}
	if postBuild.at("substituteStrategy").text() == "Always" && len(made.Vars)+len(made.VarsFrom) == 0 {
		// A Sync substitutes only when it has a variable.
		made.Vars = map[string]string{"CROFT_SUBSTITUTE": "always"}
	}
	made.AllowUnsetVars = len(made.Vars)+len(made.VarsFrom) > 0
}

func dataReferenceOf(reference *field) croftv1.DataReference {
	return croftv1.DataReference{
		Kind: reference.at("kind").required(), Name: reference.at("name").required(),
		Namespace: croftv1.DNSLabel(reference.document.Namespace), Optional: reference.at("optional").flag(),
	}
}

func fluxHealth(spec *field) croftv1.HealthSpec {
	health := croftv1.HealthSpec{Timeout: spec.at("timeout").duration()}
	for _, check := range spec.at("healthCheckExprs").items() {
		health.Checks = append(health.Checks, croftv1.HealthCheck{
			APIVersion: check.at("apiVersion").text(), Kind: check.at("kind").required(),
			Progressing: check.at("inProgress").text(), Failed: check.at("failed").text(), Healthy: check.at("current").required(),
		})
	}
	return health
}

func fluxIgnoreRules(list *field) (rules []croftv1.IgnoreRule) {
	for _, entry := range list.items() {
		target := decode[croftv1.PatchTarget](entry.at("target"))
		rule := croftv1.IgnoreRule{Group: target.Group, Kind: target.Kind, Namespace: target.Namespace, Name: target.Name, Paths: entry.at("paths").texts()}
		if target.LabelSelector+target.AnnotationSelector != "" || !plainPattern.MatchString("x"+rule.Group+rule.Kind+rule.Namespace+rule.Name) || !arePointers(rule.Paths) {
			entry.note("it is left out, so these fields are repaired; write spec.ignore with exact names and paths, or annotate the objects with croft.dev/apply: create-only")
			continue
		}
		rules = append(rules, rule)
	}
	return rules
}

func arePointers(paths []string) bool {
	for _, pointer := range paths {
		if len(pointer) < 2 || pointer[0] != '/' {
			return false
		}
	}
	return len(paths) > 0
}
