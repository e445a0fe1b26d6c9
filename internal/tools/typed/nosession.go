package typed

import (
	"github.com/belay/belay/session"
	"github.com/belay/belay/tool"
)

// NoSession has the methods of a [tool.Call] that mean nothing outside a session.
// A type that embeds it adds ID, Report and Ask.
type NoSession struct{}

// Granted returns nothing.
func (NoSession) Granted() []tool.Need { return nil }

// Accept does nothing.
func (NoSession) Accept(session.Handle) {}

// Print does nothing.
func (NoSession) Print([]byte, int64) {}

// Stream returns a stream that no one reads.
func (NoSession) Stream(func(int64) (string, int64)) tool.Stream { return unread{} }

type unread struct{}

func (unread) Offset() int64          { return 0 }
func (unread) Wake(string)            {}
func (unread) End(func(int64) string) {}
