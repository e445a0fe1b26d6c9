package agent

import (
	_ "embed"
	"fmt"
	"runtime"
)

//go:embed system.md
var systemPrompt string

// system holds nothing that changes by itself, such as the date: it heads the
// prefix that providers cache. It needs s.mu.
func (s *Session) system() string {
	return fmt.Sprintf("%s\nThe project is in %s, on %s.", systemPrompt, s.dir, runtime.GOOS)
}
