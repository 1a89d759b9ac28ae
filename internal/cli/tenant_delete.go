package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	croftv1 "github.com/croft-dev/croft/api/v1"
	"github.com/croft-dev/croft/internal/kube"
)

// offboarding is what a tenant holds when it is deleted.
type offboarding struct {
	client                     client.Client
	tenant                     *croftv1.Tenant
	syncs                      []croftv1.Sync
	namespaces, data, bindings []string
}

func newTenantDelete() *cobra.Command {
	dryRun, timeout := false, time.Minute
	command := &cobra.Command{
		Use: "delete NAME", Short: "Offboard a tenant: its Syncs first, and its access last", Args: cobra.ExactArgs(1),
		Long: "Delete a tenant's Syncs, while they still have the rights to clean up, and then the Tenant.\n" +
			"Its namespaces stay unless its deletionPolicy is Delete. What is not gone in time is reported, and does not hold up the rest.",
		Example: "  croft tenant delete oil --dry-run",
	}
	cluster := addClusterFlags(command, "")
	command.ValidArgsFunction = completeTenant(cluster)
	command.Flags().BoolVar(&dryRun, "dry-run", false, "list what would go and what would remain, and change nothing")
	command.Flags().DurationVar(&timeout, "timeout", timeout, "how long to wait for the Syncs, and then for the access, to go")
	command.RunE = func(command *cobra.Command, args []string) (err error) {
		var o offboarding
		if o.client, o.tenant, err = openTenant(command.Context(), cluster, args[0]); err == nil {
			err = o.survey(command.Context())
		}
		if err != nil {
			return err
		}
		if o.print(command.OutOrStdout()); dryRun {
			return nil
		}
		return o.run(command.Context(), timeout, command.ErrOrStderr())
	}
	return command
}

func (o *offboarding) survey(ctx context.Context) error {
	var members corev1.NamespaceList
	if err := o.client.List(ctx, &members, client.MatchingLabels{croftv1.TenantLabel: o.tenant.Name}); err != nil {
		return err
	}
	for _, namespace := range members.Items {
		in, syncs, claims, secrets := client.InNamespace(namespace.Name), &croftv1.SyncList{}, &corev1.PersistentVolumeClaimList{}, &metav1.PartialObjectMetadataList{}
		secrets.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("SecretList"))
		bindings, err := ownBindings(ctx, o.client, namespace.Name)
		if err := errors.Join(err, o.client.List(ctx, syncs, in), o.client.List(ctx, claims, in), o.client.List(ctx, secrets, in)); err != nil {
			return err
		}
		o.namespaces, o.syncs, o.bindings = append(o.namespaces, namespace.Name), append(o.syncs, syncs.Items...), append(o.bindings, bindings...)
		for _, claim := range claims.Items {
			o.data = append(o.data, fmt.Sprintf("PersistentVolumeClaim %s/%s (%s)", claim.Namespace, claim.Name, claim.Spec.Resources.Requests.Storage()))
		}
		for _, secret := range secrets.Items {
			o.data = append(o.data, "Secret "+secret.Namespace+"/"+secret.Name)
		}
	}
	return nil
}

// ownBindings describes the RoleBindings in a namespace that Croft did not make, and so does not remove.
func ownBindings(ctx context.Context, c client.Client, namespace string) ([]string, error) {
	var bindings rbacv1.RoleBindingList
	err := c.List(ctx, &bindings, client.InNamespace(namespace))
	var lines []string
	for _, binding := range bindings.Items {
		if binding.Labels[croftv1.ManagedForLabel]+binding.Labels[croftv1.ResourceOfLabel] != "" {
			continue
		}
		var subjects []string
		for _, subject := range binding.Subjects {
			subjects = append(subjects, describeSubject(subject))
		}
		lines = append(lines, fmt.Sprintf("%s/%s gives %s to %s", namespace, binding.Name, binding.RoleRef.Name, cmp.Or(strings.Join(subjects, ", "), "nobody")))
	}
	return lines, err
}

func describeSubject(subject rbacv1.Subject) string {
	if subject.Namespace != "" {
		return subject.Kind + " " + path.Join(subject.Namespace, subject.Name)
	}
	return subject.Kind + " " + subject.Name
}

func (o *offboarding) fate(sync croftv1.SyncSpec) string {
	switch {
	case sync.DeletionPolicy != croftv1.DeletionDelete:
		return "its objects stay"
	case sync.Suspend:
		return "its objects stay, because it is suspended"
	case o.tenant.Spec.Cordoned:
		return "its objects stay, because the tenant is cordoned"
	}
	return "with its objects"
}

func (o *offboarding) print(out io.Writer) {
	var syncs []string
	for _, sync := range o.syncs {
		syncs = append(syncs, fmt.Sprintf("%s/%s (%s)", sync.Namespace, sync.Name, o.fate(sync.Spec)))
	}
	printSection(out, "Syncs that go first", syncs)
	if o.tenant.Spec.DeletionPolicy == croftv1.DeletionDelete {
		printSection(out, "Namespaces that are deleted", o.namespaces)
		printSection(out, "Data that is deleted with them", o.data)
	} else {
		printSection(out, "Namespaces that remain", o.namespaces)
		printSection(out, "Data that remains", o.data)
		printSection(out, "The team's own RoleBindings that remain", o.bindings)
	}
	if parent := cmp.Or(o.tenant.Annotations[croftv1.SyncAnnotation], o.tenant.Labels["kustomize.toolkit.fluxcd.io/name"],
		o.tenant.Annotations["argocd.argoproj.io/tracking-id"]); parent != "" {
		fmt.Fprintf(out, "The Tenant is applied by %s, and will come back unless it is removed from Git.\n", parent)
	}
}

func (o *offboarding) run(ctx context.Context, timeout time.Duration, progress io.Writer) error {
	var syncs []client.Object
	for i := range o.syncs {
		if err := o.client.Delete(ctx, &o.syncs[i]); client.IgnoreNotFound(err) != nil {
			return err
		}
		syncs = append(syncs, &o.syncs[i])
	}
	// A cordoned tenant's Syncs can delete nothing, and let go only once the Tenant has gone.
	var stuck error
	if !o.tenant.Spec.Cordoned {
		stuck = o.awaitGone(ctx, timeout, syncs...)
	}
	if err := o.client.Delete(ctx, o.tenant, client.Preconditions{UID: &o.tenant.UID}); client.IgnoreNotFound(err) != nil {
		return err
	}
	var grants rbacv1.RoleBindingList
	if err := o.client.List(ctx, &grants, client.MatchingLabels{croftv1.ManagedForLabel: o.tenant.Name}); err != nil {
		return err
	}
	access := []client.Object{o.tenant}
	for i := range grants.Items {
		access = append(access, &grants.Items[i])
	}
	if err := o.awaitGone(ctx, timeout, access...); err != nil {
		return errors.Join(stuck, fmt.Errorf("access has not been removed; is Croft running? %w", err))
	}
	fmt.Fprintf(progress, "tenant %s is deleted\n", o.tenant.Name)
	if o.tenant.Spec.Cordoned {
		return o.awaitGone(ctx, timeout, syncs...)
	}
	return stuck
}

func (o *offboarding) awaitGone(ctx context.Context, timeout time.Duration, objects ...client.Object) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	return kube.Retry(ctx, tenantPoll, func() error {
		var left []error
		for _, object := range objects {
			now := object.DeepCopyObject().(client.Object)
			if err := o.client.Get(ctx, client.ObjectKeyFromObject(object), now); err != nil && !apierrors.IsNotFound(err) {
				return err
			} else if err == nil && now.GetUID() == object.GetUID() {
				left = append(left, fmt.Errorf("%s is still there, with the finalizers %v", path.Join(now.GetNamespace(), now.GetName()), now.GetFinalizers()))
			}
		}
		return errors.Join(left...)
	})
}
