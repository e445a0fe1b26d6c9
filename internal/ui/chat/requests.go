package chat

import (
	"slices"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/belay/belay/internal/plaintext"
	"github.com/belay/belay/internal/ui/view"
)

// A request is a dialog that the session waits for.
type request struct {
	dialog
	answered chan struct{}
}

// typingPause is how long no key may come before a request takes keys. Until then
// they go to the message, as they were typed by someone who had not seen the request.
const typingPause = 600 * time.Millisecond

// requests puts the session's requests to the user, one at a time.
type requests struct {
	transcript *transcript
	queue      []*request
	// The first of the queue is shown, then waits for a pause in typing, and then is open.
	shown, timing, open bool
	// pauses counts the waits for a pause, to tell the newest from those that a key has cut short.
	pauses int
	answer inputBox
	// describedAt is the printer's count just after the first was shown.
	describedAt int
}

type paused struct{ count int }

// advance moves the first request on: from queued to shown, and then to waiting for a pause in
// typing.
func (rs *requests) advance() tea.Cmd {
	if len(rs.queue) == 0 || rs.open || rs.timing {
		return nil
	}
	if !rs.shown {
		rs.shown = true
		rs.transcript.interrupt()
		rs.queue[0].describe(rs.transcript)
		rs.describedAt = rs.transcript.out.added
	}
	if !rs.transcript.out.idle() {
		return nil
	}
	rs.timing = true
	rs.pauses++
	over := paused{rs.pauses}
	return tea.Tick(typingPause, func(time.Time) tea.Msg { return over })
}

// prompt is that of the open request. It names the request again if other output has come between them.
func (rs *requests) prompt() string {
	r := rs.queue[0]
	if rs.transcript.out.added == rs.describedAt {
		return r.prompt()
	}
	return plaintext.Line(r.title(), 70) + "\n" + r.prompt()
}

func (rs *requests) noteTyping() { rs.timing = false }

func (rs *requests) notePause(p paused) {
	if rs.timing && p.count == rs.pauses {
		rs.timing, rs.open = false, true
	}
}

// reply gives the open request what was typed. It returns the request if that has settled it, and the caller then
// closes its channel. isMessage is set if the text is no answer, and is for the model.
func (rs *requests) reply(text string) (settled *request, isMessage bool) {
	r := rs.queue[0]
	result, err := r.reply(text)
	if err != nil {
		rs.transcript.fail(err)
		return nil, false
	}
	if result != declinedWithMessage {
		rs.transcript.out.add(strong, "  "+view.Clean(text))
	}
	if result == needsMore {
		return nil, false
	}
	rs.remove(r)
	return r, result == declinedWithMessage
}

// openQuestion returns nil unless a question takes the keys.
func (rs *requests) openQuestion() *question {
	if !rs.open {
		return nil
	}
	q, _ := rs.queue[0].dialog.(*question)
	return q
}

func (rs *requests) isQuestion() bool { return rs.openQuestion() != nil }

// takesAnyText reports whether a server asks for a free text. That may well be a path, or a password that starts with "!".
func (rs *requests) takesAnyText() bool {
	q := rs.openQuestion()
	return q != nil && !q.isModels && len(q.fields) > 0 && q.fields[0].Type == "string" && len(q.fields[0].Choices) == 0
}

// withdraw removes a request that was cancelled, or answered in another client. It returns what the user had typed for it.
func (rs *requests) withdraw(r *request) (typed string) {
	if slices.Index(rs.queue, r) == 0 && rs.shown {
		typed = rs.answer.take()
		rs.transcript.out.add(faint, "  This is no longer asked.")
	}
	rs.remove(r)
	return typed
}

func (rs *requests) remove(r *request) {
	if slices.Index(rs.queue, r) == 0 {
		rs.shown, rs.timing, rs.open = false, false, false
		rs.answer.take()
	}
	rs.queue = slices.DeleteFunc(rs.queue, func(other *request) bool { return other == r })
}
