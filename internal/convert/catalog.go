package convert

import (
	"encoding/base64"
	"encoding/json"
	"maps"
	"net/url"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	sigsyaml "sigs.k8s.io/yaml"

	"github.com/croft-dev/croft/internal/manifest"
)

// Definitions picks the objects that a conversion of another render may refer to. It keeps no secret.
func Definitions(objects []manifest.Object, namespace string) (definitions []manifest.Object) {
	for _, object := range objects {
		switch name := object.GroupKind(); {
		case name == manifest.SecretKind, name == configMapKind && len(object.Metadata().Labels) > 0:
			object.JSON = outlineOf(object)
		case name == manifest.NamespaceKind, name == accountKind && object.Metadata().Annotations[fluxAddonAnnotation] == "true":
		case name == deploymentKind && slices.Contains(fluxAppliers, object.Name):
		case kinds[name].convert == nil:
			continue
		}
		definitions = append(definitions, locate(object, namespace))
	}
	return definitions
}

// outline is what conversion may know of a Secret or a ConfigMap.
type outline struct {
	Metadata struct {
		Labels map[string]string `json:"labels"`
	} `json:"metadata"`
	Keys []string `json:"keys"`
	// URL, Server, Name and Project are those keys of Argo CD's repositories and clusters.
	URL, Server, Name, Project string
	// ToProxy is set for a kubeconfig whose every server is capsule-proxy.
	ToProxy bool
}

const argoSecretLabel = "argocd.argoproj.io/secret-type" //nolint:gosec // It is the key of a label.

func outlineOf(object manifest.Object) json.RawMessage {
	var content struct{ Data, StringData map[string]string }
	if object.GroupKind() == manifest.SecretKind {
		_ = json.Unmarshal(object.JSON, &content) // The API server says what is wrong with a malformed Secret.
	}
	values := map[string]string{}
	for key, encoded := range content.Data {
		decoded, _ := base64.StdEncoding.DecodeString(encoded)
		values[key] = string(decoded)
	}
	maps.Copy(values, content.StringData)
	made := outline{Keys: slices.Sorted(maps.Keys(values)), ToProxy: slices.ContainsFunc(slices.Collect(maps.Values(values)), leadsToProxy)}
	if made.Metadata.Labels = object.Metadata().Labels; made.Metadata.Labels[argoSecretLabel] != "" {
		made.URL, made.Server, made.Name, made.Project = values["url"], values["server"], values["name"], values["project"]
	}
	data, _ := json.Marshal(made) // Plain data cannot fail to encode.
	return data
}

func readOutline(object manifest.Object) (read outline) {
	_ = json.Unmarshal(object.JSON, &read) // outlineOf encoded it.
	return read
}

func leadsToProxy(kubeconfig string) bool {
	var config struct {
		Clusters []struct{ Cluster struct{ Server string } }
	}
	if !strings.Contains(kubeconfig, "capsule-proxy") || sigsyaml.Unmarshal([]byte(kubeconfig), &config) != nil {
		return false
	}
	for _, entry := range config.Clusters {
		server, err := url.Parse(entry.Cluster.Server)
		if err != nil {
			return false
		}
		// Only a Service's name is sure to be this cluster's proxy.
		service := strings.Split(strings.TrimSuffix(strings.TrimSuffix(server.Hostname(), ".cluster.local"), ".svc"), ".")
		if len(service) > 2 || !strings.Contains(service[0], "capsule-proxy") {
			return false
		}
	}
	return len(config.Clusters) > 0
}

// catalog finds definitions. Of two with one name, the first wins.
type catalog struct {
	byRef  map[manifest.Ref]manifest.Object
	byKind map[schema.GroupKind][]manifest.Object
	// projects caches what is worked out for every Namespace.
	projects map[string]*project
	// installed caches toolValues.
	installed map[string][]*field
}

func newCatalog(lists ...[]manifest.Object) *catalog {
	c := &catalog{byRef: map[manifest.Ref]manifest.Object{}, byKind: map[schema.GroupKind][]manifest.Object{}, projects: map[string]*project{}}
	for _, object := range slices.Concat(lists...) {
		if _, repeated := c.byRef[object.Ref]; !repeated {
			c.byRef[object.Ref], c.byKind[object.GroupKind()] = object, append(c.byKind[object.GroupKind()], object)
		}
	}
	for _, objects := range c.byKind {
		slices.SortFunc(objects, func(a, b manifest.Object) int { return a.Compare(b.Ref) })
	}
	return c
}

// find opens a definition afresh, or gives nil. What is found in it is reported only through answerFor.
func (c *catalog) find(kind schema.GroupKind, namespace, name string) *document {
	if object, known := c.byRef[manifest.RefTo(kind, namespace, name)]; known {
		return open(object)
	}
	return nil
}

func (c *catalog) all(kind schema.GroupKind) (documents []*document) {
	for _, object := range c.byKind[kind] {
		documents = append(documents, open(object))
	}
	return documents
}

// InputNamespaces lists the namespaces whose Secrets and ConfigMaps the conversion of some objects looks at.
func InputNamespaces(objects []manifest.Object) (namespaces []string) {
	for _, object := range objects {
		d := open(object)
		if d.spec.at("kubeConfig").set() || d.GroupKind() == projectKind {
			namespaces = append(namespaces, d.Namespace)
		}
		for _, entry := range d.spec.at("resources").items() {
			for _, item := range entry.at("namespacedItems").items() {
				namespaces = append(namespaces, item.at("namespace").text())
			}
		}
	}
	return slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(namespaces))), func(name string) bool { return name == "" })
}
