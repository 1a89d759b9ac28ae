package cli_test

import (
	"errors"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/croft-dev/croft/internal/kube"
	. "github.com/croft-dev/croft/internal/testbed"
)

func TestUpOnceBringsTheExampleToReady(t *testing.T) {
	t.Parallel()
	home := filepath.Join(t.TempDir(), "kubeconfig")
	command := Command(t, "up", example, "--once")
	command.Env = append(command.Env, "KUBECONFIG="+home)
	Run(t, command).Want(t, 0, "Pods are simulated", "gas-prod,gas-reports", "oil-prod,oil-staging", "oil-prod/shop", "owner of oil")
	if _, err := os.Stat(home); err == nil {
		t.Error("the user's own kubeconfig was written")
	}
}

func TestUpOnceFailsWhenSomethingCannotBeReady(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	Files{"a.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a\n"}.Write(t, dir)
	Croft(t, "up", dir, "--once").Want(t, 1, "RenderFailed", "a.yaml:")
}

func TestUpFollowsEditsAndLeavesNoProcessWhenKilled(t *testing.T) {
	t.Parallel()
	tree, state := t.TempDir(), t.TempDir()
	Must(t, os.CopyFS(tree, os.DirFS(example)))
	up := Command(t, "up", tree, "--dir", state)
	Must(t, up.Start())

	var owner client.Client
	var host string
	Eventually(t, func() error {
		config, err := clientcmd.BuildConfigFromFlags("", filepath.Join(state, "oil.kubeconfig"))
		if err == nil {
			host = strings.TrimPrefix(config.Host, "https://")
			owner, err = kube.NewClient(config)
		}
		return err
	})
	Must(t, owner.Create(t.Context(), Named[corev1.Namespace]("", "oil-scratch")))
	Must(t, Forbidden(owner.Create(t.Context(), Named[corev1.Namespace]("", "cert-manager")), "oil-"))
	Files{"apps/oil/settings.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {GREETING: edited}}"}.Write(t, tree)
	Eventually(t, func() error {
		settings := &corev1.ConfigMap{}
		err := owner.Get(t.Context(), client.ObjectKey{Namespace: "oil-prod", Name: "settings"}, settings)
		return errors.Join(err, Equal("the greeting", settings.Data["GREETING"], "edited"))
	})

	Must(t, up.Process.Kill())
	_ = up.Wait()
	Eventually(t, func() error {
		connection, err := net.Dial("tcp", host)
		if err != nil {
			return nil
		}
		return errors.Join(errors.New("the API server still listens"), connection.Close())
	})
}

func TestTheSandboxServesAWatchThatNamesNoVersion(t *testing.T) {
	t.Parallel()
	bed.NewNamespace(t) // The store moves on, and no Node changes.
	nodes, err := bed.Client.Watch(t.Context(), &corev1.NodeList{})
	Must(t, err)
	defer nodes.Stop()
	Must(t, Equal("the first event", (<-nodes.ResultChan()).Type, watch.Added))
}
