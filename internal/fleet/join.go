package fleet

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"filippo.io/age"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	croftv1 "github.com/croft-dev/croft/api/v1"
	"github.com/croft-dev/croft/internal/kube"
)

// A join token is bound to a Secret on the hub, and may only patch that. The agent writes its public key there and makes
// the Secret immutable, so the API server lets exactly one key in. The hub then seals the agent's credential to that key.
const (
	tokenPrefix = "croft1."
	publicKey   = "publicKey"
	sealedKey   = "sealed"
	// joinKey holds the UID of the join Secret that a welcome answers.
	joinKey = "join"

	// ShortestTokenLife is Kubernetes' own limit.
	ShortestTokenLife = 10 * time.Minute
)

// ErrSpent is the refusal of a join token.
var ErrSpent = errors.New("the join token has been used, has expired or was replaced; make another with croft cluster token")

// Ticket leads to a hub. It is a join token or, after the join, an agent's credential.
type Ticket struct {
	Server    string `json:"server"`
	CA        []byte `json:"ca,omitempty"`
	Namespace string `json:"namespace"`
	Cluster   string `json:"cluster"`
	Token     string `json:"token"`
}

// String is the form that people pass around.
func (t Ticket) String() string {
	data, _ := json.Marshal(t) // Plain data cannot fail to encode.
	return tokenPrefix + base64.RawURLEncoding.EncodeToString(data)
}

// ParseTicket reads what String wrote, also after a mail client has wrapped it.
func ParseTicket(text string) (Ticket, error) {
	var ticket Ticket
	encoded, prefixed := strings.CutPrefix(strings.Join(strings.Fields(strings.TrimPrefix(text, "\ufeff")), ""), tokenPrefix)
	data, err := base64.RawURLEncoding.DecodeString(encoded)
	if !prefixed || err != nil || json.Unmarshal(data, &ticket) != nil || !strings.HasPrefix(ticket.Server, "https://") {
		return Ticket{}, errors.New("that is not a join token, or not all of one; croft cluster token prints one")
	}
	return ticket, nil
}

// Config authenticates to the hub with the ticket.
func (t Ticket) Config() *rest.Config {
	return kube.Unthrottled(&rest.Config{Host: t.Server, BearerToken: t.Token, TLSClientConfig: rest.TLSClientConfig{CAData: t.CA}})
}

// invite completes a ticket as a join token for a Cluster, and voids any earlier one.
func invite(ctx context.Context, c client.Client, cluster *croftv1.Cluster, ticket Ticket, life time.Duration) (Ticket, error) {
	account := &corev1.ServiceAccount{ObjectMeta: ownedMeta(cluster, ticket.Namespace, joinName(cluster.Name))}
	account.AutomountServiceAccountToken = new(false)
	slot := &corev1.Secret{ObjectMeta: *account.ObjectMeta.DeepCopy()}
	if err := errors.Join(applyTyped(ctx, c, account), client.IgnoreNotFound(c.Delete(ctx, slot))); err != nil {
		return Ticket{}, err
	}
	if err := c.Create(ctx, slot); err != nil {
		return Ticket{}, err
	}
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{
		ExpirationSeconds: new(int64(life.Seconds())),
		BoundObjectRef:    &authenticationv1.BoundObjectReference{APIVersion: "v1", Kind: "Secret", Name: slot.Name, UID: slot.UID},
	}}
	err := c.SubResource("token").Create(ctx, account, request)
	ticket.Cluster, ticket.Token = cluster.Name, request.Status.Token
	return ticket, err
}

// Redeem spends a join token, and returns the agent's credential. With the same key it can be tried again until the hub has answered.
func Redeem(ctx context.Context, ticket Ticket, key *age.X25519Identity) (Ticket, error) {
	clients, err := kubernetes.NewForConfig(ticket.Config())
	if err != nil {
		return Ticket{}, err
	}
	secrets := clients.CoreV1().Secrets(ticket.Namespace)
	claim, _ := json.Marshal(corev1.Secret{Immutable: new(true), Data: map[string][]byte{publicKey: []byte(key.Recipient().String())}}) // Plain data cannot fail to encode.
	var slot *corev1.Secret
	// A new token can be here before the hub has given its account any rights.
	err = retry.OnError(wait.Backoff{Steps: 50, Duration: 200 * time.Millisecond}, apierrors.IsForbidden, func() (err error) {
		slot, err = secrets.Patch(ctx, joinName(ticket.Cluster), types.MergePatchType, claim, metav1.PatchOptions{})
		return err
	})
	if apierrors.IsInvalid(err) || apierrors.IsUnauthorized(err) || apierrors.IsNotFound(err) {
		return Ticket{}, ErrSpent
	} else if err != nil {
		return Ticket{}, err
	}
	var welcome *corev1.Secret
	err = kube.Retry(ctx, 200*time.Millisecond, func() (err error) {
		if welcome, err = secrets.Get(ctx, welcomeName(ticket.Cluster), metav1.GetOptions{}); err != nil || string(welcome.Data[joinKey]) != string(slot.UID) {
			return errors.New("the hub has not answered; is its controller running?")
		}
		return nil
	})
	if err != nil {
		return Ticket{}, err
	}
	opened, err := age.Decrypt(bytes.NewReader(welcome.Data[sealedKey]), key)
	if err != nil {
		return Ticket{}, err
	}
	token, err := io.ReadAll(opened)
	ticket.Token = string(token)
	return ticket, err
}

// welcome answers a join with a new credential, and revokes those of earlier joins.
func (h *hub) welcome(ctx context.Context, cluster *croftv1.Cluster) error {
	slot, last := h.secrets.get(joinName(cluster.Name)), h.secrets.get(welcomeName(cluster.Name))
	if slot == nil || slot.Immutable == nil || !*slot.Immutable || last != nil && string(last.Data[joinKey]) == string(slot.UID) {
		return nil
	}
	recipient, err := age.ParseX25519Recipient(string(slot.Data[publicKey]))
	if err != nil {
		return fmt.Errorf("the join token was spent on a malformed key; make another: %w", err)
	}
	credentialName := func(join string) string { return agentName(cluster.Name) + "." + join }
	credential := h.secrets.get(credentialName(string(slot.UID)))
	if credential == nil {
		credential = &corev1.Secret{Type: corev1.SecretTypeServiceAccountToken, ObjectMeta: h.owned(cluster, credentialName(string(slot.UID)))}
		credential.Annotations = map[string]string{corev1.ServiceAccountNameKey: agentName(cluster.Name)}
		return client.IgnoreAlreadyExists(h.platform.Create(ctx, credential))
	} else if len(credential.Data[corev1.ServiceAccountTokenKey]) == 0 {
		// The watch says when Kubernetes has filled it in.
		return nil
	}
	if last != nil {
		revoked := &corev1.Secret{ObjectMeta: h.owned(cluster, credentialName(string(last.Data[joinKey])))}
		if err := h.platform.Delete(ctx, revoked); client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	var sealed bytes.Buffer
	writer, err := age.Encrypt(&sealed, recipient)
	if err != nil {
		return err
	}
	_, err = writer.Write(credential.Data[corev1.ServiceAccountTokenKey])
	if err := errors.Join(err, writer.Close()); err != nil {
		return err
	}
	return applyTyped(ctx, h.platform, &corev1.Secret{
		ObjectMeta: h.owned(cluster, welcomeName(cluster.Name)), Data: map[string][]byte{sealedKey: sealed.Bytes(), joinKey: []byte(slot.UID)},
	})
}
