package proxy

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
	"net/netip"
	"net/url"
	"strings"
	"syscall"
	"time"
)

const dialPatience = 30 * time.Second

// dial connects to an admitted address, or to the user's own proxy.
//
// A name's owner decides what it resolves to. So on the HTTP and HTTPS ports, which a user allows without
// much thought, a name must not resolve to this machine or to a cloud's metadata service.
func (s *Server) dial(ctx context.Context, network, address string) (net.Conn, error) {
	dialer := net.Dialer{Timeout: dialPatience}
	name, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	if strings.HasSuffix(name, ".localhost") { // RFC 6761, which Go's resolver leaves to the system
		return dialer.DialContext(ctx, network, net.JoinHostPort("localhost", port))
	}
	saysWhere := name == "localhost" || net.ParseIP(name) != nil || port != "80" && port != "443"
	if ctx.Value(targetKey{}) == address && !saysWhere && !s.rules.Trusted(name) {
		dialer.Control = refuseLocal
	}
	return dialer.DialContext(ctx, network, address)
}

func refuseLocal(_, address string, _ syscall.RawConn) error {
	to, err := netip.ParseAddrPort(address)
	if ip := to.Addr().Unmap(); err == nil && (ip.IsLoopback() || ip.IsUnspecified() || ip.IsLinkLocalUnicast()) {
		return errors.New("the name leads to a local address; to allow that, spell it out in sandbox.hosts")
	}
	return err
}

// connect opens a tunnel's far end, through the user's own proxy if they have one.
func (s *Server) connect(ctx context.Context, address string) (net.Conn, error) {
	upstream, err := s.upstream(&url.URL{Scheme: "https", Host: address})
	if err != nil {
		return nil, err
	}
	if upstream == nil {
		return s.dial(ctx, "tcp", address)
	}
	if upstream.Scheme != "http" {
		return nil, fmt.Errorf("HTTPS_PROXY is of the kind %s, and the sandbox can only use one of the kind http", upstream.Scheme)
	}
	conn, err := s.dial(ctx, "tcp", net.JoinHostPort(upstream.Hostname(), cmp.Or(upstream.Port(), "80")))
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	if err := askForTunnel(conn, address, upstream.User); err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return conn, nil
}

func askForTunnel(conn net.Conn, address string, user *url.Userinfo) error {
	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: address}, Host: address, Header: http.Header{}}
	if user != nil {
		password, _ := user.Password()
		request.Header.Set("Proxy-Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password)))
	}
	if err := request.Write(conn); err != nil {
		return err
	}
	// Read a byte at a time, since what follows the response belongs to the tunnel.
	answer, err := http.ReadResponse(bufio.NewReader(oneByte{conn}), request)
	if err == nil && answer.StatusCode != http.StatusOK {
		err = fmt.Errorf("your own proxy answers %s", answer.Status)
	}
	return err
}

type oneByte struct{ io.Reader }

func (r oneByte) Read(p []byte) (int, error) { return r.Reader.Read(p[:min(len(p), 1)]) }
