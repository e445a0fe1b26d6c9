package terminal

import (
	"cmp"
	"slices"
	"strings"

	"github.com/belay/belay/internal/ui/view"
	"github.com/belay/belay/session"
)

// A Transcript shows a session's events as lines: a running call is a live
// line on a terminal, and a line for each change in a pipe.
type Transcript struct {
	screen     *Screen
	cards      view.Cards
	paragraphs view.Paragraphs
	open       []*view.Card
	last       map[string]string // by call: the status that was written last
}

// NewTranscript returns a transcript on the screen.
func NewTranscript(screen *Screen) *Transcript {
	return &Transcript{screen: screen, last: map[string]string{}}
}

// Show takes the session's next record.
func (t *Transcript) Show(r session.Record) {
	switch e := t.paragraphs.Apply(r).Event.(type) {
	case session.Text:
		t.screen.Print(view.Clean(e.Text))
	case session.StepEnd, session.TurnEnd:
		t.screen.EndLine()
	case session.CompactionStarted, session.CompactionEnded:
		if notice, ok := view.AsNotice(e); ok {
			t.screen.Note("belay: " + view.Clean(notice.Text))
		}
	case session.Plan:
		for _, entry := range e.Entries {
			t.screen.Note("plan    " + view.Line(entry.Status+": "+entry.Content))
		}
	case session.Notice:
		if e.Level == session.LevelReply {
			t.screen.Print(view.Unfence(view.Clean(e.Text)) + "\n")
		} else {
			t.screen.Note("belay: " + view.Clean(e.Text))
		}
	default:
		if card := t.cards.Apply(r); card != nil && card.State != "" {
			t.showCard(card)
		}
	}
}

func (t *Transcript) showCard(card *view.Card) {
	last, seen := t.last[card.ID]
	switch {
	case card.State.Ended():
		delete(t.last, card.ID)
		t.open = slices.DeleteFunc(t.open, func(c *view.Card) bool { return c == card })
		t.showEnd(card)
	case !seen:
		t.open = append(t.open, card)
		fallthrough
	case last != card.Status():
		t.last[card.ID] = card.Status()
		if !t.screen.IsLive() {
			t.screen.Note("running " + card.Headline())
		}
	}
	lines := make([]string, len(t.open))
	for i, c := range t.open {
		lines[i] = cmp.Or(view.Bar(c.Progress), "running") + " " + c.Headline()
	}
	t.screen.SetLive(lines)
}

func (t *Transcript) showEnd(card *view.Card) {
	text := strings.TrimRight(view.Clean(session.TextOf(card.Result)), "\n")
	if card.State != session.Completed {
		t.screen.Note("failed  " + card.Headline())
		if !card.IsUsersOwn() {
			text = view.Line(text)
		}
		t.screen.Note(text)
		return
	}
	t.screen.Note("done    " + card.Headline())
	if card.IsUsersOwn() && text != "" {
		t.screen.Print(text + "\n")
	}
}
