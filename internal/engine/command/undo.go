package command

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/belay/belay/internal/engine"
	"github.com/belay/belay/internal/engine/turns"
	"github.com/belay/belay/internal/journal"
	"github.com/belay/belay/internal/journal/fold"
	"github.com/belay/belay/internal/redact"
	"github.com/belay/belay/internal/text/shorten"
	"github.com/belay/belay/internal/tools/checkpoint"
	"github.com/belay/belay/internal/tools/coding"
	"github.com/belay/belay/internal/ui/view"
	"github.com/belay/belay/session"
)

// undoTopic is that of the fact which tells the model what undone turns have left behind.
const undoTopic = "undo"

const (
	// maxReported is how many lines of each kind the user gets, and the model.
	maxReported = 50
	// maxLeftBehind is the size of that fact, whose oldest lines go first.
	maxLeftBehind = 8 << 10
)

func undo(e *engine.Engine, t *turns.Turn, _ string) (string, error) {
	ctx := t.Context()
	defer e.Checkpoints.Aside(ctx)() // which also logs what running commands have changed
	if err := e.Journal.Log().Flush(); err != nil {
		return "", err
	}
	records, err := e.Store.Records(ctx, e.ID)
	events := fold.LastTurn(records)
	if err != nil || events == nil {
		return "There is no turn to undo.", err
	}
	done := effectsOf(events)
	// Files first: after a crash in between, /undo finishes the same turn.
	outcomes, lost := e.Workspace.Undoer.Undo(ctx, done.changes)
	if err := ctx.Err(); err != nil {
		return "", err
	}
	taken, left := describeOutcomes(outcomes)
	left = append(left, done.describeLasting(lost)...)
	title := "Undone: " + view.Line(session.TextOf(events[0].(session.Prompt).Content))
	return view.Fence(strings.Join(slices.Concat([]string{title}, taken, left), "\n")), journal.Get(e.Journal, func(tx *journal.Tx) error {
		return commitUndo(tx, left)
	})
}

// commitUndo also repeats what earlier undos have left, since that may go with this turn.
func commitUndo(tx *journal.Tx, left []string) error {
	const intro = "The user has undone turns that you no longer see. This remains of them:"
	earlier := strings.TrimPrefix(tx.History.Fact(undoTopic), intro)
	if earlier == "" && left == nil {
		return tx.Commit(session.Undo{})
	}
	all := shorten.Tail(strings.Join(append([]string{earlier}, left...), "\n"), maxLeftBehind)
	return tx.Commit(session.Undo{}, session.Fact{Topic: undoTopic, Text: intro + all})
}

func describeOutcomes(outcomes []checkpoint.Outcome) (taken, left []string) {
	for _, o := range outcomes {
		name := redact.Visible(o.Path)
		if o.IsFolder {
			name += string(filepath.Separator)
		}
		switch {
		case o.Err != nil:
			left = append(left, fmt.Sprintf("Left as it is: %s, because %v", name, o.Err))
		case o.Deleted:
			taken = append(taken, "Deleted: "+name)
		default:
			taken = append(taken, "Restored: "+name)
		}
	}
	return shortList(taken, "restored or deleted"), shortList(left, "left as they are")
}

func shortList(lines []string, what string) []string {
	if len(lines) <= maxReported {
		return lines
	}
	return append(lines[:maxReported], fmt.Sprintf("%d more are %s.", len(lines)-maxReported, what))
}

// effects are what the model's calls did in a turn.
type effects struct {
	// changes are the events that hold a way back.
	changes []session.Event
	// ran are the calls that may have done more than read or edit, and whole those of
	// them whose checkpoints hold all that they did.
	ran   []session.ToolCall
	whole map[string]bool
}

func effectsOf(events []session.Event) effects {
	calls, done := map[string]session.ToolCall{}, effects{whole: map[string]bool{}}
	traceless := []session.Activity{session.Reading, session.Searching, session.Thinking, session.Editing}
	for _, event := range events {
		switch e := event.(type) {
		case session.ToolCall:
			if !e.Direct {
				calls[e.ID] = e
			}
		case session.CallStarted:
			if call, ok := calls[e.Call]; ok && !slices.Contains(traceless, call.Activity) && !coding.OnlyLooks(call) {
				done.ran = append(done.ran, call)
			}
		case session.FileChanged:
			if _, ok := calls[e.Call]; ok {
				done.changes = append(done.changes, e)
			}
		case session.Checkpoint:
			if _, ok := calls[e.Call]; ok {
				done.changes, done.whole[e.Call] = append(done.changes, e), e.Whole
			}
		}
	}
	return done
}

func (done effects) describeLasting(lost map[string]error) (lines []string) {
	for _, call := range done.ran {
		title := shorten.Line(view.Line(call.Title), 200)
		if err := lost[call.ID]; err != nil {
			lines = append(lines, fmt.Sprintf("Not taken back: %s, because %v", title, err))
		} else if !done.whole[call.ID] {
			lines = append(lines, "May have lasting effects: "+title)
		}
	}
	return shortList(lines, "calls that may have lasting effects")
}
