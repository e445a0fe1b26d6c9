package command

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/belay/belay/internal/engine/turns"
	"github.com/belay/belay/internal/journal"
	"github.com/belay/belay/internal/journal/fold"
	"github.com/belay/belay/internal/plaintext"
	"github.com/belay/belay/internal/redact"
	"github.com/belay/belay/internal/ui/view"
	"github.com/belay/belay/internal/undo"
	"github.com/belay/belay/session"
)

const (
	// maxReported is how many lines of each kind the user gets, and the model.
	maxReported = 50
	// maxLeftBehind is the size of the fact that tells the model what undone turns have left.
	maxLeftBehind = 8 << 10
)

// standingTurns returns the turns that still stand, with all that running commands have changed so far.
func standingTurns(ctx context.Context, s *Session) (*fold.EffectiveLog, error) {
	if err := s.Undoer.Flush(ctx); err != nil {
		return nil, fmt.Errorf("what the last commands have changed could not be noted: %w", err)
	}
	if err := s.Journal.Log().Flush(); err != nil {
		return nil, err
	}
	records, err := s.Store.Records(ctx, s.ID)
	return fold.EffectiveLogOf(records), err
}

func undoTurns(s *Session, t *turns.Turn, args string) (string, error) {
	count, err := strconv.Atoi(args)
	if args == "" {
		count = 1
	} else if err != nil || count < 1 {
		return "", fmt.Errorf("%q is no number of turns; use /undo, or /undo 3", plaintext.Line(args, 40))
	}
	log, err := standingTurns(t.Context(), s)
	switch {
	case err != nil:
		return "", err
	case log.Turns() == 0:
		return "There is no turn to undo.", nil
	case count > log.Turns():
		return "", fmt.Errorf("nothing was undone, since the furthest that you can go back is /undo %d", log.Turns())
	}
	s.Goal.End(t.Context(), session.OutcomeStopped, "you undid its work")
	events, place := log.Last(count)
	done, copies := effectsOf(events), copiesName(s, log, place)
	// Files first: after a crash in between, /undo finishes the same turn.
	report, err := s.Undoer.Undo(t.Context(), undo.Request{
		Changes: undo.ChangesOf(events), FormerFolders: log.Settings(turns.MovedSetting), Copies: copies, Kept: announceCopies(s, "/undo"),
	})
	if err != nil {
		return "", unfinished(t, err)
	}
	taken, left := describeFiles(report)
	left = slices.Concat(left, report.Remains, done.describeLasting(report.Lost))
	lines := slices.Concat(titles("Undone: ", log.Prompts(count)), taken, left)
	if report.Earlier != "" {
		lines = append(lines, "Earlier versions that are not back in the project are kept in: "+report.Earlier)
	}
	reply := view.Fence(strings.Join(lines, "\n")) + "\n\nUntil your next prompt, `/redo` brings the turn and its files back."
	if report.Restored != nil {
		reply += " It takes no commit, branch or stash entry away again."
	}
	return "", journal.Get(s.Journal, func(tx *journal.Tx) error {
		// The report names the copies, so no crash may leave the Undo in the log without it.
		tx.Record(session.Notice{Level: session.LevelReply, Text: reply, Wraps: true})
		return commitUndo(tx, session.Undo{Turns: count, Copies: copies}, left)
	})
}

// announceCopies returns the function that tells the user where the copies are, before any
// file is replaced. If belay is killed after that, no report will.
func announceCopies(s *Session, command string) func(folder string) error {
	return func(folder string) error {
		text := "If `" + command + "` is cut off, give it again to finish. What it replaces or deletes is kept in:\n" + view.Fence(folder)
		return s.Journal.Commit(session.Notice{Level: session.LevelReply, Text: text})
	}
}

// unfinished says that the command can be given again.
func unfinished(t *turns.Turn, err error) error {
	if t.Context().Err() != nil {
		return err
	}
	return fmt.Errorf("it could not finish: %w. Nothing is lost, and the same command goes on from here", err)
}

// copiesName is the same for each attempt to undo the turns that begin at a place in the
// log, and another once one has succeeded.
func copiesName(s *Session, log *fold.EffectiveLog, place int) string {
	name := s.Undoer.CopiesName(strconv.Itoa(place))
	for n := 2; slices.ContainsFunc(log.Undos, func(u session.Undo) bool { return u.Copies == name }); n++ {
		name = s.Undoer.CopiesName(fmt.Sprintf("%d-%d", place, n))
	}
	return name
}

// commitUndo tells the model again what earlier undos have left behind, since this undo
// may remove the turn in which it was told.
func commitUndo(tx *journal.Tx, event session.Undo, left []string) error {
	const intro = "The user has undone turns that you no longer see. This remains of them:"
	earlier := strings.TrimPrefix(tx.History.Fact(fold.UndoTopic), intro)
	if earlier == "" && left == nil {
		return commitWithMeter(tx, event)
	}
	all := plaintext.Tail(strings.Join(append([]string{earlier}, left...), "\n"), maxLeftBehind)
	return commitWithMeter(tx, event, session.Fact{Topic: fold.UndoTopic, Text: intro + all})
}

// commitWithMeter moves the context meter by what the events take from the history, or give back.
func commitWithMeter(tx *journal.Tx, events ...session.Event) error {
	before := tx.History.Tokens(0)
	err := tx.Commit(events...)
	if meter := tx.State.Meter; err == nil && meter.Window > 0 {
		meter.Used = max(meter.Used+tx.History.Tokens(0)-before, 0)
		tx.Record(meter)
	}
	return err
}

func redoTurns(s *Session, t *turns.Turn, args string) (string, error) {
	if args != "" {
		return "", errors.New("it takes back one /undo at a time, and has no arguments")
	}
	log, err := standingTurns(t.Context(), s)
	if err != nil {
		return "", err
	}
	if len(log.Redoable) == 0 || log.Redoable[len(log.Redoable)-1].Copies == "" {
		return nothingToRedo(s, log), nil
	}
	last := log.Redoable[len(log.Redoable)-1]
	copies := s.Undoer.CopiesName(filepath.Base(last.Copies) + "-redo")
	report, err := s.Undoer.Redo(t.Context(), last.Copies, copies, announceCopies(s, "/redo"))
	if err != nil {
		return "", unfinished(t, err)
	}
	taken, left := describeFiles(report)
	left = append(left, report.Remains...)
	events := []session.Event{session.Redo{}}
	if left != nil {
		events = append(events, session.Remark{Text: "The user has undone your last work, and then redone it, except for:\n" + strings.Join(left, "\n")})
	}
	if err := journal.Get(s.Journal, func(tx *journal.Tx) error { return commitWithMeter(tx, events...) }); err != nil {
		return "", err
	}
	if log, err = standingTurns(t.Context(), s); err != nil {
		return "", err
	}
	lines := slices.Concat(titles("Redone: ", log.Prompts(min(max(last.Turns, 1), log.Turns()))), taken, left)
	if report.Earlier != "" {
		lines = append(lines, "The files as the turn left them are kept in: "+report.Earlier)
	}
	if report.Replaced != "" {
		lines = append(lines, "What /redo has replaced or deleted is kept in: "+report.Replaced)
	}
	return view.Fence(strings.Join(lines, "\n")), nil
}

func nothingToRedo(s *Session, log *fold.EffectiveLog) string {
	const reply = "There is nothing to redo."
	for _, u := range slices.Backward(log.Undos) {
		if folder := s.Undoer.Folder(u.Copies); folder != "" {
			return reply + " The copies of the last /undo are in:\n" + view.Fence(folder)
		}
	}
	return reply
}

func titles(verb string, prompts []session.Prompt) (lines []string) {
	for _, prompt := range prompts {
		lines = append(lines, verb+plaintext.Line(view.Line(fold.AsTyped(prompt.Content)), 200))
	}
	return shortList(lines, "turns")
}

func describeFiles(report undo.Report) (taken, left []string) {
	for _, o := range report.Files {
		name := redact.Visible(o.Path)
		if o.IsFolder {
			name += string(filepath.Separator)
		}
		switch {
		case o.Left != nil && o.IsMissing:
			left = append(left, fmt.Sprintf("Not restored: %s, because %v", name, o.Left))
		case o.Left != nil:
			left = append(left, fmt.Sprintf("Left as it is: %s, because %v", name, o.Left))
		case o.Partial != nil:
			left = append(left, fmt.Sprintf("Restored in part: %s, because %v", name, o.Partial))
		case o.Deleted:
			taken = append(taken, "Deleted: "+name)
		default:
			taken = append(taken, "Restored: "+name)
		}
	}
	return append(shortList(taken, "done too"), shortList(report.Restored, "restored in git")...), shortList(left, "left as they are")
}

func shortList(lines []string, what string) []string {
	if len(lines) <= maxReported {
		return lines
	}
	return append(lines[:maxReported], fmt.Sprintf("%d more are %s.", len(lines)-maxReported, what))
}
