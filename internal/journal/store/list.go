package store

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/belay/belay/internal/paths"
	"github.com/belay/belay/internal/sqlite"
	"github.com/belay/belay/session"
)

const pageSize = 50

// List returns a page of the sessions that have a message, newest first, and the
// next page's cursor if there is one. An empty dir matches every folder, and any
// other matches that folder under each of its names.
func (s *Store) List(ctx context.Context, dir, cursor string) (page []session.Info, next string, err error) {
	before, id := int64(math.MaxInt64), ""
	if cursor != "" {
		var stamp string
		stamp, id, _ = strings.Cut(cursor, ".")
		if before, err = strconv.ParseInt(stamp, 36, 64); err != nil || id == "" {
			return nil, "", fmt.Errorf("%w: %q", ErrBadCursor, cursor)
		}
	}
	inDir, args, err := s.inDir(ctx, dir)
	if err != nil {
		return nil, "", err
	}
	where := "WHERE parent IS NULL" + inDir + " AND (updated, id) < (?, ?) AND " + hasMessage
	page, err = sqlite.Collect(ctx, s.db, scanInfo, selectInfo+where+" ORDER BY updated DESC, id DESC LIMIT ?", append(args, before, id, pageSize+1)...)
	if err != nil {
		return nil, "", fmt.Errorf("list the sessions in %s: %w", s.dir, err)
	}
	if len(page) > pageSize {
		page = page[:pageSize]
		last := page[pageSize-1]
		next = strconv.FormatInt(last.Updated.UnixNano(), 36) + "." + last.ID
	}
	return page, next, nil
}

// inDir returns the SQL condition, with a leading AND, that a session is in dir under any of its names. For "" there is none.
func (s *Store) inDir(ctx context.Context, dir string) (condition string, args []any, _ error) {
	if dir == "" {
		return "", nil, nil
	}
	aliases, err := s.aliases(ctx, dir)
	if err != nil {
		return "", nil, fmt.Errorf("list the projects in %s: %w", s.dir, err)
	}
	for _, name := range append(aliases, dir) {
		args = append(args, name)
	}
	return " AND dir IN (?" + strings.Repeat(", ?", len(aliases)) + ")", args, nil
}

// Unlisted returns the sessions that began while the database was locked, and that it does not have yet.
func (s *Store) Unlisted() (found []session.Info) {
	for _, id := range s.spilledIDs() {
		spilled, _ := readSpill(s.spillFile(id)) // Open has reported one that cannot be read
		if startsSession(spilled) && spilled[0].Parent == "" {
			found = append(found, spilled[len(spilled)-1].Info)
		}
	}
	return found
}

// selectDirs steps through the index from one folder to the next. DISTINCT would
// visit every session.
const selectDirs = `
WITH RECURSIVE dirs(name) AS (
	SELECT min(dir) FROM sessions WHERE parent IS NULL
	UNION ALL
	SELECT (SELECT min(dir) FROM sessions WHERE parent IS NULL AND dir > name) FROM dirs WHERE name IS NOT NULL
)
SELECT name FROM dirs WHERE name != ?`

// aliases returns the other names under which sessions have been opened in dir.
func (s *Store) aliases(ctx context.Context, dir string) ([]string, error) {
	others, err := sqlite.Strings(ctx, s.db, selectDirs, dir)
	return slices.DeleteFunc(others, func(other string) bool { return !paths.Same(dir, other) }), err
}

// StartingWith returns the first few IDs of listed sessions that start with prefix.
func (s *Store) StartingWith(ctx context.Context, prefix string) ([]string, error) {
	// No letter or digit of an ID comes after the tilde.
	ids, err := sqlite.Strings(ctx, s.db, "SELECT id FROM sessions WHERE id >= ?1 AND id < ?1 || '~' AND +parent IS NULL AND "+hasMessage+" ORDER BY id LIMIT 5", prefix)
	for _, info := range s.Unlisted() {
		if strings.HasPrefix(info.ID, prefix) && !slices.Contains(ids, info.ID) {
			ids = append(ids, info.ID)
		}
	}
	return ids, err
}
