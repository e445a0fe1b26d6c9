package permission

import (
	"net"
	"slices"
	"strings"

	"github.com/belay/belay/session"
)

// judgeFetch asks in plan mode too: an address can carry away what the model has read.
func (p Policy) judgeFetch(v *Verdict, address string) {
	matches := func(r Rule) bool { return r.kind == fetchRule && r.namesHost(address) }
	if p.denied(v, matches) || p.Mode == ModeFull || slices.ContainsFunc(p.Allow, matches) {
		return
	}
	site := siteOf(address)
	var grant Rule
	if hostPattern().MatchString(site) && !strings.HasPrefix(site, "*") { // an address must not bring its own wildcard
		grant = Rule{kind: fetchRule, pattern: site}
	}
	v.ask(because(session.ReasonFetches, site, "it sends a request to "+site), grant)
}

// siteOf drops a web site's usual port, so that one grant covers HTTP and HTTPS. For a
// machine it keeps the port, since its others are other services.
func siteOf(address string) string {
	host, port, _ := net.SplitHostPort(address) // then it stays whole
	if (port == "80" || port == "443") && strings.Contains(host, ".") && net.ParseIP(host) == nil {
		return host
	}
	return address
}
