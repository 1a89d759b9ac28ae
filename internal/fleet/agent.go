package fleet

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"filippo.io/age"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	croftv1 "github.com/croft-dev/croft/api/v1"
	"github.com/croft-dev/croft/internal/identity"
	"github.com/croft-dev/croft/internal/manifest"
	"github.com/croft-dev/croft/internal/version"
)

// The Secret that makes a cluster an agent. A person or a provisioner writes the join token, and the agent the rest.
const (
	HubSecret = "croft-hub"
	TokenKey  = "token"
	// ProblemKey says why the token has not been redeemed.
	ProblemKey = "problem"

	privateKey    = "privateKey"
	credentialKey = "credential"
	// redeemedKey is a digest of the token that gave the credential.
	redeemedKey = "redeemed"
)

const (
	joinTimeout = 30 * time.Second
	// reportInterval gathers changes that come close together into one report.
	reportInterval = 250 * time.Millisecond
)

// Joined reports whether the token in a hub Secret has been redeemed.
func Joined(secret *corev1.Secret) bool {
	return string(secret.Data[redeemedKey]) == manifest.Digest([]byte(strings.TrimSpace(string(secret.Data[TokenKey]))))
}

// agent keeps a member as its hub assigns. Its Syncs are ordinary local ones, so they go on while the hub is away.
type agent struct {
	namespace        string
	cached, platform client.Client
	as               func(identity.User) (client.Client, error)
	events           events.EventRecorder
	secrets          *secretWatch
	// life outlasts a reconciliation, and wake asks for one.
	life context.Context
	wake func()

	link   *Link
	hangUp context.CancelFunc
	placer *placer
	// placed holds the assignment's digest and the generation of each Sync as it was last applied.
	placed   map[string]placement
	told     croftv1.AgentReport
	reported time.Time
}

func (a *agent) Reconcile(ctx context.Context, _ reconcile.Request) (reconcile.Result, error) {
	secret := a.secrets.get(HubSecret)
	if secret != nil && len(secret.Data[TokenKey]) > 0 && !Joined(secret) {
		// A token that fails leaves the member with the hub that it has.
		if err := a.join(ctx, secret.DeepCopy()); err == nil || len(secret.Data[credentialKey]) == 0 {
			return reconcile.Result{}, err
		}
	}
	if err := a.connect(secret); err != nil || a.link == nil {
		return reconcile.Result{}, err
	}
	assignment, err := a.link.Assignment()
	if err != nil || assignment == nil {
		return reconcile.Result{}, err
	}
	report := croftv1.AgentReport{Version: version.String()}
	tenantsErr := a.placer.placeTenants(ctx, assignment)
	if tenantsErr != nil {
		report.Trouble = clip(tenantsErr.Error())
	}
	var syncsErr error
	report.Syncs, syncsErr = a.placeSyncs(ctx, assignment)
	next, err := a.report(ctx, report)
	if err := errors.Join(tenantsErr, syncsErr, err); err != nil {
		return reconcile.Result{}, err
	}
	return reconcile.Result{RequeueAfter: next}, nil
}

// join stores its key before it spends the token, so that a crash in between loses nothing.
func (a *agent) join(ctx context.Context, secret *corev1.Secret) error {
	key, err := age.ParseX25519Identity(string(secret.Data[privateKey]))
	if err != nil {
		if key, err = age.GenerateX25519Identity(); err != nil {
			return err
		}
		secret.Data[privateKey] = []byte(key.String())
		return a.platform.Update(ctx, secret, client.FieldOwner(fieldManager))
	}
	token := strings.TrimSpace(string(secret.Data[TokenKey]))
	ticket, err := ParseTicket(token)
	if err == nil {
		bounded, cancel := context.WithTimeout(ctx, joinTimeout)
		defer cancel()
		ticket, err = Redeem(bounded, ticket, key)
	}
	if err != nil {
		a.events.Eventf(secret, nil, corev1.EventTypeWarning, "JoinFailed", "Join", "%s", clip(err.Error()))
		secret.Data[ProblemKey] = []byte(err.Error())
		return errors.Join(fmt.Errorf("joining the hub: %w", err), a.platform.Update(ctx, secret, client.FieldOwner(fieldManager)))
	}
	delete(secret.Data, ProblemKey)
	secret.Data[credentialKey], secret.Data[redeemedKey] = []byte(ticket.String()), []byte(manifest.Digest([]byte(token)))
	return a.platform.Update(ctx, secret, client.FieldOwner(fieldManager))
}

// connect keeps the link in step with the credential.
func (a *agent) connect(secret *corev1.Secret) (err error) {
	var credential Ticket
	if secret != nil && len(secret.Data[credentialKey]) > 0 {
		if credential, err = ParseTicket(string(secret.Data[credentialKey])); err != nil {
			return err
		}
	}
	if a.link != nil && a.link.ticket.Token != credential.Token {
		a.hangUp()
		a.link = nil
	}
	if a.link == nil && credential.Token != "" {
		var life context.Context
		life, a.hangUp = context.WithCancel(a.life)
		a.placed, a.reported = map[string]placement{}, time.Time{}
		a.link, err = Dial(life, credential, a.wake)
	}
	return err
}

// report returns when the next one is due.
func (a *agent) report(ctx context.Context, report croftv1.AgentReport) (time.Duration, error) {
	due := Heartbeat
	if !equality.Semantic.DeepEqual(report, a.told) {
		due = reportInterval
	}
	if wait := due - time.Since(a.reported); wait > 0 {
		return wait, nil
	}
	ctx, cancel := context.WithTimeout(ctx, memberTimeout)
	defer cancel()
	if err := a.link.Report(ctx, report); err != nil {
		return 0, fmt.Errorf("reporting to the hub: %w", err)
	}
	a.told, a.reported = report, time.Now()
	return Heartbeat, nil
}

func clip(text string) string {
	const limit = 1000
	return strings.ToValidUTF8(text[:min(len(text), limit)], "")
}
