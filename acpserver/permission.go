package acpserver

import (
	"context"
	"slices"
	"strings"
	"unicode/utf8"

	acp "github.com/coder/acp-go-sdk"

	"github.com/belay/belay/internal/ui/view"
	"github.com/belay/belay/session"
)

func (a *asker) permit(ctx context.Context, r session.PermissionRequest) (session.Decision, error) {
	c := offer{card: newCallUpdate(r.Call), subject: r.Call.Title, options: permissionOptions(r)}
	c.card.Title = title(r.Call, view.Line(view.Escape(r.Call.Title)))
	if r.Call.Activity == session.Executing && !a.out.can.drawsAsTerminal(r.Call) { // a phone may show nothing else
		c.card.Title = title(r.Call, strings.ReplaceAll(view.Escape(r.Call.Title), "\n", " ⏎ "))
	}
	diffs := slices.Clone(r.Diffs)
	for i, d := range diffs {
		diffs[i].Old, diffs[i].New = view.EscapeFile(d.Old), view.EscapeFile(d.New)
	}
	c.card.addDiffs(diffs, a.out.encode)
	if view.Line(r.Call.Title) != r.Call.Title || a.out.can.answersByKey && isCut(r.Call.Title) {
		c.card.Content = append(c.card.Content, a.wholeTitle(r.Call))
	}
	if why := view.WhyAsked(r.Call, r.Reasons); why != "" {
		c.card.Content = append(c.card.Content, markdownContent(view.Prose(why)))
	}
	if a.out.can.drawsAsTerminal(r.Call) {
		terminal := c.card
		terminal.showAsTerminal(r.Call)
		terminal.Title = view.Escape(r.Call.Title) // the user must see a word that only looks like a token
		if slices.ContainsFunc(r.Reasons, func(r session.Reason) bool { return r.Kind == session.ReasonSubagent }) {
			terminal.Title += "\n# a subagent asks to run this"
		}
		c.onTerminal, c.needsOwnCard = &terminal, slices.ContainsFunc(r.Reasons, isUnexpected)
	}
	picked, err := a.choose(ctx, c)
	if err != nil {
		return session.Reject, err
	}
	return decisions[c.options[picked].OptionId], nil
}

// isCut reports whether Zed may cut a card's title short.
func isCut(title string) bool { return utf8.RuneCountInString(title) > 60 }

func (a *asker) wholeTitle(call session.ToolCall) callContent {
	text := view.Escape(call.Title)
	if a.out.can.answersByKey && !strings.Contains(text, "\n") {
		return markdownContent(view.Code(text)) // Zed wraps no fenced text
	}
	return textContent(text)
}

// isUnexpected reports whether a reason says what a user could not tell from a command and its buttons.
func isUnexpected(r session.Reason) bool {
	return slices.Contains([]session.ReasonKind{
		session.ReasonProtectedPath, session.ReasonSecretVariable, session.ReasonSandboxGap, session.ReasonCannotUndo, session.ReasonOutsideProject,
	}, r.Kind)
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
		if view.LeadsToAskMode(r) {
			always.Name = "Yes, and accept its edits"
			return []acp.PermissionOption{once, always, reject}
		}
		return []acp.PermissionOption{once, reject}
	case len(r.Grants) == 0:
		return []acp.PermissionOption{once, reject}
	case r.Kind == session.PermitConnection:
		project.Name = "Always allow in this project"
		return []acp.PermissionOption{once, project, reject}
	}
	return []acp.PermissionOption{once, always, project, reject}
}
