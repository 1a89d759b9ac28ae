package convert

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	croftv1 "github.com/croft-dev/croft/api/v1"
)

// Image updates are neither a limit nor a workload. So what a Promotion cannot do is left out with a note, and stalls no Sync.

// The limits of a Promotion.
const (
	MaxArtifacts     = 128
	maxArtifactField = 255
)

var (
	imageName = regexp.MustCompile(`^([A-Za-z0-9][-A-Za-z0-9.]*(:[0-9]+)?/)?[a-z0-9][-a-z0-9._]*(/[a-z0-9][-a-z0-9._]*)*$`)
	tagName   = regexp.MustCompile(`^\w[-\w.]{0,127}$`)
)

// PullRequestAdvice is reported where an old tool pushed to a branch of its own.
const PullRequestAdvice = "nothing is pushed to this branch: the Promotion opens a pull request from a branch of its own. " +
	"That needs GitHub, GitLab or Gitea, and with SSH the key token in the Secret; remove any job that opened the pull request"

// WholeTag is a pattern that matches the same tags, and has all of a tag compared. An artifact would compare its first group.
func WholeTag(pattern string) string {
	compiled, err := regexp.Compile(pattern)
	if err != nil || compiled.NumSubexp() == 0 {
		return pattern
	}
	return "^(.*?(?:" + pattern + ").*)$"
}

// CheckArtifact says why a Promotion would not take an image's artifact.
func CheckArtifact(artifact croftv1.Artifact) error {
	_, err := regexp.Compile(artifact.Pattern)
	switch {
	case !imageName.MatchString(artifact.Image):
		return fmt.Errorf("%q is not the name of an image; write it with no scheme and no tag", artifact.Image)
	case err != nil:
		return fmt.Errorf("its filter for tags is malformed: %w", err)
	case max(len(artifact.Pattern), len(artifact.Extract), len(artifact.Semver)) > maxArtifactField:
		return fmt.Errorf("a Promotion's pattern or range has at most %d characters; shorten it", maxArtifactField)
	case artifact.Tag != "" && !tagName.MatchString(artifact.Tag):
		return errors.New("a digest is followed for one tag; name that in full")
	}
	return nil
}

// MayPick reports whether an artifact could pick a tag in which an expression finds a match.
func MayPick(artifact croftv1.Artifact, expression string) bool {
	var shape string
	switch {
	case artifact.Tag != "":
		shape = "^" + regexp.QuoteMeta(artifact.Tag) + "$"
	case artifact.Extract != "", artifact.Order == croftv1.OrderAlphabetical:
	case artifact.Order == croftv1.OrderNumerical:
		shape = `^\d[-\d.eE]*$`
	case strings.Contains(artifact.Semver, "-"):
		shape = `^v?\d+\.\d+(\.\d+)?(-.+)?$`
	default:
		shape = `^v?\d+\.\d+(\.\d+)?$`
	}
	return overlap([3]string{shape, artifact.Pattern, expression})
}

// EmitPromotion gives a Promotion its place, where it runs as a Sync would.
func (c *Converter) EmitPromotion(d *Document, promotion *croftv1.Promotion, p Place) {
	promotion.Namespace = p.Namespace
	promotion.Name = p.Name
	spec := &promotion.Spec
	spec.ServiceAccountName = p.Account
	secrets := []*croftv1.SecretReference{spec.Git.SecretRef, secretIn(spec.Git.SigningKey), secretIn(spec.Webhook)}
	identities := []*croftv1.CloudIdentity{spec.Git.Identity}
	for _, artifact := range spec.Artifacts {
		secrets = append(secrets, artifact.SecretRef)
		identities = append(identities, artifact.Identity)
	}
	c.placeSecrets(d, "Promotion", p, secrets)
	c.placeIdentities(d, "Promotion", p, identities)
	c.Emit(d, CroftVersion, "Promotion", promotion)
}
