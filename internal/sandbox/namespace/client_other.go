//go:build !linux

package namespace

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"os"
)

// A Client is never made, as only Linux has namespaces.
type Client struct{}

// Join fails.
func Join(string, bool) (*Client, error) { return nil, ErrGone }

// Open fails.
func Open(string, bool) (*Client, error) { return nil, errors.ErrUnsupported }

// Start fails.
func (*Client) Start([]string, *os.File, *os.File) error { return errors.ErrUnsupported }

// Listen fails.
func (*Client) Listen(int) (net.Listener, error) { return nil, errors.ErrUnsupported }

// Listeners fails.
func (*Client) Listeners() ([]Listener, error) { return nil, errors.ErrUnsupported }

// Dial fails.
func (*Client) Dial(context.Context, netip.AddrPort) (net.Conn, error) {
	return nil, errors.ErrUnsupported
}

// Alive is false.
func (*Client) Alive() bool { return false }

// Close does nothing.
func (*Client) Close() {}

// Overlay fails.
func (*Client) Overlay(string, []string) ([]Overlay, error) { return nil, errors.ErrUnsupported }
