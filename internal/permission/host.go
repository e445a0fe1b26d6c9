package permission

import (
	"fmt"
	"net"
	"slices"
	"strings"

	"github.com/belay/belay/internal/plaintext"
	"github.com/belay/belay/session"
)

// hostPattern is a name, "*." and a name, or an IPv6 address in brackets, and perhaps a port.
var hostPattern = plaintext.LazyRegexp(`^((\*\.)?[a-z0-9_-]+(\.[a-z0-9_-]+)*|\[[0-9a-f:.]+\])(:\d{1,5})?$`)

// HostRule returns the rule for an entry of sandbox.hosts.
func HostRule(entry string) (r Rule, err error) {
	if r.UnmarshalText([]byte("host:"+entry)) != nil {
		return r, fmt.Errorf(`%q is not a host; write one like "pypi.org", "*.example.com" or "db.example.com:5432"`, entry)
	}
	return r, nil
}

// Host returns the parts of a rule about hosts. The port may be empty.
func (r Rule) Host() (host, port string) {
	if host, port, err := net.SplitHostPort(r.pattern); err == nil {
		return host, port
	}
	return strings.Trim(r.pattern, "[]"), ""
}

// namesHost reports whether a rule names a host and port. One without a port names all.
func (r Rule) namesHost(address string) bool {
	host, port, _ := net.SplitHostPort(address) // then no rule names it
	wantHost, wantPort := r.Host()
	domain, isGlob := strings.CutPrefix(wantHost, "*")
	return (wantPort == "" || wantPort == port) && (host == wantHost || isGlob && strings.HasSuffix(host, domain))
}

// judgeHost grants the port with the host: a name can lead anywhere, also to this machine.
func (p Policy) judgeHost(v *Verdict, address string) {
	reaches := func(r Rule) bool { return r.kind == hostRule && r.namesHost(address) }
	if p.denied(v, reaches) || slices.ContainsFunc(p.Allow, reaches) {
		return
	}
	var grant Rule
	if hostPattern().MatchString(address) {
		grant = Rule{kind: hostRule, pattern: address}
	}
	v.ask(because(session.ReasonConnects, address, "a command in the sandbox wants to connect to "+address+", which is not among sandbox.hosts"), grant)
}
