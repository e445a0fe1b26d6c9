package acpserver

import (
	"fmt"
	"slices"

	acp "github.com/coder/acp-go-sdk"

	"github.com/belay/belay/internal/ui/view"
	"github.com/belay/belay/session"
)

// A planBar shows the model's plan. Zed keeps that in sight above the message box, so there it also says what
// belay is doing when nothing else would.
type planBar struct {
	out *outbox
	// redraw sends something that makes Zed draw the thread again, which a plan alone does not.
	redraw   func()
	plan     []acp.PlanEntry
	activity string
}

func (b *planBar) setPlan(plan session.Plan) {
	b.plan = nil
	for _, entry := range plan.Entries {
		b.plan = append(b.plan, planEntry(view.Clean(entry.Content), acp.PlanEntryStatus(entry.Status)))
	}
	b.send()
}

func planEntry(text string, status acp.PlanEntryStatus) acp.PlanEntry {
	return acp.PlanEntry{Content: text, Status: status, Priority: acp.PlanEntryPriorityMedium}
}

func (b *planBar) setActivity(activity string) {
	if b.activity != activity {
		b.activity = activity
		b.send()
		b.redraw()
	}
}

func (b *planBar) send() {
	entries := []acp.PlanEntry{}
	if b.activity != "" { // first, since the closed bar shows the first entry that is in progress
		entries = append(entries, planEntry(b.activity, acp.PlanEntryStatusInProgress))
	}
	b.out.send(b.out.encode.plan(append(entries, b.plan...)))
}

// activityLine says what goes on, where the editor has no sign of its own for that.
func activityLine(c *cards, open *queuedRequest, busy bool) string {
	switch {
	case open != nil && (!busy || c.unprompted || open.card != c.last):
		return "Waiting for your answer: " + view.Inline(view.Line(open.subject))
	case c.unprompted:
		return "belay is working. `/stop` ends that."
	case busy:
		return ""
	}
	awaited := slices.DeleteFunc(c.all.Open(), func(card *view.Card) bool { return !card.Background || card.Unawaited })
	switch len(awaited) {
	case 0:
		return ""
	case 1:
		return "Still running: " + view.Inline(view.Line(awaited[0].Title)) + " · belay goes on when it ends"
	}
	return fmt.Sprintf("Still running: %d tasks · belay goes on as they end · `/tasks` lists them", len(awaited))
}
