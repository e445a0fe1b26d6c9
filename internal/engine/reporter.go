package engine

import (
	"context"
	"log/slog"

	"github.com/belay/belay/internal/engine/calls"
	"github.com/belay/belay/internal/engine/report"
	"github.com/belay/belay/internal/journal"
	"github.com/belay/belay/internal/undo"
	"github.com/belay/belay/session"
)

// A reporter makes the reports of an open session.
type reporter struct {
	journal *journal.Journal
	tasks   *calls.Tasks
	undoer  *undo.Undoer
	dir     string
}

// records returns the log, with all that running commands have changed so far.
func (r reporter) records(ctx context.Context) ([]session.Record, error) {
	if err := r.undoer.Flush(ctx); err != nil {
		slog.Warn("a report may lack what running commands have changed", "error", err)
	}
	return r.journal.Log().Records(ctx)
}

func (r reporter) report(ctx context.Context) (_ report.Report, exists bool) {
	records, err := r.records(ctx)
	if err != nil {
		r.journal.Warn("There is no report, since the log cannot be read: " + err.Error())
		return report.Report{}, false
	}
	tasks, _ := r.tasks.List(ctx) // the turn's end reports a store that fails
	return report.Of(ctx, report.Source{Info: r.journal.Log().Info(), Records: records, IsOpen: true, Tasks: tasks, Undoer: r.undoer})
}

// changesSince returns what the model has changed since a call was made, or since the last prompt for "".
func (r reporter) changesSince(ctx context.Context, call string) report.Changes {
	records, err := r.records(ctx)
	if err != nil {
		return report.Changes{Gap: err.Error()}
	}
	var events []session.Event
	for _, record := range records {
		made, isCall := record.Event.(session.ToolCall)
		if _, isPrompt := record.Event.(session.Prompt); isPrompt || isCall && made.ID == call {
			events = nil
		}
		events = append(events, record.Event)
	}
	return report.ChangesOf(ctx, r.undoer, r.dir, events)
}
