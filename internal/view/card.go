// Package view owns how a session's events read to a person, whichever
// frontend shows them. All that a server or a command wrote passes through
// here, and comes out as inert text without secrets.
package view

import (
	"fmt"
	"strings"
	"time"

	"github.com/belay/belay/internal/fold"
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
	// Regained is set by the first status after contact was lost.
	Regained bool
	Result   []session.Part
	Diffs    []session.Diff

	started time.Time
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
		c.Background = true
	case session.ToolResult:
		c.Progress, c.Regained, c.Result = session.Progress{State: e.State}, false, e.Content
		delete(cs.open, c.ID)
	case session.Question, session.Answer:
		return nil
	}
	if !c.started.IsZero() {
		c.Elapsed = r.At.Sub(c.started)
	}
	return c
}

// Card returns an open call's card, or nil.
func (cs *Cards) Card(id string) *Card { return cs.open[id] }

// Headline is the call and its progress on one line, for editors show a
// collapsed call by its title alone.
func (c *Card) Headline() string {
	words := []string{Line(c.Title)}
	if status := c.Status(); status != "" {
		words = append(words, status)
	}
	if c.Task || c.Elapsed >= time.Second {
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
	news := Words(c.Progress)
	if news == "" && c.Task && c.State == session.Working {
		news = "task accepted"
	}
	if news != "" {
		words = append(words, news)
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
	switch {
	case p.Total > 0:
		words = append(words, fmt.Sprintf("%s/%s (%.0f%%)", number(p.Done), number(p.Total), 100*share(p)))
	case number(p.Done) != "0" && p.Done > 0: // a server may count in millionths when only its message is new
		words = append(words, number(p.Done)+" done")
	}
	return strings.Join(words, " · ")
}
