package model

import (
	"bytes"
	"cmp"
	"strings"
	"unicode/utf8"

	"github.com/belay/belay/internal/journal/fold"
	"github.com/belay/belay/session"
)

// An answer accumulates one streamed reply. It merges the deltas that arrive together.
type answer struct {
	model      *Model
	emit       func(session.Event)
	watch      *watchdog
	emptyDelta bool // set by the decoder for an empty delta, which counts as a keepalive
	// reasoningOpen is set while the model thinks, which it may do without sending anything.
	reasoningOpen bool

	tags     thinkTags
	pending  []byte
	thinking bool // set if pending holds reasoning, and not text
	started  bool
	// said holds the pieces of text that have been emitted. The journal holds the same strings, so they
	// cost no second copy.
	said []string
	// hasText is set once the reply has text, and messageHasText while its current message has.
	hasText, messageHasText bool

	calls []*call
	// callBytes is about the size of all calls.
	callBytes int
	// placed counts the calls whose place in the reply has been emitted.
	placed int
	// upcoming is a call that is still arriving, in a dialect that begins a call only once it is whole.
	// Its name is empty if there is none.
	upcoming Draft
	drafting func([]Draft)

	// These are about the current request, of which a continued reply has several.
	usage session.Usage
	cost  float64 // if the provider says
	// hourWrites are the tokens among usage.CacheWrite that the cache keeps for an hour.
	hourWrites int64
	// written counts the bytes of text, thoughts and calls.
	written int
	// continues is set if the provider wants to be asked for the rest, with the token in continuation.
	continues    bool
	continuation string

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
	a.written += len(delta)
	if !thinking {
		a.hasText, a.messageHasText = true, true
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
	a.messageHasText = false
}

// endMessage keeps the text so far apart from any that follows.
func (a *answer) endMessage() {
	if a.tags.end(a.add); a.messageHasText {
		a.endText("")
	}
}

// maxPiece bounds the text of one event, which the store and each frontend copy several times.
const maxPiece = 1 << 20

func (a *answer) flush() {
	for rest := string(a.pending); rest != ""; {
		n := min(len(rest), maxPiece)
		for n < len(rest) && n > maxPiece-utf8.UTFMax && !utf8.RuneStart(rest[n]) {
			n--
		}
		piece := rest[:n]
		rest = rest[n:]
		if a.thinking {
			a.emit(session.Reasoning{Text: piece})
		} else {
			a.said = append(a.said, piece)
			a.emit(session.Text{Text: piece})
		}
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
	a.countCall(max(len(c.input)-len(a.upcoming.Input), 0))
	a.reasoningOpen = false
	a.upcoming = Draft{}
	return &c
}

// countCall notes that this many bytes of a call have arrived.
func (a *answer) countCall(size int) {
	a.written += size
	a.callBytes += size
}

// announce opens the upcoming call.
func (a *answer) announce(name string) {
	a.upcoming = Draft{Name: name}
	a.countCall(len(name))
}

// extend adds a piece to the upcoming call's arguments.
func (a *answer) extend(piece string) {
	a.upcoming.Input = append(a.upcoming.Input, piece...)
	a.countCall(len(piece))
}

// isInCall reports whether a call has begun whose arguments have not ended.
func (a *answer) isInCall() bool {
	if a.stop != "" || a.upcoming.Name == "" && len(a.calls) == 0 {
		return false
	}
	return a.upcoming.Name != "" || !bytes.HasSuffix(a.calls[len(a.calls)-1].input, []byte("}"))
}

// lastCallName is empty if no call has begun.
func (a *answer) lastCallName() string {
	if n := len(a.calls); n > 0 {
		return cmp.Or(a.upcoming.Name, a.calls[n-1].name, "a tool")
	}
	return a.upcoming.Name
}

func (a *answer) continueWithNextRequest() {
	a.usage, a.cost, a.written, a.stop, a.continues = session.Usage{}, 0, 0, "", false
}

// usageSoFar returns what an unfinished request is billed for. Most providers send their counts only at the
// end, so what they have not said is estimated.
func (a *answer) usageSoFar(req Request) session.Usage {
	usage := a.usage
	if usage.Prompt() == 0 && (a.written > 0 || a.reasoningOpen) {
		usage.CacheRead = min(req.Cached, req.Size)
		if req.keepsAlive {
			usage.CacheRead = req.Size
		}
		usage.Input = req.Size - usage.CacheRead
	}
	usage.Output = max(usage.Output, int64(a.written+3)/4)
	return usage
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
	r := Reply{Text: strings.Join(a.said, ""), Stop: a.stop}
	if a.refused {
		r.Stop = session.StopRefusal
	}
	if r.Stop == session.StopLength {
		r.CutCall = a.lastCallName()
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
