package source

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"path/filepath"
	"strings"

	"github.com/croft-dev/croft/internal/egress"
)

// Fetcher fetches locations.
type Fetcher struct {
	Mirrors       Mirrors
	AllowLoopback bool
	Limits        Limits
}

// fetch is one look at one location.
type fetch struct {
	Fetcher
	location Location
	// address is the location's URL, or its mirror's.
	address  string
	mirrored bool
	policy   egress.Policy
}

// Fetch returns the tree at a location now. That is the previous tree, which may be nil, if nothing has changed.
func (f Fetcher) Fetch(ctx context.Context, location Location, previous *Tree) (*Tree, error) {
	ctx, cancel := context.WithTimeout(ctx, f.Limits.Timeout)
	defer cancel()
	tree, err := f.start(location).run(ctx, previous)
	if err == nil {
		return tree, nil
	}
	if failure, ok := errors.AsType[*url.Error](err); ok {
		err = errors.New(strings.Replace(err.Error(), failure.Error(), steady(failure.Err), 1))
	}
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		err = fmt.Errorf("it took longer than the limit of %s", f.Limits.Timeout)
	}
	// A URL in an error may hold a token.
	return nil, fmt.Errorf("fetching %s: %s", Redact(location.URL()), RedactAll(err.Error()))
}

// steady leaves the local port out of an error, so that a failure that repeats reads the same.
func steady(err error) string {
	if failure, ok := errors.AsType[*net.OpError](err); ok && failure.Source != nil {
		return strings.Replace(err.Error(), failure.Source.String()+"->", "", 1)
	}
	return err.Error()
}

func (f Fetcher) start(location Location) fetch {
	address, mirrored := f.Mirrors.Resolve(location.URL())
	// A tenant chooses the rest of a mirrored URL, but the platform chose its host.
	policy := egress.Policy{Trusted: location.Trusted || mirrored, AllowLoopback: f.AllowLoopback}
	return fetch{Fetcher: f, location: location, address: address, mirrored: mirrored, policy: policy}
}

func (f fetch) run(ctx context.Context, previous *Tree) (*Tree, error) {
	if f.mirrored && isFolder(f.address) {
		return f.folder(ctx, previous)
	}
	if err := f.location.Secret.check(); err != nil {
		return nil, err
	}
	switch chart := f.location.Chart; {
	case f.location.Git != nil:
		return f.git(ctx, previous)
	case f.location.OCI != nil:
		return f.oci(ctx, *f.location.OCI, previous)
	case chart != nil && strings.HasPrefix(chart.Repo, "oci://") && (!f.mirrored || strings.HasPrefix(f.address, "oci://")),
		chart != nil && strings.HasPrefix(f.address, "oci://"):
		return f.ociChart(ctx, previous)
	case f.location.Signers != nil:
		return nil, errors.New("only Git and OCI sources can be verified")
	case chart != nil:
		return f.httpChart(ctx, previous)
	}
	return f.file(ctx, previous)
}

// folder reads a mirror on disk. That of a Helm repository holds a folder for each chart.
func (f fetch) folder(ctx context.Context, previous *Tree) (*Tree, error) {
	switch chart := f.location.Chart; {
	case f.location.File != "":
		return f.localFile(previous)
	case chart != nil:
		return ReadFolder(ctx, filepath.Join(f.address, filepath.Clean("/"+chart.Name)), f.Limits, previous)
	}
	return ReadFolder(ctx, f.address, f.Limits, previous)
}
