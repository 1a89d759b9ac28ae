package apply

import (
	"context"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/croft-dev/croft/internal/manifest"
	"github.com/croft-dev/croft/internal/plan"
)

// rehearse dry-runs the changes to running objects, so that a revision which the server
// would refuse is not half applied. A lone change is its own rehearsal.
func (p *pass) rehearse(ctx context.Context) {
	changes := slices.DeleteFunc(slices.Concat(p.Plan.Stages...), func(step *plan.Step) bool { return !p.changed(step) })
	if len(changes) < 2 {
		return
	}
	// A revision that grants rights may need them for the rest of itself.
	grantsRights := slices.ContainsFunc(changes, func(step *plan.Step) bool {
		return step.Group == "rbac.authorization.k8s.io" || plan.RankOf(step.GroupKind()) == plan.Foundations
	})
	running := slices.DeleteFunc(changes, func(step *plan.Step) bool {
		return p.Inventory[step.Ref].Digest == "" || slices.ContainsFunc(step.Needs, func(need manifest.Ref) bool { return p.changed(p.Plan.Step(need)) })
	})
	for i, err := range inParallel(running, func(step *plan.Step) error { return p.dryRun(ctx, step) }) {
		if err == nil || isUnserved(err) || apierrors.IsNotFound(err) || grantsRights && apierrors.IsForbidden(err) {
			continue
		}
		p.health[running[i].Ref], p.report.Rejected = p.refusal(running[i].Ref, err), true
	}
}

func (p *pass) dryRun(ctx context.Context, step *plan.Step) error {
	objects, err := p.resourceOf(ctx, step)
	if err != nil {
		return err
	}
	content, err := p.marked(step)
	if err != nil {
		return err
	}
	_, err = objects.Apply(ctx, step.Name, content, metav1.ApplyOptions{FieldManager: FieldManager, Force: true, DryRun: []string{metav1.DryRunAll}})
	return err
}
