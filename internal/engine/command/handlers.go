package command

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/belay/belay/internal/conversation"
	"github.com/belay/belay/internal/engine/calls"
	"github.com/belay/belay/internal/engine/turns"
	"github.com/belay/belay/internal/journal"
	"github.com/belay/belay/internal/journal/fold"
	"github.com/belay/belay/internal/model"
	"github.com/belay/belay/internal/ui/view"
	"github.com/belay/belay/session"
)

func runTool(s *Session, t *turns.Turn, args string) (string, error) {
	name, input := firstWord(args)
	input = cmp.Or(input, "{}")
	if name == "" || !fold.IsObject(input) {
		return "", errors.New(`give a tool's name and its arguments as one JSON object, as in /tool builds__make {"target": "all"}`)
	}
	if err := s.Prepare(t); err != nil {
		return "", err
	}
	call := session.ToolCall{ID: calls.NewID(), Name: name, Input: input, Direct: true}
	s.Scheduler.Run(t, s.Tools(), []session.ToolCall{call})
	return "", s.Journal.Await(t.Context(), func(tx *journal.Tx) bool {
		c := tx.State.Call(call.ID)
		return c == nil || len(c.Relayed) > 0 || c.Background && s.Turns.Wakes(tx)
	})
}

// stop is the stop button, for an editor that shows none outside a turn.
func stop(s *Session, t *turns.Turn, _ string) (string, error) {
	reply := "The model was not working."
	if hadTurn := s.Turns.Stop(t.Context(), t); s.Goal.Stop(t.Context()) || hadTurn {
		reply = "Stopped."
	}
	if n := journal.Get(s.Journal, func(tx *journal.Tx) int { return len(tx.State.Background()) }); n > 0 {
		reply += fmt.Sprintf(" Tasks still running: %d. `/tasks cancel all` ends them.", n)
	}
	return reply, nil
}

// compact sums up the whole conversation, since the user wants the room.
func compact(s *Session, t *turns.Turn, focus string) (string, error) {
	offer := func(m *model.Model) []model.Tool { return s.Toolbox(t.Context(), m).Offered }
	err := s.Conversation.Compact(t.Context(), focus, offer)
	if errors.Is(err, conversation.ErrNothingOlder) {
		return "There is nothing to compact yet.", nil
	}
	return "The conversation was summed up.", err
}

func showServers(s *Session, t *turns.Turn, _ string) (string, error) {
	// This also starts a server to which the user has just logged in.
	if s.Prepare(t) != nil { // the editor's servers do not need the settings
		s.Scope.Servers.Start()
		s.Scope.Servers.Await(t.Context())
	}
	servers := s.Scope.Servers.Status()
	if len(servers) == 0 {
		return "This session has no MCP servers.", nil
	}
	return view.Fence(view.ServerTable(servers)), nil
}

func manageGrants(s *Session, _ *turns.Turn, args string) (string, error) {
	inSession := s.Scope.Grants.List()
	grants := slices.Concat(inSession, s.Scope.Grants.InProject())
	verb, which := firstWord(args)
	switch n, _ := strconv.Atoi(which); {
	case verb == "" && len(grants) == 0:
		return "This session has no grants.", nil
	case verb == "":
		for i := range grants {
			grants[i] = fmt.Sprintf("%d  %s", i+1, grants[i])
			if i >= len(inSession) {
				grants[i] += "  (this project)"
			}
		}
		return view.Fence(strings.Join(grants, "\n")), nil
	case verb != "revoke":
		return "", errors.New("use /grants, or /grants revoke NUMBER|RULE|all")
	case n >= 1 && n <= len(grants):
		grants = grants[n-1 : n]
	case slices.Contains(grants, which):
		grants = []string{which}
	case which != "all":
		return "", fmt.Errorf("there is no grant %q; /grants lists them", which)
	}
	return fmt.Sprintf("Grants revoked: %d.", len(grants)), s.Scope.Grants.Revoke(grants)
}
