package notify

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	"k8s.io/utils/ptr"

	croftv1 "github.com/croft-dev/croft/api/v1"
)

const (
	// backlog is the number of notices that wait for one receiver. Beyond it the oldest is dropped.
	backlog = 16
	// Patience is how long a notice waits for its receiver.
	Patience = 24 * time.Hour
	// maxMessage is as in a status.
	maxMessage = 4000
)

// Key is what makes one result differ from the one before. The wording of a message does not.
type Key struct {
	Kind   Kind   `json:"kind"`
	Reason string `json:"reason,omitempty"`
	// About is a revision, a plan or a digest of what has drifted.
	About string `json:"about,omitempty"`
}

// Subscriber is a receiver as the Outbox knows it, with no address and no credentials.
type Subscriber struct {
	ID           string                   `json:"id"`
	Type         croftv1.NotificationType `json:"type"`
	FailuresOnly bool                     `json:"failuresOnly,omitempty"`
}

// SubscriberOf gives the same ID wherever in a list the receiver stands.
func SubscriberOf(to croftv1.Notification) Subscriber {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %q %q %q", to.Type, to.URL, to.SecretRef.Namespace, to.SecretRef.Name, to.Channel))
	return Subscriber{ID: fmt.Sprintf("%x", sum[:12]), Type: to.Type, FailuresOnly: to.FailuresOnly}
}

// Entry is a notice that one subscriber is owed.
type Entry struct {
	To     string `json:"to"`
	Notice Notice `json:"notice"`
}

// Outbox is what has been reported of a Sync, and what is still to be delivered. It is a value, and no method changes its lists in place.
type Outbox struct {
	// Result and Commit are the last that were queued for people, and for commit statuses.
	Result Key `json:"result"`
	Commit Key `json:"commit"`
	// Failed is the latest failure, until the Sync is Ready again. Most have none, and every Sync has several copies of its outbox.
	Failed      *Notice      `json:"failure,omitempty"`
	Subscribers []Subscriber `json:"subscribers,omitempty"`
	Entries     []Entry      `json:"entries,omitempty"`
}

// IsZero reports whether nothing is known, as of a Sync that has no receivers.
func (o Outbox) IsZero() bool { return o.Equal(Outbox{}) }

// Equal reports whether storing one in place of the other would change nothing.
func (o Outbox) Equal(other Outbox) bool {
	return o.Result == other.Result && o.Commit == other.Commit && o.Failure() == other.Failure() &&
		slices.Equal(o.Subscribers, other.Subscribers) && slices.Equal(o.Entries, other.Entries)
}

// Failing reports whether a failure has been reported, and its end has not.
func (o Outbox) Failing() bool { return o.Failure().Kind == Failed }

// Failure is the latest, or zero.
func (o Outbox) Failure() Notice { return ptr.Deref(o.Failed, Notice{}) }

// WithSubscribers replaces the receivers. One that is new takes over the entries of one of its type that is gone,
// so that fixing an address loses nothing. Other entries of those that are gone are dropped.
func (o Outbox) WithSubscribers(subscribers []Subscriber) Outbox {
	if slices.Equal(o.Subscribers, subscribers) {
		return o
	}
	successors := map[string]string{}
	var added []Subscriber
	for _, subscriber := range subscribers {
		if slices.ContainsFunc(o.Subscribers, func(old Subscriber) bool { return old.ID == subscriber.ID }) {
			successors[subscriber.ID] = subscriber.ID
		} else {
			added = append(added, subscriber)
		}
	}
	for _, old := range o.Subscribers {
		if i := slices.IndexFunc(added, func(s Subscriber) bool { return s.Type == old.Type }); i >= 0 && successors[old.ID] == "" {
			successors[old.ID] = added[i].ID
			added = slices.Delete(added, i, i+1)
		}
	}
	var entries []Entry
	for _, entry := range o.Entries {
		if successor := successors[entry.To]; successor != "" {
			entries = append(entries, Entry{successor, entry.Notice})
		}
	}
	known := o.Subscribers
	o.Subscribers = subscribers
	o.Entries = entries
	for _, to := range subscribers {
		if to.Type == croftv1.NotifyPagerDuty && !slices.Contains(known, to) {
			o = o.WithOpenAlert(to.ID)
		}
	}
	return o
}

// WithOpenAlert queues a failure that lasts for a subscriber that has nothing waiting, and may not have had it.
func (o Outbox) WithOpenAlert(id string) Outbox {
	if !o.Failing() || len(o.For(id)) > 0 {
		return o
	}
	return o.with(Entry{id, o.Failure()})
}

// WithResult queues a notice for chats, webhooks and alerts.
func (o Outbox) WithResult(key Key, notice Notice) Outbox {
	notice.Message = cut(notice.Message, maxMessage)
	isReady := notice.Kind == Succeeded || notice.Kind == Drifted
	for _, to := range o.Subscribers {
		switch {
		case IsCommitStatus(to.Type):
		case !IsAlert(to.Type):
			if notice.Kind != Succeeded || !to.FailuresOnly || o.Failing() {
				o = o.with(Entry{to.ID, notice})
			}
		case notice.Kind == Failed:
			o = o.with(Entry{to.ID, notice})
		case isReady && o.Failing():
			// The cluster's name identifies the alert, and may have changed meanwhile.
			resolved := notice
			resolved.Cluster = o.Failure().Cluster
			o = o.with(Entry{to.ID, resolved})
		}
	}
	o.Result = key
	if notice.Kind == Failed {
		o.Failed = new(notice)
	} else if isReady {
		o.Failed = nil
	}
	return o
}

// WithCommitStatus queues the status of a commit if it has changed. It takes the place of one of the same commit that still waits.
func (o Outbox) WithCommitStatus(notice Notice) Outbox {
	key := Key{Kind: notice.Kind, About: notice.Revision}
	// A commit that has had its result does not go back to pending whenever a Pod restarts.
	settled := key.About == o.Commit.About && key.Kind == Progressing
	if !HasCommit(key.About) || key == o.Commit || settled {
		return o
	}
	notice.Message = cut(notice.Message, maxMessage)
	for _, to := range o.Subscribers {
		if IsCommitStatus(to.Type) {
			o = o.Without(func(old Entry) bool { return old.To == to.ID && old.Notice.Revision == notice.Revision })
			o = o.with(Entry{to.ID, notice})
		}
	}
	o.Commit = key
	return o
}

// After puts the entries of an earlier Outbox, which could not be read at first, before those of this one.
func (o Outbox) After(earlier Outbox) Outbox {
	o.Entries = slices.Concat(earlier.WithSubscribers(o.Subscribers).Entries, o.Entries)
	return o
}

// Without leaves out the chosen entries.
func (o Outbox) Without(chosen func(Entry) bool) Outbox {
	o.Entries = slices.DeleteFunc(slices.Clone(o.Entries), chosen)
	return o
}

// Trimmed leaves each subscriber its newest entries, and also returns the others.
func (o Outbox) Trimmed() (kept Outbox, dropped []Entry) {
	for _, to := range o.Subscribers {
		entries := o.For(to.ID)
		dropped = append(dropped, entries[:max(0, len(entries)-backlog)]...)
	}
	return o.Without(func(entry Entry) bool { return slices.Contains(dropped, entry) }), dropped
}

// For lists a subscriber's entries, oldest first.
func (o Outbox) For(id string) []Entry {
	return o.Without(func(entry Entry) bool { return entry.To != id }).Entries
}

// with queues an entry once, even if a receiver is named twice.
func (o Outbox) with(entry Entry) Outbox {
	if !slices.Contains(o.Entries, entry) {
		o.Entries = append(slices.Clip(o.Entries), entry)
	}
	return o
}
