package sops

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"filippo.io/age"
	agearmor "filippo.io/age/armor"
	"github.com/ProtonMail/go-crypto/openpgp"
	pgparmor "github.com/ProtonMail/go-crypto/openpgp/armor"

	croftv1 "github.com/croft-dev/croft/api/v1"
	"github.com/croft-dev/croft/internal/kube/manifest"
)

const dataKeySize = 32

// Keys is the data of a Secret in which any value may hold age identities or an armored PGP private key.
type Keys map[string][]byte

// Services decrypt a data key, given the fields of its entry in a file. They are keyed by SOPS's name for the kind of entry.
type Services map[string]func(ctx context.Context, fields map[string]string) ([]byte, error)

// ServiceNames are SOPS's names for the key services.
var ServiceNames = map[croftv1.CloudProvider]string{
	croftv1.ProviderAWS: "kms", croftv1.ProviderGCP: "gcp_kms", croftv1.ProviderAzure: "azure_kv", croftv1.ProviderVault: "hc_vault",
}

// ServiceError is a key service's failure, which may pass while the files stay the same.
type ServiceError struct{ error }

// maxServiceKeys bounds the calls that one key group can cause.
const maxServiceKeys = 8

// Unwrap is an Unwrapper with no key service.
func (k Keys) Unwrap(group []string) ([]byte, error) {
	return k.UnwrapWith(context.Background(), nil, group)
}

// UnwrapWith tries the keys, and then the services. It reads no other key: none from the environment, a key ring or an agent.
func (k Keys) UnwrapWith(ctx context.Context, services Services, group []string) ([]byte, error) {
	masters := make([]MasterKey, len(group))
	for i, encoded := range group {
		if err := json.Unmarshal([]byte(encoded), &masters[i]); err != nil {
			return nil, err
		}
	}
	key, ownErr := k.unwrap(masters)
	if ownErr == nil || len(services) == 0 {
		return key, ownErr
	}
	served := slices.DeleteFunc(slices.Clone(masters), func(master MasterKey) bool { return services[master.Service] == nil })
	var first error
	for _, master := range served[:min(len(served), maxServiceKeys)] {
		key, err := services[master.Service](ctx, master.Fields)
		if err == nil && isKeyOrShare(key) {
			return key, nil
		}
		first = cmp.Or(first, err, errors.New("the key service gave no data key"))
	}
	if first != nil {
		return nil, ServiceError{first}
	} else if k != nil {
		return nil, ownErr
	}
	return nil, fmt.Errorf("it has no key of the key service that is given, and is encrypted for %s", servicesOf(masters))
}

// A share is one byte longer than a key.
func isKeyOrShare(key []byte) bool { return len(key) == dataKeySize || len(key) == dataKeySize+1 }

// servicesOf names the kinds of keys as a Sync would.
func servicesOf(masters []MasterKey) string {
	var names []string
	for _, master := range masters {
		name := master.Service
		for provider, service := range ServiceNames {
			if service == name {
				name += " (provider " + string(provider) + ")"
			}
		}
		names = append(names, name)
	}
	return strings.Join(slices.Compact(names), ", ")
}

func (k Keys) unwrap(masters []MasterKey) ([]byte, error) {
	identities, ring := k.parse()
	if len(identities)+len(ring) == 0 {
		return nil, errors.New("the Secret of decryption.secretRef holds no age identity or PGP private key")
	}
	var tried []string
	for _, master := range masters {
		var opened io.Reader
		var err error
		switch wrapped := strings.NewReader(master.Fields["enc"]); master.Service {
		case "age":
			opened, err = age.Decrypt(agearmor.NewReader(wrapped), identities...)
		case "pgp":
			opened, err = decryptPGP(wrapped, ring)
		default:
			continue
		}
		if err == nil {
			if key, err := io.ReadAll(io.LimitReader(opened, dataKeySize+2)); err == nil && isKeyOrShare(key) {
				return key, nil
			}
		}
		tried = append(tried, master.Fields["recipient"]+master.Fields["fp"])
	}
	if len(tried) == 0 {
		return nil, fmt.Errorf("it is encrypted for no age or PGP key, but for %s; set keyService, or add a recipient with sops updatekeys", servicesOf(masters))
	}
	return nil, fmt.Errorf("it is encrypted for none of the age or PGP keys in the Secret of decryption.secretRef or in --sops-key, but for %s; a PGP key must have no passphrase", strings.Join(tried, ", "))
}

func decryptPGP(wrapped io.Reader, ring openpgp.EntityList) (io.Reader, error) {
	block, err := pgparmor.Decode(wrapped)
	if err != nil {
		return nil, err
	}
	message, err := openpgp.ReadMessage(block.Body, ring, nil, nil)
	if err != nil {
		return nil, err
	}
	return message.UnverifiedBody, nil
}

func (k Keys) parse() (identities []age.Identity, ring openpgp.EntityList) {
	for _, data := range k {
		data = manifest.Text(data)
		if found, err := age.ParseIdentities(bytes.NewReader(data)); err == nil {
			identities = append(identities, found...)
			continue
		}
		// The library reads one block, and exported keys are often joined in one file.
		for block := range bytes.SplitAfterSeq(data, []byte("-----END PGP PRIVATE KEY BLOCK-----")) {
			if found, err := openpgp.ReadArmoredKeyRing(bytes.NewReader(block)); err == nil {
				ring = append(ring, found...)
			}
		}
	}
	return identities, ring
}
