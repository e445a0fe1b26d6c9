package coding

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/belay/belay/internal/paths"
	"github.com/belay/belay/internal/permission"
	"github.com/belay/belay/internal/plaintext"
	"github.com/belay/belay/internal/redact"
	"github.com/belay/belay/internal/sandbox"
	"github.com/belay/belay/internal/sandbox/confine"
	"github.com/belay/belay/tool"
)

// A sandboxing is how one command runs, and what it needs for that.
type sandboxing struct {
	needs []tool.Need
	// confinement is nil for a command that runs outside the sandbox.
	confinement *sandbox.Confinement
	command     sandbox.Command
	// reliesOnUndo is set if the user is spared a question because its changes can be taken back.
	reliesOnUndo bool
}

// confine puts each command of the mode auto in the sandbox, and in the modes below it
// each that only reads.
func (s *Shell) confine(ctx context.Context, in shellInput, script permission.Script) (sandboxing, error) {
	policy := s.session.Policy()
	c := sandboxing{needs: []tool.Need{{Access: tool.Execute, Target: in.Command}}}
	readOnly := policy.Mode != permission.ModeAuto
	if policy.Mode == permission.ModeFull || readOnly && (in.Interactive || !script.OnlyReads()) || !confine.Proven().Files {
		return c, nil
	}
	if in.Outside {
		c.needs[0].Access = permission.ExecuteOutside
		return c, s.checkOwnTemp(in.Command)
	}
	requested, err := s.requestedAccess(policy, in.Access)
	if err != nil {
		return c, err
	}
	// Without masks, only a command that cannot write can be kept from a file in the project.
	onlyLooks := readOnly || !confine.Proven().Masks && !in.Interactive && script.ChangesNothing()
	c.command = sandbox.Command{Policy: policy, Script: script, ReadOnly: onlyLooks, Endless: in.endless()}
	confinement, err := s.sandbox.Confinement(ctx, c.command)
	switch {
	case errors.Is(err, sandbox.ErrTooLarge):
		s.session.WarnOnce(fmt.Sprintf("Commands run outside the sandbox and are asked about, because %v.", err))
		return c, nil
	case err != nil:
		return c, err
	case confinement.MustLeave != "":
		why := "git may change " + confinement.MustLeave + ", which a rule denies, so in the sandbox it would stop half way"
		c.needs = []tool.Need{{Access: permission.ExecuteOutside, Target: in.Command}, {Access: permission.Unprotected, Target: why}}
		return c, nil
	case readOnly:
		c.needs[0].Access = permission.ExecuteReadOnly
	case confinement.Denied == "": // else the sandbox cannot keep it from that path, so the user decides
		c.needs[0].Access = permission.ExecuteConfined
	}
	c.confinement, c.needs = &confinement, slices.Concat(c.needs, confinement.Needs, requested)
	if !readOnly {
		if gap := s.changes.CheckUndoable(ctx, script); gap != nil {
			c.needs = append(c.needs, tool.Need{Access: permission.CannotUndo, Target: gap.Error()})
		} else {
			c.reliesOnUndo = true
		}
	}
	return c, ctx.Err()
}

const maxRequested = 32

// requestedAccess returns the needs for the entries of sandbox_access.
func (s *Shell) requestedAccess(policy permission.Policy, entries []string) (needs []tool.Need, err error) {
	if len(entries) > maxRequested {
		return nil, fmt.Errorf("sandbox_access has %d entries, and the limit is %d", len(entries), maxRequested)
	}
	for _, entry := range entries {
		name, path := strings.TrimPrefix(entry, "$"), paths.From(s.dir, entry)
		top := sandbox.Top(policy.Roots[0])
		switch {
		case slices.ContainsFunc(redact.Environ(), func(variable string) bool { return strings.HasPrefix(variable, name+"=") }):
			needs = append(needs, tool.Need{Access: permission.ReadVariable, Target: name})
		case permission.IsEnvFile(strings.TrimSuffix(path, "*")) && paths.Within(top, paths.Resolve(filepath.Dir(path))):
			needs = append(needs, tool.Need{Access: permission.ReadEnvFiles, Target: top})
		case entry != "" && paths.Exists(path):
			needs = append(needs, tool.Need{Access: tool.Read, Target: path})
		default:
			return nil, fmt.Errorf("%q in sandbox_access is neither a path that exists nor a variable that commands can have", entry)
		}
	}
	return needs, nil
}

var tempPath = plaintext.LazyRegexp(`(?:^|[\s="'])(/tmp/[\w./-]+)`)

// checkOwnTemp refuses a command that would leave the sandbox, and then miss a file in the sandbox's /tmp.
func (s *Shell) checkOwnTemp(command string) error {
	for _, match := range tempPath().FindAllStringSubmatch(command, -1) {
		if own := s.sandbox.Locate(match[1]); own != match[1] && paths.Exists(own) {
			return fmt.Errorf("the call did not run: %s is in the sandbox's own /tmp. Outside the sandbox, name it as %s", match[1], own)
		}
	}
	return nil
}
