package stages

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	croftv1 "github.com/croft-dev/croft/api/v1"
	"github.com/croft-dev/croft/internal/delivery/graph"
	"github.com/croft-dev/croft/internal/fleet/protocol"
	"github.com/croft-dev/croft/internal/kube/identity"
)

// Identified is who a Sync runs as, and where.
type Identified struct {
	Step
	// User is empty if the Sync may not run.
	User identity.User
	// Pinned and Default go into the status, on which the next decision rests.
	Pinned, Default string
	// Account is OK unless the user is a ServiceAccount that does not exist. Then no release begins, and the active one is still enforced.
	Account Step
	// Member is the Cluster that it names, unless that stands for this one. It must not be changed.
	Member *croftv1.Cluster
}

// Identify is the first stage, for what runs as a Sync in its place would.
func Identify(ctx context.Context, env *Env, access Access, sync *croftv1.Sync, namespace *corev1.Namespace) Identified {
	return identify(ctx, pass{Env: env, access: access, key: graph.KeyOf(sync), sync: sync, namespace: namespace})
}

func identify(ctx context.Context, p pass) Identified {
	found := pin(p)
	if found.OK() {
		found.Step = awaitTenant(ctx, p, found.User)
	}
	if found.OK() {
		found.Account = requireAccount(p, found.User)
		found.Member, found.Step = findMember(ctx, p, found.User)
	}
	if found.OK() {
		found.Step = awaitCordon(ctx, p)
	}
	// No watch announces that an account has lost the right to use its cluster.
	if _, isTenant := found.User.Tenant(); found.OK() && hasAgent(found.Member) && !isTenant && found.User != p.Instance.Platform() {
		found.RetryAfter = RightsLife
	}
	return found
}

func pin(p pass) Identified {
	pinned := *p.sync
	user, outcome := p.Instance.Pin(&pinned, p.namespace)
	return Identified{Step: Step{Outcome: outcome}, User: user, Pinned: pinned.Status.Identity, Default: pinned.Status.DefaultIdentity}
}

// awaitTenant spares a tenant's Sync the refusals that it would meet before its namespace has joined.
func awaitTenant(ctx context.Context, p pass, user identity.User) Step {
	name, isTenant := user.Tenant()
	if !isTenant {
		return Step{}
	}
	switch tenant := p.tenant(ctx); {
	case tenant == nil || tenant.DeletionTimestamp != nil:
		return waiting(croftv1.ReasonWaiting, "its tenant %s is gone: nothing is applied or repaired, and its objects stay; create the Tenant again, or delete this Sync", name)
	case !slices.Contains(tenant.Status.Namespaces, p.key.Namespace):
		return waiting(croftv1.ReasonWaiting, "waiting for tenant %s to take in namespace %s", name, p.key.Namespace)
	}
	return Step{}
}

// awaitCordon spares a Sync the refusals that would fail its release. The namespace is cordoned a moment after its Tenant, and stays so a moment longer.
func awaitCordon(ctx context.Context, p pass) Step {
	if tenant := p.tenant(ctx); p.namespace.Annotations[croftv1.CordonedAnnotation] != "" || tenant != nil && tenant.Spec.Cordoned {
		return waiting(croftv1.ReasonWaiting, "tenant %s is cordoned: nothing is applied, pruned or repaired until the platform unsets spec.cordoned", identity.TenantOf(p.namespace))
	}
	return Step{}
}

// requireAccount is needed because the API server lets anyone impersonate an account that does not exist, with whatever is bound to its name.
func requireAccount(p pass, user identity.User) Step {
	namespace, name, isAccount := user.Account()
	if !isAccount || user == p.Instance.Platform() {
		return Step{}
	}
	home, opened := p.access.Open("", user)
	if opened.OK() && home.LacksAccount() {
		return failing(croftv1.ReasonAccountNotFound, "it runs as ServiceAccount %s/%s, which does not exist; create it, or name another in spec.serviceAccountName", namespace, name)
	}
	return Step{}
}

// findMember checks, on every pass, what the policy checked when the Sync was written: a selector or a grant may have changed since.
func findMember(ctx context.Context, p pass, user identity.User) (*croftv1.Cluster, Step) {
	name := p.named
	if name == "" {
		return nil, Step{}
	} else if p.Board == nil {
		return nil, stalled(croftv1.ReasonClusterRefused, "only a cluster-wide instance runs a fleet; remove spec.cluster")
	}
	cluster := &croftv1.Cluster{}
	if err := p.Cached.Get(ctx, client.ObjectKey{Name: name}, cluster, client.UnsafeDisableDeepCopy); err != nil || cluster.DeletionTimestamp != nil {
		return nil, waiting(croftv1.ReasonWaiting, "there is no Cluster %s", name)
	}
	allowed, err := mayUse(ctx, p, user, cluster)
	_, isTenant := user.Tenant()
	_, account, _ := user.Account()
	switch tenant := p.namespace.Labels[croftv1.TenantLabel]; {
	case err != nil:
		return nil, failing(croftv1.ReasonApplyFailed, "asking whether it may use cluster %s: %v", name, err)
	case cluster.Spec.Local && (allowed || tenant != "" && !isTenant):
		return nil, Step{}
	case tenant != "" && !isTenant:
		return nil, stalled(croftv1.ReasonClusterRefused, "on a member a tenant's Syncs run as the tenant; remove spec.serviceAccountName")
	case !p.isPlatform() && (account == identity.PlatformAccount || account == identity.ControllerAccount):
		return nil, stalled(croftv1.ReasonClusterRefused, "the account %s could be Croft's own on a member; use another", account)
	case !allowed && isTenant:
		return nil, stalled(croftv1.ReasonClusterRefused, "tenant %s is not placed on cluster %s; the platform can select it in spec.clusters of the Tenant", tenant, name)
	case !allowed:
		return nil, stalled(croftv1.ReasonClusterRefused, "%s may not use cluster %s; grant it the verb use on that Cluster", user, name).after(RightsLife)
	}
	if tenant := p.tenant(ctx); tenant != nil && protocol.LacksForTenant(cluster, tenant) != "" {
		return nil, tooOld(cluster, protocol.LacksForTenant(cluster, tenant)+" of tenant "+tenant.Name)
	}
	return cluster, Step{}
}

func tooOld(cluster *croftv1.Cluster, field string) Step {
	if cluster.Status.Agent == nil {
		return waiting(croftv1.ReasonWaiting, "%s", protocol.TooOld(cluster, field))
	}
	return stalled(croftv1.ReasonClusterRefused, "%s", protocol.TooOld(cluster, field))
}

func mayUse(ctx context.Context, p pass, user identity.User, cluster *croftv1.Cluster) (bool, error) {
	if name, isTenant := user.Tenant(); isTenant {
		tenant := &croftv1.Tenant{}
		err := p.Cached.Get(ctx, client.ObjectKey{Name: name}, tenant, client.UnsafeDisableDeepCopy)
		return err == nil && protocol.Selects(tenant, cluster), client.IgnoreNotFound(err)
	}
	return p.access.Can(ctx, user, croftv1.VerbUse, "clusters", cluster.Name)
}

// hasAgent reports whether a member applies its Syncs itself.
func hasAgent(member *croftv1.Cluster) bool { return member != nil && member.Spec.Push == nil }
