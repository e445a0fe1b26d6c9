package chat

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"github.com/belay/belay/internal/journal/fold"
	"github.com/belay/belay/internal/ui/markdown"
	"github.com/belay/belay/internal/ui/view"
	"github.com/belay/belay/session"
)

// The most lines that are printed of an edit that has been made, and of a call's output.
const (
	maxDiffLines   = 60
	maxOutputLines = 4
)

// maxOutputWidth is the most cells that are printed of one line of a call's output.
const maxOutputWidth = 300

// A transcript prints a session's events, and keeps what is not finished yet.
type transcript struct {
	out *printer
	// reply holds what is unfinished of the model's text.
	reply      markdown.Stream
	outputs    outputs
	cards      view.Cards
	paragraphs view.Paragraphs
	running    []*runningCall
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
		t.out.addBlock(t.reply.Write(e.Text)...)
	case session.StepEnd:
		t.endReply()
	case session.Retracted:
		t.endReply()
		t.out.add(faint, "(that reply broke off)")
	case session.TurnEnd:
		t.endReply()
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
		return cmp.Or(e.Typed, fold.AsTyped(e.Content))
	case session.Command:
		return asShellLine(e.Text)
	}
	return ""
}

func (t *transcript) showMessage(text string) {
	t.interrupt()
	t.out.add(strong, "\n> "+strings.ReplaceAll(view.Clean(text), "\n", "\n  "))
}

// interrupt prints what has come of the model's reply, which may go on.
func (t *transcript) interrupt() { t.out.addBlock(t.reply.Drain()...) }

func (t *transcript) endReply() { t.out.addBlock(t.reply.Flush()...) }

func (t *transcript) fail(err error) { t.out.say(bad, "belay: "+view.Clean(err.Error())) }

func (t *transcript) showTurnEnd(e session.TurnEnd) {
	switch {
	case e.Error != "":
		t.out.say(bad, "belay: "+view.Clean(e.Error))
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
		if inner := view.Unfence(text); inner != text && !n.Wraps && !strings.HasPrefix(text, "```diff") {
			t.out.add(plain, inner)
		} else {
			t.out.addBlock(markdown.Render(view.Notice(n))...)
		}
	case session.LevelError:
		t.out.say(bad, "belay: "+text)
	case session.LevelWarning:
		t.out.say(warning, "belay: "+text)
	default:
		t.out.say(faint, "belay: "+text)
	}
}

func (t *transcript) showCard(card *view.Card, at time.Time) {
	same := func(c *runningCall) bool { return c.card == card }
	if !card.State.Ended() {
		if !slices.ContainsFunc(t.running, same) {
			t.running = append(t.running, &runningCall{card, at})
			if card.Activity == session.Executing {
				t.outputs.add(card)
			}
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
	isShortened := card.State != session.Completed || card.Activity == session.Executing
	if isShortened && output != "" && !card.Private {
		t.outputs.add(card)
	}
	switch {
	case card.State == session.Completed && card.Diffs != nil && !seen:
		t.showDiffs(card.Diffs, maxDiffLines)
	case output == "":
	case card.IsUsersOwn():
		t.out.add(plain, output)
	case isShortened:
		t.showLastLines(output)
	}
}

func (t *transcript) showLastLines(output string) {
	lines := strings.Split(output, "\n")
	if hidden := len(lines) - maxOutputLines; hidden > 0 {
		t.out.add(faint, "  … Ctrl-O shows the earlier lines") // the result may be cut, so their number is not known
		lines = lines[hidden:]
	}
	for _, line := range lines {
		t.out.add(faint, "  "+ansi.Truncate(line, maxOutputWidth, "…"))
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

// live returns at most height rows: the model's unfinished line or table, and the running calls.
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
	var unfinished []string
	for _, block := range t.reply.Preview() {
		unfinished = append(unfinished, block.Rows(width)...)
	}
	rows = append(unfinished, rows...)
	return rows[max(len(rows)-height, 0):]
}
