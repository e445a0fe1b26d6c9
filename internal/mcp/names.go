package mcp

import (
	"slices"
	"strings"
)

// Names are what rules and hooks can call the tools of a set's servers.
type Names struct {
	// Known includes the tools that an entry hides, and each server's sampling.
	Known []string
	// unlisted are the starts of the names of the servers that have not listed their tools.
	unlisted []string
}

// Names returns them as they are now.
func (s *Set) Names() (n Names) {
	for _, t := range s.Tools() {
		n.Known = append(n.Known, t.Name)
	}
	for _, srv := range s.entries() {
		offers := srv.Offers()
		for _, name := range append(slices.Clip(offers.Hidden), samplingName) {
			n.Known = append(n.Known, alias(srv.entry.Name, name, map[string]bool{}))
		}
		if !offers.Listed {
			prefix := aliasPrefix(srv.entry.Name)
			n.unlisted = append(n.unlisted, prefix[:min(len(prefix), shortPrefix)])
		}
	}
	return n
}

// MayMatchLater reports whether a glob or a regular expression may be for a server that is down or off.
func (n Names) MayMatchLater(pattern string) bool {
	pattern = strings.ToLower(strings.TrimLeft(pattern, " ^"))
	wild := strings.IndexAny(pattern, `*?.[({\`)
	return slices.ContainsFunc(n.unlisted, func(prefix string) bool {
		prefix = strings.ToLower(prefix)
		return strings.HasPrefix(pattern, prefix) || wild >= 0 && strings.HasPrefix(prefix, pattern[:wild])
	})
}
