// Package netaddr reads the address that a user gives a server to listen on.
package netaddr

import (
	"net"
	"strings"
)

// Parse takes HOST:PORT, :PORT or PORT. Without a host, the address is loopback.
func Parse(address string) (hostPort string, isLoopback bool, _ error) {
	if !strings.Contains(address, ":") {
		address = ":" + address
	}
	host, port, err := net.SplitHostPort(address)
	if host == "" || host == "localhost" {
		host = "127.0.0.1"
	}
	return net.JoinHostPort(host, port), net.ParseIP(host).IsLoopback(), err
}
