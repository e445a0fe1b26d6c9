package mcp

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/belay/belay/tool"
)

// outlastingChanges returns a tool whose calls go to the server that has taken srv's place, if its
// entry is changed while the model writes the call, or while the user is asked about it.
func (s *Set) outlastingChanges(srv *Client, t tool.Tool) tool.Tool {
	prepare := t.Prepare
	t.Prepare = func(ctx context.Context, input json.RawMessage) (tool.Action, error) {
		judged, err := prepare(ctx, input)
		action := judged
		action.Run = func(ctx context.Context, call tool.Call) (tool.Result, error) {
			if !s.isReplaced(srv) {
				return judged.Run(ctx, call)
			}
			return s.runOnSuccessor(ctx, t, judged.Needs, input, call)
		}
		return action, err
	}
	return t
}

func (s *Set) isReplaced(srv *Client) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.offered[srv.entry.Name] != srv
}

// runOnSuccessor runs a call only if the tool is still what the model was offered, and what consent has judged.
func (s *Set) runOnSuccessor(ctx context.Context, old tool.Tool, judged []tool.Need, input json.RawMessage, call tool.Call) (tool.Result, error) {
	tools := s.AwaitTools(ctx)
	i := slices.IndexFunc(tools, func(t tool.Tool) bool { return t.Name == old.Name })
	if i < 0 {
		return tool.Result{}, cmp.Or(ctx.Err(), fmt.Errorf("the call did not run: its server has just been changed or removed, and %s is not offered now", old.Name))
	}
	action, err := tools[i].Prepare(ctx, input)
	if err != nil {
		return tool.Result{}, err
	}
	if tools[i].Description != old.Description || !bytes.Equal(tools[i].Schema, old.Schema) || !slices.Equal(action.Needs, judged) {
		return tool.Result{}, fmt.Errorf("the call did not run: its server has just been changed, and %s with it; call again if it still fits", old.Name)
	}
	return action.Run(ctx, call)
}
