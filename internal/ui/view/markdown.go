package view

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/belay/belay/internal/plaintext"
	"github.com/belay/belay/session"
)

// Markdown writes a whole session out, as it happened.
func Markdown(info session.Info, records []session.Record) string {
	var (
		b, speech  strings.Builder
		cards      Cards
		meter      session.Meter
		paragraphs Paragraphs
	)
	block := func(format string, args ...any) {
		if said := strings.TrimSpace(speech.String()); said != "" {
			b.WriteString("\n" + closeFence(Clean(said)) + "\n")
		}
		speech.Reset()
		if format != "" {
			fmt.Fprintf(&b, "\n"+format+"\n", args...)
		}
	}
	fmt.Fprintf(&b, "# %s\n\nSession %s in %s, last used %s.\n", cmp.Or(Line(info.Title), "Untitled"), info.ID, Line(info.Dir), info.Updated.Format(time.DateTime))
	for _, r := range records {
		switch e := paragraphs.Apply(r).Event.(type) {
		case session.Prompt:
			block("## You\n\n%s\n\n## belay", closeFence(Clean(cmp.Or(e.Typed, describe(e.Content)))))
		case session.Command:
			block("## You\n\n%s\n\n## belay", closeFence(Clean(e.Text)))
		case session.Text:
			speech.WriteString(e.Text)
		case session.Retracted:
			speech.Reset()
		case session.StepEnd:
			block("")
		case session.Meter:
			meter = e
		case session.TurnEnd:
			if e.Reason != session.StopDone {
				block("%s", Notice(session.Notice{Text: strings.TrimSpace(fmt.Sprintf("The turn ended: %s. %s", e.Reason, e.Error))}))
			}
		default:
			if notice, ok := AsNotice(e); ok {
				block("%s", Notice(notice))
			} else if card := cards.Apply(r); card != nil && card.State.Ended() {
				block("**%s** %s\n\n%s", card.State, Inline(Line(card.Headline())), Fence(card.inputOrDiffs()+"\n\n"+describe(card.Result)))
			}
		}
	}
	block("")
	for _, card := range cards.Open() {
		state := "not started"
		if card.HasRun() {
			state = "running since " + card.started.Local().Format(time.DateTime)
		}
		block("**%s** %s\n\n%s", state, Inline(Line(card.Headline())), Fence(card.inputOrDiffs()))
	}
	if meter.Window > 0 {
		block("Context: %d of %d tokens. Cost: $%.4f.", meter.Used, meter.Window, meter.Spent)
	}
	return b.String()
}

func (c *Card) inputOrDiffs() string {
	var diffs strings.Builder
	for _, d := range c.Diffs {
		diffs.WriteString(Diff(d))
	}
	return cmp.Or(strings.TrimSuffix(diffs.String(), "\n"), c.Input)
}

var fenceLine = plaintext.LazyRegexp("(?m)^( {0,3})(?:(`{3,})([^`\n]*)|(~{3,})(.*))$")

// closeFence ends a code block that Markdown leaves open. The start of the next
// block would end it instead, and leave that block's text outside.
func closeFence(markdown string) string {
	var indent, open string
	for _, m := range fenceLine().FindAllStringSubmatch(markdown, -1) {
		if fence := m[2] + m[4]; open == "" {
			indent, open = m[1], fence
		} else if strings.HasPrefix(fence, open) && strings.TrimSpace(m[3]+m[5]) == "" {
			open = ""
		}
	}
	if open == "" {
		return markdown
	}
	return markdown + "\n" + indent + open
}

func describe(content []session.Part) string {
	lines := make([]string, len(content))
	for i, p := range content {
		lines[i] = p.Text
		if p.Type != session.TextPart {
			lines[i] = strings.TrimSpace(fmt.Sprintf("(%s %s)\n%s", p.Type, cmp.Or(p.URI, p.MIME), p.Text))
		}
	}
	return strings.Join(lines, "\n")
}

// AsNotice returns a notice or a compaction event as a notice, for a frontend that has no other way
// to show it.
func AsNotice(event session.Event) (session.Notice, bool) {
	switch e := event.(type) {
	case session.Notice:
		return e, true
	case session.CompactionStarted:
		return session.Notice{Level: session.LevelInfo, Text: "Compacting: older messages are being summed up, to make room."}, true
	case session.CompactionEnded:
		return session.Notice{Level: session.LevelWarning, Text: "Nothing was compacted: " + e.Error}, e.Error != ""
	}
	return session.Notice{}, false
}
