package acpserver

import (
	"context"
	"fmt"
	"slices"

	acp "github.com/coder/acp-go-sdk"

	"github.com/belay/belay/internal/ui/view"
	"github.com/belay/belay/session"
)

// An asker puts a session's requests for permission, and its questions, to the user.
type asker struct {
	out          *outbox
	state        *stateTracker
	elicitations *urlElicitations
}

func (a *asker) permit(ctx context.Context, r session.PermissionRequest) (session.Decision, error) {
	options := permissionOptions(r)
	call := newCallUpdate(r.Call)
	call.Title = title(r.Call, view.Line(view.Escape(r.Call.Title)))
	if a.out.can.showsAsTerminal(r.Call) {
		call.showAsTerminal(r.Call)
		call.Title = view.Escape(r.Call.Title) // the user must see a word that only looks like a token
	}
	diffs := slices.Clone(r.Diffs)
	for i, d := range diffs {
		diffs[i].Old, diffs[i].New = view.EscapeFile(d.Old), view.EscapeFile(d.New)
	}
	call.addDiffs(diffs, a.out.encode)
	if more := view.Consent(r.Call, r.Reasons); more != "" {
		call.Content = append(call.Content, textContent(more))
	}
	picked, err := a.choose(ctx, call, options)
	if err != nil {
		return session.Reject, err
	}
	return decisions[options[picked].OptionId], nil
}

var decisions = map[acp.PermissionOptionId]session.Decision{
	"allow_once": session.AllowOnce, "allow_always": session.AllowAlways, "allow_project": session.AllowInProject, "reject_once": session.Reject,
}

func permissionOptions(r session.PermissionRequest) []acp.PermissionOption {
	var (
		once    = acp.PermissionOption{OptionId: "allow_once", Kind: acp.PermissionOptionKindAllowOnce, Name: "Allow once"}
		always  = acp.PermissionOption{OptionId: "allow_always", Kind: acp.PermissionOptionKindAllowAlways, Name: "Always allow " + view.Grants(r.Grants)}
		project = acp.PermissionOption{OptionId: "allow_project", Kind: acp.PermissionOptionKindAllowAlways, Name: "Always, in every session of this project"}
		reject  = acp.PermissionOption{OptionId: "reject_once", Kind: acp.PermissionOptionKindRejectOnce, Name: "Reject"}
	)
	if r.Kind == session.PermitOutsideSandbox { // Zed shows no reasons on a command's card
		once.Name = "Allow once, outside the sandbox"
	}
	switch {
	case r.Kind == session.PermitTrust:
		always.Name = "Trust this content"
		return []acp.PermissionOption{always, reject}
	case r.Kind == session.PermitPlan:
		once.Name, reject.Name = "Yes, begin", "No, keep planning"
		return []acp.PermissionOption{once, reject}
	case len(r.Grants) == 0:
		return []acp.PermissionOption{once, reject}
	case r.Kind == session.PermitConnection:
		project.Name = "Always allow in this project"
		return []acp.PermissionOption{once, project, reject}
	}
	return []acp.PermissionOption{once, always, project, reject}
}

// A permissionRequest has a Call in v1, and a Title and a Subject in v2.
type permissionRequest struct {
	target
	Call    *callUpdate            `json:"toolCall,omitempty"`
	Title   string                 `json:"title,omitempty"`
	Subject *subject               `json:"subject,omitempty"`
	Options []acp.PermissionOption `json:"options"`
}

// choose returns the index of the option that the user picks.
func (a *asker) choose(ctx context.Context, call callUpdate, options []acp.PermissionOption) (int, error) {
	defer a.state.beginRequest(userRequest{call: call.ID, buttons: a.out.can.buttonsOnCard})()
	reply, err := request[acp.RequestPermissionResponse](ctx, a.out, acp.ClientMethodSessionRequestPermission, func(t target) permissionRequest {
		return a.out.encode.permissionRequest(t, call, options)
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
