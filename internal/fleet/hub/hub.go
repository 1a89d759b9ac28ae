// Package hub is the Cluster controller: it publishes assignments to agents, and reaches the members that it pushes to.
package hub

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/flowcontrol"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	croftv1 "github.com/croft-dev/croft/api/v1"
	"github.com/croft-dev/croft/internal/fleet/protocol"
	"github.com/croft-dev/croft/internal/kube/condition"
)

// silence is how long an agent may go without reporting before it counts as disconnected.
const silence = 3 * protocol.Heartbeat

// hub is the Cluster controller.
type hub struct {
	namespace string
	cached    client.Client
	// platform acts as the instance's platform account, and has no cache.
	platform  client.Client
	secrets   *protocol.SecretWatch
	board     *protocol.Board
	clouds    Clouds
	members   sync.Map
	gathering *gathering
	// renewals paces the accounts of agents that had theirs before the hub started.
	renewals flowcontrol.PassiveRateLimiter
}

// member is what is remembered of one Cluster. Only the worker that holds it touches it.
type member struct {
	uid         types.UID
	hasAccounts bool
	// assigned is the last assignment sent to the member, and digest identifies it.
	assigned *protocol.Assignment
	digest   string
	// seen is the time in the agent's last report, and heard is when that arrived, by the hub's clock.
	seen, heard time.Time
	placer      *protocol.Placer
	// tenants are those on a member that the hub pushes to, as last seen.
	tenants []croftv1.TenantReport
}

func (h *hub) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	cluster := &croftv1.Cluster{}
	if err := h.cached.Get(ctx, request.NamespacedName, cluster); apierrors.IsNotFound(err) || cluster.DeletionTimestamp != nil {
		h.members.Delete(request.Name)
		h.gathering.forget(request.Name)
		h.board.SetRoute(request.Name, nil)
		return reconcile.Result{}, nil
	} else if err != nil {
		return reconcile.Result{}, err
	}
	known, _ := h.members.LoadOrStore(cluster.Name, &member{uid: cluster.UID, tenants: cluster.Status.Tenants})
	remembered := known.(*member)
	if remembered.uid != cluster.UID {
		*remembered = member{uid: cluster.UID}
	}
	serve := h.serveAgent
	if cluster.Spec.Local {
		return reconcile.Result{}, h.writeStatus(ctx, cluster, condition.Ready("it is the hub itself"), nil)
	} else if cluster.Spec.Push != nil {
		serve = h.push
	}
	outcome, err := serve(ctx, cluster, remembered)
	if err != nil {
		outcome = condition.Failing(croftv1.ReasonApplyFailed, "%v", err)
	}
	if err := errors.Join(err, h.writeStatus(ctx, cluster, outcome, remembered.tenants)); err != nil {
		return reconcile.Result{}, err
	}
	if outcome.OK() && remembered.tenantsMoving() {
		return reconcile.Result{RequeueAfter: lookAgain}, nil
	} else if outcome.Kind == condition.KindFailing {
		return reconcile.Result{RequeueAfter: protocol.Heartbeat / 6}, nil
	}
	return reconcile.Result{RequeueAfter: protocol.Heartbeat}, nil
}

func (h *hub) serveAgent(ctx context.Context, cluster *croftv1.Cluster, remembered *member) (condition.Outcome, error) {
	if err := h.ensureAccounts(ctx, cluster, remembered); err != nil {
		return condition.Outcome{}, err
	}
	if err := errors.Join(h.publish(ctx, cluster, remembered), h.welcome(ctx, cluster)); err != nil {
		return condition.Outcome{}, err
	}
	report := cluster.Status.Agent
	if report == nil {
		return condition.Waiting(croftv1.ReasonNotJoined, "no agent has joined; croft cluster token %s makes a join token", cluster.Name), nil
	}
	if !report.Seen.Time.Equal(remembered.seen) {
		wasSilent := remembered.seen.IsZero() && condition.Read(cluster.Status.Conditions, cluster.Generation).Reason == croftv1.ReasonConnectionFailed
		remembered.seen = report.Seen.Time
		if !wasSilent || time.Since(report.Seen.Time) < silence {
			remembered.heard = time.Now()
		}
	}
	switch {
	case time.Since(remembered.heard) > silence:
		return condition.Failing(croftv1.ReasonConnectionFailed, "its agent last reported at %s; it goes on with what it was assigned", report.Seen.UTC().Format(time.RFC3339)), nil
	case report.Trouble != "":
		return condition.Failing(croftv1.ReasonApplyFailed, "%s", report.Trouble), nil
	}
	return condition.Ready("its agent, Croft %s, is connected", report.Version), nil
}

// publish writes the member's assignment, if that has changed.
func (h *hub) publish(ctx context.Context, cluster *croftv1.Cluster, remembered *member) error {
	secret := &corev1.Secret{ObjectMeta: h.owned(cluster, protocol.AssignmentName(cluster.Name))}
	if stored := h.secrets.Get(secret.Name); remembered.assigned == nil && stored != nil {
		if last, err := protocol.DecodeAssignment(stored.Data[protocol.AssignmentKey]); err == nil && last.Hub == cluster.UID {
			remembered.assigned = last
			remembered.digest = protocol.Digest(last)
			h.board.Recall(last)
		}
	}
	if h.gathering.holds(cluster.Name) {
		return nil
	}
	next, err := h.assemble(ctx, cluster, remembered.assigned)
	if err != nil || next == nil {
		return err
	}
	digest := protocol.Digest(next)
	if digest == remembered.digest && h.secrets.Get(secret.Name) != nil {
		return nil
	}
	packed, err := next.Encode()
	if err != nil {
		return err
	}
	secret.Data = map[string][]byte{protocol.AssignmentKey: packed}
	if err := protocol.ApplyTyped(ctx, h.platform, secret); err != nil {
		return err
	}
	logr.FromContextOrDiscard(ctx).Info("published an assignment", "syncs", len(next.Syncs), "tenants", len(next.Tenants))
	remembered.assigned, remembered.digest = next, digest
	return nil
}

func (h *hub) writeStatus(ctx context.Context, cluster *croftv1.Cluster, outcome condition.Outcome, tenants []croftv1.TenantReport) error {
	before := cluster.DeepCopy()
	cluster.Status.Tenants = tenants
	cluster.Status.ObservedGeneration = cluster.Generation
	outcome.Write(&cluster.Status.Conditions, cluster.Generation)
	if equality.Semantic.DeepEqual(before.Status, cluster.Status) {
		return nil
	}
	if condition.Read(before.Status.Conditions, before.Generation) != outcome {
		logr.FromContextOrDiscard(ctx).Info("the cluster's status changed", "reason", outcome.Reason)
	}
	return client.IgnoreNotFound(h.cached.Status().Patch(ctx, cluster, client.MergeFrom(before)))
}
