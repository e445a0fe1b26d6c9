package coding

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/belay/belay/internal/atomicfile"
	"github.com/belay/belay/internal/paths"
	"github.com/belay/belay/internal/permission"
	"github.com/belay/belay/internal/process/runner"
	"github.com/belay/belay/internal/redact"
	"github.com/belay/belay/internal/sandbox"
	"github.com/belay/belay/internal/sandbox/confine"
	"github.com/belay/belay/tool"
)

// A sandboxing is how one command runs, and what it needs for that.
type sandboxing struct {
	sandbox *sandbox.Session
	needs   []tool.Need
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
	c := sandboxing{sandbox: s.sandbox, needs: []tool.Need{{Access: tool.Execute, Target: in.Command}}}
	readOnly := policy.Mode != permission.ModeAuto
	if policy.Mode == permission.ModeFull || readOnly && (in.Interactive || !script.OnlyReads()) || !confine.Proven().Files {
		return c, nil
	}
	if in.Outside {
		c.needs[0].Access = permission.ExecuteOutside
		return c, nil
	}
	requested, err := s.requestedAccess(policy, in.Access)
	if err != nil {
		return c, err
	}
	// Without masks, only a command that cannot write can be kept from a file in the project.
	onlyLooks := readOnly || !confine.Proven().Masks && !in.Interactive && script.ChangesNothing()
	c.command = sandbox.Command{Policy: policy, Script: script, ReadOnly: onlyLooks}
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

// A starter runs a command to its end. What note returns goes below its output.
type starter func(runners *runner.Pool, spec runner.Spec, note noter) (tool.Result, error)

// A noter is called when a command has ended.
type noter func(failed bool) string

func noNote(bool) string { return "" }

// run opens what has been granted to the command. folder is that of its run.
func (c sandboxing) run(ctx context.Context, granted []tool.Need, folder string, spec runner.Spec, start starter) (tool.Result, error) {
	confinement := *c.confinement
	if len(granted) > 0 {
		c.command.Consented = granted
		var err error
		if confinement, err = c.sandbox.Confinement(ctx, c.command); err != nil {
			return tool.Result{}, err
		}
	}
	review := confinement.Review()
	runners, err := c.sandbox.Confine(confinement, &spec)
	if err == nil {
		err = errors.Join(os.MkdirAll(folder, 0o700), atomicfile.WriteJSON(reviewFile(folder), review))
	}
	if err != nil {
		return tool.Result{}, fmt.Errorf("the command did not run: %w", err)
	}
	return supervise(ctx, c.sandbox, review, func(note noter) (tool.Result, error) { return start(runners, spec, note) })
}

func reviewFile(runFolder string) string { return filepath.Join(runFolder, "sandbox.json") }

// storedReview returns the review of a command that an earlier process started. It is empty for one that
// runs outside the sandbox.
func storedReview(runFolder string) (review sandbox.Review) {
	if data, err := os.ReadFile(reviewFile(runFolder)); err == nil {
		_ = json.Unmarshal(data, &review) // it was written whole
	}
	return review
}

// supervise lets a sandboxed command ask about hosts while follow runs, and reviews it when it has ended.
func supervise(ctx context.Context, box *sandbox.Session, review sandbox.Review, follow func(noter) (tool.Result, error)) (tool.Result, error) {
	ended := sync.OnceValue(box.Running())
	defer ended()
	finish := sync.OnceValue(func() string { return box.Finish(ctx, review) })
	result, err := follow(func(failed bool) (note string) {
		lines := append(ended(), finish())
		if failed {
			lines = append(lines, review.OnFailure)
		} else {
			lines = append(lines, review.Always)
		}
		for _, line := range lines {
			if line != "" {
				note += "\n[" + line + "]"
			}
		}
		return note
	})
	if !errors.Is(context.Cause(ctx), tool.ErrDetached) {
		finish() // a command that was stopped has no note
	}
	return result, err
}
