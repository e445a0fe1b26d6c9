package model

import (
	"cmp"
	"strings"

	"github.com/belay/belay/internal/journal/fold"
	"github.com/belay/belay/session"
)

// An answer accumulates one streamed reply. It merges the deltas that arrive together.
type answer struct {
	model      *Model
	emit       func(session.Event)
	alive      func() // called at each event that is not a keepalive
	keptAlive  func() // called at a keepalive while the model thinks
	emptyDelta bool   // set by the decoder for an empty delta, which counts as a keepalive
	// reasoningOpen is set while the model thinks, which it may do without sending anything.
	reasoningOpen bool

	tags     thinkTags
	pending  []byte
	thinking bool // set if pending holds reasoning, and not text
	started  bool
	said     strings.Builder
	// saidAtMark is the length of said at the end of the last message.
	saidAtMark int

	calls []*call
	// placed counts the calls whose place in the reply has been emitted.
	placed int
	// upcoming is a call that is still arriving, in a dialect that begins a call only once it is whole.
	// Its name is empty if there is none.
	upcoming Draft
	drafting func([]Draft)
	usage    session.Usage
	cost     float64 // if the provider says
	// stop is empty until the provider says why the answer ends.
	stop session.StopReason
	// refused is set by a refusal in the text, after which OpenAI reports a normal stop.
	refused bool
	// closed is set by the stream's last event.
	closed bool
}

// A call is a tool call as far as it has arrived.
type call struct {
	index    int
	id, name string
	input    []byte
	// signature is Gemini's thought signature in the chat dialect, until a seal has been emitted for it.
	signature string
}

func (a *answer) text(delta string)      { a.tags.split(delta, a.add) }
func (a *answer) reasoning(delta string) { a.add(delta, true) }

func (a *answer) add(delta string, thinking bool) {
	if delta == "" {
		return
	}
	if thinking != a.thinking {
		a.flush()
	}
	a.placeCalls()
	if !thinking {
		a.said.WriteString(delta)
	}
	a.pending, a.thinking, a.reasoningOpen = append(a.pending, delta...), thinking, thinking
	if !a.started {
		a.started = true
		a.flush()
	}
}

// placeCalls emits the position of the calls so far, because more content follows them.
func (a *answer) placeCalls() {
	if n := len(a.calls) - a.placed; n > 0 {
		a.flush()
		a.emit(session.Mark{Calls: n})
		a.placed += n
	}
}

func (a *answer) seal(s session.Seal) {
	a.flush()
	a.placeCalls()
	a.emit(session.Reasoning{Seal: &s})
}

// sealForModel is seal for the dialects that several types of provider share.
func (a *answer) sealForModel(s session.Seal) {
	s.Provider, s.ID = a.model.provider.Type, a.model.id
	a.seal(s)
}

// endText ends a message that has a phase.
func (a *answer) endText(phase string) {
	a.tags.end(a.add)
	a.flush()
	a.emit(session.Mark{Phase: phase})
	a.saidAtMark = a.said.Len()
}

// endMessage keeps the text so far apart from any that follows.
func (a *answer) endMessage() {
	if a.tags.end(a.add); a.said.Len() > a.saidAtMark {
		a.endText("")
	}
}

func (a *answer) flush() {
	switch {
	case len(a.pending) == 0:
	case a.thinking:
		a.emit(session.Reasoning{Text: string(a.pending)})
	default:
		a.emit(session.Text{Text: string(a.pending)})
	}
	a.pending = a.pending[:0]
}

// beforeWait passes on all that has come, since the stream is about to wait for the network.
func (a *answer) beforeWait() {
	a.flush()
	if a.drafting == nil {
		return
	}
	var drafts []Draft
	for _, c := range a.calls {
		drafts = append(drafts, Draft{c.name, c.input})
	}
	if a.upcoming.Name != "" {
		drafts = append(drafts, a.upcoming)
	}
	a.drafting(drafts)
}

// finish emits everything that is pending, at the end of the stream.
func (a *answer) finish() {
	a.tags.end(a.add)
	a.flush()
}

func (a *answer) begin(c call) *call {
	a.tags.end(a.add)
	a.calls = append(a.calls, &c)
	a.reasoningOpen = false
	a.upcoming = Draft{}
	return &c
}

// last returns the newest call that matches, or nil.
func (a *answer) last(match func(*call) bool) *call {
	for i := len(a.calls) - 1; i >= 0; i-- {
		if match(a.calls[i]) {
			return a.calls[i]
		}
	}
	return nil
}

func (a *answer) reply() Reply {
	r := Reply{Text: a.said.String(), Stop: a.stop, Usage: a.usage}
	if a.refused {
		r.Stop = session.StopRefusal
	}
	if r.Stop == session.StopLength {
		r.CutCall = a.upcoming.Name
		if n := len(a.calls); n > 0 {
			r.CutCall = cmp.Or(a.upcoming.Name, a.calls[n-1].name, "a tool")
		}
	}
	if r.Stop != session.StopDone {
		return r // the arguments may be truncated, even if they parse
	}
	for _, c := range a.calls {
		if len(c.input) == 0 {
			c.input = []byte("{}")
		}
		r.Calls = append(r.Calls, fold.Call{ID: c.id, Name: c.name, Input: string(c.input)})
	}
	return r
}
