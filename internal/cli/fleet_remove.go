package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	croftv1 "github.com/croft-dev/croft/api/v1"
	"github.com/croft-dev/croft/internal/condition"
	"github.com/croft-dev/croft/internal/kube"
	"github.com/croft-dev/croft/internal/overview"
)

func newClusterRemove() *cobra.Command {
	command := &cobra.Command{Use: "remove NAME", Short: "On the hub: remove a member, and leave its workloads running", Args: cobra.ExactArgs(1)}
	drain := command.Flags().Bool("delete-workloads", false, "first have each of its Syncs delete its objects there")
	return onFleet(command, 15*time.Minute, func(ctx context.Context, call fleetCall) error {
		cluster := &croftv1.Cluster{}
		if err := call.Client.Get(ctx, client.ObjectKey{Name: call.arguments[0]}, cluster); err != nil {
			return err
		}
		if parent := cluster.Annotations[croftv1.SyncAnnotation]; parent != "" {
			return fmt.Errorf("the Sync %s applies this Cluster, and would bring it back; remove it in Git, after setting spec.drain if its workloads are to go", parent)
		}
		fate := "Its workloads go on running."
		if *drain {
			if fate = "Its workloads are deleted."; cluster.Spec.Push == nil && cluster.Status.Agent == nil {
				fate = "It had never joined."
			}
			if err := call.drain(ctx, cluster); err != nil {
				return err
			}
		}
		if cluster.Spec.Push != nil {
			if err := call.GiveUpAccess(ctx, cluster); err != nil {
				fmt.Fprintf(call.ErrOrStderr(), "The hub's account is still on the member, where its ClusterRoleBinding croft-hub-push:NAMESPACE can be deleted: %v\n", err)
			}
		}
		if err := call.Client.Delete(ctx, cluster); err != nil {
			return err
		}
		fmt.Fprintf(call.ErrOrStderr(), "Cluster %s is removed. %s\n", cluster.Name, fate)
		return nil
	})
}

func (c fleetCall) drain(ctx context.Context, cluster *croftv1.Cluster) error {
	if err := c.Client.Patch(ctx, cluster, client.RawPatch(types.MergePatchType, []byte(`{"spec":{"drain":true}}`))); err != nil {
		return err
	}
	said := ""
	return kube.Retry(ctx, lookInterval, func() error {
		var syncs croftv1.SyncList
		if err := c.Client.List(ctx, &syncs); err != nil {
			return err
		}
		var waits []string
		for i := range syncs.Items {
			sync := &syncs.Items[i]
			outcome := condition.Read(sync.Status.Conditions, sync.Generation)
			if string(sync.Spec.Cluster) == cluster.Name && outcome.Reason != croftv1.ReasonDrained && outcome.Reason != croftv1.ReasonClusterRefused {
				waits = append(waits, fmt.Sprintf("Sync %s/%s: %s", sync.Namespace, sync.Name, outcome.Message))
			}
		}
		if len(waits) == 0 {
			return nil
		}
		if summary := overview.Printable(condition.Summary(waits)); summary != said {
			said = summary
			fmt.Fprintln(c.ErrOrStderr(), "Waiting for", summary)
		}
		return fmt.Errorf("the Cluster stays, with spec.drain, since it waits for %s", said)
	})
}
