package source

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/transport"
	githttp "github.com/go-git/go-git/v5/plumbing/transport/http"
)

func openGitHTTP(request gitRequest) (transport.UploadPackSession, error) {
	address, err := url.Parse(request.address)
	if err != nil {
		return nil, errors.New("the URL is malformed")
	}
	next := request.policy.Transport()
	next.DisableKeepAlives = true
	credentials := &hostCredentials{origin: address, next: next}
	if err := credentials.load(request.location.Secret, address.User); err != nil {
		return nil, err
	}
	address.User = nil
	endpoint, err := transport.NewEndpoint(address.String())
	if err != nil {
		return nil, errors.New("the URL is malformed")
	}
	return githttp.NewClient(&http.Client{Transport: credentials}).NewUploadPackSession(endpoint, nil)
}

// hostCredentials authenticates requests to one scheme and host only, so that no redirect carries a secret away.
type hostCredentials struct {
	origin                    *url.URL
	username, password, token string
	next                      http.RoundTripper
}

func (c *hostCredentials) load(secret map[string][]byte, inURL *url.Userinfo) error {
	// A value piped in from echo or a file ends in a newline.
	value := func(key string) string { return strings.TrimSpace(string(secret[key])) }
	c.username, c.password, c.token = value("username"), value("password"), value("bearerToken")
	if secret != nil && c.password == "" && c.token == "" {
		return errors.New("the Secret needs the key password (with username), or bearerToken")
	}
	if c.username == "" {
		c.username = inURL.Username()
	}
	if c.username == "" && c.password != "" {
		c.username = "git"
	}
	return nil
}

func (c *hostCredentials) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.URL.Host == c.origin.Host && (request.URL.Scheme == c.origin.Scheme || request.URL.Scheme == "https") {
		request = request.Clone(request.Context())
		if c.token != "" {
			request.Header.Set("Authorization", "Bearer "+c.token)
		} else if c.username != "" {
			request.SetBasicAuth(c.username, c.password)
		}
	}
	return c.next.RoundTrip(request)
}

// explainGit says what to change, and drops the server's own text, which a tenant has no right to read.
func explainGit(err error) error {
	if unexpected, ok := errors.AsType[*plumbing.UnexpectedError](err); ok {
		err = unexpected.Err
	}
	if failure, ok := errors.AsType[*githttp.Err](err); ok {
		return fmt.Errorf("the server answered %s", failure.Response.Status)
	}
	switch {
	case errors.Is(err, transport.ErrAuthenticationRequired), errors.Is(err, transport.ErrAuthorizationFailed):
		return errors.New("the server wants other credentials; name a Secret with username and password, or bearerToken, in source.secretRef")
	case errors.Is(err, transport.ErrRepositoryNotFound):
		return errors.New("the repository does not exist, or is private and needs source.secretRef")
	case errors.Is(err, transport.ErrEmptyRemoteRepository):
		return errors.New("the repository has no commits")
	}
	return err
}
