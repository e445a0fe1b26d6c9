package calls

import (
	"cmp"
	"strings"
	"sync"

	"github.com/belay/belay/internal/journal"
	"github.com/belay/belay/internal/journal/fold"
	"github.com/belay/belay/session"
)

// An output gives the model a running command's output in pieces, each byte once.
type output struct {
	call *call

	// mu is held from the reading of a piece until that is in the log, so that no
	// other reading starts at the same place. It is taken before the journal's lock.
	mu   sync.Mutex
	read func(from int64) (text string, through int64) // nil unless a command runs
}

// ReadWith says how the output is read, from an offset on.
func (o *output) ReadWith(read func(from int64) (text string, through int64)) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.read = read
}

// Told returns how many bytes the model has.
func (o *output) Told() int64 {
	return journal.Get(o.call.journal, func(tx *journal.Tx) int64 {
		return cmp.Or(tx.State.Call(o.call.id), new(fold.OpenCall)).Told
	})
}

// next reads what the model does not have yet, and hands that to record if the call is
// still open. Nothing counts as told unless record logs the piece.
func (o *output) next(record func(*journal.Tx, session.TaskOutput)) {
	o.mu.Lock()
	defer o.mu.Unlock()
	piece := session.TaskOutput{Call: o.call.id}
	if o.read != nil {
		piece.Text, piece.Through = o.read(o.Told())
	}
	o.call.journal.Update(func(tx *journal.Tx) {
		if tx.State.Call(o.call.id) != nil && o.call.ctx.Err() == nil {
			record(tx, piece)
		}
	})
}

// Match wakes the model with the output up to now, which has this line.
func (o *output) Match(line string) {
	o.next(func(tx *journal.Tx, piece session.TaskOutput) {
		if o.read == nil {
			return // the result has the line
		}
		if piece.Matched = true; piece.Text != "" && !strings.Contains(piece.Text, line) {
			piece.Text = "[The line: " + line + "]\n" + piece.Text
		}
		o.call.moveToBackground(tx)
		tx.Record(piece)
	})
}

// EndWith ends the pieces. If the model has any, rest makes what it reads of the result.
func (o *output) EndWith(rest func(from int64) string) {
	o.ReadWith(nil)
	if told := o.Told(); told > 0 {
		text := rest(told)
		o.call.journal.Update(func(tx *journal.Tx) { o.call.state.In(tx).rest = text })
	}
}

// Unread returns the output of a running command that the model does not have, and
// counts it as told. It reports false for any other call.
func (ts *Tasks) Unread(id string) (text string, isCommand bool) {
	c := journal.Get(ts.journal, func(tx *journal.Tx) *call { return ts.calls.state.In(tx).running[id] })
	if c == nil {
		return "", false
	}
	c.next(func(tx *journal.Tx, piece session.TaskOutput) {
		text, isCommand, piece.Text = piece.Text, c.read != nil, ""
		if text != "" {
			tx.Record(piece)
		}
	})
	return text, isCommand
}
