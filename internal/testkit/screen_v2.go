package testkit

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

// A state is one state_update of ACP v2.
type state struct {
	State, StopReason string
	Error             json.RawMessage // an [RPCError]; a compaction's is text
	Background        []struct{ ToolCallID string }
}

func (s state) String() string {
	return fmt.Sprintf("%s, %d in the background", strings.TrimSpace(s.State+" "+s.StopReason), len(s.Background))
}

// applyState holds belay to v2's rules for the list of background work.
func (s *screen) applyState(now state) error {
	for _, work := range now.Background {
		if call := s.call(work.ToolCallID); call == nil || call.ended() {
			return fmt.Errorf("the background lists %s, which is not an open call", work.ToolCallID)
		}
	}
	if len(s.states) > 0 {
		for _, work := range s.states[len(s.states)-1].Background {
			if !slices.Contains(now.Background, work) && !s.call(work.ToolCallID).ended() {
				return fmt.Errorf("%s left the background before its end", work.ToolCallID)
			}
		}
	}
	s.states = append(s.states, now)
	return nil
}

// restAfter finds the first stop after a message at which no work is left that
// began since. A task whose question waits for the user's reply does not count.
func (s *screen) restAfter(messageID string) (state, bool) {
	i := slices.IndexFunc(s.entries, func(e *entry) bool { return e.id == messageID })
	if i < 0 {
		return state{}, false
	}
	since := &screen{entries: s.entries[i:]}
	awaited := func(work struct{ ToolCallID string }) bool {
		asks := func(e *entry) bool { return strings.HasPrefix(e.text, "Task "+work.ToolCallID+" asks") }
		return since.call(work.ToolCallID) != nil && !slices.ContainsFunc(since.entries, asks)
	}
	for _, state := range s.states[s.entries[i].states:] {
		if state.StopReason != "" && (state.StopReason != "end_turn" || !slices.ContainsFunc(state.Background, awaited)) {
			return state, true
		}
	}
	return state{}, false
}

// sides returns the text before and after the lines that a patch shows.
func sides(patch string) (before, after string) {
	_, hunks, _ := strings.Cut(patch, "\n@@")
	_, hunks, _ = strings.Cut(hunks, "\n")
	for line := range strings.Lines(hunks) {
		if line[0] == ' ' || line[0] == '-' {
			before += line[1:]
		}
		if line[0] == ' ' || line[0] == '+' {
			after += line[1:]
		}
	}
	return before, after
}
