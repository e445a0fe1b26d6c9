package engine

import (
	"context"
	"database/sql"
	"path/filepath"
	"testing"

	"github.com/belay/belay/internal/engine/frontend"
	"github.com/belay/belay/session"
	"github.com/belay/belay/tool"
)

func TestAnotherAgentCancelsATaskThatBeganBesideALockedDatabase(t *testing.T) {
	t.Parallel()
	endless := testTool("endless", func(ctx context.Context, _ tool.Call) (tool.Result, error) {
		<-ctx.Done()
		return tool.Result{}, ctx.Err()
	})
	script := []reply{{Calls: []modelCall{{"a", "endless", "{}"}}, Finish: "tool_calls"}}
	r := newRig(t, t.TempDir(), script, frontend.Frontend{Permit: allow, Turns: frontend.TurnEnds}, endless)
	defer r.close()
	other, err := Open(Options{Home: r.home})
	must(t, err)
	defer other.Close(context.Background())

	db, err := sql.Open("sqlite", filepath.Join(r.home, "sessions.db"))
	must(t, err)
	defer db.Close()
	lock, err := db.BeginTx(t.Context(), nil)
	must(t, err)
	_, err = lock.Exec("DELETE FROM tasks")
	must(t, err)
	must(t, r.send("go").Wait().Err)
	must(t, lock.Rollback())

	tasks, err := other.Tasks(t.Context())
	if must(t, err); len(tasks) != 1 {
		t.Fatalf("the tasks are %v", tasks)
	}
	must(t, other.CancelTask(t.Context(), tasks[0].ID))
	if task, err := other.Task(t.Context(), tasks[0].ID); task.State != session.Cancelled {
		t.Errorf("got %+v, %v", task, err)
	}
}
