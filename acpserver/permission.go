package acpserver

import (
	"context"
	"fmt"
	"slices"
	"strings"

	acp "github.com/coder/acp-go-sdk"

	"github.com/belay/belay/agent"
	"github.com/belay/belay/internal/view"
)

// request asks the editor, once it knows the session.
func request[R any](ctx context.Context, f *frontend, method string, params func(target) any) (R, error) {
	select {
	case <-f.released:
		return acp.SendRequest[R](f.conn.editor, ctx, method, params(target{f.id}))
	case <-ctx.Done():
		return *new(R), ctx.Err()
	}
}

func (f *frontend) permit(ctx context.Context, r agent.PermissionRequest) (agent.Decision, error) {
	decisions := []agent.Decision{agent.AllowOnce, agent.AllowAlways, agent.Reject}
	options := []acp.PermissionOption{
		{OptionId: "allow_once", Kind: acp.PermissionOptionKindAllowOnce, Name: "Allow once"},
		{OptionId: "allow_always", Kind: acp.PermissionOptionKindAllowAlways, Name: view.Line("Always allow " + strings.Join(r.Grants, ", "))},
		{OptionId: "reject_once", Kind: acp.PermissionOptionKindRejectOnce, Name: "Reject"},
	}
	if r.Trust {
		options[1].Name = "Trust this content"
		decisions, options = decisions[1:], options[1:]
	} else if len(r.Grants) == 0 {
		decisions, options = slices.Delete(decisions, 1, 2), slices.Delete(options, 1, 2)
	}
	call := introduce(r.Call)
	call.addDiffs(r.Diffs)
	call.Content = append(call.Content, textContent(view.Consent(r.Call, r.Reasons)))
	picked, err := f.choose(ctx, call, options)
	if err != nil {
		return agent.Reject, err
	}
	return decisions[picked], nil
}

// choose returns the index of the option that the user picks.
func (f *frontend) choose(ctx context.Context, call callUpdate, options []acp.PermissionOption) (int, error) {
	f.countAsking(call.ID, +1)
	defer f.countAsking(call.ID, -1)
	reply, err := request[acp.RequestPermissionResponse](ctx, f, acp.ClientMethodSessionRequestPermission, func(t target) any {
		return struct {
			target
			Call    callUpdate             `json:"toolCall"`
			Options []acp.PermissionOption `json:"options"`
		}{t, call, options}
	})
	if err != nil {
		return 0, err
	}
	selected := reply.Outcome.Selected
	if selected == nil {
		return 0, context.Canceled // an editor says so only when it cancels the turn
	}
	i := slices.IndexFunc(options, func(o acp.PermissionOption) bool { return o.OptionId == selected.OptionId })
	if i < 0 {
		return 0, fmt.Errorf("the editor chose %q, which was not offered", selected.OptionId)
	}
	return i, nil
}

func (f *frontend) countAsking(call string, n int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.asking[call] += n; f.asking[call] == 0 {
		delete(f.asking, call)
	}
}

func (f *frontend) isAsking(call string) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.asking[call] > 0
}
