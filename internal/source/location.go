package source

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"time"

	croftv1 "github.com/croft-dev/croft/api/v1"
	"github.com/croft-dev/croft/internal/egress"
)

const fetchTimeout = 5 * time.Minute

// Location is everything that decides what a fetch returns, and whether it may be made.
// Syncs share a fetch only when their Locations are equal, credentials included.
type Location struct {
	Git *croftv1.GitSource
	// Secret is the data of the Secret that source.secretRef names.
	Secret map[string][]byte
	// Trusted is set for the platform's own Syncs.
	Trusted bool
}

// Locate finds the location of a source. It reports false for an inherited one.
func Locate(spec croftv1.Source) (Location, bool) {
	return Location{Git: spec.Git}, spec.Git != nil
}

// URL is the address of the location.
func (l Location) URL() string { return l.Git.URL }

func (l Location) key() [sha256.Size]byte {
	data, _ := json.Marshal(l) // Plain data cannot fail to encode.
	return sha256.Sum256(data)
}

// Fetcher fetches locations.
type Fetcher struct {
	Mirrors       Mirrors
	AllowLoopback bool
	Limits        Limits
}

// Fetch returns the tree at a location now. That is the previous tree, which may be nil, if nothing has changed.
func (f Fetcher) Fetch(ctx context.Context, location Location, previous *Tree) (*Tree, error) {
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	address, mirrored := f.Mirrors.Resolve(location.URL())
	if mirrored && isFolder(address) {
		return ReadFolder(ctx, address, f.Limits, previous)
	}
	// A tenant chooses the rest of a mirrored URL, but the platform chose its host.
	policy := egress.Policy{Trusted: location.Trusted || mirrored, AllowLoopback: f.AllowLoopback}
	tree, err := fetchGit(ctx, gitRequest{address, location, policy, f.Limits}, previous)
	if err != nil {
		// The URL in such an error may hold a token.
		if failure, ok := errors.AsType[*url.Error](err); ok {
			err = failure.Err
		}
		return nil, fmt.Errorf("fetching %s: %w", Redact(location.URL()), err)
	}
	return tree, nil
}

// Redact drops the parts of a URL that can hold a secret.
func Redact(address string) string {
	parsed, err := url.Parse(address)
	if err != nil {
		return "the source"
	}
	parsed.User, parsed.RawQuery, parsed.Fragment = nil, "", ""
	return parsed.String()
}
