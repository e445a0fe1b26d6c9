package command

import (
	"fmt"
	"strings"
	"time"

	"github.com/belay/belay/internal/conversation"
	"github.com/belay/belay/internal/engine/turns"
	"github.com/belay/belay/internal/journal"
	"github.com/belay/belay/internal/journal/fold"
	"github.com/belay/belay/internal/login"
	"github.com/belay/belay/internal/model"
	"github.com/belay/belay/internal/ui/view"
	"github.com/belay/belay/session"
)

// maxInStatus bounds the calls that /status lists.
const maxInStatus = 20

func showStatus(s *Session, t *turns.Turn, _ string) (string, error) {
	status := describeSession(s)
	if made, exists := s.Report(t.Context()); exists {
		status += "\n\n" + view.Prose(made.String())
	}
	return status, nil
}

func describeSession(s *Session) string {
	ref, err := s.Conversation.Models.Chosen()
	known, _ := model.Describe(s.Scope.Settings(), ref) // then its window and price are unknown
	if err != nil {
		ref = "none; `belay login` sets one up"
	} else {
		ref = view.Inline(view.Line(ref))
	}
	mode, budget := s.Scope.Grants.Mode(), s.Scope.Budget()
	return journal.Get(s.Journal, func(tx *journal.Tx) string {
		if effort := tx.State.Settings[conversation.EffortSetting]; effort != "" && effort != model.DefaultEffort {
			ref += ", effort " + view.Inline(view.Line(effort))
		}
		lines := []string{
			"- Model: " + ref,
			"- Mode: " + string(mode),
			"- Context: " + describeContext(tx.State.Meter, known.Window),
			"- Cost: " + describeCost(budget, known.Facts) + describeCache(tx.State.Cache),
			"- Now: " + describeActivity(s, tx),
		}
		open := tx.State.Calls()
		for _, c := range open[:min(len(open), maxInStatus)] {
			lines = append(lines, "  - "+describeCall(c))
		}
		if more := len(open) - maxInStatus; more > 0 {
			lines = append(lines, fmt.Sprintf("  - and %d more; `/tasks` lists them", more))
		}
		return strings.Join(lines, "\n")
	})
}

func describeContext(meter session.Meter, window int64) string {
	if meter.Window > 0 {
		window = meter.Window
	}
	if window == 0 {
		return "empty"
	}
	return fmt.Sprintf("%d of %d tokens (%d%%)", meter.Used, window, 100*meter.Used/window)
}

func describeCost(budget conversation.Budget, known model.Facts) string {
	text := view.Dollars(budget.Spent)
	if budget.Limit > 0 {
		text += " of " + view.Dollars(budget.Limit)
	}
	if known.OnPlan {
		text += "; this model uses your ChatGPT plan, whose limits are at " + login.UsagePage
	} else if !known.Priced() {
		text += "; this model has no known price"
	}
	return text
}

// describeCache returns a line of its own, or nothing before the first reply.
func describeCache(cache fold.CacheUse) (line string) {
	if all := cache.Usage.Prompt(); all > 0 {
		line = fmt.Sprintf("\n- Cache: %d%% of the input came from the cache", 100*cache.Usage.CacheRead/all)
	}
	if cache.KeepAliveCost > 0 {
		line += "; keeping it alive through waits took " + view.Dollars(cache.KeepAliveCost) + " of the cost"
	}
	return line
}

func describeActivity(s *Session, tx *journal.Tx) string {
	switch {
	case s.Scope.User.Pending.Any(tx), tx.State.HasCall(func(c *fold.OpenCall) bool { return len(c.Relayed) > 0 }):
		return "waiting for your answer"
	case s.Turns.Model(tx) != nil:
		return "working"
	case len(tx.State.Calls()) > 0:
		return "the model is idle, and tasks are running"
	}
	return "idle; nothing runs or waits"
}

func describeCall(c *fold.OpenCall) string {
	title := view.Inline(view.Line(c.Title))
	if c.IsTask() {
		title += " (task `" + c.ID + "`)"
	}
	switch {
	case c.Started.IsZero():
		return "Waits to start: " + title
	case len(c.Relayed) > 0:
		return "Asks you: " + title + ": " + view.Inline(view.Line(c.Relayed[0].Message))
	case c.Progress.State == session.InputRequired:
		return "Waits for input: " + title
	}
	return "Running for " + view.Duration(time.Since(c.Started)) + ": " + title
}
