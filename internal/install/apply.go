package install

import (
	"context"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utilversion "k8s.io/apimachinery/pkg/util/version"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/cli-utils/pkg/kstatus/status"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/croft-dev/croft/internal/kube"
)

const fieldManager = "croft-install"

// oldestKubernetes is the first with ValidatingAdmissionPolicy in its stable API.
var oldestKubernetes = utilversion.MajorMinor(1, 30)

// Apply installs Croft, or upgrades it in place, and waits until everything that it applied is ready.
func Apply(ctx context.Context, config *rest.Config, options Options) error {
	objects, err := Objects(options)
	if err != nil {
		return err
	}
	if err := checkVersion(config); err != nil {
		return err
	}
	c, err := kube.NewClient(config)
	if err != nil {
		return err
	}
	var applied []*unstructured.Unstructured
	for _, object := range objects {
		content, err := object.Content()
		if err == nil {
			err = kube.Apply(ctx, c, content, fieldManager)
		}
		if err != nil {
			return fmt.Errorf("applying %s: %w", object.Ref, err)
		}
		applied = append(applied, content)
	}
	for i, content := range applied {
		if err := kube.Retry(ctx, 100*time.Millisecond, func() error { return checkReady(ctx, c, content) }); err != nil {
			return fmt.Errorf("waiting for %s: %w", objects[i].Ref, err)
		}
	}
	return nil
}

func checkVersion(config *rest.Config) error {
	server, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return err
	}
	info, err := server.ServerVersion()
	if err != nil {
		return fmt.Errorf("reaching the cluster: %w", err)
	}
	if running, err := utilversion.ParseGeneric(info.GitVersion); err == nil && running.LessThan(oldestKubernetes) {
		return fmt.Errorf("the cluster runs Kubernetes %s; Croft needs %s or later", info.GitVersion, oldestKubernetes)
	}
	return nil
}

func checkReady(ctx context.Context, c client.Client, content *unstructured.Unstructured) error {
	if content.GetKind() != "CustomResourceDefinition" && content.GetKind() != "Deployment" {
		return nil
	}
	if err := c.Get(ctx, client.ObjectKeyFromObject(content), content); err != nil {
		return err
	}
	result, err := status.Compute(content)
	if err == nil && result.Status != status.CurrentStatus {
		err = fmt.Errorf("%s", result.Message)
	}
	return err
}
