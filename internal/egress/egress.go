// Package egress makes the connections that tenants can cause, and keeps them off the controller's own host.
package egress

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"sync"
	"syscall"
	"time"
)

// Policy says where a connection may go.
type Policy struct {
	// Trusted lifts every restriction. It is for addresses that the platform wrote.
	Trusted bool
	// AllowLoopback lets untrusted addresses be loopback ones.
	AllowLoopback bool
}

// Metadata services that lie outside the link-local ranges: AWS's on IPv6, and Alibaba Cloud's.
var metadataServices = map[netip.Addr]bool{
	netip.MustParseAddr("fd00:ec2::254"):   true,
	netip.MustParseAddr("100.100.100.200"): true,
}

// Check refuses an address that the policy does not allow.
func (p Policy) Check(address netip.Addr) error {
	address = address.Unmap().WithZone("")
	switch {
	case p.Trusted:
		return nil
	case address.IsLinkLocalUnicast() || address.IsLinkLocalMulticast() || metadataServices[address]:
		return fmt.Errorf("%s is a link-local or metadata address, which only the platform's Syncs may reach", address)
	case (address.IsLoopback() || address.IsUnspecified()) && !p.AllowLoopback:
		return fmt.Errorf("%s is a loopback address, which only the platform's Syncs may reach unless the controller runs with --allow-loopback", address)
	}
	return nil
}

// Dialer checks each address after it is resolved, so that no DNS answer or redirect gets around the policy.
func (p Policy) Dialer() *net.Dialer {
	return &net.Dialer{
		Timeout: 30 * time.Second,
		Control: func(_, address string, _ syscall.RawConn) error {
			target, err := netip.ParseAddrPort(address)
			if err != nil {
				return err
			}
			return p.Check(target.Addr())
		},
	}
}

// Transport is an HTTP transport under the policy. It uses the proxy of the environment, which is trusted.
func (p Policy) Transport() *http.Transport {
	var proxies sync.Map
	return &http.Transport{
		ForceAttemptHTTP2:   true,
		IdleConnTimeout:     90 * time.Second,
		TLSHandshakeTimeout: 10 * time.Second,
		Proxy: func(request *http.Request) (*url.URL, error) {
			proxy, err := http.ProxyFromEnvironment(request)
			if proxy != nil {
				proxies.Store(proxy.Host, true)
			}
			if _, isProxy := proxies.Load(request.URL.Host); err != nil || proxy == nil && !isProxy {
				return nil, err
			}
			return proxy, p.CheckHost(request.Context(), request.URL.Hostname())
		},
		DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			_, isProxy := proxies.Load(address)
			return Policy{Trusted: p.Trusted || isProxy, AllowLoopback: p.AllowLoopback}.Dialer().DialContext(ctx, network, address)
		},
	}
}

// CheckHost checks a host that a proxy will dial. A name that only the proxy can resolve passes.
func (p Policy) CheckHost(ctx context.Context, host string) error {
	if p.Trusted {
		return nil
	}
	addresses, _ := net.DefaultResolver.LookupNetIP(ctx, "ip", host)
	for _, address := range addresses {
		if err := p.Check(address); err != nil {
			return err
		}
	}
	return nil
}
