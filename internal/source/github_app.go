package source

import (
	"cmp"
	"context"
	"crypto"
	"crypto/rsa"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"sync"
	"time"

	"golang.org/x/crypto/ssh"
)

// tokenMargin is how long before its end a token is given up, so that it outlasts the fetch that took it.
const tokenMargin = 10 * time.Minute

// appTokens holds installation tokens by the digest of the whole Secret that earned them.
var appTokens sync.Map

func (f fetch) githubAppToken(ctx context.Context) (string, error) {
	secret := f.location.Secret
	key := Location{Secret: secret}.key()
	if token, held := appTokens.Load(key); held {
		return token.(string), nil
	}
	issuer, installation := cmp.Or(secret.text("githubAppID"), secret.text("githubAppClientID")), secret.text("githubAppInstallationID")
	if issuer == "" || installation == "" {
		return "", errors.New("the Secret needs githubAppID and githubAppInstallationID")
	}
	assertion, err := signAppJWT(issuer, secret[keyAppKey])
	if err != nil {
		return "", err
	}
	api, err := parseURL(cmp.Or(secret.text("githubAppBaseURL"), "https://api.github.com"))
	if err != nil {
		return "", err
	}
	// The Secret chose this host, whatever mirror the repository has.
	f.mirrored = false
	transport, err := f.transport(api)
	if err != nil {
		return "", err
	}
	transport.authorization = "Bearer " + assertion
	address := api.JoinPath("app/installations", url.PathEscape(installation), "access_tokens")
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address.String(), nil)
	if err != nil {
		return "", err
	}
	request.Header.Set("Accept", "application/vnd.github+json")
	response, err := (&http.Client{Transport: transport}).Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusCreated {
		return "", statusError(response.StatusCode)
	}
	var granted struct {
		Token     string    `json:"token"`
		ExpiresAt time.Time `json:"expires_at"`
	}
	if json.NewDecoder(io.LimitReader(response.Body, 1<<20)).Decode(&granted) != nil || granted.Token == "" {
		return "", errors.New("the server gave no token")
	}
	appTokens.Store(key, granted.Token)
	time.AfterFunc(min(time.Until(granted.ExpiresAt), time.Hour)-tokenMargin, func() { appTokens.Delete(key) })
	return granted.Token, nil
}

func signAppJWT(issuer string, pem []byte) (string, error) {
	parsed, _ := ssh.ParseRawPrivateKey(pem)
	key, isRSA := parsed.(*rsa.PrivateKey)
	if !isRSA {
		return "", errors.New("githubAppPrivateKey in the Secret is not a PEM RSA key")
	}
	// GitHub allows ten minutes, and its clock may lag ours.
	issued := time.Now().Add(-time.Minute)
	claims, err := json.Marshal(struct {
		Issuer   string `json:"iss"`
		IssuedAt int64  `json:"iat"`
		Expires  int64  `json:"exp"`
	}{issuer, issued.Unix(), issued.Add(9 * time.Minute).Unix()})
	if err != nil {
		return "", err
	}
	encode := base64.RawURLEncoding.EncodeToString
	signed := encode([]byte(`{"alg":"RS256","typ":"JWT"}`)) + "." + encode(claims)
	sum := sha256.Sum256([]byte(signed))
	signature, err := rsa.SignPKCS1v15(nil, key, crypto.SHA256, sum[:])
	return signed + "." + encode(signature), err
}
