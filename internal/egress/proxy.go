package egress

import (
	"bufio"
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"

	"golang.org/x/net/proxy"
)

// TransportVia is Transport through a proxy that a tenant may have named, and that is therefore under the policy too.
// With no proxy it is Transport.
func (p Policy) TransportVia(via *url.URL) *http.Transport {
	transport := p.Transport()
	if via != nil {
		transport.DialContext = p.Dialer().DialContext
		transport.Proxy = func(request *http.Request) (*url.URL, error) {
			return via, p.CheckHost(request.Context(), request.URL.Hostname())
		}
	}
	return transport
}

// DialVia connects to host:port, through a SOCKS5 or HTTP proxy unless that is nil.
func (p Policy) DialVia(ctx context.Context, via *url.URL, address string) (net.Conn, error) {
	if via == nil {
		return p.Dialer().DialContext(ctx, "tcp", address)
	}
	host, _, _ := net.SplitHostPort(address)
	if err := p.CheckHost(ctx, host); err != nil {
		return nil, err
	}
	if via.Scheme == "http" {
		return p.tunnel(ctx, via, address)
	}
	socks, _ := proxy.FromURL(via, p.Dialer())
	if dialer, ok := socks.(proxy.ContextDialer); ok {
		return dialer.DialContext(ctx, "tcp", address)
	}
	return nil, errors.New("a proxy for SSH starts with socks5:// or http://")
}

func (p Policy) tunnel(ctx context.Context, via *url.URL, address string) (net.Conn, error) {
	conn, err := p.Dialer().DialContext(ctx, "tcp", net.JoinHostPort(via.Hostname(), cmp.Or(via.Port(), "80")))
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: address}, Host: address, Header: http.Header{}}
	if password, has := via.User.Password(); has {
		request.Header.Set("Proxy-Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(via.User.Username()+":"+password)))
	}
	if err := request.Write(conn); err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	reader := bufio.NewReader(io.LimitReader(conn, 64<<10))
	response, err := http.ReadResponse(reader, request) //nolint:bodyclose // Its body is the tunnel.
	if err != nil {
		return nil, errors.Join(errors.New("the proxy does not speak HTTP"), conn.Close())
	} else if response.StatusCode != http.StatusOK {
		return nil, errors.Join(fmt.Errorf("the proxy answered %d", response.StatusCode), conn.Close())
	}
	// The server may have spoken already.
	return tunnelConn{conn, io.MultiReader(io.LimitReader(reader, int64(reader.Buffered())), conn)}, nil
}

type tunnelConn struct {
	net.Conn
	reader io.Reader
}

func (c tunnelConn) Read(buffer []byte) (int, error) { return c.reader.Read(buffer) }
