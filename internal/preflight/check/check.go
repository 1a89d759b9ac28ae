// Package check says, with no cluster, what a cluster that runs Croft would refuse of a working tree.
package check

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	kuberuntime "k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/croft-dev/croft/internal/config"
	"github.com/croft-dev/croft/internal/delivery/plan"
	"github.com/croft-dev/croft/internal/delivery/source"
	"github.com/croft-dev/croft/internal/install"
	"github.com/croft-dev/croft/internal/kube/identity"
	"github.com/croft-dev/croft/internal/kube/manifest"
	"github.com/croft-dev/croft/internal/preflight/walk"
	"github.com/croft-dev/croft/internal/tenancy/admission"
	"github.com/croft-dev/croft/internal/tenancy/rules"
)

// Options describe the cluster that the files are for.
type Options struct {
	// Instance is the namespace of Croft.
	Instance string
	Tenancy  config.Tenancy
	World    *walk.World
	// Files is the working tree, in which findings are traced to their lines.
	Files source.View
	// Cluster is nil if none was read.
	Cluster *Cluster
}

type checker struct {
	Options
	schemas    *schemas
	policies   []chartPolicy
	company    company
	rights     *rights
	namespaces map[string]*corev1.Namespace
	// ranges are each namespace's defaults for containers.
	ranges          map[string][]corev1.LimitRangeItem
	someNotFollowed bool

	mu       sync.Mutex
	findings []Finding
}

// item is one object of one Sync.
type item struct {
	unit *walk.Unit
	*plan.Step
	resource schema.GroupVersionResource
	// admitted is the object with its defaults. It is nil for one that is invalid.
	admitted kuberuntime.Object
	opaque   opaqueFields
}

// Run validates what a walk has found.
func Run(ctx context.Context, units []*walk.Unit, options Options) (Report, error) {
	chart, err := install.Objects(install.Options{Namespace: options.Instance})
	if err != nil {
		return Report{}, err
	}
	c := &checker{Options: options, schemas: newSchemas(chart, options.World)}
	c.someNotFollowed = slices.ContainsFunc(units, func(unit *walk.Unit) bool { return unit.NotFollowed != "" })
	if c.policies, err = policiesOf(chart); err != nil {
		return Report{}, err
	}
	var items []*item
	for _, unit := range units {
		c.validateUnit(unit)
		for _, step := range unit.Steps() {
			if it := (&item{unit: unit, Step: step}); !c.isOpaque(it) {
				items = append(items, it)
			}
		}
	}
	c.joinNamespaces(items)
	c.rights = newRights(chart, c.World, c.namespaces)
	c.ranges = c.limitRanges()
	c.findCompanyPolicies(items)
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for _, it := range items {
		group.Go(func() error {
			c.validate(ctx, it)
			return ctx.Err()
		})
	}
	if err := group.Wait(); err != nil {
		return Report{}, err
	}
	c.findClashes(items)
	c.findHostClashes(items)
	c.findCycles(units)
	c.validateDependencies(units, items)
	c.findMissingNamespaces(units, items)
	c.countNamespaces(items)
	c.fitQuotas(items)
	c.reportMissingPolicies(items)
	c.reportIdlePolicies(units[0], items)
	if err := c.reportImpact(ctx, items); err != nil {
		return Report{}, err
	}
	if len(items) == 0 && (Report{Findings: c.findings}).Count(Error) == 0 {
		c.reportUnit(units[0], Error, RuleEmpty, "", "it gives no object to apply, so nothing was checked; name a folder or a file with manifests, a kustomization or a chart")
	}
	slices.SortFunc(c.findings, Finding.compare)
	unchecked := slices.DeleteFunc(slices.Clone(units), func(unit *walk.Unit) bool { return unit.NotFollowed == "" })
	return Report{Syncs: len(units), NotFollowed: len(unchecked), Objects: len(items), Findings: append([]Finding{}, slices.Compact(c.findings)...)}, nil
}

// validate takes an object through the API server's steps. One that may not be written is validated no further.
func (c *checker) validate(ctx context.Context, it *item) {
	kind := c.schemas.find(it.GroupKind().WithVersion(it.Version))
	it.resource = kind.resource
	if !c.inScope(it, kind) {
		return
	}
	if kind.misspelt {
		c.report(it, kind.level, RuleSchema, "kind", "%s", kind.remark)
	} else if kind.remark != "" {
		c.report(it, kind.level, RuleSchema, "apiVersion", "%s", kind.remark)
	}
	content := markedAsHelms(it.Object)
	if namespace := c.namespaces[it.Namespace]; namespace != nil {
		content = admission.WithDefaults(it.GroupKind(), content, rules.Of(namespace))
	}
	it.opaque = findOpaque(it)
	object, problems := kind.admit(ctx, it.Object, content)
	problems = slices.DeleteFunc(problems, func(found problem) bool {
		explained := it.opaque.explains(it, found)
		if explained {
			c.reportOpaque(it, RuleSchema, found.message)
		}
		return explained
	})
	if object == nil && len(problems) == 0 {
		c.report(it, Warning, RuleNotFollowed, "", "it was not checked, as it cannot be decoded while its encrypted values are opaque; give --sops-key")
		return
	}
	for _, problem := range problems {
		if problem.tolerated && it.FromChart() {
			c.report(it, Warning, RuleSchema, problem.field, "%s; it is a chart's, so it is applied as Helm would apply it", problem.message)
		} else {
			c.report(it, Error, RuleSchema, problem.field, "%s", problem.message)
		}
	}
	if refuses(it.Object, problems) || kind.level == Error {
		return
	}
	c.validateSize(it, object)
	it.admitted = object
	c.setDefaults(it)
	c.validateOwnKinds(it)
	c.validateGrants(it)
	if old, allowed := c.admitNamespace(it); allowed {
		request := c.requestOf(it, old)
		c.runPolicies(ctx, it, request)
		c.runCompanyPolicies(ctx, it, request)
	}
	c.validatePodSecurity(it)
}

// markedAsHelms is an object's JSON with the marks that it gets when it is applied, which a tenant's rules may forbid.
func markedAsHelms(object manifest.Object) []byte {
	if object.Origin.Chart.Release == "" {
		return object.JSON
	}
	content, _ := object.Content() // It was planned, so it decodes.
	object.Origin.Chart.Mark(content)
	marked, _ := content.MarshalJSON() // It was decoded from JSON.
	return marked
}

func (c *checker) isPlatform(user identity.User) bool {
	return user == identity.Account(c.Instance, identity.PlatformAccount)
}

func (c *checker) reportUnit(unit *walk.Unit, level Level, rule, field, format string, args ...any) {
	if unit.Declared.Name == "" {
		c.add(Finding{Level: level, Rule: rule, File: source.Clean(string(unit.Sync.Spec.Source.Path)), Line: 1, Sync: unit.Key().String(), Message: fmt.Sprintf(format, args...)})
		return
	}
	c.report(&item{unit: cmp.Or(unit.Parent, unit), Step: &plan.Step{Object: unit.Declared}}, level, rule, field, format, args...)
}

// report places a finding at a field, if one is named. A finding in another source's file is placed at the Sync that refers to that source.
func (c *checker) report(it *item, level Level, rule, field, format string, args ...any) {
	finding := Finding{Level: level, Rule: rule, Object: it.String(), Sync: it.unit.Key().String(), Message: fmt.Sprintf(format, args...)}
	origin := it.Origin
	if it.unit.Remote != "" {
		finding.Message += fmt.Sprintf(" (%s in %s)", origin, it.unit.Remote)
	}
	for unit := it.unit; unit != nil && (unit.Remote != "" || !c.exists(origin)) && unit.Declared.Name != ""; unit = unit.Parent {
		origin = unit.Declared.Origin
		field = "spec.source"
	}
	place := manifest.Origin{File: origin.File, Line: lineOf(c.Files, origin, field, finding.Message)}
	if rule == RuleSchema && level != Note && field != "" && origin == it.Origin {
		var cause string
		place, cause = c.placeField(it, field)
		finding.Message += cause
		finding.Column = place.Column
	}
	finding.File = place.File
	finding.Line = place.Line
	c.add(finding)
}

func (c *checker) exists(origin manifest.Origin) bool {
	_, err := c.Files.Stat(origin.File)
	return err == nil
}

func (c *checker) add(finding Finding) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.findings = append(c.findings, withoutPlaceholders(finding))
}
