package source

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
)

// httpChart fetches a chart from a repository with an index.yaml. A version that is named exactly is fetched once.
func (f fetch) httpChart(ctx context.Context, previous *Tree) (*Tree, error) {
	chart := f.location.Chart
	if previous != nil && isExact(chart.Version) {
		return previous, nil
	}
	client, err := f.httpClient(ctx)
	if err != nil {
		return nil, err
	}
	response, err := get(ctx, client, joinURL(f.address, "index.yaml"), previous)
	if err != nil {
		return nil, fmt.Errorf("reading index.yaml: %w", err)
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusNotModified {
		return previous, nil
	}
	entry, err := searchIndex(capped(response.Body, f.Limits.TreeBytes), chart.Name, chart.Version)
	if err != nil {
		return nil, err
	}
	if previous != nil && strings.HasPrefix(previous.Revision, entry.Version+"@sha256:"+entry.Digest) {
		return previous, nil
	}
	tree, err := f.downloadChart(ctx, client, entry)
	if err != nil {
		return nil, fmt.Errorf("the chart %s %s: %w", chart.Name, entry.Version, err)
	}
	tree.stamp = response.Header.Get("ETag")
	return tree, nil
}

func (f fetch) downloadChart(ctx context.Context, client *http.Client, entry indexEntry) (*Tree, error) {
	if len(entry.URLs) == 0 {
		return nil, errors.New("index.yaml gives it no URL")
	}
	address := entry.URLs[0]
	if mirror, mirrored := f.Mirrors.Resolve(address); mirrored && !isFolder(mirror) {
		address = mirror
	}
	base, baseErr := url.Parse(joinURL(f.address, "index.yaml"))
	relative, err := url.Parse(address)
	if baseErr != nil || err != nil {
		return nil, errors.New("index.yaml gives it a malformed URL")
	}
	if relative.Scheme == "oci" {
		return f.indexedOCIChart(ctx, address, entry.Version)
	}
	archive := base.ResolveReference(relative)
	if !relative.IsAbs() && relative.RawQuery == "" {
		archive.RawQuery = base.RawQuery
	}
	response, err := get(ctx, client, archive.String(), nil)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	builder, err := NewBuilder(f.Limits)
	if err != nil {
		return nil, err
	}
	hash := sha256.New()
	body := io.TeeReader(capped(response.Body, f.Limits.TreeBytes), hash)
	if err := builder.addArchive(body, true); err != nil {
		return nil, err
	}
	if _, err := io.Copy(io.Discard, body); err != nil {
		return nil, err
	}
	digest := hex.EncodeToString(hash.Sum(nil))
	if entry.Digest != "" && entry.Digest != digest {
		return nil, errors.New("the archive does not have the digest that index.yaml gives")
	}
	return builder.Finish(entry.Version + "@sha256:" + digest), nil
}

// indexedOCIChart follows an index that has moved its charts to a registry.
func (f fetch) indexedOCIChart(ctx context.Context, address, version string) (*Tree, error) {
	slash := strings.LastIndex(address, "/")
	chart := *f.location.Chart
	chart.Repo, chart.Version = address[:slash], version
	chart.Name, _, _ = strings.Cut(address[slash+1:], ":")
	location := Location{Address: Address{Chart: &chart}, Secret: f.location.SecretFor(address), Trusted: f.location.Trusted}
	return f.start(location).ociChart(ctx, nil)
}
