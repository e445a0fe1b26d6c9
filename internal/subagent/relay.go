package subagent

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/belay/belay/internal/engine/frontend"
	"github.com/belay/belay/internal/journal"
	"github.com/belay/belay/internal/ui/view"
	"github.com/belay/belay/session"
	"github.com/belay/belay/tool"
)

// A relay is a subagent's frontend: it shows the child's work as the progress of
// its parent's call, and passes its questions on to the user.
type relay struct {
	parent Parent
	call   tool.Call
	// footer ends the progress, and so is in the result of a call that is cancelled.
	footer string

	// These belong to show, and can be read once the child is detached.
	report report
	cards  view.Cards
	done   []string // a line for each call that has ended
}

// newRelay takes the records that the child has already.
func newRelay(parent Parent, call tool.Call, footer string, records []session.Record) *relay {
	r := &relay{parent: parent, call: call, footer: footer}
	for _, record := range records {
		r.report.note(record.Event)
		r.cards.Apply(record) // or the progress of its open calls would have no card
	}
	return r
}

func (r *relay) frontend() frontend.Frontend {
	return frontend.Frontend{Show: r.show, Output: r.output, Permit: r.permit, Ask: r.ask}
}

func (r *relay) show(record session.Record) {
	const shown = 30
	r.report.note(record.Event)
	if notice, ok := record.Event.(session.Notice); ok {
		r.parent.Journal.Record(notice)
	}
	card := r.cards.Apply(record)
	if card == nil {
		return
	}
	r.parent.Journal.Update(func(tx *journal.Tx) { mirror(tx, card.ToolCall, record.Event) })
	if card.State.Ended() {
		r.done = append(r.done[max(0, len(r.done)-shown):], string(card.State)+": "+card.Headline())
	}
	r.progress(card.Headline(), append(slices.Clone(r.done), card.Output)...)
}

func (r *relay) progress(message string, lines ...string) {
	if r.footer != "" {
		lines = append(lines, r.footer)
	}
	r.call.Report(session.Progress{Message: message, Output: strings.Join(lines, "\n")})
}

// mirror repeats the events of a child's edit, or of a call that the user was
// asked about, on a card in the parent's session.
func mirror(tx *journal.Tx, call session.ToolCall, event session.Event) {
	if _, edits := event.(session.Proposed); edits {
		openCard(tx, call)
	}
	if tx.State.Call(call.ID) == nil {
		return
	}
	switch event.(type) {
	case session.Proposed, session.CallStarted, session.ToolResult:
		tx.Record(event)
	}
}

// openCard adds a call that the parent's model never sees.
func openCard(tx *journal.Tx, call session.ToolCall) {
	if tx.State.Call(call.ID) == nil {
		call.Direct, call.Private = true, true
		tx.Record(call)
	}
}

func (r *relay) output(call, text string) {
	r.parent.Journal.Update(func(tx *journal.Tx) {
		if tx.State.Call(call) != nil {
			r.parent.Front.ShowOutput(tx, call, text)
		}
	})
}

func (r *relay) ask(ctx context.Context, q session.Question) (session.Answer, error) {
	q.Key = q.Call + "/" + q.Key
	return r.call.Ask(ctx, q)
}

func (r *relay) permit(ctx context.Context, request session.PermissionRequest) (session.Decision, error) {
	why := session.Reason{Kind: session.ReasonSubagent, Text: "a subagent wants it"}
	if !slices.Contains(request.Reasons, why) {
		request.Reasons = append(slices.Clone(request.Reasons), why)
	}
	r.parent.Journal.Update(func(tx *journal.Tx) { openCard(tx, request.Call) })
	decision, err := r.parent.Front.Permit(ctx, request)
	// An editor withdraws every request with its turn, and a background task runs on.
	if errors.Is(err, context.Canceled) && ctx.Err() == nil && journal.Get(r.parent.Journal, r.inBackground) {
		err = errors.New("the request was dismissed")
	}
	return decision, err
}

func (r *relay) inBackground(tx *journal.Tx) bool {
	c := tx.State.Call(r.call.ID())
	return c != nil && c.Background
}
