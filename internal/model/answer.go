package model

import (
	"github.com/belay/belay/internal/fold"
	"github.com/belay/belay/session"
)

// An answer gathers one reply. It merges the deltas that arrive together.
type answer struct {
	model    *Model
	emit     func(session.Event)
	alive    func() // called at each event that is no keepalive
	hollow   bool   // set by the decoder at an empty delta, which counts as a keepalive
	pending  []byte
	thinking bool // pending is reasoning
	started  bool

	calls []*call
	usage session.Usage
	cost  float64 // if the provider says
	// stop is empty until the provider says why the answer ends.
	stop session.StopReason
	// refused is set by words of refusal, after which OpenAI stops as usual.
	refused bool
	// closed is set by the stream's last event.
	closed bool
}

// A call is a tool call as far as it has arrived.
type call struct {
	index    int
	id, name string
	input    []byte
	// signature is Gemini's in the chat dialect, until it is sealed.
	signature string
}

func (a *answer) text(delta string)      { a.add(delta, false) }
func (a *answer) reasoning(delta string) { a.add(delta, true) }

func (a *answer) add(delta string, thinking bool) {
	if delta == "" {
		return
	}
	if thinking != a.thinking {
		a.flush()
	}
	a.pending, a.thinking = append(a.pending, delta...), thinking
	if !a.started {
		a.started = true
		a.flush()
	}
}

func (a *answer) seal(s session.Seal) {
	a.flush()
	a.emit(session.Reasoning{Seal: &s})
}

// sealForModel is seal for one that no other model of the provider can read.
func (a *answer) sealForModel(s session.Seal) {
	s.Provider, s.ID = a.model.provider.Type, a.model.id
	a.seal(s)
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

func (a *answer) begin(c call) *call {
	a.calls = append(a.calls, &c)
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
	r := Reply{Stop: a.stop, Usage: a.usage}
	if a.refused {
		r.Stop = session.StopRefusal
	}
	if r.Stop != session.StopDone {
		return r // the arguments may be cut short, even where they parse
	}
	for _, c := range a.calls {
		if len(c.input) == 0 {
			c.input = []byte("{}")
		}
		r.Calls = append(r.Calls, fold.Call{ID: c.id, Name: c.name, Input: string(c.input)})
	}
	return r
}
