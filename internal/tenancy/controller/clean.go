package controller

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	croftv1 "github.com/croft-dev/croft/api/v1"
	"github.com/croft-dev/croft/internal/kube/manifest"
	"github.com/croft-dev/croft/internal/tenancy"
	"github.com/croft-dev/croft/internal/tenancy/resources"
	"github.com/croft-dev/croft/internal/version"
)

// cleanNamespaces are those in which nothing breaks the enforced rules. They stay so until their metadata changes, whether or not Croft runs.
type cleanNamespaces struct {
	mu sync.Mutex
	// at has the digest of each one's metadata.
	at map[types.UID]string
	// recalled are the tenants whose status has been consulted.
	recalled map[string]bool
}

func metadataDigest(namespace *corev1.Namespace) string {
	annotations := maps.Clone(namespace.Annotations)
	delete(annotations, resources.InventoryAnnotation)
	data, _ := json.Marshal([]map[string]string{namespace.Labels, annotations}) // Plain data cannot fail to encode.
	return manifest.Digest([]byte(namespace.UID), data)
}

func (c *cleanNamespaces) has(namespace *corev1.Namespace) bool {
	digest := metadataDigest(namespace)
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.at[namespace.UID] == digest
}

func (c *cleanNamespaces) add(namespace *corev1.Namespace) {
	digest := metadataDigest(namespace)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.at[namespace.UID] = digest
}

func (c *cleanNamespaces) remove(namespace types.UID) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.at, namespace)
}

func (c *cleanNamespaces) forgetTenant(name string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.recalled, name)
}

// isProtected holds for a namespace whose audit also rests on the Tenant's owners, and on RoleBindings that no rule checks.
func isProtected(namespace corev1.Namespace) bool {
	return namespace.Annotations[croftv1.ProtectedProfileAnnotation] != ""
}

// recallAndDigest gives the digest of a tenant's namespaces if they are all clean, and else nothing. Protected ones are left out.
// The first call for a tenant takes the word of its status for that, which spares a restart the audit.
func (c *cleanNamespaces) recallAndDigest(ctx context.Context, cached client.Reader, tenant *croftv1.Tenant) (string, error) {
	members, err := auditedNamespaces(ctx, cached, tenant.Name)
	if members = slices.DeleteFunc(members, isProtected); err != nil || len(members) == 0 {
		return "", err
	}
	// Another release may audit more.
	parts := [][]byte{[]byte(version.String())}
	for i := range members {
		parts = append(parts, []byte(metadataDigest(&members[i])))
	}
	digest := manifest.Digest(parts...)
	c.mu.Lock()
	defer c.mu.Unlock()
	recall := !c.recalled[tenant.Name] && digest == tenant.Status.Digests.Audit
	c.recalled[tenant.Name] = true
	for i, member := range members {
		if metadata := string(parts[1+i]); recall {
			c.at[member.UID] = metadata
		} else if c.at[member.UID] != metadata {
			return "", nil
		}
	}
	return digest, nil
}

// auditedNamespaces are in the order of their names, and must not be changed.
func auditedNamespaces(ctx context.Context, cached client.Reader, tenant string) ([]corev1.Namespace, error) {
	var members corev1.NamespaceList
	err := cached.List(ctx, &members, client.MatchingFields{tenancy.LabelledOrMemberIndex: tenant}, client.UnsafeDisableDeepCopy)
	slices.SortFunc(members.Items, func(a, b corev1.Namespace) int { return cmp.Compare(a.Name, b.Name) })
	return slices.DeleteFunc(members.Items, func(member corev1.Namespace) bool {
		return member.DeletionTimestamp != nil || member.Annotations[croftv1.MemberOfAnnotation] != tenant
	}), err
}
