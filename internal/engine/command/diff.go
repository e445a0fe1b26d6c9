package command

import (
	"errors"
	"fmt"
	"strings"

	"github.com/belay/belay/internal/engine/turns"
	"github.com/belay/belay/internal/plaintext"
	"github.com/belay/belay/internal/redact"
	"github.com/belay/belay/internal/ui/view"
	"github.com/belay/belay/internal/undo"
)

// maxFileDiff is how many bytes /diff shows of one file, and maxDiff of all.
const maxFileDiff, maxDiff = 32 << 10, 256 << 10

func showDiff(s *Session, t *turns.Turn, args string) (string, error) {
	if args != "" {
		return "", errors.New("it shows the last turn, and has no arguments")
	}
	log, err := standingTurns(t.Context(), s)
	if err != nil || log.Turns() == 0 {
		return "There is no turn to show.", err
	}
	events, _ := log.Last(1)
	var out strings.Builder
	rest, err := s.Undoer.Diff(t.Context(), undo.ChangesOf(events), s.Scope.Policy(s.Store.Folder(s.ID)).Private, func(d undo.Difference) bool {
		if out.Len() > maxDiff {
			return false
		}
		out.WriteString(describeDifference(d))
		return true
	})
	if out.Len() == 0 {
		return "The last turn changed no file.", err
	}
	if rest > 0 {
		fmt.Fprintf(&out, "%d more files and folders are not shown.\n", rest)
	}
	if err != nil {
		fmt.Fprintf(&out, "Not all of its commands are shown, because %v\n", err)
	}
	return strings.Replace(view.Fence(redact.String(out.String())), "\n", "diff\n", 1), nil
}

func describeDifference(d undo.Difference) string {
	verb := "Changed"
	if d.Created {
		verb = "Created"
	} else if d.Deleted {
		verb = "Deleted"
	}
	head := verb + ": " + redact.Visible(d.Path)
	if d.Note != "" {
		return head + " (" + d.Note + ")\n"
	}
	_, hunks, _ := strings.Cut(view.Diff(d.Diff), "\n@@")
	if len(hunks) > maxFileDiff {
		hunks = plaintext.Head(hunks, maxFileDiff) + "\n[The rest of this file's changes is not shown.]\n"
	}
	return head + "\n@@" + hunks
}
