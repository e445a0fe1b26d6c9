package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/belay/belay/internal/sqlite"
	"github.com/belay/belay/session"
)

func putTasks(ctx context.Context, tx *sql.Tx, tasks map[string]session.Task) error {
	if len(tasks) == 0 {
		return nil
	}
	put, err := tx.PrepareContext(ctx, `INSERT INTO tasks (id, session, remote, started, ended, data) VALUES (?, ?, ?, ?, ?, ?)
		ON CONFLICT DO UPDATE SET remote = excluded.remote, ended = excluded.ended, data = excluded.data`)
	if err != nil {
		return err
	}
	defer put.Close()
	for id, t := range tasks {
		if t.ID == "" {
			if _, err := tx.ExecContext(ctx, "DELETE FROM tasks WHERE id = ?", id); err != nil {
				return err
			}
			continue
		}
		data, err := json.Marshal(t)
		if err != nil {
			return err
		}
		if _, err := put.ExecContext(ctx, t.ID, t.Session, t.Handle.TaskID, t.Started.UnixNano(), t.State.Ended(), string(data)); err != nil {
			return err
		}
	}
	return nil
}

// endedShown bounds the ended tasks in a list.
const endedShown = 50

// Tasks returns the running tasks and then those that started last among the
// ended ones, each newest first. An empty id matches every session.
func (s *Store) Tasks(ctx context.Context, id string) ([]session.Task, error) {
	const query = "WHERE ended = ?1 AND (?2 = '' OR session = ?2) ORDER BY started DESC LIMIT ?3"
	spilled := spilledTasks(s.Files)
	running, err := s.tasks(ctx, query, false, id, -1)
	if err != nil {
		return nil, err
	}
	ended, err := s.tasks(ctx, query, true, id, endedShown)
	return withSpilled(append(running, ended...), spilled, func(t session.Task) bool { return id == "" || t.Session == id }), err
}

// spilledTasks returns the newest of each task in any spill, by ID. One that is gone is the zero task.
// It comes before a query, since a spill's writer may be moving it to the database.
func spilledTasks(f Files) map[string]session.Task {
	tasks := map[string]session.Task{}
	for _, id := range f.spilledIDs() {
		spilled, _ := readSpill(f.spillFile(id)) // a newer belay's must not hide the other sessions' tasks
		for _, b := range spilled {
			maps.Copy(tasks, b.Tasks)
		}
	}
	return tasks
}

// withSpilled puts the spilled tasks that are wanted in the place of the stored ones.
func withSpilled(stored []session.Task, spilled map[string]session.Task, wanted func(session.Task) bool) []session.Task {
	tasks := slices.DeleteFunc(stored, func(t session.Task) bool { _, isNewer := spilled[t.ID]; return isNewer })
	for _, t := range spilled {
		if t.ID != "" && wanted(t) {
			tasks = append(tasks, t)
		}
	}
	slices.SortStableFunc(tasks, runningFirst)
	return tasks
}

func runningFirst(a, b session.Task) int {
	switch {
	case a.State.Ended() == b.State.Ended():
		return b.Started.Compare(a.Started)
	case a.State.Ended():
		return 1
	}
	return -1
}

func (s *Store) tasks(ctx context.Context, where string, args ...any) ([]session.Task, error) {
	tasks, err := sqlite.Collect(ctx, s.db, func(rows *sql.Rows) (t session.Task, err error) {
		var data sql.RawBytes
		if err := rows.Scan(&data); err != nil {
			return t, err
		}
		err = json.Unmarshal(data, &t)
		return t, err
	}, "SELECT data FROM tasks "+where, args...)
	if err != nil {
		return nil, fmt.Errorf("read the tasks in %s, which `belay doctor` checks: %w", s.dir, err)
	}
	return tasks, nil
}

// FindTasks returns the tasks whose own or server's ID starts with prefix.
func (s *Store) FindTasks(ctx context.Context, prefix string) ([]session.Task, error) {
	spilled := spilledTasks(s.Files)
	found, err := s.tasks(ctx, "WHERE substr(id, 1, length(?1)) = ?1 OR substr(remote, 1, length(?1)) = ?1", prefix)
	return withSpilled(found, spilled, func(t session.Task) bool {
		return strings.HasPrefix(t.ID, prefix) || strings.HasPrefix(t.Handle.TaskID, prefix)
	}), err
}

// Task returns the task with just this ID.
func (s *Store) Task(ctx context.Context, id string) (session.Task, error) {
	spilled := spilledTasks(s.Files)
	found, err := s.tasks(ctx, "WHERE id = ?", id)
	found = withSpilled(found, spilled, func(t session.Task) bool { return t.ID == id })
	if err == nil && len(found) == 0 {
		err = fmt.Errorf("task %s has been deleted with its session", id)
	}
	if err != nil {
		return session.Task{}, err
	}
	return found[0], nil
}

// RequestCancel records a cancellation for the process that writes the task's session, now or later.
func (s *Store) RequestCancel(ctx context.Context, task string) error {
	if _, err := s.db.ExecContext(ctx, "UPDATE tasks SET cancel = 1 WHERE id = ?", task); err != nil {
		return fmt.Errorf("mark task %s for cancelling: %w", task, err)
	}
	return nil
}

// CancelRequests returns the running tasks that others want cancelled.
func (l *Log) CancelRequests(ctx context.Context) ([]string, error) {
	return sqlite.Strings(ctx, l.store.db, "SELECT id FROM tasks WHERE session = ? AND ended = 0 AND cancel = 1", l.id)
}
