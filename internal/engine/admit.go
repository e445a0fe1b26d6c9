package engine

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/belay/belay/internal/engine/calls"
	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/journal"
	"github.com/belay/belay/internal/journal/fold"
	"github.com/belay/belay/internal/permission"
	"github.com/belay/belay/session"
	"github.com/belay/belay/tool"
)

// admit stands between a call and its running: the user's hooks, the tool's own checks, and consent.
func (e *engine) admit(ctx context.Context, target tool.Tool, call session.ToolCall) (admitted calls.Admitted, err error) {
	e.scope.DistrustSandboxed()
	if err := e.refusePlaceholders(call); err != nil {
		return admitted, err
	}
	hooksNeeds, err := e.hooks.beforeTool(ctx, call)
	if err != nil {
		return admitted, err
	}
	e.secrets.aroundCall(call, "")
	admitted.Action, err = fault.CallCatchingPanic(func() (tool.Action, error) { return target.Prepare(ctx, json.RawMessage(call.Input)) })
	if err != nil {
		return admitted, err
	}
	if err := refuseMasks(call, admitted.Action); err != nil {
		return admitted, err
	}
	if err := e.awaitGit(ctx, call, admitted.Action); err != nil {
		return admitted, err
	}
	judged := admitted.Action
	judged.Needs = slices.Concat(judged.Needs, hooksNeeds, []tool.Need{{Access: permission.Call, Target: call.Name}})
	if admitted.Granted, err = e.consent.Call(ctx, call, target, judged); err != nil {
		return admitted, err
	}
	e.addInstructions(ctx, call, admitted.Needs)
	return admitted, nil
}

// refusePlaceholders stops a model that imitates its own old calls, as it sees them once they are cleared.
// It may search for a placeholder.
func (e *engine) refusePlaceholders(call session.ToolCall) error {
	if call.Direct || call.Name == "grep" || !strings.Contains(call.Input, fold.PlaceholderStart) {
		return nil
	}
	if journal.Get(e.journal, func(tx *journal.Tx) int { return tx.History.Saved() }) == 0 {
		return nil // the model has seen no placeholder, so it means these words
	}
	return fmt.Errorf("the call did not run: %q is belay's placeholder for text that has left your context, and not that text. "+
		"Write the whole argument out; read the file or the transcript first if you need to", fold.PlaceholderStart+"…]")
}
