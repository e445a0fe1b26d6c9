package coding

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/belay/belay/internal/paths"
	"github.com/belay/belay/internal/permission"
	"github.com/belay/belay/internal/plaintext"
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
	c.command = sandbox.Command{Policy: policy, ReadOnly: readOnly, Temp: filepath.Join(paths.Resolve(s.folder), "tmp")}
	confinement, err := s.sandbox.Confinement(ctx, c.command)
	if errors.Is(err, sandbox.ErrTooLarge) {
		s.session.WarnOnce(fmt.Sprintf("Commands run outside the sandbox and are asked about, because %v.", err))
		return c, nil
	}
	if err != nil {
		return c, err
	}
	c.confinement = &confinement
	c.needs = needsUnder(confinement, in.Command, script, readOnly)
	if !readOnly {
		if gap := s.changes.CheckUndoable(ctx, script); gap != nil {
			c.needs = append(c.needs, tool.Need{Access: permission.CannotUndo, Target: gap.Error()})
		} else {
			c.reliesOnUndo = true
		}
	}
	return c, ctx.Err()
}

// needsUnder has the user asked where this system's sandbox cannot protect a path.
func needsUnder(confinement sandbox.Confinement, command string, script permission.Script, readOnly bool) []tool.Need {
	need := tool.Need{Access: permission.ExecuteConfined, Target: command}
	if readOnly {
		need.Access = permission.ExecuteReadOnly
	} else if confinement.Denied != "" && !script.OnlyReads() {
		need.Access = tool.Execute // the sandbox cannot keep it from that path, so the user decides
	}
	if confinement.Secret == "" || !script.ReadsUnnamed() {
		return []tool.Need{need}
	}
	return []tool.Need{need, {Access: permission.Unprotected, Target: "it may read " + confinement.Secret + ", which this system's sandbox cannot hide"}}
}

// A starter runs a command to its end. What note makes of the output goes below it.
type starter func(runners *runner.Pool, spec runner.Spec, note func(output string) string) (tool.Result, error)

func noNote(string) string { return "" }

// run opens the granted paths to the command.
func (c sandboxing) run(ctx context.Context, granted []tool.Need, spec runner.Spec, start starter) (tool.Result, error) {
	confinement := *c.confinement
	if err := os.MkdirAll(c.command.Temp, 0o700); err != nil {
		return tool.Result{}, err
	}
	if len(granted) > 0 {
		c.command.Consented = granted
		var err error
		if confinement, err = c.sandbox.Confinement(ctx, c.command); err != nil {
			return tool.Result{}, err
		}
	}
	runners, env, err := c.sandbox.Runners(&confinement.Profile)
	if err != nil {
		return tool.Result{}, fmt.Errorf("the command did not run: %w", err)
	}
	spec.Sandbox = &confinement.Profile
	spec.Env = slices.Concat(spec.Env, env, []string{"TMPDIR=" + c.command.Temp})
	if c.command.ReadOnly {
		spec.Env = append(slices.DeleteFunc(spec.Env, holdsSecret), "GIT_OPTIONAL_LOCKS=0")
	}
	ended := sync.OnceValue(c.sandbox.Running())
	defer ended()
	return start(runners, spec, func(output string) string {
		if note := c.explain(output, ended()); note != "" {
			return "\n[" + note + "]"
		}
		return ""
	})
}

func holdsSecret(variable string) bool {
	name, _, _ := strings.Cut(variable, "=")
	return redact.Sensitive(name) && !strings.HasPrefix(name, "GIT_CONFIG_")
}

// blocked matches what programs say when the sandbox stops them.
var blocked = plaintext.LazyRegexp(`(?i)permission denied|not permitted|read-only file system|resource busy|EACCES|EROFS|could(n't| not) (connect|resolve)|` +
	`failed to connect|connection refused|network is unreachable|name resolution|unsupported file type|can only add regular`)

// explain tells the model of the sandbox, if that may be why a command has failed.
func (c sandboxing) explain(output string, refusals []string) string {
	var limits string
	switch {
	case len(refusals) > 0:
		return strings.Join(refusals, "\n")
	case !blocked().MatchString(output):
		return ""
	case c.command.ReadOnly:
		limits = "is read-only and has no network"
	case c.confinement.Network == confine.AllNetworks:
		limits = "writes only to the project, temp and build caches"
	case c.confinement.Network == confine.Loopback:
		limits = "writes only to the project, temp and build caches, has a loopback of its own, and reaches other hosts only through $HTTPS_PROXY"
	default:
		limits = "writes only to the project, temp and build caches, and has no TCP"
	}
	return "It ran in a sandbox that " + limits + ". Secrets, denied paths and git's settings are closed to it on purpose. " +
		"If another limit stopped it, call it again with outside_sandbox, and the user is asked."
}
