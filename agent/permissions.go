package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/belay/belay/internal/paths"
	"github.com/belay/belay/internal/permission"
	"github.com/belay/belay/internal/process/sandbox"
	"github.com/belay/belay/internal/ui/view"
	"github.com/belay/belay/session"
	"github.com/belay/belay/tool"
)

// startMode is the mode of a session that has not chosen one. It needs s.mu.
func (s *Session) startMode() permission.Mode {
	return cmp.Or(s.agent.mode, s.settings.Mode, permission.Ask)
}

// mode needs s.mu. Full holds only while the user's own flag or settings say so:
// no editor, and no stored session, can bring it about.
func (s *Session) mode() permission.Mode {
	mode := permission.Mode(s.state.Settings[modeOption])
	if !slices.Contains(s.modes(), mode) {
		return s.startMode()
	}
	return mode
}

// modes needs s.mu.
func (s *Session) modes() []permission.Mode {
	return slices.DeleteFunc(slices.Clone(permission.Modes), func(m permission.Mode) bool { return m == permission.Full && s.startMode() != m })
}

const noSandbox = "This system has no sandbox, so in auto mode belay asks before each command, as in edit mode."

func describeMode(m permission.Mode) string {
	if m == permission.Auto && !sandbox.Supported().Files {
		return noSandbox
	}
	return map[permission.Mode]string{
		permission.Plan: "Read only",
		permission.Ask:  "Ask before edits and commands",
		permission.Edit: "Edits in the project are free; ask before commands",
		permission.Auto: "Edits are free, and so are commands inside the sandbox",
		permission.Full: "Nothing is asked, and there is no sandbox",
	}[m]
}

// warnOfSandbox says so if auto mode cannot keep its word. It needs s.mu.
func (s *Session) warnOfSandbox() {
	switch support := sandbox.Supported(); {
	case s.mode() != permission.Auto:
	case !support.Files:
		s.record(session.Notice{Level: session.LevelWarning, Text: noSandbox})
	case !support.TCP:
		s.record(session.Notice{Level: session.LevelWarning, Text: "Before Linux 6.7, the sandbox cannot keep commands off the network."})
	}
}

// policy needs s.mu.
func (s *Session) policy() permission.Policy {
	dirs := s.agent.dirs
	var skills []string
	for _, skill := range s.files.Skills {
		if skill.Own {
			skills = append(skills, paths.Resolve(filepath.Dir(skill.Path)))
		}
	}
	roots := []string{s.root}
	for _, dir := range s.moreDirs {
		roots = append(roots, paths.Resolve(dir))
	}
	return permission.Policy{
		Mode: s.mode(), Roots: roots,
		Own:      []string{paths.Resolve(dirs.Config), paths.Resolve(dirs.File()), paths.Resolve(dirs.State)},
		Readable: skills,
		Allow:    append(permission.Parse(s.state.Grants), s.settings.Permissions.Allow...),
		Deny:     s.settings.Permissions.Deny,
	}
}

var errRejected = errors.New("the user did not allow this call, so it did not run; do not try it another way")

// authorize returns nil if the call may run. The user is not asked about a call
// of their own.
func (s *Session) authorize(ctx context.Context, call session.ToolCall, action tool.Action, fingerprint string) error {
	verdict := host{s}.Policy().Judge(action.Needs...)
	if verdict.Refusal != nil {
		return verdict.Refusal
	}
	var front *attachment
	s.locked(func() {
		if front = s.front; action.Diffs != nil {
			s.record(session.Proposed{Call: call.ID, Diffs: action.Diffs})
		}
	})
	if verdict.Free() || call.Direct {
		return nil
	}
	request := PermissionRequest{Call: call, Diffs: action.Diffs, Reasons: verdict.Reasons}
	for _, rule := range verdict.Grants {
		request.Grants = append(request.Grants, rule.String())
	}
	decision := Reject
	if front != nil && front.Permit != nil {
		var err error
		if decision, err = front.Permit(ctx, request); err != nil {
			return fmt.Errorf("the call did not run, because the user could not be asked: %w", err)
		}
	}
	answer := session.Permission{Call: call.ID, Allowed: decision != Reject, Fingerprint: fingerprint}
	if decision == AllowAlways {
		answer.Grants = request.Grants
	}
	if s.emit(answer); s.parent != nil && answer.Grants != nil {
		s.top().emit(answer)
	}
	if !answer.Allowed {
		return errRejected
	}
	return host{s}.Policy().Judge(action.Needs...).Refusal // the mode may have changed meanwhile
}

func (s *Session) grantsCommand(_ *Turn, args string) (string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	grants := slices.Clone(s.state.Grants)
	verb, which := firstWord(args)
	switch n, _ := strconv.Atoi(which); {
	case verb == "" && len(grants) == 0:
		return "This session has no grants.", nil
	case verb == "":
		for i := range grants {
			grants[i] = fmt.Sprintf("%d  %s", i+1, grants[i])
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
	return fmt.Sprintf("Grants revoked: %d.", len(grants)), s.commit(session.Revoked{Grants: grants})
}
