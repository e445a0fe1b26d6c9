package calls

import (
	"strings"
	"sync"

	"github.com/belay/belay/internal/engine/frontend"
	"github.com/belay/belay/internal/journal"
	"github.com/belay/belay/internal/redact"
)

// maxPrinted is how much of a running call's output a new frontend gets.
const maxPrinted = 32 << 10

// A printer makes a call's output safe to show.
type printer struct {
	// mu keeps the pieces in order. It is taken before the journal's lock.
	mu     sync.Mutex
	filter redact.Stream
}

func (c *call) Print(output []byte, skipped int64) {
	c.printer.mu.Lock()
	defer c.printer.mu.Unlock()
	var gap string
	if skipped > 0 {
		c.printer.filter = redact.Stream{} // what it holds back may be the start of a key
		gap = frontend.LeftOut(skipped)
	}
	c.show(gap + c.printer.filter.Write(output))
}

// flushOutput shows what the filter has held back. It is for a call whose work has ended.
func (c *call) flushOutput() {
	c.printer.mu.Lock()
	defer c.printer.mu.Unlock()
	if rest := c.printer.filter.Flush(); rest != "" {
		c.show(rest)
	}
}

// show passes safe text to the frontend, and keeps its end for the next one.
func (c *call) show(text string) {
	c.journal.Update(func(tx *journal.Tx) {
		if tx.State.Call(c.id) == nil {
			return
		}
		own := c.state.In(tx)
		if text != "" {
			own.silence.reset()
		}
		own.printed += text
		if len(own.printed) > maxPrinted {
			// From a line's start, so as not to begin inside an escape sequence.
			_, rest, _ := strings.Cut(own.printed[len(own.printed)-maxPrinted:], "\n")
			own.printed = strings.Clone(rest)
		}
		c.calls.opts.Front.ShowOutput(tx, c.id, text)
	})
}
