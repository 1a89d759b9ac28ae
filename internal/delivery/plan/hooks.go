package plan

import (
	"maps"
	"slices"
	"strings"

	"github.com/croft-dev/croft/internal/kube/manifest"
)

// HookEvent is what a plan is run for, such as an upgrade. It decides which hooks take part, and is stored.
type HookEvent string

// The events. The last three have nothing but hooks.
const (
	Install  HookEvent = "install"
	Upgrade  HookEvent = "upgrade"
	Rollback HookEvent = "rollback"
	// Adoption is the first release of objects that were already there. It runs no hook.
	Adoption     HookEvent = "adoption"
	Failure      HookEvent = "failure"
	BeforeDelete HookEvent = "before-delete"
	AfterDelete  HookEvent = "after-delete"
)

// Phase places a hook before, among or after the ordinary objects.
type Phase int

// The phases.
const (
	Pre Phase = iota - 1
	Main
	Post
	// Test comes once all else is done.
	Test
)

// Moment is one time at which a hook runs.
type Moment struct {
	HookEvent HookEvent
	Phase     Phase
}

// Hook is the part of a policy that makes an object a hook. With no moments, it is none.
type Hook struct {
	Moments []Moment
	// Serial hooks of one weight run one at a time, by name, as under Helm.
	Serial bool
	// When the object is deleted.
	DeleteBefore, DeleteOnSuccess, DeleteOnFailure bool
}

// moments has Croft's names. Argo CD's and Helm's differ from them in case and dashes only.
var moments = map[string][]Moment{
	"pre-sync": {{Install, Pre}, {Upgrade, Pre}}, "sync": {{Install, Main}, {Upgrade, Main}}, "post-sync": {{Install, Post}, {Upgrade, Post}},
	"pre-install": {{Install, Pre}}, "post-install": {{Install, Post}},
	"pre-upgrade": {{Upgrade, Pre}}, "post-upgrade": {{Upgrade, Post}},
	"pre-rollback": {{Rollback, Pre}}, "post-rollback": {{Rollback, Post}},
	"pre-delete": {{BeforeDelete, Main}}, "post-delete": {{AfterDelete, Main}},
	"sync-fail": {{Failure, Main}},
}

func squash(name string) string { return strings.ToLower(strings.ReplaceAll(name, "-", "")) }

// readHooks uses the annotations of only the first tool that has any: a chart written for both Helm and Argo CD must not run its hooks twice.
func (r *policyReader) readHooks() {
	for _, prefix := range []string{croftPrefix, argoPrefix} {
		if names := r.list(prefix + "hook"); len(names) > 0 {
			for _, name := range names {
				r.readMoment(prefix+"hook", name)
			}
			r.readCleanUp()
			return
		}
	}
	if _, isHook := r.annotations[manifest.HelmHookAnnotation]; isHook {
		r.readHelmHook(r.list(manifest.HelmHookAnnotation))
	}
}

func (r *policyReader) readHelmHook(names []string) {
	fromChart, earlier := r.chart.Name != "", r.err
	if len(names) == 0 {
		// Helm installs no such object. An earlier release of Croft did, so it is not deleted either.
		if fromChart {
			r.Mode = Skip
		}
		return
	}
	for _, name := range names {
		if r.chart.Test && (strings.EqualFold(name, "test") || strings.EqualFold(name, "test-success")) {
			r.Hook.Moments = append(r.Hook.Moments, Moment{Install, Test}, Moment{Upgrade, Test})
		} else if !strings.HasPrefix(name, "test") && name != "crd-install" {
			r.readMoment(manifest.HelmHookAnnotation, name)
		}
	}
	// Helm passes over a hook that it does not know, and runs tests only when asked to. A CRD hook dates from Helm 2, and is an ordinary object now.
	hasEmptyName := strings.Count(r.annotations[manifest.HelmHookAnnotation], ",") >= len(names)
	isUnknown, neverRuns := hasEmptyName || r.err != nil && earlier == nil, len(r.Hook.Moments) == 0 && !slices.Contains(names, "crd-install")
	r.Local = r.Local || neverRuns || isUnknown && fromChart
	r.Hook.Serial = true
	r.readWave(helmPrefix + "hook-weight")
	if fromChart {
		// To Helm, a weight that is no number is 0.
		r.err = earlier
	}
	r.readCleanUp()
}

func (r *policyReader) readMoment(key, name string) {
	for known, at := range moments {
		if squash(known) == squash(name) {
			r.Hook.Moments = append(r.Hook.Moments, at...)
			return
		}
	}
	if name == "Skip" {
		r.Mode = Skip
	} else {
		r.fail(key, name, "one of "+strings.Join(slices.Sorted(maps.Keys(moments)), ", "))
	}
}

// readCleanUp, too, heeds only the first tool that has a policy.
func (r *policyReader) readCleanUp() {
	for _, prefix := range []string{croftPrefix, argoPrefix, helmPrefix} {
		names := r.list(prefix + "hook-delete-policy")
		for _, name := range names {
			switch squash(name) {
			case "beforehookcreation":
				r.Hook.DeleteBefore = true
			case "hooksucceeded":
				r.Hook.DeleteOnSuccess = true
			case "hookfailed":
				r.Hook.DeleteOnFailure = true
			default:
				if prefix == croftPrefix {
					r.fail(prefix+"hook-delete-policy", name, "before-hook-creation, hook-succeeded or hook-failed")
				}
			}
		}
		if len(names) > 0 {
			break
		}
	}
	r.Hook.DeleteBefore = r.Hook.DeleteBefore || !r.Hook.DeleteOnSuccess && !r.Hook.DeleteOnFailure
}

// HookRun is what is known of one hook of one release. It is stored.
type HookRun struct {
	// Attempt counts the times that a person has had a failed hook run again.
	Attempt int  `json:"attempt,omitempty"`
	Done    bool `json:"done,omitempty"`
	// Failure says why a hook that is done has failed.
	Failure string `json:"failure,omitempty"`
	// Tidied is set once its clean-up policy has been carried out.
	Tidied bool `json:"tidied,omitempty"`
}

// HookRuns holds the runs of a release, by Step.HookKey.
type HookRuns map[string]HookRun

// Retry has every failed hook run again.
func (h HookRuns) Retry() {
	for key, run := range h {
		if run.Failure != "" {
			h[key] = HookRun{Attempt: run.Attempt + 1}
		}
	}
}

// When says at what point the step of a hook runs.
func (s *Step) When() string {
	switch event, _, _ := strings.Cut(s.HookKey, "/"); {
	case HookEvent(event) == Failure:
		return "only if the release fails"
	case HookEvent(event) == BeforeDelete:
		return "before the deletes"
	case HookEvent(event) == AfterDelete:
		return "after the deletes"
	}
	return map[Phase]string{Pre: "before the other objects", Main: "with the other objects", Post: "after the other objects", Test: "last, as a test"}[s.Order.Phase]
}
