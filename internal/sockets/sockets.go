// Package sockets has what belay's servers share: the address to listen on, and tidying up after one that was killed.
package sockets

import (
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/belay/belay/internal/paths"
)

// ParseAddress takes HOST:PORT, :PORT or PORT. Without a host, the address is loopback.
func ParseAddress(address string) (hostPort string, isLoopback bool, _ error) {
	if !strings.Contains(address, ":") {
		if address == "" || strings.Contains(address, ".") || address == "localhost" {
			return "", false, fmt.Errorf("the address %q has no port", address)
		}
		address = ":" + address
	}
	host, port, err := net.SplitHostPort(address)
	if host == "" || host == "localhost" {
		host = "127.0.0.1"
	}
	return net.JoinHostPort(host, port), net.ParseIP(host).IsLoopback(), err
}

// RemoveDead removes a socket on which no one listens, and its folder if that is then empty.
func RemoveDead(socket string) {
	conn, err := net.Dial("unix", socket)
	if err == nil {
		_ = conn.Close()
	} else if isRefused(paths.ThisSystem, err) && os.Remove(socket) == nil {
		_ = os.Remove(filepath.Dir(socket))
	}
}

// isRefused knows Windows' own number for the error, which package syscall does not take for ECONNREFUSED.
func isRefused(system paths.System, err error) bool {
	const wsaeConnRefused syscall.Errno = 10061
	return errors.Is(err, syscall.ECONNREFUSED) || system == paths.Windows && errors.Is(err, wsaeConnRefused)
}
