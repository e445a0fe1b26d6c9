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
	// Read are additional paths to show, and Write additional writable folders. A relative one is resolved
	// against the session's folder.
	Read, Write []string
	// Env are the variables that commands get although they look like secrets.
	Env []PassedVariable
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

// A PassedVariable is an entry of sandbox.env.
type PassedVariable struct{ rule permission.Rule }

// UnmarshalText reads a name, in which * stands for any text.
func (v *PassedVariable) UnmarshalText(text []byte) (err error) {
	v.rule, err = permission.VariableRule(strings.TrimSpace(string(text)))
	return err
}

// Rules returns the allow rules that the hosts and the variables stand for.
func (s Sandbox) Rules() (rules []permission.Rule) {
	for _, host := range s.Hosts {
		rules = append(rules, host.rule)
	}
	for _, variable := range s.Env {
		rules = append(rules, variable.rule)
	}
	return rules
}

// maxPaths bounds the mounts of one command.
const maxPaths = 256

// maxPorts bounds the listeners of one session.
const maxPorts = 256

// Validate refuses what could never apply.
func (s *Sandbox) Validate() error {
	switch {
	case slices.Contains(s.Ports, 0):
		return errors.New("a port is a number from 1 to 65535")
	case len(s.Ports) > maxPorts:
		return fmt.Errorf("there are %d ports, and the limit is %d", len(s.Ports), maxPorts)
	case len(s.Read)+len(s.Write) > maxPaths:
		return fmt.Errorf("read and write have %d paths, and the limit is %d", len(s.Read)+len(s.Write), maxPaths)
	case slices.ContainsFunc(s.Read, isBlank):
		return errors.New("read has an empty entry")
	case slices.ContainsFunc(s.Write, isBlank):
		return errors.New("write has an empty entry")
	}
	return nil
}

func isBlank(text string) bool { return strings.TrimSpace(text) == "" }

// merge adds a file's lists. Its relative paths are resolved against dir, unless that is empty.
func (s Sandbox) merge(more Sandbox, dir string) Sandbox {
	add := func(list, added []string) []string {
		list = slices.Clone(list)
		for _, path := range added {
			if path = strings.TrimSpace(path); dir != "" {
				path = paths.From(dir, path)
			}
			list = append(list, path)
		}
		return list
	}
	return Sandbox{
		Network: cmp.Or(more.Network, s.Network), Hosts: slices.Concat(s.Hosts, more.Hosts), Ports: slices.Concat(s.Ports, more.Ports),
		Read: add(s.Read, more.Read), Write: add(s.Write, more.Write), Env: slices.Concat(s.Env, more.Env),
	}
}
