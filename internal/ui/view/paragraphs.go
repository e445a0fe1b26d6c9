package view

import (
	"strings"

	"github.com/belay/belay/session"
)

// Paragraphs keeps the messages of one reply apart. The zero value is ready.
type Paragraphs struct {
	// said is set once the reply has text, and ended while the next text starts a new message.
	said, ended bool
}

// Apply returns the record as it is shown: text that starts a reply's next message has a blank line before it.
func (p *Paragraphs) Apply(r session.Record) session.Record {
	switch e := r.Event.(type) {
	case session.StepStart, session.Retracted:
		*p = Paragraphs{}
	case session.Mark:
		p.ended = p.said
	case session.Reasoning:
		p.ended = p.said && (p.ended || e.Text != "") // a seal alone may come in the middle of a sentence
	case session.Text:
		if p.ended && e.Text != "" {
			r.Event, p.ended = session.Text{Text: "\n\n" + e.Text}, false
		}
		p.said = p.said || strings.TrimSpace(e.Text) != ""
	}
	return r
}
