package calls

import (
	"cmp"
	"strings"
	"sync"

	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/journal"
	"github.com/belay/belay/internal/journal/fold"
	"github.com/belay/belay/session"
	"github.com/belay/belay/tool"
)

// A stream implements [tool.Stream].
type stream struct {
	call *call

	// mu is held from the reading of a piece until that is in the log, so that no
	// other reading starts at the same place. It is taken before the journal's lock.
	mu   sync.Mutex
	read func(from int64) (text string, through int64) // nil unless the tool streams its output
}

func (c *call) Stream(read func(from int64) (text string, through int64)) tool.Stream {
	c.stream.setReader(read)
	return &c.stream
}

func (s *stream) setReader(read func(from int64) (text string, through int64)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.read = read
}

func (s *stream) Offset() int64 {
	return journal.Get(s.call.journal, func(tx *journal.Tx) int64 {
		return cmp.Or(tx.State.Call(s.call.id), new(fold.OpenCall)).OutputRead
	})
}

// next reads what the model does not have yet, and hands that to record if the call is
// still open. The offset advances only if record logs the piece.
func (s *stream) next(record func(*journal.Tx, session.TaskOutput)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	piece := session.TaskOutput{Call: s.call.id}
	if s.read != nil {
		s.call.calls.opts.BeforeOutput()
		s.readInto(&piece)
	}
	s.call.journal.Update(func(tx *journal.Tx) {
		if tx.State.Call(s.call.id) != nil && s.call.ctx.Err() == nil {
			record(tx, piece)
		}
	})
}

// readInto leaves the piece empty if the tool's reader panics. It may run on a timer's
// goroutine, where nothing else would catch that.
func (s *stream) readInto(piece *session.TaskOutput) {
	defer fault.CatchPanic(nil)
	text, through := s.read(s.Offset())
	piece.Text, piece.Through = validUTF8(text), through
}

func (s *stream) Wake(line string) {
	s.next(func(tx *journal.Tx, piece session.TaskOutput) {
		if s.read == nil {
			return // the result has the line
		}
		piece.Matched = true
		if piece.Text != "" && !strings.Contains(piece.Text, line) {
			piece.Text = "[The line: " + line + "]\n" + piece.Text
		}
		s.call.moveToBackground(tx)
		tx.Record(piece)
	})
}

func (s *stream) End(rest func(from int64) string) {
	s.setReader(nil)
	if told := s.Offset(); told > 0 {
		text := validUTF8(rest(told))
		s.call.journal.Update(func(tx *journal.Tx) { s.call.state.In(tx).rest = text })
	}
}

// Unread returns the output of a running command that the model does not have, and
// advances the offset past it. It reports false for any other call.
func (ts *Tasks) Unread(id string) (text string, isCommand bool) {
	c := journal.Get(ts.journal, func(tx *journal.Tx) *call { return ts.calls.state.In(tx).running[id] })
	if c == nil {
		return "", false
	}
	c.stream.next(func(tx *journal.Tx, piece session.TaskOutput) {
		text, isCommand, piece.Text = piece.Text, c.stream.read != nil, ""
		if text != "" {
			tx.Record(piece)
		}
	})
	return text, isCommand
}
