// Package view owns how a session's events read to a person, whichever
// frontend shows them. All that a server or a command wrote passes through
// here, and comes out as inert text without secrets.
package view

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/belay/belay/internal/journal/fold"
	"github.com/belay/belay/internal/plaintext"
	"github.com/belay/belay/internal/redact"
	"github.com/belay/belay/session"
)

// Cards folds a log into one card for each open call. The zero value is empty.
type Cards struct {
	open map[string]*Card
}

// A Card is a tool call as the user sees it.
type Card struct {
	session.ToolCall
	// Progress has no state until the call runs.
	session.Progress
	Elapsed    time.Duration
	Task       bool // it has a handle on a server
	Background bool
	Unawaited  bool // it is not meant to end
	// Regained is set by the first status after contact was lost.
	Regained bool
	Result   []session.Part
	ExitCode *int
	Diffs    []session.Diff

	started time.Time
	note    string
}

// Apply returns the card that the record changed, or nil.
func (cs *Cards) Apply(r session.Record) *Card {
	if call, ok := r.Event.(session.ToolCall); ok {
		if cs.open == nil {
			cs.open = map[string]*Card{}
		}
		cs.open[call.ID] = &Card{ToolCall: call}
	}
	c := cs.open[fold.CallOf(r.Event)]
	if c == nil {
		return nil
	}
	switch e := r.Event.(type) {
	case session.Proposed:
		c.Diffs = e.Diffs
	case session.CallStarted:
		c.State, c.started = session.Working, r.At
	case session.TaskAccepted:
		c.Task = e.Handle.Server != ""
	case session.TaskStatus:
		c.Regained = c.State == session.Unreachable && e.State != session.Unreachable
		c.Progress = e.Progress
	case session.Yielded:
		c.Background, c.Unawaited = true, e.Unawaited
	case session.ToolResult:
		c.Progress, c.Regained, c.Result = session.Progress{State: e.State}, false, e.Content
		c.ExitCode, c.note = e.ExitCode, e.Note
		delete(cs.open, c.ID)
	case session.Question, session.Answer:
		return nil
	}
	if !c.started.IsZero() {
		c.Elapsed = r.At.Sub(c.started)
	}
	return c
}

// Headline is the call and its progress on one line, for editors show a
// collapsed call by its title alone.
func (c *Card) Headline() string {
	words := []string{Line(c.Title)}
	if status := c.Status(); status != "" {
		words = append(words, status)
	}
	if (c.Task || c.Elapsed >= time.Second) && (!c.Unawaited || c.State.Ended()) {
		words = append(words, Duration(c.Elapsed))
	}
	return strings.Join(words, " · ")
}

// Status is the call's progress in words.
func (c *Card) Status() string {
	var words []string
	if c.Background && !c.State.Ended() {
		words = append(words, "background task "+c.ID)
	}
	if c.Regained {
		words = append(words, "contact is back")
	}
	progress := Words(c.Progress)
	if progress == "" && c.Task && c.State == session.Working {
		progress = "task accepted"
	}
	if progress != "" {
		words = append(words, progress)
	}
	return strings.Join(words, " · ")
}

// Words puts progress on one line. It is empty if there is nothing to say.
func Words(p session.Progress) string {
	var words []string
	switch p.State {
	case session.Unreachable:
		words = append(words, "contact lost, retrying")
	case session.InputRequired:
		words = append(words, "waiting for your answer")
	case session.Cancelled:
		words = append(words, "cancelled")
	default:
	}
	if message := Line(p.Message); message != "" {
		words = append(words, message)
	}
	// The message may give the count already, as in "step 3 of 10" or "30%".
	said := numeral().FindAllString(strings.ReplaceAll(Line(p.Message), ",", ""), -1)
	done, total, percent := number(p.Done), number(p.Total), fmt.Sprintf("%.0f%%", 100*fractionDone(p))
	switch {
	case p.Total > 0 && (slices.Contains(said, percent) || slices.Contains(said, number(100*fractionDone(p))+"%")):
	case p.Total > 0 && slices.Contains(said, done) && slices.Contains(said, total):
		words[len(words)-1] += " (" + percent + ")"
	case p.Total > 0:
		words = append(words, done+"/"+total+" ("+percent+")")
	case p.Done > 0 && done != "0" && !slices.Contains(said, done): // a server may count in millionths when only its message is new
		words = append(words, done+" done")
	}
	return strings.Join(words, " · ")
}

var numeral = plaintext.LazyRegexp(`\d+(\.\d+)?%?`)

// HasRun reports whether the call has got as far as running.
func (c *Card) HasRun() bool { return !c.started.IsZero() }

// Transcript returns an ended call's output, for an editor's terminal that did not get it live.
// It leaves out what belay has told only the model.
func (c *Card) Transcript() string {
	text, note := session.TextOf(c.Result), c.note
	if note == "" && c.ExitCode != nil { // an older log has no note
		note = fmt.Sprintf("[exit code %d]", *c.ExitCode)
	}
	switch before, after, found := strings.CutLast(text, note); {
	case !c.HasRun():
		text, _, _ = strings.Cut(text, ";") // the cause comes first, and then the advice
	case found && c.State == session.Cancelled:
		text = before + after
	case found:
		text = before
	}
	var filter redact.Stream
	return filter.Write([]byte(text)) + filter.Flush()
}

// Open returns the cards of the calls that have not ended, by their IDs.
func (cs *Cards) Open() []*Card {
	return slices.SortedFunc(maps.Values(cs.open), func(a, b *Card) int { return cmp.Compare(a.ID, b.ID) })
}

// Find returns an open call's card, or nil.
func (cs *Cards) Find(call string) *Card { return cs.open[call] }
