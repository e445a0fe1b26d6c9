package mcp

import (
	"fmt"
	"strings"
)

// These limit the bytes that the model gets of one server's instructions, and of all together.
const (
	maxInstructions    = 4 << 10
	maxAllInstructions = 24 << 10
)

// Instructions returns the servers' usage instructions, each quoted with its server's name, or "". They
// outlast a connection.
func (s *Set) Instructions() string {
	var (
		all           []string
		size, leftOut int
	)
	for _, srv := range s.servers() {
		said := srv.Offers().Instructions
		if strings.TrimSpace(said) == "" {
			continue
		}
		text := quote(srv.entry.Name, "instructions", said, maxInstructions)
		if size+len(text) > maxAllInstructions {
			leftOut++
			continue
		}
		all, size = append(all, text), size+len(text)
	}
	if leftOut > 0 {
		all = append(all, fmt.Sprintf("[Servers whose instructions did not fit: %d.]", leftOut))
	}
	return strings.Join(all, "\n")
}
