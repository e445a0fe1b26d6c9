package chat

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/belay/belay/internal/ui/view"
	"github.com/belay/belay/session"
)

// The most lines that are printed of an edit that has been made, and of a call's output.
const (
	maxDiffLines   = 60
	maxOutputLines = 4
)

// A transcript prints a session's events, and keeps what is not finished yet.
type transcript struct {
	out *printer
	// partialLine is the model's last line, until its line break arrives.
	partialLine string
	cards       view.Cards
	paragraphs  view.Paragraphs
	running     []*runningCall
	// proposed holds the open calls whose diffs the user has been asked about.
	proposed map[string]bool
	meter    session.Meter
}

type runningCall struct {
	card    *view.Card
	started time.Time
}

func (t *transcript) show(r session.Record) {
	switch e := t.paragraphs.Apply(r).Event.(type) {
	case session.Prompt, session.Command:
		t.showMessage(cmp.Or(typed(e), "(an attachment)"))
	case session.Text:
		t.partialLine += e.Text
		if end := strings.LastIndexByte(t.partialLine, '\n'); end >= 0 {
			t.out.add(prose, view.Clean(t.partialLine[:end]))
			t.partialLine = t.partialLine[end+1:]
		}
	case session.StepEnd:
		t.flushPartialLine()
	case session.Retracted:
		t.flushPartialLine()
		t.out.add(faint, "(that reply broke off)")
	case session.TurnEnd:
		t.flushPartialLine()
		t.showTurnEnd(e)
	case session.Meter:
		t.meter = e
	case session.Plan:
		marks := map[string]string{"completed": "[x]", "in_progress": "[>]"}
		for _, entry := range e.Entries {
			t.out.add(plain, "  "+cmp.Or(marks[entry.Status], "[ ]")+" "+view.Line(entry.Content))
		}
	default:
		if notice, ok := view.AsNotice(e); ok {
			t.showNotice(notice)
		} else if card := t.cards.Apply(r); card != nil && card.State != "" {
			t.showCard(card, r.At)
		}
	}
}

// typed returns the text of an event that is a message from the user.
func typed(event session.Event) string {
	switch e := event.(type) {
	case session.Prompt:
		return cmp.Or(e.Typed, session.TextOf(e.Content))
	case session.Command:
		return e.Text
	}
	return ""
}

func (t *transcript) showMessage(text string) {
	t.flushPartialLine()
	t.out.add(strong, "\n> "+strings.ReplaceAll(view.Clean(text), "\n", "\n  "))
}

func (t *transcript) flushPartialLine() {
	if t.partialLine != "" {
		t.out.add(prose, view.Clean(t.partialLine))
		t.partialLine = ""
	}
}

func (t *transcript) fail(err error) { t.out.add(bad, "belay: "+view.Clean(err.Error())) }

func (t *transcript) showTurnEnd(e session.TurnEnd) {
	switch {
	case e.Error != "":
		t.out.add(bad, "belay: "+view.Clean(e.Error))
	case e.Reason == session.StopCancelled:
		t.out.add(warning, "The turn was cancelled.")
	case e.Reason != session.StopDone:
		t.out.add(warning, "The turn was stopped: "+view.Line(string(e.Reason)))
	}
}

func (t *transcript) showNotice(n session.Notice) {
	text := view.Clean(n.Text)
	switch n.Level {
	case session.LevelReply:
		t.out.add(plain, view.Unfence(text))
	case session.LevelError:
		t.out.add(bad, "belay: "+text)
	case session.LevelWarning:
		t.out.add(warning, "belay: "+text)
	default:
		t.out.add(faint, "belay: "+text)
	}
}

func (t *transcript) showCard(card *view.Card, at time.Time) {
	same := func(c *runningCall) bool { return c.card == card }
	if !card.State.Ended() {
		if !slices.ContainsFunc(t.running, same) {
			t.running = append(t.running, &runningCall{card, at})
		}
		return
	}
	t.running = slices.DeleteFunc(t.running, same)
	seen := t.proposed[card.ID]
	delete(t.proposed, card.ID)
	if card.State == session.Completed {
		t.out.add(good, "✓ "+card.Headline())
	} else {
		t.out.add(bad, "✗ "+card.Headline())
	}
	output := strings.TrimRight(view.Clean(session.TextOf(card.Result)), "\n")
	switch {
	case card.State == session.Completed && card.Diffs != nil && !seen:
		t.showDiffs(card.Diffs, maxDiffLines)
	case output == "":
	case card.IsAnswer():
		t.out.add(plain, output)
	case card.State != session.Completed || card.Activity == session.Executing:
		t.showLastLines(output)
	}
}

func (t *transcript) showLastLines(output string) {
	lines := strings.Split(output, "\n")
	if hidden := len(lines) - maxOutputLines; hidden > 0 {
		t.out.add(faint, fmt.Sprintf("  … %d earlier lines", hidden))
		lines = lines[hidden:]
	}
	for _, line := range lines {
		t.out.add(faint, "  "+view.Line(line))
	}
}

// showProposal leaves nothing out, since the user is asked to agree to it.
func (t *transcript) showProposal(call string, diffs []session.Diff) {
	t.proposed[call] = true
	t.showDiffs(diffs, math.MaxInt)
}

func (t *transcript) showDiffs(diffs []session.Diff, most int) {
	tones := map[byte]textStyle{'+': good, '-': bad}
	for _, d := range diffs {
		t.out.add(faint, "  "+view.Escape(d.Path))
		lines := view.DiffLines(d)
		for _, line := range lines[:min(len(lines), most)] {
			t.out.add(cmp.Or(tones[line.Sign], faint), line.String())
		}
		if len(lines) > most {
			t.out.add(faint, fmt.Sprintf("  … %d more lines", len(lines)-most))
		}
	}
}

// live returns at most height rows: the model's unfinished line, and the running calls.
func (t *transcript) live(width, height int) []string {
	var rows []string
	for i, c := range t.running {
		if left := len(t.running) - i; i == height-1 && left > 1 {
			rows = append(rows, styledText{faint, fmt.Sprintf("… and %d more; see /tasks", left)}.row(width))
			break
		}
		card := *c.card
		card.Elapsed = time.Since(c.started)
		rows = append(rows, styledText{warning, cmp.Or(view.Bar(card.Progress), "•") + " " + card.Headline()}.row(width))
	}
	if t.partialLine != "" {
		rows = append(styledText{prose, view.Clean(t.partialLine)}.rows(width), rows...)
	}
	return rows[max(len(rows)-height, 0):]
}
