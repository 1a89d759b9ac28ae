package source

import (
	"bytes"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"
	"github.com/go-git/go-git/v5/plumbing/storer"
	"golang.org/x/crypto/ssh"
)

type gitSigners struct {
	pgp openpgp.EntityList
	ssh []ssh.PublicKey
}

// verifyGit accepts a commit that is signed, or that is reached by a signed tag.
func verifyGit(keys Secret, objects storer.EncodedObjectStorer, target gitTarget, commit *object.Commit) error {
	signers := readGitSigners(keys)
	if len(signers.pgp)+len(signers.ssh) == 0 {
		return errors.New("the Secret of source.verify holds no PGP or SSH public key")
	}
	signature := commit.PGPSignature
	if signers.made(signature, commit.EncodeWithoutSignature) {
		return nil
	}
	// The tag must be for this name and commit, or an old release could be served as a new one.
	if tag, err := object.GetTag(objects, target.tip); err == nil && tag.Name == strings.TrimPrefix(target.name, "refs/tags/") && tag.Target == commit.Hash {
		if signature += tag.PGPSignature; signers.made(tag.PGPSignature, tag.EncodeWithoutSignature) {
			return nil
		}
	}
	if signature == "" {
		return fmt.Errorf("%s has no signature, and source.verify asks for one", target.revision())
	}
	return fmt.Errorf("the signature of %s is not a valid one by any key of source.verify", target.revision())
}

// readGitSigners reads armored PGP keys, and lines of authorized_keys or allowed_signers.
func readGitSigners(keys Secret) gitSigners {
	var signers gitSigners
	for _, data := range keys {
		const armor = "-----BEGIN PGP PUBLIC KEY BLOCK-----"
		for _, block := range strings.Split(string(data), armor)[1:] {
			entities, _ := openpgp.ReadArmoredKeyRing(strings.NewReader(armor + block))
			signers.pgp = append(signers.pgp, entities...)
		}
		for line := range bytes.Lines(data) {
			key, _, _, _, err := ssh.ParseAuthorizedKey(line)
			if principals, rest, _ := bytes.Cut(bytes.TrimSpace(line), []byte(" ")); err != nil && !bytes.HasPrefix(principals, []byte("#")) {
				key, _, _, _, err = ssh.ParseAuthorizedKey(rest)
			}
			if err == nil {
				signers.ssh = append(signers.ssh, key)
			}
		}
	}
	return signers
}

func (s gitSigners) made(signature string, encode func(plumbing.EncodedObject) error) bool {
	unsigned := &plumbing.MemoryObject{}
	if signature == "" || encode(unsigned) != nil {
		return false
	}
	reader, _ := unsigned.Reader()
	message, _ := io.ReadAll(reader) // Memory cannot fail to be read.
	if block, _ := pem.Decode([]byte(signature)); block != nil && block.Type == "SSH SIGNATURE" {
		return s.madeSSH(block.Bytes, message)
	}
	_, err := openpgp.CheckArmoredDetachedSignature(s.pgp, bytes.NewReader(message), strings.NewReader(signature), nil)
	return err == nil
}

// madeSSH checks a signature in the format of OpenSSH's PROTOCOL.sshsig.
func (s gitSigners) madeSSH(blob, message []byte) bool {
	const magic = "SSHSIG"
	var envelope struct {
		Version                            uint32
		Key, Namespace, Reserved, HashName string
		Signature                          []byte
	}
	var signature ssh.Signature
	blob, marked := bytes.CutPrefix(blob, []byte(magic))
	if !marked || ssh.Unmarshal(blob, &envelope) != nil || ssh.Unmarshal(envelope.Signature, &signature) != nil ||
		envelope.Version != 1 || envelope.Namespace != "git" {
		return false
	}
	hash := sha512.New()
	if envelope.HashName == "sha256" {
		hash = sha256.New()
	}
	hash.Write(message)
	signed := append([]byte(magic), ssh.Marshal(struct{ Namespace, Reserved, HashName, Sum string }{
		envelope.Namespace, envelope.Reserved, envelope.HashName, string(hash.Sum(nil)),
	})...)
	return slices.ContainsFunc(s.ssh, func(key ssh.PublicKey) bool { return key.Verify(signed, &signature) == nil })
}
