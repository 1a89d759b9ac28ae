package cli

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	croftv1 "github.com/croft-dev/croft/api/v1"
	"github.com/croft-dev/croft/internal/tenancy"
)

func newTenantKubeconfig() *cobra.Command {
	chosen, duration := "", 8*time.Hour
	command := &cobra.Command{
		Use: "kubeconfig NAME", Short: "Print a kubeconfig for one of a tenant's ServiceAccounts", Args: cobra.ExactArgs(1),
		Long:    "Print a kubeconfig with a token that expires, for a ServiceAccount among the tenant's owners and members.\nIt holds none of your own credentials.",
		Example: "  croft tenant kubeconfig oil --duration 1h > oil.kubeconfig",
	}
	cluster := addClusterFlags(command, "namespace of the kubeconfig's context (default: the tenant's first)")
	command.ValidArgsFunction = completeTenant(cluster)
	command.Flags().StringVar(&chosen, "service-account", "", "NAMESPACE/NAME, if the tenant has several")
	command.Flags().DurationVar(&duration, "duration", duration, "life of the token, at least 10m")
	command.RunE = func(command *cobra.Command, args []string) error {
		c, tenant, err := openTenant(command.Context(), cluster, args[0])
		if err != nil {
			return err
		}
		account, err := accountOf(tenant, chosen)
		if err != nil {
			return err
		}
		token := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(duration.Seconds()))}}
		if err := c.SubResource("token").Create(command.Context(), account, token); err != nil {
			return fmt.Errorf("asking for a token for %s/%s: %w", account.Namespace, account.Name, err)
		}
		config, err := cluster.config()
		if err != nil {
			return err
		}
		first := append(tenant.Status.Namespaces, account.Namespace)[0]
		text, err := kubeconfigFor(config, tenant.Name, cluster.namespaceOr(first), token.Status.Token)
		if err == nil {
			fmt.Fprintf(command.ErrOrStderr(), "the token of %s/%s expires at %s\n", account.Namespace, account.Name, token.Status.ExpirationTimestamp.Format(time.RFC3339))
			_, err = command.OutOrStdout().Write(text)
		}
		return err
	}
	return command
}

func accountOf(tenant *croftv1.Tenant, chosen string) (*corev1.ServiceAccount, error) {
	accounts := map[string]*corev1.ServiceAccount{}
	for _, subjects := range tenancy.RoleHolders(tenant) {
		for _, subject := range subjects {
			if subject.Kind == rbacv1.ServiceAccountKind {
				accounts[subject.Namespace+"/"+subject.Name] = &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: subject.Namespace, Name: subject.Name}}
			}
		}
	}
	switch names := slices.Sorted(maps.Keys(accounts)); {
	case len(names) == 0:
		return nil, fmt.Errorf("tenant %s has no ServiceAccount; add one to spec.owners or spec.members. People sign in with their own identity", tenant.Name)
	case chosen == "" && len(names) == 1:
		return accounts[names[0]], nil
	case accounts[chosen] == nil:
		return nil, fmt.Errorf("choose with --service-account among: %s", strings.Join(names, ", "))
	}
	return accounts[chosen], nil
}

func kubeconfigFor(config *rest.Config, name, namespace, token string) ([]byte, error) {
	if err := rest.LoadTLSFiles(config); err != nil {
		return nil, err
	}
	return clientcmd.Write(clientcmdapi.Config{
		CurrentContext: name,
		Clusters: map[string]*clientcmdapi.Cluster{name: {
			Server: config.Host, CertificateAuthorityData: config.CAData, TLSServerName: config.ServerName, InsecureSkipTLSVerify: config.Insecure,
		}},
		AuthInfos: map[string]*clientcmdapi.AuthInfo{name: {Token: token}},
		Contexts:  map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name, Namespace: namespace}},
	})
}
