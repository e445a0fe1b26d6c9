package store

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
)

// A process that is suspended in the middle of a write keeps the database locked. The
// others then spill their batches: each goes to a file of its session's, as a line of JSON,
// where it is as durable. Readers look there too, and the first write that succeeds takes
// them in. Until then, such a session is missing from the list of sessions, or stale there.

func appendSpill(path string, b batch) error {
	data, err := json.Marshal(b)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(append([]byte("\n"), data...)) // the line before may be cut short
	return errors.Join(err, file.Sync(), file.Close())
}

// readSpill passes over a line that is cut short, which no one was told was on disk.
func readSpill(path string) (batches []batch) {
	data, _ := os.ReadFile(path) // there is seldom one
	for line := range bytes.Lines(data) {
		var b batch
		if json.Unmarshal(line, &b) != nil {
			continue
		}
		// A batch whose sync failed was tried again, with more in it.
		if n := len(batches); n > 0 && b.Seq < batches[n-1].Seq+len(batches[n-1].Rows) {
			batches = batches[:n-1]
		}
		batches = append(batches, b)
	}
	return batches
}

// startsSession reports whether these are all that is stored of their session.
func startsSession(spilled []batch) bool { return len(spilled) > 0 && spilled[0].New }

// absorbSpills takes in what processes that have gone have left. A subagent's may have
// to wait for its parent's, and so for the next time.
func absorbSpills(ctx context.Context, s *Store) {
	for _, id := range s.spilledIDs() {
		if s.Held(id) || s.writer.lockedOut.Load() {
			continue
		}
		log, err := s.Take(ctx, id, "")
		if err == nil {
			err = log.Close()
		}
		if err != nil {
			slog.Debug("a session's spill stays for now", "session", id, "error", err)
		}
	}
}
