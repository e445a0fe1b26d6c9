package config

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/belay/belay/internal/paths"
	"github.com/belay/belay/internal/permission"
)

// Sandbox says what the commands of the mode auto may do beyond the defaults.
type Sandbox struct {
	Network Network
	// Hosts can be reached through the proxy, and Ports on this machine's loopback.
	Hosts []AllowedHost
	Ports []uint16
	// Write are additional writable folders. A relative one is resolved against the session's folder.
	Write []string
}

// A Network says whether the sandbox limits connections. The empty one is NetworkHosts.
type Network string

// The networks.
const (
	NetworkHosts Network = "hosts"
	NetworkAll   Network = "all"
)

// UnmarshalText reads a network in any case.
func (n *Network) UnmarshalText(text []byte) error {
	*n = Network(strings.ToLower(strings.TrimSpace(string(text))))
	if *n != NetworkHosts && *n != NetworkAll {
		return fmt.Errorf("unknown value %q; use hosts or all", text)
	}
	return nil
}

// An AllowedHost is an entry of sandbox.hosts.
type AllowedHost struct{ rule permission.Rule }

// UnmarshalText also takes a URL, as people copy one from a package manager's settings.
func (h *AllowedHost) UnmarshalText(text []byte) (err error) {
	entry := strings.TrimSpace(string(text))
	if u, err := url.Parse(entry); err == nil && u.Host != "" {
		entry = u.Host
	}
	h.rule, err = permission.HostRule(strings.TrimSuffix(entry, "."))
	return err
}

// Rule returns the rule that allows the host.
func (h AllowedHost) Rule() permission.Rule { return h.rule }

// maxPorts bounds the listeners of one session.
const maxPorts = 256

// Validate refuses what could never apply.
func (s *Sandbox) Validate() error {
	switch {
	case slices.Contains(s.Ports, 0):
		return errors.New("a port is a number from 1 to 65535")
	case len(s.Ports) > maxPorts:
		return fmt.Errorf("there are %d ports, and the limit is %d", len(s.Ports), maxPorts)
	case slices.ContainsFunc(s.Write, func(dir string) bool { return strings.TrimSpace(dir) == "" }):
		return errors.New("write has an empty entry")
	}
	return nil
}

// merge adds a file's lists. Its relative folders are resolved against dir, unless that is empty.
func (s Sandbox) merge(more Sandbox, dir string) Sandbox {
	for i, folder := range more.Write {
		if dir != "" {
			more.Write[i] = paths.From(dir, folder)
		}
	}
	return Sandbox{cmp.Or(more.Network, s.Network), slices.Concat(s.Hosts, more.Hosts), slices.Concat(s.Ports, more.Ports), slices.Concat(s.Write, more.Write)}
}
