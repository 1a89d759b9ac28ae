package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"

	"github.com/croft-dev/croft/internal/version"
)

// originTransport shows credentials, a client certificate among them, to one server only, so that no redirect carries them away.
type originTransport struct {
	origin *url.URL
	// authorization is the header for the origin.
	authorization string
	own, others   http.RoundTripper
}

func (f fetch) transport(origin *url.URL) (*originTransport, error) {
	proxy, proxyErr := f.location.Secret.proxy()
	config, tlsErr := f.location.Secret.tlsConfig()
	if err := errors.Join(proxyErr, tlsErr); err != nil {
		return nil, err
	}
	policy := f.policy
	// The platform chose a mirror, but not the proxy.
	policy.Trusted = f.location.Trusted || f.mirrored && proxy == nil
	own, others := policy.TransportVia(proxy), policy.TransportVia(proxy)
	own.TLSClientConfig, others.TLSClientConfig = config, config.Clone()
	others.TLSClientConfig.Certificates = nil
	own.DisableKeepAlives, others.DisableKeepAlives = true, true
	return &originTransport{origin: origin, own: own, others: others}, nil
}

func (t *originTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	if request.Header.Get("User-Agent") == "" {
		request.Header.Set("User-Agent", "croft/"+version.String())
	}
	if request.URL.Host == t.origin.Host && (request.URL.Scheme == t.origin.Scheme || request.URL.Scheme == "https") {
		if t.authorization != "" {
			request.Header.Set("Authorization", t.authorization)
		}
		return t.own.RoundTrip(request)
	}
	if request.Response == nil {
		return t.others.RoundTrip(request)
	}
	request.Header.Del("Authorization")
	request.Header.Del("Referer")
	if request.Method != http.MethodGet && request.Method != http.MethodHead {
		return nil, fmt.Errorf("the server redirected a %s to another host", request.Method)
	}
	response, err := t.others.RoundTrip(request)
	if err == nil && response.StatusCode == http.StatusUnauthorized {
		// Its challenge must not be answered with the origin's password.
		return nil, errors.Join(fmt.Errorf("the server redirected to %s, which wants credentials; they follow no redirect", request.URL.Host), response.Body.Close())
	}
	return response, err
}

// httpClient authenticates to the server of the fetch's address.
func (f fetch) httpClient(ctx context.Context) (*http.Client, error) {
	origin, err := parseURL(f.address)
	if err != nil {
		return nil, err
	}
	transport, err := f.transport(origin)
	if err != nil {
		return nil, err
	}
	secret := f.location.Secret
	inURL, _ := origin.User.Password()
	username, password := cmp.Or(secret.text(keyUsername), origin.User.Username()), cmp.Or(secret.text(keyPassword), inURL)
	if secret.text(keyAppKey) != "" {
		username = "x-access-token"
		if password, err = f.githubAppToken(ctx); err != nil {
			return nil, fmt.Errorf("signing in as a GitHub App: %w", err)
		}
	}
	if token := secret.text(keyToken); token != "" {
		transport.authorization = "Bearer " + token
	} else if username != "" || password != "" {
		transport.authorization = basicAuth(cmp.Or(username, "git"), password)
	}
	return &http.Client{Transport: transport}, nil
}

func basicAuth(username, password string) string {
	request := http.Request{Header: http.Header{}}
	request.SetBasicAuth(username, password)
	return request.Header.Get("Authorization")
}

// statusError holds none of the server's own text, which a tenant has no right to read.
type statusError int

func (s statusError) Error() string {
	answer := fmt.Sprintf("the server answered %d %s", int(s), http.StatusText(int(s)))
	if s == http.StatusUnauthorized || s == http.StatusForbidden {
		return answer + "; it wants other credentials, from the Secret that source.secretRef names"
	}
	return answer
}

// get answers 200, or 304 if the stamp of the previous tree, which may be nil, is still the ETag.
func get(ctx context.Context, client *http.Client, address string, previous *Tree) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, errors.New("the URL is malformed")
	}
	conditional := previous != nil && previous.stamp != ""
	if conditional {
		request.Header.Set("If-None-Match", previous.stamp)
	}
	response, err := client.Do(request)
	if err != nil || response.StatusCode == http.StatusOK || conditional && response.StatusCode == http.StatusNotModified {
		return response, err
	}
	return nil, errors.Join(statusError(response.StatusCode), response.Body.Close())
}
