package source

import (
	"context"
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"slices"
	"strings"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"oras.land/oras-go/v2/errdef"
	"oras.land/oras-go/v2/registry/remote"
)

const (
	signatureAnnotation = "dev.cosignproject.cosign/signature"
	bundleLayer         = "application/vnd.dev.sigstore.bundle"
	// signPredicate tells a signature from an attestation, such as a failed scan, by the same key.
	signPredicate = "https://sigstore.dev/cosign/sign/v1"
	maxReferrers  = 1000
)

type cosignKeys []crypto.PublicKey

// verifyCosign looks under cosign 2's tag, and among the referrers, where cosign 3 puts its bundles.
func verifyCosign(ctx context.Context, repository *remote.Repository, artifact ocispec.Descriptor, secret Secret) error {
	keys := readCosignKeys(secret)
	if len(keys) == 0 {
		return errors.New("the Secret of source.verify holds no PEM public key")
	}
	var holders []ocispec.Descriptor
	tagged, err := repository.Resolve(ctx, strings.Replace(artifact.Digest.String(), ":", "-", 1)+".sig")
	if err == nil {
		holders = append(holders, tagged)
	} else if !errors.Is(err, errdef.ErrNotFound) {
		return err
	}
	listErr := repository.Referrers(ctx, artifact, "", func(page []ocispec.Descriptor) error {
		if holders = append(holders, page...); len(holders) > maxReferrers {
			return fmt.Errorf("the artifact has more than the limit of %d referrers", maxReferrers)
		}
		return nil
	})
	for _, holder := range holders {
		if signed, err := keys.signedIn(ctx, repository, holder, artifact); signed || err != nil {
			return err
		}
	}
	switch {
	case listErr != nil:
		return listErr
	case len(holders) == 0:
		return fmt.Errorf("%s has no signature, and source.verify asks for one", artifact.Digest)
	}
	return fmt.Errorf("the signature of %s is not a valid one by any key of source.verify", artifact.Digest)
}

func readCosignKeys(secret Secret) cosignKeys {
	var keys cosignKeys
	for _, data := range secret {
		for block, rest := pem.Decode(data); block != nil; block, rest = pem.Decode(rest) {
			if key, err := x509.ParsePKIXPublicKey(block.Bytes); err == nil {
				keys = append(keys, key)
			}
		}
	}
	return keys
}

func (k cosignKeys) signedIn(ctx context.Context, repository *remote.Repository, holder, artifact ocispec.Descriptor) (bool, error) {
	layers, err := layersOf(ctx, repository, holder)
	if err != nil {
		return false, err
	}
	for _, layer := range layers {
		signature, isBundle := layer.Annotations[signatureAnnotation], strings.HasPrefix(layer.MediaType, bundleLayer)
		if signature == "" && !isBundle || layer.Size > maxMetadata {
			continue
		}
		data, err := fetchSmall(ctx, repository, layer)
		if err != nil {
			return false, err
		}
		if isBundle && k.signedBundle(data, artifact) || k.signedPayload(data, signature, artifact) {
			return true, nil
		}
	}
	return false, nil
}

func (k cosignKeys) signedPayload(payload []byte, signature string, artifact ocispec.Descriptor) bool {
	var claim struct {
		Critical struct {
			Image struct {
				Digest string `json:"docker-manifest-digest"`
			}
		}
	}
	decoded, err := base64.StdEncoding.DecodeString(signature)
	return err == nil && k.made(decoded, payload) && json.Unmarshal(payload, &claim) == nil && claim.Critical.Image.Digest == artifact.Digest.String()
}

func (k cosignKeys) signedBundle(data []byte, artifact ocispec.Descriptor) bool {
	var bundle struct {
		DSSEEnvelope struct {
			Payload     []byte
			PayloadType string
			Signatures  []struct{ Sig []byte }
		}
	}
	var statement struct {
		PredicateType string
		Subject       []struct{ Digest struct{ SHA256 string } }
	}
	envelope := &bundle.DSSEEnvelope
	if json.Unmarshal(data, &bundle) != nil || json.Unmarshal(envelope.Payload, &statement) != nil ||
		statement.PredicateType != signPredicate || len(statement.Subject) != 1 || "sha256:"+statement.Subject[0].Digest.SHA256 != artifact.Digest.String() {
		return false
	}
	signed := fmt.Appendf(nil, "DSSEv1 %d %s %d %s", len(envelope.PayloadType), envelope.PayloadType, len(envelope.Payload), envelope.Payload)
	return slices.ContainsFunc(envelope.Signatures, func(signature struct{ Sig []byte }) bool { return k.made(signature.Sig, signed) })
}

func (k cosignKeys) made(signature, message []byte) bool {
	sum := sha256.Sum256(message)
	return slices.ContainsFunc(k, func(key crypto.PublicKey) bool {
		switch key := key.(type) {
		case *ecdsa.PublicKey:
			return ecdsa.VerifyASN1(key, sum[:], signature)
		case *rsa.PublicKey:
			return rsa.VerifyPKCS1v15(key, crypto.SHA256, sum[:], signature) == nil
		case ed25519.PublicKey:
			return ed25519.Verify(key, message, signature)
		}
		return false
	})
}
