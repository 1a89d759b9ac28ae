package controller

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	croftv1 "github.com/croft-dev/croft/api/v1"
	"github.com/croft-dev/croft/internal/auth"
	"github.com/croft-dev/croft/internal/delivery/graph"
	"github.com/croft-dev/croft/internal/delivery/notify"
	"github.com/croft-dev/croft/internal/egress"
	"github.com/croft-dev/croft/internal/forge"
	"github.com/croft-dev/croft/internal/kube"
	"github.com/croft-dev/croft/internal/kube/identity"
	"github.com/croft-dev/croft/internal/kube/metrics"
)

// The reasons of the events about notifications.
const (
	notificationFailed  = "NotificationFailed"
	notificationDelayed = "NotificationDelayed"
)

var (
	errNoIdentity = errors.New("the Sync has no identity with which to read its Secret")
	errNoURL      = errors.New("it has no url, and a Secret of the platform's is not sent to a Sync's own repository")
	errBacklog    = errors.New("too many notifications wait for it, so the oldest was dropped; check that it can be reached")
)

// receiver is one of a Sync's own, of its tenant's or of the instance's.
type receiver struct {
	croftv1.Notification
	subscriber notify.Subscriber
	where      string
	// platforms is set if a Tenant or the settings name a Secret in the instance's namespace.
	platforms bool
}

func (r *reconciler) receiversOf(ctx context.Context, sync *croftv1.Sync) (receivers []receiver) {
	for i, to := range sync.Spec.Notify {
		receivers = append(receivers, receiver{to, notify.SubscriberOf(to), fmt.Sprintf("spec.notify[%d]", i), false})
	}
	namespace := r.namespace(ctx, sync.Namespace)
	// A SyncSet's Syncs speak for themselves, and a preview has its comment.
	if graph.KeyOf(sync).Set || namespace.Labels[croftv1.PreviewLabel] != "" {
		return receivers
	}
	// A hub speaks for the Syncs that it has placed.
	for i, to := range r.Settings.Notify {
		if sync.Labels[croftv1.HubLabel] == "" {
			to.SecretRef.Namespace = croftv1.DNSLabel(r.Namespace)
			added := receiver{to, notify.SubscriberOf(to), fmt.Sprintf("notify[%d] of the instance", i), true}
			added.subscriber.ID += "/platform"
			receivers = append(receivers, added)
		}
	}
	tenant, name := &croftv1.Tenant{}, identity.TenantOf(namespace)
	if name == "" || r.Scope.Namespaced || r.cached.Get(ctx, client.ObjectKey{Name: name}, tenant, client.UnsafeDisableDeepCopy) != nil {
		return receivers
	}
	for i, to := range slices.Concat(tenant.Spec.Notify, kube.ClassOf(tenant).Notify) {
		added := receiver{to, notify.SubscriberOf(to), fmt.Sprintf("notify[%d] of tenant %s", i, name), string(to.SecretRef.Namespace) == r.Namespace}
		// A Sync must not take the place of the platform's receiver by naming it too.
		if added.platforms {
			added.subscriber.ID += "/platform"
		}
		receivers = append(receivers, added)
	}
	return receivers
}

// sendOutbox stores what the Sync's receivers are owed, and has it sent. A receiver whose Secret cannot be read keeps its entries until it can.
func (r *reconciler) sendOutbox(ctx context.Context, one *tracked, sync *croftv1.Sync, user identity.User, receivers []receiver) error {
	outbox, overflow := one.notified.withoutFinished(one.notified.outbox).Trimmed()
	work, unreadable := map[string]notify.Work{}, map[string]string{}
	for _, to := range receivers {
		id := to.subscriber.ID
		warn := func(reason string) func(error) {
			return func(err error) { r.event(sync, corev1.EventTypeWarning, reason, to.where+": "+err.Error()) }
		}
		giveUp := func(entries []notify.Entry, err error) {
			for _, entry := range (notify.Outbox{Entries: entries}).For(id) {
				outbox = outbox.Without(func(other notify.Entry) bool { return other == entry })
				metrics.Notifications.WithLabelValues(string(to.Type), "failed").Inc()
				warn(notificationFailed)(err)
			}
		}
		giveUp(overflow, errBacklog)
		entries := outbox.For(id)
		if len(entries) == 0 && (!notify.IsAlert(to.Type) || !outbox.Failing()) {
			continue
		}
		resolved, err := r.resolve(ctx, one, sync, user, to)
		owed := notify.Work{To: resolved, Entries: entries, Failure: outbox.Failure(), Delayed: warn(notificationDelayed), Failed: warn(notificationFailed)}
		last, isPaging := one.notified.work[id]
		isPaging = isPaging && to.Type == croftv1.NotifyPagerDuty && outbox.Failing()
		if isPaging && err != nil {
			// A Sync may be deleted after its Secret, and its incident must still end.
			owed.To, owed.Entries = last.To, nil
			work[id] = owed
		} else if isPaging && last.To != resolved {
			outbox = outbox.WithOpenAlert(id)
			owed.Entries = outbox.For(id)
		}
		switch {
		case err == nil:
			work[id] = owed
		case errors.Is(err, errNoURL):
			giveUp(entries, err)
		default:
			unreadable[id] = err.Error()
			if unreadable[id] != one.notified.unreadable[id] && !errors.Is(err, errNoIdentity) {
				warn(notificationFailed)(err)
			}
			giveUp(slices.DeleteFunc(entries, func(entry notify.Entry) bool { return r.Clock.Since(entry.Notice.Time) < notify.Patience }), err)
		}
	}
	one.notified.outbox, one.notified.unreadable, one.notified.work = outbox, unreadable, maps.Clone(work)
	// What cannot be stored is still sent: that may be the very failure to report.
	err := one.storeOutbox(ctx)
	if one.notified.sender == nil && len(work) > 0 {
		one.notified.sender = r.newSender(one.access.key)
	}
	if one.notified.sender != nil {
		one.notified.sender.Send(work)
	}
	return err
}

func (n *notified) withoutFinished(outbox notify.Outbox) notify.Outbox {
	if n.sender == nil {
		return outbox
	}
	finished := n.sender.Finished()
	return outbox.Without(func(entry notify.Entry) bool { return slices.Contains(finished, entry) })
}

// resolve reads a receiver's Secret, and has the Sync woken when that changes.
func (r *reconciler) resolve(ctx context.Context, one *tracked, sync *croftv1.Sync, user identity.User, to receiver) (notify.Receiver, error) {
	var secret auth.Secret
	var err error
	switch {
	case to.platforms:
		secret, err = r.credentials.read(one.access.key, to.SecretRef.Name)
	case user == "":
		err = errNoIdentity
	default:
		secret, err = one.access.secret(ctx, sync, user, to.SecretRef)
	}
	if err != nil {
		return notify.Receiver{}, err
	}
	resolved := notify.Receiver{
		// Flux calls the URL address.
		Type: to.Type, URL: cmp.Or(secret.Text("url"), secret.Text("address"), to.URL), Channel: to.Channel, CA: secret.Text(auth.KeyCA),
		Login:  forge.Login{Token: secret.Text("token"), Username: secret.Text("username"), Password: secret.Text("password")},
		Policy: egress.Policy{Trusted: sync.Namespace == r.Namespace || to.platforms, AllowLoopback: r.Fetcher.AllowLoopback},
	}
	if resolved.URL != "" || !notify.IsCommitStatus(to.Type) {
		return resolved, nil
	}
	// The platform's token goes to no address that a tenant has chosen.
	if to.platforms {
		return notify.Receiver{}, errNoURL
	}
	if git := sync.Spec.Source.Git; git != nil {
		resolved.URL = git.URL
	}
	return resolved, nil
}

// retire lets the sender of a Sync that is no longer tracked finish. t may be nil.
func (t *tracked) retire(deleted bool) {
	if t == nil || t.notified.sender == nil {
		return
	}
	if deleted {
		t.notified.sender.ResolveAlerts()
	}
	t.notified.sender.Close()
}
