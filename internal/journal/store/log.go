package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/belay/belay/internal/sqlite"
	"github.com/belay/belay/session"
)

const (
	// batchDelay is the longest that a record waits for a disk that works.
	batchDelay = 200 * time.Millisecond
	retryDelay = 5 * time.Second
	// maxBatchText is how much streamed text may wait for the disk, and about the most in one row.
	maxBatchText = 1 << 20
)

// A Log writes one session. Records reach the disk in order, so what a crash
// leaves is always a prefix. Those that fail to are kept and tried again.
type Log struct {
	store *Store
	id    string

	held *hold

	// writing is held for a whole flush, and guards the fields up to mu.
	writing sync.Mutex
	closed  bool
	seq     int
	lastAt  int64 // of the record before seq
	stored  session.Info
	files   oldContents
	// spilled are the batches that are on disk, but not in the database yet.
	spilled []batch

	// mu guards the rest, and is never held while the disk works.
	mu      sync.Mutex
	info    session.Info
	records []session.Record
	// newText counts the bytes of streamed text since the last flush began.
	newText int
	// failing is set while the last flush has failed.
	failing bool
	tasks   map[string]session.Task
	timer   *time.Timer // set while a flush is due
	// retrying is set while the only flush that is due is the later retry of spilled batches.
	retrying bool
}

func newLog(s *Store, held *hold, info session.Info) *Log {
	return &Log{store: s, id: info.ID, held: held, stored: info, info: info, tasks: map[string]session.Task{}}
}

// Info describes the session.
func (l *Log) Info() session.Info {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.info
}

// Append adds a record to the next batch.
func (l *Log) Append(r session.Record) {
	text, _ := delta(r.Event)
	l.change(func() { l.records, l.newText = append(l.records, r), l.newText+len(text) })
}

// CatchUp flushes if much streamed text waits, so that a fast model cannot outrun the disk.
func (l *Log) CatchUp() {
	l.mu.Lock()
	behind := l.newText >= maxBatchText && !l.failing
	l.mu.Unlock()
	if behind {
		_ = l.Flush() // the records are kept, and their retry reports the failure
	}
}

// Touch moves the session to the top of the list, under this title.
func (l *Log) Touch(title string, at time.Time) {
	l.change(func() { l.info.Title, l.info.Updated = title, at })
}

// SetDir gives the session another folder.
func (l *Log) SetDir(dir string) {
	l.change(func() { l.info.Dir = dir })
}

// PutTask replaces a task's entry in the list of tasks.
func (l *Log) PutTask(t session.Task) {
	l.change(func() { l.tasks[t.ID] = t })
}

// DropTask takes a task off the list.
func (l *Log) DropTask(id string) {
	l.change(func() { l.tasks[id] = session.Task{} })
}

func (l *Log) change(apply func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	apply()
	if l.timer != nil && l.retrying {
		l.timer.Reset(batchDelay)
	}
	l.retrying = false
	l.flushIn(batchDelay)
}

// flushIn needs l.mu.
func (l *Log) flushIn(delay time.Duration) {
	if l.timer == nil {
		l.timer = time.AfterFunc(delay, func() {
			if err := l.Flush(); err != nil {
				slog.Error("a batch of events is not on disk yet", "error", err)
			}
		})
	}
}

// Flush returns once all that was added is on disk.
func (l *Log) Flush() error {
	l.writing.Lock()
	defer l.writing.Unlock()

	l.mu.Lock()
	if l.timer != nil {
		l.timer.Stop()
	}
	records, tasks, info := l.records, l.tasks, l.info
	l.records, l.tasks, l.timer, l.retrying = nil, map[string]session.Task{}, nil, false
	l.newText, l.failing = 0, false
	l.mu.Unlock()

	if l.closed || len(records) == 0 && len(tasks) == 0 && sameInfo(info, l.stored) && l.spilled == nil {
		return nil
	}
	records = joinDeltas(records)
	if err := l.write(records, tasks, info); err != nil {
		l.putBack(records, tasks)
		return fmt.Errorf("write session %s to %s: %w", l.id, l.store.dir, err)
	}
	return nil
}

func sameInfo(a, b session.Info) bool {
	return a.Dir == b.Dir && a.Title == b.Title && a.Updated.Equal(b.Updated) && slices.Equal(a.MoreDirs, b.MoreDirs)
}

// Stored returns how many records are on disk.
func (l *Log) Stored() int {
	l.writing.Lock()
	defer l.writing.Unlock()
	return l.seq
}

func (l *Log) putBack(records []session.Record, tasks map[string]session.Task) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.records, l.failing = append(records, l.records...), true
	for id, t := range tasks {
		if _, newer := l.tasks[id]; !newer {
			l.tasks[id] = t
		}
	}
	l.flushIn(retryDelay)
}

// write needs l.writing.
func (l *Log) write(records []session.Record, tasks map[string]session.Task, info session.Info) error {
	rows, files, err := encode(records, l.files)
	if err == nil {
		err = l.put(batch{
			Info: info, Touched: !sameInfo(info, l.stored), MoreDirsChanged: !slices.Equal(info.MoreDirs, l.stored.MoreDirs),
			Seq: l.seq, Rows: rows, Tasks: tasks,
		})
	}
	if err != nil {
		return err
	}
	l.seq, l.stored, l.files = l.seq+len(rows), info, files
	if len(rows) > 0 {
		l.lastAt = rows[len(rows)-1].At
	}
	return nil
}

// put stores a batch: in the database after those that were spilled, or else beside them.
func (l *Log) put(b batch) error {
	path, all := l.store.spillFile(l.id), append(slices.Clip(l.spilled), b)
	// The database refuses a subagent's session before it has the parent's.
	if parent := all[0].Parent; parent == "" || !isOnlySpilled(l.store.Files, parent) {
		err := l.store.writer.write(all)
		if err == nil && l.spilled != nil {
			l.spilled = nil
			_ = os.Remove(path) // if this fails, importing the file again changes little
		}
		if !sqlite.IsBusy(err) {
			return err
		}
	}
	if b.New || b.Touched || len(b.Rows) > 0 || len(b.Tasks) > 0 {
		if err := appendSpill(path, b); err != nil {
			return err
		}
		l.spilled = append(l.spilled, b)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.retrying = l.timer == nil
	l.flushIn(retryDelay)
	return nil
}

// findEnd positions a log that was just taken after what is on disk.
func (l *Log) findEnd(ctx context.Context) error {
	err := l.store.db.QueryRowContext(ctx, "SELECT seq + 1, at FROM events WHERE session = ? ORDER BY seq DESC LIMIT 1", l.id).Scan(&l.seq, &l.lastAt)
	if err != nil && !errors.Is(err, sql.ErrNoRows) {
		return fmt.Errorf("read session %s in %s: %w", l.id, l.store.dir, sqlite.Advise(err))
	}
	if l.spilled, err = readSpill(l.store.spillFile(l.id)); err != nil {
		return err
	}
	for _, b := range l.spilled {
		if end := b.Seq + len(b.Rows); end > l.seq && len(b.Rows) > 0 {
			l.seq, l.lastAt = end, b.Rows[len(b.Rows)-1].At
		}
	}
	return nil
}

// Records returns all that has been appended, also what is not on disk yet.
func (l *Log) Records(ctx context.Context) ([]session.Record, error) {
	l.writing.Lock()
	defer l.writing.Unlock()
	stored, err := l.store.Records(ctx, l.id)
	l.mu.Lock()
	defer l.mu.Unlock()
	return append(stored, l.records...), err
}

// joinDeltas makes one record of each run of text, and of unsealed reasoning. A long run makes several.
func joinDeltas(records []session.Record) []session.Record {
	var joined []session.Record
	for len(records) > 0 {
		first, n := records[0], 0
		var run strings.Builder
		for ; n < len(records) && run.Len() < maxBatchText && records[n].Event.Kind() == first.Event.Kind(); n++ {
			text, ok := delta(records[n].Event)
			if !ok {
				break
			}
			run.WriteString(text)
		}
		if _, isText := first.Event.(session.Text); isText {
			first.Event = session.Text{Text: run.String()}
		} else if n > 0 {
			first.Event = session.Reasoning{Text: run.String()}
		}
		joined, records = append(joined, first), records[max(n, 1):]
	}
	return joined
}

func delta(event session.Event) (string, bool) {
	switch e := event.(type) {
	case session.Text:
		return e.Text, true
	case session.Reasoning:
		return e.Text, e.Seal == nil
	}
	return "", false
}

// Leaving tells other processes that this one is about to release the session, so they should wait.
func (l *Log) Leaving() { l.held.announce(func(self *Holder) { self.Leaving = true }) }

// SetActivity tells other processes what the session is doing.
func (l *Log) SetActivity(activity string) {
	l.held.announce(func(self *Holder) { self.Activity = activity })
}

// Close flushes the log and frees the session for another writer.
func (l *Log) Close() error {
	defer l.abandon()
	return l.Flush()
}

func (l *Log) abandon() {
	l.writing.Lock()
	defer l.writing.Unlock()
	if !l.closed {
		l.held.release()
		l.closed = true
	}
}
