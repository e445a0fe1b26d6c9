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
	gitTopic = "git"
	// gitWait is how long a turn's first step waits for git in a small project. In a large one it does not wait.
	gitWait = 300 * time.Millisecond
	// gitPatience is how long git may take at all.
	gitPatience = 20 * time.Second
	// maxListedChanges is how many uncommitted files the model is told by name.
	maxListedChanges = 20
)

// A gitState is what the model has been told of git, and what it is about to be told.
type gitState struct {
	// query is nil once the model has its answer.
	query *gitQuery
	// known are the uncommitted paths in the last answer.
	known map[string]bool
}

// A gitQuery is the `git status` of a turn's start. Later in a turn, the changes are mostly the model's own.
type gitQuery struct {
	repo git.Repo
	// done is closed once status and err are set.
	done   chan struct{}
	status git.Status
	err    error
}

func (q *gitQuery) isDone() bool {
	select {
	case <-q.done:
		return true
	default:
		return false
	}
}

func (q *gitQuery) run(ctx context.Context) {
	defer close(q.done)
	ctx, cancel := context.WithTimeout(ctx, gitPatience)
	defer cancel()
	repo, err := git.Open(ctx, q.repo.Dir)
	if err == nil {
		q.status, err = repo.Status(ctx)
	}
	if err != nil {
		slog.Debug("the state of git is not known", "error", err)
	}
	q.err = err
}

// askGit starts a turn's query. If the first step cannot have the answer, it tells the model
// what is known without git, so that an earlier turn's answer is not taken for this one's.
func (l *loop) askGit(ctx context.Context) {
	l.journal.Update(func(tx *journal.Tx) { l.git.In(tx).query = nil }) // the last turn may have ended before its answer
	top, found := git.Find(l.scope.Dir)
	if !found {
		return
	}
	q := &gitQuery{repo: git.Repo{Dir: top}, done: make(chan struct{})}
	l.journal.Update(func(tx *journal.Tx) {
		if l.spawn(tx, func(context.Context) { q.run(ctx) }) {
			l.git.In(tx).query = q
		}
	})
	if !q.repo.IsLarge() {
		select {
		case <-q.done:
			return
		case <-ctx.Done():
			return
		case <-time.After(gitWait):
		}
	}
	underway, _ := q.repo.Underway()
	text := describeBranch(top, q.repo.Branch(), underway) +
		" The list of uncommitted files comes with a later step. Until then assume that there are some, whatever an earlier list said."
	l.journal.Update(func(tx *journal.Tx) { recordFact(tx, session.Fact{Topic: gitTopic, Text: text}) })
}

// recordGitFact gives the next step the query's answer, if that has come.
func (l *loop) recordGitFact() {
	q := journal.Get(l.journal, func(tx *journal.Tx) *gitQuery { return l.git.In(tx).query })
	if q == nil || !q.isDone() {
		return
	}
	text := "git could not say what is uncommitted in " + q.repo.Dir + " as this turn began."
	if q.err == nil {
		text = describeStatus(q.repo.Dir, q.status, l.policy())
	}
	known := make(map[string]bool, len(q.status.Changes))
	for _, change := range q.status.Changes {
		known[filepath.Join(q.repo.Dir, change.Path)] = true
	}
	l.journal.Update(func(tx *journal.Tx) {
		*l.git.In(tx) = gitState{known: known}
		if q.err == nil || tx.History.Fact(gitTopic) != "" { // a failure matters only if it outdates something
			recordFact(tx, session.Fact{Topic: gitTopic, Text: text})
		}
	})
}

func describeBranch(top, branch, underway string) string {
	text := fmt.Sprintf("As this turn began, git in %s was on %s.", top, redact.QuoteIfUnsafe(branch))
	if branch == "" {
		text = top + " is a git repository."
	}
	if underway != "" {
		text += " A " + underway + " was under way."
	}
	return text
}

func describeStatus(top string, status git.Status, policy permission.Policy) string {
	text := describeBranch(top, status.Branch, status.Underway)
	if len(status.Changes) == 0 {
		return text + " Nothing was uncommitted."
	}
	lines := []string{text, fmt.Sprintf("Uncommitted (%d):", len(status.Changes))}
	for _, change := range status.Changes[:min(len(status.Changes), maxListedChanges)] {
		if policy.Judge(tool.Need{Access: tool.Read, Target: filepath.Join(top, change.Path)}).Refusal == nil {
			lines = append(lines, change.Code+" "+redact.QuoteIfUnsafe(change.Path))
		}
	}
	return strings.Join(lines, "\n")
}
