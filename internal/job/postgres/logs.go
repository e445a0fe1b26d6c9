package postgres

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/belay/belay/internal/plaintext"
	"github.com/belay/belay/internal/process/runner"
)

// chunkSize is the most of a log that is in one row, and so in memory for one reader.
const chunkSize = 256 << 10

// logs keeps commands' output in the database, where every server can read it.
type logs struct {
	db     database
	folder string
}

func (l *logs) RunFolder(id string) string { return filepath.Join(l.folder, id) }

// ShareLog shares the tail of an output that is too long for a log only once the command has ended.
func (l *logs) ShareLog(ctx context.Context, id string, status runner.Status, from int64) (int64, error) {
	output := runner.Attach(l.RunFolder(id)).OpenOutput(status, runner.MaxLog)
	defer output.Close()
	end := output.Size()
	if status.Exit == nil {
		end = output.Unbroken
	}
	source := io.NewSectionReader(output, from, max(end-from, 0))
	for chunk := make([]byte, chunkSize); ; {
		n, _ := io.ReadFull(source, chunk) // the last one is short
		if n == 0 {
			return from, nil
		}
		// After a restart the chunks start anew, and may overlap the earlier ones.
		if err := l.db.exec(ctx, `INSERT INTO belay.logs AS l SELECT id, $2, $3 FROM belay.tasks WHERE id = $1
			ON CONFLICT (task, start) DO UPDATE SET data = $3 WHERE length(l.data) < length($3)`, id, from, chunk[:n]); err != nil {
			return from, err
		}
		from += int64(n)
	}
}

func (l *logs) OpenLog(ctx context.Context, id string) (io.ReadCloser, error) {
	first, err := l.read(ctx, id, 0) // so that an outage is known before the first byte is sent
	offset := int64(len(first))
	rest := plaintext.NewChunkReader(func() ([]byte, error) {
		data, err := l.read(ctx, id, offset)
		offset += int64(len(data))
		if len(data) == 0 {
			return nil, cmp.Or(err, io.EOF)
		}
		return data, err
	})
	return io.NopCloser(io.MultiReader(bytes.NewReader(first), rest)), err
}

// read returns the next part of a log from an offset, and nothing at its end.
func (l *logs) read(ctx context.Context, id string, offset int64) (data []byte, err error) {
	rows, err := collect(ctx, l.db, pgx.RowToStructByPos[chunk], `SELECT start, data FROM belay.logs
		WHERE task = $1 AND start > $2::bigint - $3 AND start < $2::bigint + $3 AND start + length(data) > $2 ORDER BY start`, id, offset, chunkSize)
	for _, c := range rows {
		if have := offset + int64(len(data)) - c.Start; have >= 0 && have < int64(len(c.Data)) {
			data = append(data, c.Data[have:]...)
		}
	}
	return data, err
}

type chunk struct {
	Start int64
	Data  []byte
}

// removeUnowned removes the folders of tasks that no machine holds a worker for, as when they expired
// while this machine was offline. That stops their commands too.
func (l *logs) removeUnowned(ctx context.Context) error {
	entries, _ := os.ReadDir(l.folder) // there may be none
	var ids []string
	for _, entry := range entries {
		ids = append(ids, entry.Name())
	}
	owned, err := collect(ctx, l.db, pgx.RowTo[string], "SELECT id FROM belay.tasks WHERE id = ANY($1) AND machine IS NOT NULL", ids)
	for _, id := range ids {
		if err == nil && !slices.Contains(owned, id) {
			err = os.RemoveAll(l.RunFolder(id))
		}
	}
	return err
}
