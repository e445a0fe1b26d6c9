package terminal

import (
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/belay/belay/internal/ui/view"
	"github.com/belay/belay/session"
)

// A Board shows several tasks: a live line each on a terminal, and a line for
// each change in a pipe. It is safe for concurrent use.
type Board struct {
	screen *Screen
	mu     sync.Mutex
	tasks  []session.Task
}

// NewBoard returns an empty board.
func NewBoard(screen *Screen) *Board { return &Board{screen: screen} }

// Show takes a task's newest state.
func (b *Board) Show(t session.Task) {
	defer b.Redraw()
	b.mu.Lock()
	defer b.mu.Unlock()
	if i := slices.IndexFunc(b.tasks, func(old session.Task) bool { return old.ID == t.ID }); i >= 0 {
		b.tasks[i] = t
	} else {
		b.tasks = append(b.tasks, t)
	}
	if t.State.Ended() || !b.screen.IsLive() {
		b.screen.Note(taskLine(t))
	}
	if output := strings.TrimSpace(view.Clean(t.Output)); t.State.Ended() && output != "" {
		b.screen.Note(output)
	}
}

// Redraw brings the elapsed times up to date.
func (b *Board) Redraw() {
	b.mu.Lock()
	defer b.mu.Unlock()
	var lines []string
	for _, t := range b.tasks {
		if !t.State.Ended() {
			lines = append(lines, taskLine(t))
		}
	}
	b.screen.SetLive(lines)
}

// AllCompleted reports whether every task has ended well.
func (b *Board) AllCompleted() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return !slices.ContainsFunc(b.tasks, func(t session.Task) bool { return t.State != session.Completed })
}

func taskLine(t session.Task) string {
	return strings.TrimSpace(strings.Join([]string{t.ID, view.Line(t.Title), view.Line(string(t.State)), view.Age(t, time.Now()), view.TaskProgress(t)}, "  "))
}
