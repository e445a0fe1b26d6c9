package model

import (
	"time"

	"github.com/belay/belay/internal/config"
)

// These are how long a stream may be silent, as multiples of the setting limits.stall.
const (
	// startPatience is for the time in which the model reads the prompt.
	startPatience = 3
	// callPatience is for a tool call that the server holds back until it is whole. With the default
	// setting it lets a hosted model write a call of the largest size.
	callPatience = 15
	// geminiPatience is less, since Gemini is fast and never says that a call has begun.
	geminiPatience = 3
)

// maxSilentWork is how long a model may think, or write a call, while its server sends only keepalives.
const maxSilentWork = time.Hour

// A watchdog ends a stream that has stalled.
type watchdog struct {
	timer  *time.Timer
	answer *answer
	stall  time.Duration
	// patience is the multiple of stall that holds while no call is known to be under way.
	patience  time.Duration
	lastEvent time.Time
	// longestSilence is the longest time that an event has been waited for.
	longestSilence time.Duration
}

// watch calls stalled once the answer has stood still for too long. The watchdog must be stopped.
func (m *Model) watch(req Request, a *answer, stalled func()) *watchdog {
	w := &watchdog{answer: a, stall: m.stall, patience: m.patience(req), lastEvent: time.Now()}
	w.timer = time.AfterFunc(max(w.patience, startPatience)*w.stall, stalled)
	return w
}

// patience allows for servers that write a call without first announcing it. One that belay does not know
// may do so too, so each stall of a request doubles the time.
func (m *Model) patience(req Request) time.Duration {
	patience := time.Duration(1)
	switch {
	case len(req.Tools) == 0:
	case m.provider.isLocal() || m.provider.isOllama() || m.holdsCallsBack.Load():
		patience = callPatience
	case m.provider.Type == config.Google || m.name().family == gemini:
		patience = geminiPatience
	}
	return min(patience<<min(req.Stalls, 4), callPatience)
}

// learnPatience is called with a whole reply. If a call came after a silence that has stalled an earlier try,
// the server holds calls back, and no later one is cut for that.
func (m *Model) learnPatience(req Request, a *answer) {
	if req.Stalls > 0 && len(a.calls) > 0 && a.watch.longestSilence > m.stall {
		m.holdsCallsBack.Store(true)
	}
}

// alive is called at each event that is not a keepalive.
func (w *watchdog) alive() {
	w.longestSilence = max(w.longestSilence, time.Since(w.lastEvent))
	w.lastEvent = time.Now()
	w.restart()
}

// keptAlive is called at a keepalive. A server may send those for a model that is stuck, so they count only
// while the model has a reason to be silent.
func (w *watchdog) keptAlive() {
	if (w.answer.reasoningOpen || w.answer.isInCall()) && time.Since(w.lastEvent) < maxSilentWork {
		w.restart()
	}
}

func (w *watchdog) restart() {
	if w.answer.isInCall() {
		w.timer.Reset(callPatience * w.stall)
	} else {
		w.timer.Reset(w.patience * w.stall)
	}
}

// ending allows a moment for the end of the body. A connection is reused only if that was read, but a
// server that holds it open must not delay the turn.
func (w *watchdog) ending() { w.timer.Reset(50 * time.Millisecond) }

func (w *watchdog) stop() { w.timer.Stop() }
