package manifest

import (
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
)

// isList holds for a List that has a name too, but not for a custom resource such as an AllowList of addresses.
func isList(content *unstructured.Unstructured) bool {
	field, has := content.Object["items"]
	if !has || !strings.HasSuffix(content.GetKind(), "List") {
		return false
	}
	items, _ := field.([]any)
	return content.GetName() == "" || !strings.Contains(content.GroupVersionKind().Group, ".") || slices.ContainsFunc(items, func(item any) bool {
		fields, _ := item.(map[string]any)
		return fields["metadata"] != nil
	})
}

// itemsOf gives the items what their list says for them: their kind, and that they are a Helm hook.
func itemsOf(list *unstructured.Unstructured) any {
	hook := list.GetAnnotations()
	maps.DeleteFunc(hook, func(key, _ string) bool { return !strings.HasPrefix(key, HelmHookAnnotation) })
	items, _ := list.Object["items"].([]any)
	for _, item := range items {
		fields, _ := item.(map[string]any)
		if fields["metadata"] == nil {
			continue
		}
		content := unstructured.Unstructured{Object: fields}
		if fields["kind"] == nil && fields["apiVersion"] == nil {
			content.SetGroupVersionKind(list.GroupVersionKind().GroupVersion().WithKind(strings.TrimSuffix(list.GetKind(), "List")))
		}
		if len(hook) > 0 {
			content.SetAnnotations(labels.Merge(content.GetAnnotations(), hook))
		}
	}
	return list.Object["items"]
}

// itemNode is where an item of a List or of a sequence is written. It is nil if that is not known, as behind an alias.
func itemNode(list *yaml.Node, index int) *yaml.Node {
	if list != nil && list.Kind == yaml.MappingNode {
		list = Field(list, "items")
	}
	if list == nil || list.Kind != yaml.SequenceNode || index >= len(list.Content) {
		return nil
	}
	return list.Content[index]
}
