package coding

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"github.com/belay/belay/internal/atomicfile"
	"github.com/belay/belay/internal/plaintext"
	"github.com/belay/belay/internal/process/runner"
	"github.com/belay/belay/internal/sandbox"
	"github.com/belay/belay/session"
	"github.com/belay/belay/tool"
)

// A starter runs a command to its end. What note returns goes below its output.
type starter func(runners *runner.Pool, spec runner.Spec, note noter) (tool.Result, error)

// A noter is called when a command has ended.
type noter func(output string, failed bool) string

func noNote(string, bool) string { return "" }

// runConfined opens what has been granted to a command, and runs it in the sandbox.
func (s *Shell) runConfined(ctx context.Context, call tool.Call, c sandboxing, spec runner.Spec, start starter) (tool.Result, error) {
	confinement := *c.confinement
	if c.command.Consented = call.Granted(); len(c.command.Consented) > 0 {
		var err error
		if confinement, err = s.sandbox.Confinement(ctx, c.command); err != nil {
			return tool.Result{}, err
		}
	}
	review, file := s.sandbox.Review(confinement), s.reviewFile(call.ID())
	runners, err := s.sandbox.Confine(confinement, &spec)
	if err == nil {
		err = errors.Join(os.MkdirAll(filepath.Dir(file), 0o700), atomicfile.WriteJSON(file, review))
	}
	if err != nil {
		return tool.Result{}, fmt.Errorf("the command did not run: %w", err)
	}
	return s.supervise(ctx, call.ID(), review, func(note noter) (tool.Result, error) { return start(runners, spec, note) })
}

func (s *Shell) reviewFile(call string) string {
	return filepath.Join(runFolder(s.folder, call), "sandbox.json")
}

// storedReview returns the review of a command that an earlier process started. It is empty for one that
// runs outside the sandbox.
func (s *Shell) storedReview(call string) *sandbox.Review {
	review := new(sandbox.Review)
	if data, err := os.ReadFile(s.reviewFile(call)); err == nil {
		_ = json.Unmarshal(data, review) // it was written whole
	}
	return review
}

// refusedWrite matches the two errors of a write that a mount has refused. A pipe or a careless tool hides the exit code.
var refusedWrite = plaintext.LazyRegexp(`(?i)read-only file system|resource busy`)

// supervise lets a sandboxed command ask about hosts while follow runs, and reviews it when it has ended.
func (s *Shell) supervise(ctx context.Context, call string, review *sandbox.Review, follow func(noter) (tool.Result, error)) (tool.Result, error) {
	ended := sync.OnceValue(s.sandbox.Running())
	defer ended()
	finish, leave := s.sandbox.Watch(review)
	defer leave()
	reviewed := false
	result, err := follow(func(output string, failed bool) string {
		last := review.Always
		if failed || refusedWrite().MatchString(output[max(0, len(output)-maxPiece):]) {
			last = review.OnFailure
		}
		lines := ended()
		if ctx.Err() == nil {
			lines = append(lines, finish(ctx)...)
		}
		reviewed = ctx.Err() == nil // a Stop while finish asks the user is no answer
		return bracketed(append(lines, last))
	})
	if errors.Is(context.Cause(ctx), tool.ErrDetached) {
		return result, err
	}
	_ = os.Remove(s.reviewFile(call)) // it may have a copy of a file that later commands must not read
	if !reviewed {                    // it was cancelled, and whoever did that must not wait for an answer
		s.session.Go(func(life context.Context) {
			if note := bracketed(finish(life)); note != "" {
				s.session.Record(session.Remark{Text: "About the cancelled call " + call + ":" + note})
			}
		})
	}
	return result, err
}

func bracketed(lines []string) (note string) {
	for _, line := range lines {
		if line != "" {
			note += "\n[" + line + "]"
		}
	}
	return note
}
