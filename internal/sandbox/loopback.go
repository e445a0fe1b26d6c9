package sandbox

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"slices"

	"github.com/belay/belay/internal/sandbox/namespace"
)

var ipv4Loopback = netip.AddrFrom4([4]byte{127, 0, 0, 1})

// listeners returns the sockets on which the session's commands listen at localhost. It leaves out
// belay's own there, which lead out of the sandbox: the proxy and sandbox.ports.
func (s *Session) listeners() (*namespace.Client, []namespace.Listener) {
	s.mu.Lock()
	in, out := s.servers[true], s.egress
	if in == nil || out == nil {
		s.mu.Unlock()
		return nil, nil
	}
	reserved := append(out.ports(), localPorts(s.opts.Settings())...)
	s.mu.Unlock()
	all, _ := in.client.Listeners() // the next command replaces a server that has gone
	return in.client, slices.DeleteFunc(all, func(l namespace.Listener) bool {
		ip := l.Address.Addr()
		return slices.Contains(reserved, int(l.Address.Port())) || !ip.IsUnspecified() && ip != ipv4Loopback && ip != netip.IPv6Loopback()
	})
}

// Listens reports whether a command of the session listens on this port of its private loopback.
func (s *Session) Listens(port int) bool {
	_, all := s.listeners()
	return slices.ContainsFunc(all, func(l namespace.Listener) bool { return int(l.Address.Port()) == port })
}

// DialOwn connects to a command's server on the private loopback, and never to anything else.
func (s *Session) DialOwn(ctx context.Context, port int) (net.Conn, error) {
	client, all := s.listeners()
	return dialAny(ctx, client, all, port)
}

// dialAny tries each of the listeners that have this port.
func dialAny(ctx context.Context, client *namespace.Client, listeners []namespace.Listener, port int) (conn net.Conn, err error) {
	err = fmt.Errorf("the session's server on port %d has stopped listening", port)
	for _, l := range listeners {
		if int(l.Address.Port()) != port {
			continue
		}
		ips := []netip.Addr{l.Address.Addr()}
		switch ips[0] {
		case netip.IPv4Unspecified():
			ips = []netip.Addr{ipv4Loopback}
		case netip.IPv6Unspecified(): // this mostly takes IPv4 too
			ips = []netip.Addr{ipv4Loopback, netip.IPv6Loopback()}
		}
		for _, ip := range ips {
			if conn, err = client.Dial(ctx, netip.AddrPortFrom(ip, l.Address.Port())); err == nil {
				return conn, nil
			}
		}
	}
	return nil, err
}
