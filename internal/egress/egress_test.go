package egress

import (
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"strings"
	"testing"
)

// Check only compares: none of these addresses is dialled.
func TestCheck(t *testing.T) {
	for text, want := range map[string][2]bool{
		"127.0.0.1": {false, true}, "::1": {false, true}, "::ffff:127.0.0.2": {false, true}, "0.0.0.0": {false, true},
		"169.254.1.1": {false, false}, "::ffff:169.254.1.1": {false, false}, "fe80::1%eth0": {false, false},
		"10.0.0.1": {true, true}, "192.0.2.1": {true, true},
	} {
		address := netip.MustParseAddr(text)
		if got := [2]bool{Policy{}.Check(address) == nil, Policy{AllowLoopback: true}.Check(address) == nil}; got != want || (Policy{Trusted: true}).Check(address) != nil {
			t.Errorf("%s: allowed without and with loopback: %v, want %v", text, got, want)
		}
	}
	for address := range metadataServices {
		if (Policy{AllowLoopback: true}).Check(address) == nil {
			t.Errorf("%s is allowed", address)
		}
	}
}

func TestConnectionsObeyThePolicy(t *testing.T) {
	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()
	byName := strings.Replace(server.URL, "127.0.0.1", "localhost", 1)
	own, _ := url.Parse(server.URL)
	for _, via := range []*url.URL{nil, own} {
		for _, policy := range []Policy{{}, {AllowLoopback: true}} {
			response, getErr := (&http.Client{Transport: policy.TransportVia(via)}).Get(byName)
			if getErr == nil {
				_ = response.Body.Close()
			}
			conn, dialErr := policy.DialVia(t.Context(), via, own.Host)
			if dialErr == nil {
				_ = conn.Close()
			}
			for _, err := range []error{getErr, dialErr} {
				if refused := err != nil && strings.Contains(err.Error(), "loopback"); refused == policy.AllowLoopback {
					t.Errorf("%+v through %v: %v", policy, via, err)
				}
			}
		}
	}
}
