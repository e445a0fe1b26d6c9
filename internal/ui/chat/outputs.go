package chat

import (
	"cmp"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/belay/belay/internal/ui/view"
	"github.com/belay/belay/session"
)

// maxOutputs is how many calls back Ctrl-O reaches.
const maxOutputs = 100

// outputs are the cards whose output the transcript shortens: of commands, and of calls that have failed.
type outputs struct {
	cards []*view.Card
	// shown is how many of the newest have been shown in full since the last change.
	shown int
}

// add makes a card the newest.
func (o *outputs) add(card *view.Card) {
	o.cards = append(slices.DeleteFunc(o.cards, func(other *view.Card) bool { return other == card }), card)
	o.cards, o.shown = o.cards[max(len(o.cards)-maxOutputs, 0):], 0
}

// previous steps back through the cards, and after the oldest starts anew. One that still runs is
// returned again and again, since its output grows.
func (o *outputs) previous() *view.Card {
	if len(o.cards) == 0 {
		return nil
	}
	card := o.cards[len(o.cards)-1-o.shown%len(o.cards)]
	if card.State.Ended() || card.Background {
		o.shown++
	}
	return card
}

func (m *model) showWholeOutput() {
	card := m.transcript.outputs.previous()
	if card == nil {
		m.out.add(faint, "No command has run yet.")
		return
	}
	call, title, known := card.ID, card.Headline(), cmp.Or(session.TextOf(card.Result), card.Output)
	m.enqueue(func(l *link) stepResult {
		whole, _ := l.Output(m.ctx, call) // a host of an earlier release has only the result
		text := strings.TrimRight(view.Clean(cmp.Or(whole, known, "(no output)")), "\n")
		return stepResult{then: func() tea.Cmd {
			m.out.add(faint, "─── "+title)
			m.out.add(plain, text)
			m.out.add(faint, "───")
			return nil
		}}
	})
}
