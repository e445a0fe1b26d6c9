package agent

import (
	"strings"

	"github.com/belay/belay/internal/panics"
)

// maxPrinted is how much of a running command's output a new frontend gets.
const maxPrinted = 32 << 10

// Print implements [coding.Printer].
func (c *call) Print(text string) {
	c.session.locked(func() {
		if c.session.state.Call(c.id) == nil {
			return
		}
		if c.printed += text; len(c.printed) > maxPrinted {
			// From a line's start, so as not to begin inside an escape sequence.
			_, rest, _ := strings.Cut(c.printed[len(c.printed)-maxPrinted:], "\n")
			c.printed = strings.Clone(rest)
		}
		c.session.showOutput(c.id, text)
	})
}

// showOutput needs s.mu.
func (s *Session) showOutput(call, text string) {
	if text != "" && s.front != nil && s.front.Output != nil {
		defer panics.Catch(nil)
		s.front.Output(call, text)
	}
}
