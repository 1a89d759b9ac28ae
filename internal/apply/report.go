package apply

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/croft-dev/croft/internal/manifest"
)

// Action is what was done to an object, in kubectl's words.
type Action string

// The actions.
const (
	Created    Action = "created"
	Configured Action = "configured"
	Repaired   Action = "repaired"
	Replaced   Action = "replaced"
	Deleted    Action = "deleted"
	Released   Action = "released"
)

// Change is one write.
type Change struct {
	manifest.Ref
	Action Action
}

// String reads like "ConfigMap shop/settings configured".
func (c Change) String() string { return c.Ref.String() + " " + string(c.Action) }

// Condition is how an object stands, from best to worst.
type Condition int

// The conditions.
const (
	// Healthy objects are applied, and work.
	Healthy Condition = iota
	// Queued objects wait for an earlier wave, which has more to say.
	Queued
	// Progressing objects are applied, and on their way.
	Progressing
	// Deferred objects wait for something else before they are applied.
	Deferred
	// Unhealthy objects are applied, and have failed.
	Unhealthy
	// HookFailed hooks have run, and failed.
	HookFailed
	// Contested objects belong to another Sync, or are fought over.
	Contested
	// Refused objects could not be applied or deleted.
	Refused
)

// Applied reports whether the cluster holds what the plan says.
func (c Condition) Applied() bool { return c == Healthy || c == Progressing || c == Unhealthy }

// Health is a condition, and why. The zero Health is healthy.
type Health struct {
	Condition Condition
	Message   string
}

func standing(condition Condition, format string, args ...any) Health {
	return Health{condition, fmt.Sprintf(format, args...)}
}

// Problem is an object that is not healthy.
type Problem struct {
	manifest.Ref
	Origin manifest.Origin
	Health
	Hook bool
}

// String reads like "Deployment shop/web: 0 of 2 replicas". A refusal also says where the object was written.
func (p Problem) String() string {
	if p.Condition == Refused && p.Origin.File != "" {
		return fmt.Sprintf("%s (%s): %s", p.Ref, p.Origin, p.Message)
	}
	return p.Ref.String() + ": " + p.Message
}

// Report is what a pass did and found.
type Report struct {
	Changes  []Change
	Problems []Problem
	// Rejected is set when a dry-run kept the plan's changes from being applied.
	Rejected bool
	// Gated is set while a hook that goes before the ordinary objects has not succeeded.
	Gated bool
	// Drifted are the objects whose drift was left alone.
	Drifted []manifest.Ref
}

// Complete reports whether every ordinary object is applied, and no hook holds back the prune.
func (r Report) Complete() bool {
	return !r.Gated && !slices.ContainsFunc(r.Problems, func(p Problem) bool { return !p.Hook && !p.Condition.Applied() })
}

// Worst returns the worst condition, and describes the objects that are in it.
func (r Report) Worst() (worst Condition, described []string) {
	for _, problem := range r.Problems {
		if problem.Condition > worst {
			worst, described = problem.Condition, nil
		}
		if problem.Condition == worst {
			described = append(described, problem.String())
		}
	}
	return worst, described
}

// refusal words an error of the API server. For a Secret it gives the fields at fault, since the server quotes their values.
func (s *Session) refusal(ref manifest.Ref, err error) Health {
	message := err.Error()
	if status, ok := errors.AsType[*apierrors.StatusError](err); ok && ref.GroupKind() == manifest.SecretKind && !apierrors.IsForbidden(err) {
		var causes []string
		if details := status.ErrStatus.Details; details != nil {
			for _, cause := range details.Causes {
				causes = append(causes, cause.Field+" ("+string(cause.Type)+")")
			}
		}
		message = strings.TrimSpace(fmt.Sprintf("the API server answered %d %s %s", status.ErrStatus.Code, status.ErrStatus.Reason, strings.Join(causes, ", ")))
	}
	if apierrors.IsForbidden(err) && !strings.Contains(message, string(s.user)) {
		message = "as " + string(s.user) + ": " + message
	}
	return Health{Refused, message}
}
