// Package oci fetches and pushes OCI artifacts and charts.
package oci

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"oras.land/oras-go/v2/content"
	"oras.land/oras-go/v2/errdef"
	"oras.land/oras-go/v2/registry/remote"
	"oras.land/oras-go/v2/registry/remote/auth"
	"oras.land/oras-go/v2/registry/remote/errcode"

	croftv1 "github.com/croft-dev/croft/api/v1"
	croftauth "github.com/croft-dev/croft/internal/auth"
	"github.com/croft-dev/croft/internal/delivery/source"
	"github.com/croft-dev/croft/internal/egress/urls"
)

const (
	chartLayer = "application/vnd.cncf.helm.chart.content.v1.tar+gzip"
	// maxMetadata bounds a manifest or a signature, which is held in memory.
	maxMetadata = 4 << 20
	maxTags     = 200_000
)

// FetchChart fetches a chart from a registry.
func FetchChart(ctx context.Context, f source.Request, previous *source.Tree) (*source.Tree, error) {
	chart := f.Location.Chart
	f.Address = strings.TrimSuffix(f.Address, "/") + "/" + chart.Name
	spec := croftv1.OCISource{Semver: cmp.Or(chart.Version, "*"), Insecure: chart.Insecure}
	if source.IsExact(chart.Version) {
		// A tag cannot hold a plus, so Helm writes an underscore.
		spec.Semver = ""
		spec.Tag = strings.ReplaceAll(chart.Version, "+", "_")
	}
	return Fetch(ctx, f, spec, previous)
}

// Fetch resolves the reference first, and downloads only if it has moved.
func Fetch(ctx context.Context, f source.Request, spec croftv1.OCISource, previous *source.Tree) (*source.Tree, error) {
	if previous != nil && spec.Digest != "" && !f.Reauthenticate {
		return previous, nil
	}
	repository, err := openRegistry(ctx, f, spec.Insecure)
	if err != nil {
		return nil, err
	}
	reference := cmp.Or(spec.Digest, spec.Tag, "latest")
	if spec.Semver != "" {
		if reference, err = highestTag(ctx, repository, spec); err != nil {
			return nil, explainOCI(err)
		}
	}
	found, err := repository.Resolve(ctx, reference)
	if errors.Is(err, errdef.ErrNotFound) {
		return nil, fmt.Errorf("the repository has no %s", reference)
	} else if err != nil {
		return nil, explainOCI(err)
	}
	revision := found.Digest.String()
	if spec.Digest == "" {
		revision = reference + "@" + revision
	}
	if previous != nil && previous.Revision == revision {
		return previous, nil
	}
	if err := checkSignatures(ctx, f, repository, found); err != nil {
		return nil, explainOCI(err)
	}
	builder, err := f.NewBuilder(ctx)
	if err != nil {
		return nil, err
	}
	if err := addArtifact(ctx, builder, repository, found); err != nil {
		return nil, errors.Join(explainOCI(err), builder.Tree.Discard())
	}
	return builder.Finish(revision), nil
}

func openRegistry(ctx context.Context, f source.Request, insecure bool) (*remote.Repository, error) {
	address, err := urls.Parse(f.Address)
	if err != nil {
		return nil, err
	}
	repository, err := remote.NewRepository(address.Host + strings.TrimSuffix(address.Path, "/"))
	if err != nil {
		return nil, errors.New("the URL does not read oci://HOST/REPOSITORY")
	}
	origin := originOf(repository)
	transport, err := f.Transport(origin)
	if err != nil {
		return nil, err
	}
	client := &http.Client{Transport: transport}
	mayBePlain := insecure || net.ParseIP(address.Hostname()).IsLoopback() || address.Hostname() == "localhost"
	if address.Scheme == "http" || mayBePlain && speaksPlainHTTP(ctx, client, origin) {
		origin.Scheme, repository.PlainHTTP = "http", true
	}
	repository.Client = &auth.Client{Client: client, Cache: auth.NewCache()}
	return repository, signIn(ctx, f, repository)
}

// signIn gives a repository of openRegistry the credential as it is now.
func signIn(ctx context.Context, f source.Request, repository *remote.Repository) error {
	credential, err := f.Credential(ctx, croftauth.Target{URL: originOf(repository), Repository: repository.Reference.Repository})
	repository.Client.(*auth.Client).Credential = auth.StaticCredential(repository.Reference.Registry, auth.Credential{
		Username: credential.Username, Password: credential.Password, RefreshToken: credential.RefreshToken, AccessToken: credential.Bearer,
	})
	return err
}

func originOf(repository *remote.Repository) *url.URL {
	if repository.PlainHTTP {
		return &url.URL{Scheme: "http", Host: repository.Reference.Host()}
	}
	return &url.URL{Scheme: "https", Host: repository.Reference.Host()}
}

func speaksPlainHTTP(ctx context.Context, client *http.Client, origin *url.URL) bool {
	response, err := source.Get(ctx, client, origin.String()+"/v2/", nil)
	if err == nil {
		_ = response.Body.Close()
	}
	return errors.Is(err, http.ErrSchemeMismatch)
}

func highestTag(ctx context.Context, repository *remote.Repository, spec croftv1.OCISource) (string, error) {
	filter, err := regexp.Compile(spec.SemverFilter)
	if err != nil {
		return "", fmt.Errorf("semverFilter: %w", err)
	}
	var versions []string
	seen := 0
	err = repository.Tags(ctx, "", func(page []string) error {
		for _, tag := range page {
			if filter.MatchString(tag) {
				versions = append(versions, strings.ReplaceAll(tag, "_", "+"))
			}
		}
		if seen += len(page); seen > maxTags {
			return fmt.Errorf("the repository has more than the limit of %d tags; name one", maxTags)
		}
		return nil
	})
	if err != nil {
		return "", err
	}
	version, err := source.Highest(spec.Semver, versions)
	if err != nil && seen > len(versions) {
		return "", fmt.Errorf("%w among those that semverFilter matches", err)
	}
	return strings.ReplaceAll(version, "+", "_"), err
}

// addArtifact takes a chart, else the first archive, else the files that oras push has stored one to a layer.
func addArtifact(ctx context.Context, b *source.Builder, repository *remote.Repository, artifact ocispec.Descriptor) error {
	layers, err := layersOf(ctx, repository, artifact)
	if err != nil {
		return err
	}
	for _, suffix := range []string{chartLayer, "gzip"} {
		if i := slices.IndexFunc(layers, func(layer ocispec.Descriptor) bool { return strings.HasSuffix(layer.MediaType, suffix) }); i >= 0 {
			return addLayer(ctx, b, repository, layers[i], func(blob io.Reader) error { return b.AddArchive(blob, suffix == chartLayer) })
		}
	}
	for _, layer := range layers {
		if name := layer.Annotations[ocispec.AnnotationTitle]; name != "" {
			if err := addLayer(ctx, b, repository, layer, func(blob io.Reader) error { return b.AddFile(path.Clean(name), blob) }); err != nil {
				return err
			}
		}
	}
	if b.IsEmpty() {
		return errors.New("the artifact holds neither a .tar.gz layer nor named files; croft push makes one that does")
	}
	return nil
}

func addLayer(ctx context.Context, b *source.Builder, repository *remote.Repository, layer ocispec.Descriptor, add func(io.Reader) error) error {
	blob, err := repository.Fetch(ctx, layer)
	if err != nil {
		return err
	}
	defer blob.Close()
	verified := content.NewVerifyReader(source.Capped(blob, b.Tree.Limits.TreeBytes), layer)
	if err := add(verified); err != nil {
		return err
	}
	if _, err := io.Copy(io.Discard, verified); err != nil {
		return err
	}
	return verified.Verify()
}

func layersOf(ctx context.Context, repository *remote.Repository, described ocispec.Descriptor) ([]ocispec.Descriptor, error) {
	data, err := fetchSmall(ctx, repository, described)
	if err != nil {
		return nil, err
	}
	var manifest ocispec.Manifest
	if json.Unmarshal(data, &manifest) != nil {
		return nil, errors.New("the artifact's manifest is malformed")
	}
	return manifest.Layers, nil
}

func fetchSmall(ctx context.Context, repository *remote.Repository, described ocispec.Descriptor) ([]byte, error) {
	if described.Size > maxMetadata {
		return nil, fmt.Errorf("a manifest or a signature is larger than the limit of %d MiB", maxMetadata>>20)
	}
	return content.FetchAll(ctx, repository, described)
}

func explainOCI(err error) error {
	if refusal, ok := errors.AsType[*errcode.ErrorResponse](err); ok {
		return source.StatusError(refusal.StatusCode)
	}
	switch {
	case errors.Is(err, auth.ErrBasicCredentialNotFound):
		return source.StatusError(http.StatusUnauthorized)
	case errors.Is(err, http.ErrSchemeMismatch):
		return errors.New("the registry speaks plain HTTP; set insecure if that is meant")
	}
	return err
}
