package delivery

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/croft-dev/croft/internal/manifest"
)

// readSecret reads a Secret of the Sync's namespace as its identity. The Sync is woken when the Secret changes.
func (u *run) readSecret(ctx context.Context, name string) (map[string][]byte, error) {
	ref := manifest.RefTo(manifest.SecretKind, u.sync.Namespace, name)
	content, err := u.session.Read(ctx, ref)
	if apierrors.IsNotFound(err) {
		return nil, fmt.Errorf("%s does not exist", ref)
	} else if err != nil {
		return nil, fmt.Errorf("reading %s: %w", ref, err)
	}
	var secret corev1.Secret
	err = runtime.DefaultUnstructuredConverter.FromUnstructured(content.Object, &secret)
	if secret.Data == nil {
		secret.Data = map[string][]byte{}
	}
	return secret.Data, err
}
