package command

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/belay/belay/internal/engine/calls"
	"github.com/belay/belay/internal/engine/turns"
	"github.com/belay/belay/internal/journal"
	"github.com/belay/belay/internal/journal/fold"
	"github.com/belay/belay/internal/ui/view"
)

func manageTasks(s *Session, t *turns.Turn, args string) (string, error) {
	ctx := t.Context()
	verb, rest := firstWord(args)
	id, reply := firstWord(rest)
	if verb == "answer" || verb == "decline" && id == "" {
		id, reply = splitTaskAndReply(ctx, s, rest)
	}
	switch {
	case verb == "" || verb == "list":
		tasks, err := s.Tasks.List(ctx)
		if len(tasks) == 0 {
			return "This session has no tasks.", err
		}
		return view.TaskList(tasks, time.Now()), err
	case verb == "wait":
		return "", s.Journal.Await(ctx, func(tx *journal.Tx) bool {
			return !slices.ContainsFunc(tx.State.Calls(), func(c *fold.OpenCall) bool { return len(c.Relayed) == 0 })
		})
	case !slices.Contains([]string{"cancel", "answer", "decline"}, verb) || id == "":
		return "", errors.New("use /tasks, /tasks wait, /tasks cancel ID|all, /tasks answer ID REPLY or /tasks decline ID")
	case verb == "cancel" && id == "all":
		n, err := s.CancelAll(ctx, calls.ByUser)
		return fmt.Sprintf("Tasks cancelled: %d.", n), err
	}
	task, err := s.Tasks.Find(ctx, id)
	if err != nil {
		return "", err
	}
	return s.Tasks.Control(ctx, task, verb, reply, calls.ByUser)
}

// splitTaskAndReply splits "[ID] REPLY". The ID may be left out while just one task asks.
func splitTaskAndReply(ctx context.Context, s *Session, args string) (id, reply string) {
	id, reply = firstWord(args)
	var asking []string
	s.Journal.Update(func(tx *journal.Tx) {
		for _, c := range tx.State.Calls() {
			if len(c.Relayed) > 0 {
				asking = append(asking, c.ID)
			}
		}
	})
	if len(asking) != 1 {
		return id, reply
	}
	// A reply's first word, such as "a" or "y", may happen to be the start of an ID.
	const shortestID = 3
	if task, err := s.Tasks.Find(ctx, id); err == nil && (id == task.ID || id == task.Handle.TaskID || reply != "" && len(id) >= shortestID) {
		return id, reply
	}
	return asking[0], args
}
