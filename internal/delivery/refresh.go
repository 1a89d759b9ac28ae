package delivery

import (
	"cmp"
	"context"
	"errors"

	croftv1 "github.com/croft-dev/croft/api/v1"
	"github.com/croft-dev/croft/internal/condition"
	"github.com/croft-dev/croft/internal/render"
	"github.com/croft-dev/croft/internal/source"
	"github.com/croft-dev/croft/internal/state"
)

// failedRender keeps a render that failed from being run again on the same input.
type failedRender struct {
	key   string
	reads render.Reads
	err   error
}

// refresh brings the stored render up to the source's latest revision.
func (u *run) refresh(ctx context.Context) condition.Outcome {
	view, outcome := u.locate(ctx)
	if !outcome.OK() {
		return outcome
	}
	request := render.Request{
		Path: string(u.sync.Spec.Source.Path), Name: u.sync.Name, Spec: u.sync.Spec.RenderSpec,
		Namespace: cmp.Or(string(u.sync.Spec.TargetNamespace), u.sync.Namespace),
	}
	if !u.stillHolds(view, request) {
		if outcome := u.render(ctx, view, request); !outcome.OK() {
			return outcome
		}
	}
	u.view, u.current = &view, true
	return condition.Outcome{}
}

func (u *run) stillHolds(view source.View, request render.Request) bool {
	stored := u.state.Render
	return stored != nil && stored.Identity == u.user && stored.Key == request.Key() && (u.view != nil && u.view.Equal(view) || stored.Reads.Hold(view))
}

func (u *run) render(ctx context.Context, view source.View, request render.Request) condition.Outcome {
	if u.failed.key == request.Key() && u.failed.reads.Hold(view) {
		return renderFailure(view, u.failed.err)
	}
	result, err := u.Renderer.Render(ctx, view, request)
	rendered := &state.Render{
		Revision: view.Revision(), Identity: u.user, Namespace: request.Namespace,
		Key: request.Key(), Reads: result.Reads, Objects: result.Objects,
	}
	if err == nil {
		err = u.replan(ctx, rendered)
	}
	if err != nil {
		if _, inFiles := errors.AsType[*render.Failure](err); inFiles {
			u.failed = failedRender{request.Key(), result.Reads, err}
		}
		return renderFailure(view, err)
	}
	u.state.Render, u.failed = rendered, failedRender{}
	return condition.Outcome{}
}

func renderFailure(view source.View, err error) condition.Outcome {
	if _, inFiles := errors.AsType[*render.Failure](err); inFiles {
		return condition.Stalled(croftv1.ReasonRenderFailed, "%v (at %s)", err, view.Revision())
	}
	return condition.Failing(croftv1.ReasonRenderFailed, "%v", err)
}
