package store

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"

	"github.com/belay/belay/internal/atomicfile"
	"github.com/belay/belay/session"
)

// A snapshot is the folds of a log's first records. It is only a cache: without one that
// fits, the whole log is read.
type snapshot struct {
	// Count is how many records it stands for, and LastAt the time of the last. That
	// detects a snapshot which no longer matches the log, as after a restore from a backup.
	Count  int             `json:"count"`
	LastAt int64           `json:"lastAt"`
	Folds  json.RawMessage `json:"folds"`
}

// SaveSnapshot stores the folds of all that has been appended. Nothing may be appended meanwhile.
func (l *Log) SaveSnapshot(folds json.RawMessage) error {
	if err := l.Flush(); err != nil {
		return err
	}
	l.writing.Lock()
	defer l.writing.Unlock()
	path := l.store.snapshotFile(l.id)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil || l.closed {
		return err
	}
	return atomicfile.WriteJSON(path, snapshot{l.seq, l.lastAt, folds})
}

// Snapshot returns the last folds that were saved and the records after them, if there are any that fit.
func (l *Log) Snapshot(ctx context.Context) (folds json.RawMessage, rest []session.Record, ok bool) {
	var saved snapshot
	data, err := os.ReadFile(l.store.snapshotFile(l.id))
	if err != nil || json.Unmarshal(data, &saved) != nil || saved.Count < 1 {
		return nil, nil, false
	}
	records, err := l.store.recordsFrom(ctx, l.id, saved.Count-1)
	if err != nil || len(records) == 0 || records[0].At.UnixNano() != saved.LastAt {
		return nil, nil, false
	}
	return saved.Folds, records[1:], true
}
