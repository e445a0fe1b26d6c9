package store

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"os"

	"github.com/belay/belay/internal/atomicfile"
	"github.com/belay/belay/internal/fault"
)

// A process that is suspended in the middle of a write keeps the database locked. The
// others then spill their batches: each goes to a file of its session's, as a line of JSON,
// where it is as durable. Readers look there too, and the first write that succeeds takes
// them in. Until then, such a session is missing from [Store.List], or stale there.

// spillVersion rises with each change to a line that an older belay would misread.
// A line without a version is of version 1.
const spillVersion = 1

type spillLine struct {
	Version int `json:"version"`
	batch
}

func appendSpill(path string, b batch) error {
	data, err := json.Marshal(spillLine{spillVersion, b})
	if err != nil {
		return err
	}
	return atomicfile.AppendSynced(path, append([]byte("\n"), data...)) // the line before may be cut short
}

// readSpill skips a truncated line, whose write was never acknowledged. It returns nothing of a file in
// which a newer belay has written a line.
func readSpill(path string) (batches []batch, err error) {
	data, _ := os.ReadFile(path) // there is seldom one
	for line := range bytes.Lines(data) {
		if err := fault.CheckVersion(path, line, spillVersion); err != nil {
			return nil, err
		}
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
	return batches, nil
}

// checkSpills names the spill files that this belay cannot read.
func checkSpills(f Files) (err error) {
	for _, id := range f.spilledIDs() {
		_, refusal := readSpill(f.spillFile(id))
		err = errors.Join(err, refusal)
	}
	return err
}

// isOnlySpilled reports whether the database lacks a session that this process writes.
func isOnlySpilled(f Files, id string) bool {
	spilled, _ := readSpill(f.spillFile(id)) // it was read when the session was taken
	return startsSession(spilled)
}

// startsSession reports whether these are all that is stored of their session.
func startsSession(spilled []batch) bool { return len(spilled) > 0 && spilled[0].New }

// absorbSpills moves the spill files of exited processes into the database. A subagent's may have to wait
// for its parent's, and so for the next call.
func absorbSpills(ctx context.Context, s *Store) {
	for _, id := range s.spilledIDs() {
		if s.Held(id) || s.writer.lockedOut.Load() {
			continue
		}
		log, err := s.Take(ctx, id)
		if err == nil {
			err = log.Close()
		}
		if err != nil {
			slog.Debug("a session's spill stays for now", "session", id, "error", err)
		}
	}
}
