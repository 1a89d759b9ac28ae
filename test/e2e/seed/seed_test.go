//go:build e2e

package seed_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	sigsyaml "sigs.k8s.io/yaml"

	croftv1 "github.com/croft-dev/croft/api/v1"
	. "github.com/croft-dev/croft/internal/testbed"
	"github.com/croft-dev/croft/internal/testbed/node"
	"github.com/croft-dev/croft/internal/testbed/tool"
)

const (
	instance   = "croft-system"
	croftImage = "example.test/croft"
)

var cluster *node.Cluster

func TestMain(m *testing.M) { node.Main(m, &cluster) }

const platform = `
{apiVersion: croft.dev/v1, kind: Tenant, metadata: {name: oil}, spec: {namespaces: {names: [oil-prod]}}}
---
{apiVersion: croft.dev/v1, kind: Sync, metadata: {name: shop, namespace: oil-prod}, spec: {source: {path: shop}}}
`

const shop = `
apiVersion: apps/v1
kind: Deployment
metadata: {name: shop}
spec:
  selector: {matchLabels: {app: shop}}
  template:
    metadata: {labels: {app: shop}}
    spec: {containers: [{name: app, image: "example.test/app:1", args: [born]}]}
---
{apiVersion: v1, kind: Service, metadata: {name: shop}, spec: {selector: {app: shop}, ports: [{port: 80, targetPort: 8080}]}}
`

// The test stands in for cloud-init: it writes the user data's files, and runs its script. Until the cluster is Ready it only reads.
func TestTheKubeadmSeedAloneBringsAHardenedClusterToReady(t *testing.T) {
	defer cluster.LogTrouble(t)
	cluster.LoadImage(t, "./cmd/croft", croftImage+":v1", croftImage+":v2")
	cluster.LoadImage(t, "./test/e2e/app", "example.test/app:1")
	repo := cluster.NewRepo(t, Files{"cluster/all.yaml": platform, "shop/app.yaml": shop})
	repo.Password.Store(new("from-the-node"))
	disk := t.TempDir()
	Files{"credentials/username": "git", "credentials/password": "from-the-node"}.Write(t, disk)
	Croft(t, "bootstrap", "--format", "kubeadm", "--url", repo.URL, "--path", "cluster", "--out", disk, "--harden",
		"--image", croftImage+":v1", "--credentials-dir", filepath.Join(disk, "credentials"), "--cluster-name", "eu-1").Want(t, 0)
	var data struct {
		Files []struct{ Path, Content string } `json:"write_files"`
	}
	text, err := os.ReadFile(filepath.Join(disk, "user-data.yaml"))
	Must(t, errors.Join(err, sigsyaml.Unmarshal(text, &data)))
	for _, file := range data.Files {
		Files{file.Path: file.Content}.Write(t, disk)
	}
	boot := func() {
		tool.Run(t, disk, "KUBECONFIG="+cluster.Kubeconfig(), "PATH="+filepath.Dir(tool.Path(t, "kubectl"))+":"+os.Getenv("PATH"), "sh", "etc/croft/seed.sh")
	}
	boot()
	jobs := awaitSeed(t)
	cluster.Await(t, Named[croftv1.Sync](instance, "root"), croftv1.ReasonReady)
	Eventually(t, func() error { return cluster.Answers(t, "oil-prod", "shop", "born") })

	// None of these has been written since it was created, and one etcd numbers them all.
	workload := Named[corev1.Service]("oil-prod", "shop")
	for _, guard := range []client.Object{
		Named[registrationv1.ValidatingAdmissionPolicyBinding]("", "croft-baseline-pods"), Named[registrationv1.ValidatingAdmissionPolicyBinding]("", "croft-baseline-rights"),
		Named[networkingv1.NetworkPolicy]("oil-prod", "croft-isolation"),
	} {
		if before, after := versionOf(t, guard), versionOf(t, workload); before > after {
			t.Errorf("%s came at %d, after the workload at %d", guard.GetName(), before, after)
		}
	}

	cluster.Croft(t, "install", "--image", croftImage+":v2").Want(t, 0)
	Must(t, cluster.Client.Delete(t.Context(), &jobs.Items[0], client.PropagationPolicy("Background")))
	boot()
	awaitSeed(t)
	controller := Named[appsv1.Deployment](instance, "croft")
	Must(t, errors.Join(cluster.Get(t, controller), Equal("the image after the seed came again", controller.Spec.Template.Spec.Containers[0].Image, croftImage+":v2")))
}

// awaitSeed waits until the Job has ended, and has given up its rights.
func awaitSeed(t *testing.T) (jobs batchv1.JobList) {
	t.Helper()
	Eventually(t, func() error {
		binding := Named[rbacv1.ClusterRoleBinding]("", "croft-seed")
		if err := errors.Join(cluster.Client.List(t.Context(), &jobs, client.InNamespace(instance)), cluster.Get(t, binding)); err != nil || len(jobs.Items) != 1 {
			return errors.Join(err, fmt.Errorf("there are %d Jobs", len(jobs.Items)))
		}
		return errors.Join(Equal("its runs that succeeded", jobs.Items[0].Status.Succeeded, 1), Equal("the seed's subjects", len(binding.Subjects), 0))
	})
	return jobs
}

func versionOf(t *testing.T, object client.Object) int {
	t.Helper()
	Must(t, cluster.Get(t, object))
	version, err := strconv.Atoi(object.GetResourceVersion())
	Must(t, err)
	return version
}
