package hub

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"time"

	"filippo.io/age"
	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/flowcontrol"
	"sigs.k8s.io/controller-runtime/pkg/client"

	croftv1 "github.com/croft-dev/croft/api/v1"
	"github.com/croft-dev/croft/internal/fleet/protocol"
)

// The accounts of a large fleet would take minutes of the API server's time after each start, and hold up the next commit.
const (
	renewalsPerSecond = 2
	renewalBurst      = 50
)

func newRenewals() flowcontrol.PassiveRateLimiter {
	return flowcontrol.NewTokenBucketPassiveRateLimiter(renewalsPerSecond, renewalBurst)
}

func (h *hub) owned(cluster *croftv1.Cluster, name string) metav1.ObjectMeta {
	return protocol.OwnedMeta(cluster, h.namespace, name)
}

// ensureAccounts applies an agent's accounts once after each start, since they may have been changed, or be an earlier release's.
// An agent that is reporting has them, so it can wait for a later pass.
func (h *hub) ensureAccounts(ctx context.Context, cluster *croftv1.Cluster, remembered *member) error {
	report := cluster.Status.Agent
	isReporting := report != nil && time.Since(report.Seen.Time) < silence
	if remembered.hasAccounts || isReporting && !h.renewals.TryAccept() {
		return nil
	}
	if err := h.makeAccounts(ctx, cluster); err != nil {
		return err
	}
	logr.FromContextOrDiscard(ctx).V(1).Info("applied the agent's accounts")
	remembered.hasAccounts = true
	return nil
}

// makeAccounts lets an agent read its own assignment, write its own status and answer its own questions, and a join token do nothing but join.
func (h *hub) makeAccounts(ctx context.Context, cluster *croftv1.Cluster) error {
	onSecret := func(name string, verbs ...string) rbacv1.PolicyRule {
		return rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{"secrets"}, ResourceNames: []string{name}, Verbs: verbs}
	}
	onQueries := func(resource, verb string) rbacv1.PolicyRule {
		return rbacv1.PolicyRule{APIGroups: []string{croftv1.Group}, Resources: []string{resource}, ResourceNames: protocol.QueryNames(cluster.Name), Verbs: []string{verb}}
	}
	holder := func(account string) []rbacv1.Subject {
		return []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: h.namespace, Name: account}}
	}
	reporter := protocol.OwnedMeta(cluster, "", "croft:fleet:agent:"+cluster.Name)
	objects := []client.Object{
		&rbacv1.ClusterRole{ObjectMeta: reporter, Rules: []rbacv1.PolicyRule{
			{APIGroups: []string{croftv1.Group}, Resources: []string{"clusters/status"}, ResourceNames: []string{cluster.Name}, Verbs: []string{"patch"}},
		}},
		&rbacv1.ClusterRoleBinding{ObjectMeta: reporter, Subjects: holder(protocol.AgentName(cluster.Name)), RoleRef: rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: reporter.Name}},
	}
	for account, rules := range map[string][]rbacv1.PolicyRule{
		protocol.AgentName(cluster.Name): {onSecret(protocol.AssignmentName(cluster.Name), "get", "list", "watch"), onQueries("syncqueries", "get"), onQueries("syncqueries/status", "patch")},
		protocol.JoinName(cluster.Name):  {onSecret(protocol.JoinName(cluster.Name), "get", "patch"), onSecret(protocol.WelcomeName(cluster.Name), "get")},
	} {
		objects = append(objects,
			&rbacv1.Role{ObjectMeta: h.owned(cluster, account), Rules: rules},
			&rbacv1.RoleBinding{ObjectMeta: h.owned(cluster, account), Subjects: holder(account), RoleRef: rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "Role", Name: account}},
			&corev1.ServiceAccount{ObjectMeta: h.owned(cluster, account), AutomountServiceAccountToken: new(false)})
	}
	var failures []error
	for _, object := range objects {
		failures = append(failures, protocol.ApplyTyped(ctx, h.platform, object))
	}
	return errors.Join(failures...)
}

// welcome answers a join with a new credential, and revokes those of earlier joins.
func (h *hub) welcome(ctx context.Context, cluster *croftv1.Cluster) error {
	slot := h.secrets.Get(protocol.JoinName(cluster.Name))
	last := h.secrets.Get(protocol.WelcomeName(cluster.Name))
	if slot == nil || slot.Immutable == nil || !*slot.Immutable || last != nil && string(last.Data[protocol.JoinKey]) == string(slot.UID) {
		return nil
	}
	recipient, err := age.ParseX25519Recipient(string(slot.Data[protocol.PublicKey]))
	if err != nil {
		return fmt.Errorf("the join token was spent on a malformed key; make another: %w", err)
	}
	credentialName := func(join string) string { return protocol.AgentName(cluster.Name) + "." + join }
	credential := h.secrets.Get(credentialName(string(slot.UID)))
	if credential == nil {
		logr.FromContextOrDiscard(ctx).Info("issuing a credential to an agent that joins")
		credential = &corev1.Secret{Type: corev1.SecretTypeServiceAccountToken, ObjectMeta: h.owned(cluster, credentialName(string(slot.UID)))}
		credential.Annotations = map[string]string{corev1.ServiceAccountNameKey: protocol.AgentName(cluster.Name)}
		return client.IgnoreAlreadyExists(h.platform.Create(ctx, credential))
	} else if len(credential.Data[corev1.ServiceAccountTokenKey]) == 0 {
		// The watch says when Kubernetes has filled it in.
		return nil
	}
	if last != nil {
		revoked := &corev1.Secret{ObjectMeta: h.owned(cluster, credentialName(string(last.Data[protocol.JoinKey])))}
		if err := h.platform.Delete(ctx, revoked); client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	var sealed bytes.Buffer
	writer, err := age.Encrypt(&sealed, recipient)
	if err != nil {
		return err
	}
	_, err = writer.Write(credential.Data[corev1.ServiceAccountTokenKey])
	if err := errors.Join(err, writer.Close()); err != nil {
		return err
	}
	return protocol.ApplyTyped(ctx, h.platform, &corev1.Secret{
		ObjectMeta: h.owned(cluster, protocol.WelcomeName(cluster.Name)), Data: map[string][]byte{protocol.SealedKey: sealed.Bytes(), protocol.JoinKey: []byte(slot.UID)},
	})
}
