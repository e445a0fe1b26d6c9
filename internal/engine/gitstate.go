package engine

import (
	"context"
	"fmt"
	"log/slog"
	"path/filepath"
	"strings"
	"time"

	"github.com/belay/belay/internal/git"
	"github.com/belay/belay/internal/journal"
	"github.com/belay/belay/internal/permission"
	"github.com/belay/belay/internal/redact"
	"github.com/belay/belay/session"
	"github.com/belay/belay/tool"
)

const (
	// gitWait is how long a turn waits for git. A later answer reaches a later step.
	gitWait = 300 * time.Millisecond
	// gitPatience is how long git may take at all.
	gitPatience = 20 * time.Second
	// maxListedChanges is how many uncommitted files the model is told by name.
	maxListedChanges = 20
)

// recordGitFact tells the model the branch and what is uncommitted. It is for the start of
// a turn: within one, the changes are mostly the model's own.
func (l *loop) recordGitFact(ctx context.Context) {
	top, found := git.Find(l.scope.Dir)
	if !found {
		return
	}
	told := make(chan struct{})
	l.journal.Update(func(tx *journal.Tx) {
		l.spawn(tx, func(context.Context) {
			defer close(told)
			asking, cancel := context.WithTimeout(ctx, gitPatience)
			defer cancel()
			text, err := describeGit(asking, top, l.policy())
			if err != nil {
				slog.Debug("the state of git is not known", "error", err)
				return
			}
			l.journal.Update(func(tx *journal.Tx) { recordFact(tx, session.Fact{Topic: "git", Text: text}) })
		})
	})
	select {
	case <-told:
	case <-time.After(gitWait):
	case <-ctx.Done():
	}
}

func describeGit(ctx context.Context, top string, policy permission.Policy) (string, error) {
	repo, err := git.Open(ctx, top)
	if err != nil {
		return "", err
	}
	status, err := repo.Status(ctx)
	if err != nil {
		return "", err
	}
	lines := []string{fmt.Sprintf("As this turn begins, git in %s is on %s.", top, redact.QuoteIfUnsafe(status.Branch))}
	if status.Underway != "" {
		lines = append(lines, "A "+status.Underway+" is under way.")
	}
	if len(status.Changes) == 0 {
		return strings.Join(append(lines, "Nothing is uncommitted."), " "), nil
	}
	lines = append(lines, fmt.Sprintf("Uncommitted (%d):", len(status.Changes)))
	for _, change := range status.Changes[:min(len(status.Changes), maxListedChanges)] {
		if policy.Judge(tool.Need{Access: tool.Read, Target: filepath.Join(top, change.Path)}).Refusal == nil {
			lines = append(lines, change.Code+" "+redact.QuoteIfUnsafe(change.Path))
		}
	}
	return strings.Join(lines, "\n"), nil
}
