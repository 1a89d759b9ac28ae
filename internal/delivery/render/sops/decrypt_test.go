package sops_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/armor"
	"github.com/ProtonMail/go-crypto/openpgp/packet"
	"github.com/google/go-cmp/cmp"

	"github.com/croft-dev/croft/internal/delivery/render/sops"
	"github.com/croft-dev/croft/internal/kube/manifest"
)

// In testdata, PREFIX.NAME is the file NAME as sops 3.13.1 encrypted it for the key in age.txt, with these flags:
//
//	whole    none
//	partial  --encrypted-regex '^stringData$'
//	maconly  --encrypted-regex '^stringData$' --mac-only-encrypted
func fixture(t *testing.T, name string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func decrypt(t *testing.T, name, text string) (sops.Opened, error) {
	t.Helper()
	return sops.Decrypt(name, []byte(text), sops.Keys{"age.agekey": []byte(fixture(t, "age.txt"))}.Unwrap)
}

// content makes YAML and JSON comparable whatever their layout. Other formats must match byte for byte.
func content(t *testing.T, name, text string) any {
	t.Helper()
	if extension := filepath.Ext(name); extension != ".yaml" && extension != ".json" {
		return text
	}
	documents, err := manifest.Documents([]byte(text))
	values := make([]any, len(documents))
	for i, document := range documents {
		err = errors.Join(err, document.Decode(&values[i]))
	}
	if err != nil {
		t.Fatal(err)
	}
	return values
}

func TestDecryptingGivesWhatSOPSEncrypted(t *testing.T) {
	for name, secret := range map[string]string{
		"whole.secret.yaml": "hunter2", "partial.secret.yaml": "hunter2", "maconly.secret.yaml": "hunter2",
		"whole.values.json": "hunter2", "whole.app.env": "a=b", "whole.token.txt": "any\ttext\n",
	} {
		t.Run(name, func(t *testing.T) {
			_, original, _ := strings.Cut(name, ".")
			encrypted, plain := fixture(t, name), fixture(t, original)
			if !sops.Encrypted([]byte(encrypted)) || sops.Encrypted([]byte(plain)) {
				t.Error("Encrypted does not tell the encrypted file from the plain one")
			}
			opened, err := decrypt(t, name, encrypted)
			if err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(content(t, name, plain), content(t, name, string(opened.Data))); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
			if !slices.Contains(opened.Secrets, secret) {
				t.Errorf("the secrets %q lack %q", opened.Secrets, secret)
			}
		})
	}
}

func TestFilesThatWereJoinedAreDecryptedSeparately(t *testing.T) {
	plain := fixture(t, "secret.yaml")
	opened, err := decrypt(t, "all.yaml", fixture(t, "whole.secret.yaml")+"---\nkind: Plain\n---\n"+fixture(t, "partial.secret.yaml"))
	want := content(t, "all.yaml", plain+"---\nkind: Plain\n---\n"+plain)
	if diff := cmp.Diff(want, content(t, "all.yaml", string(opened.Data))); err != nil || diff != "" {
		t.Errorf("%v (-want +got):\n%s", err, diff)
	}
}

func TestAFileThatCannotBeTrustedOrOpenedIsRefused(t *testing.T) {
	for name, test := range map[string]struct{ file, old, new, want string }{
		"a changed plain value": {"partial.secret.yaml", "name: login", "name: other", "MAC"},
		"a renamed key":         {"partial.secret.yaml", "password:", "public:", "stringData.public"},
		"a removed value":       {"maconly.secret.yaml", " +pin: .*\n", "", "MAC"},
		"a changed date":        {"whole.values.json", `"lastmodified": "\d+`, `"lastmodified": "1999`, "MAC"},
		"a renamed variable":    {"whole.app.env", "TOKEN=", "PUBLIC=", "PUBLIC"},
		"an added variable":     {"whole.app.env", "USER=", "DEBUG=1\nUSER=", "MAC"},
		"a key in a cloud KMS":  {"whole.values.json", `"age":`, `"kms":`, "age or PGP"},
		"empty key groups":      {"whole.values.json", `"age":`, `"key_groups": [{}, {}], "-":`, "names no key"},
		"a value in the clear":  {"maconly.secret.yaml", "stringData:\n", "stringData:\n    added: x\n", "stringData.added was added in the clear"},
		"a changed type":        {"whole.secret.yaml", "type:str", "type:int", "changed or moved"},
	} {
		t.Run(name, func(t *testing.T) {
			opened, err := decrypt(t, test.file, regexp.MustCompile(test.old).ReplaceAllString(fixture(t, test.file), test.new))
			if err == nil || !strings.Contains(err.Error(), test.want) || len(opened.Data) > 0 {
				t.Errorf("got %q and %v, want only an error with %q", opened.Data, err, test.want)
			}
		})
	}
}

// pgpKey makes an armored private key, and an armored message for it that holds the data key.
func pgpKey(t *testing.T, dataKey []byte) (private []byte, wrapped string) {
	t.Helper()
	check := func(errs ...error) {
		t.Helper()
		if err := errors.Join(errs...); err != nil {
			t.Fatal(err)
		}
	}
	entity, err := openpgp.NewEntity("test", "", "test@example.com", &packet.Config{Algorithm: packet.PubKeyAlgoEdDSA})
	check(err)
	var key, message bytes.Buffer
	keyArmor, keyErr := armor.Encode(&key, openpgp.PrivateKeyType, nil)
	messageArmor, messageErr := armor.Encode(&message, "PGP MESSAGE", nil)
	check(keyErr, messageErr)
	body, err := openpgp.Encrypt(messageArmor, []*openpgp.Entity{entity}, nil, nil, nil)
	check(err)
	_, err = body.Write(dataKey)
	check(err, body.Close(), messageArmor.Close(), entity.SerializePrivate(keyArmor, nil), keyArmor.Close())
	return key.Bytes(), message.String()
}

func TestTheDataKeyIsUnwrappedOnlyByAMatchingKey(t *testing.T) {
	dataKey := bytes.Repeat([]byte{7}, 32)
	private, ours := pgpKey(t, dataKey)
	another, theirs := pgpKey(t, bytes.Repeat([]byte{8}, 32))
	master := func(wrapped string) string {
		encoded, _ := json.Marshal(sops.MasterKey{Service: "pgp", Fields: map[string]string{"enc": wrapped}})
		return string(encoded)
	}
	if got, err := (sops.Keys{"sops.asc": private}).Unwrap([]string{master(theirs), master(ours)}); err != nil || !bytes.Equal(got, dataKey) {
		t.Errorf("got %x and %v, want %x", got, err, dataKey)
	}
	joined := sops.Keys{"sops.asc": bytes.Join([][]byte{another, private}, []byte("\n"))}
	if got, err := joined.Unwrap([]string{master(ours)}); err != nil || !bytes.Equal(got, dataKey) {
		t.Errorf("with the second key of a file, got %x and %v, want %x", got, err, dataKey)
	}
	for name, keys := range map[string]sops.Keys{"another key": {"sops.asc": private}, "no key": {"note": []byte("hello")}} {
		if _, err := sops.Decrypt("app.env", []byte(fixture(t, "whole.app.env")), keys.Unwrap); err == nil || !strings.Contains(err.Error(), "decryption.secretRef") {
			t.Errorf("%s: got %v, want an error that names decryption.secretRef", name, err)
		}
	}
}
