package admission

import (
	"context"
	"crypto/tls"
	"fmt"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/croft-dev/croft/internal/pki"
)

const (
	authoritySecret = "croft-webhook-ca"
	authorityLife   = 20 * 365 * 24 * time.Hour
	servingLife     = 30 * 24 * time.Hour
)

// certificates lets each replica issue its own serving certificate from a shared authority, so renewal needs no coordination.
type certificates struct {
	authority pki.Pair
	host      string

	mu      sync.Mutex
	current *tls.Certificate
}

func loadCertificates(ctx context.Context, live client.Reader, writer client.Writer, namespace, host string) (*certificates, error) {
	key, secret := client.ObjectKey{Namespace: namespace, Name: authoritySecret}, &corev1.Secret{}
	err := live.Get(ctx, key, secret)
	if apierrors.IsNotFound(err) {
		var pair pki.Pair
		if pair, err = pki.NewAuthority("croft-webhooks", authorityLife); err != nil {
			return nil, err
		}
		secret = &corev1.Secret{
			ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name}, Type: corev1.SecretTypeTLS,
			Data: map[string][]byte{corev1.TLSCertKey: pair.Cert, corev1.TLSPrivateKeyKey: pair.Key},
		}
		if err = writer.Create(ctx, secret); apierrors.IsAlreadyExists(err) {
			err = live.Get(ctx, key, secret)
		}
	}
	loaded := &certificates{host: host, authority: pki.Pair{Cert: secret.Data[corev1.TLSCertKey], Key: secret.Data[corev1.TLSPrivateKeyKey]}}
	if err == nil {
		_, err = loaded.serving(nil)
	}
	if err != nil {
		return nil, fmt.Errorf("loading the webhooks' certificate authority from Secret %s: %w", key, err)
	}
	return loaded, nil
}

func (c *certificates) serving(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.current != nil && time.Until(c.current.Leaf.NotAfter) > servingLife/3 {
		return c.current, nil
	}
	pair, err := c.authority.Server(servingLife, c.host)
	if err != nil {
		return nil, err
	}
	renewed, err := pair.TLS()
	if err == nil {
		c.current = &renewed
	}
	return c.current, err
}
