package engine

import (
	"context"
	"fmt"
	"io/fs"
	"path/filepath"

	"github.com/belay/belay/internal/engine/frontend"
	"github.com/belay/belay/internal/engine/turns"
	"github.com/belay/belay/internal/journal"
	"github.com/belay/belay/internal/paths"
	"github.com/belay/belay/session"
)

// An editor may list the sessions of all projects, and resume any of them with the folder
// of its window. So a frontend's folder need not be the session's.

// isElsewhere reports whether the frontend's folder is another than dir, under any name.
func (o *OpenOptions) isElsewhere(dir string) bool {
	return o.Dir != "" && o.Dir != dir && !paths.Same(o.Dir, dir)
}

// folderNotices returns what a new frontend must be told of the session's folder, dir.
func folderNotices(tx *journal.Tx, dir string, opts OpenOptions) (notices []session.Notice) {
	if turns.JustMoved(tx) {
		text := fmt.Sprintf("This session's folder %s has gone, so it has moved to %s. "+
			"What you allowed in the old folder no longer holds, and no work goes on until you write.", tx.State.Settings[turns.MovedSetting], dir)
		notices = append(notices, session.Notice{Level: session.LevelWarning, Text: text})
	}
	if !opts.isElsewhere(dir) {
		return notices
	}
	text := fmt.Sprintf("This session stays in its own folder, %s, and does not work in %s. To work there, start a new session.", dir, opts.Dir)
	if len(opts.MoreDirs) > 0 || len(opts.Servers) > 0 {
		text += " The additional directories and MCP servers that came with that folder are not used."
	}
	return append(notices, session.Notice{Level: session.LevelWarning, Text: text})
}

// frontendFor returns the frontend for a session in dir. An editor in another folder is
// asked only for the files that it has, and by its own names for them.
func (o *OpenOptions) frontendFor(dir string) frontend.Frontend {
	front := o.Frontend
	if o.Dir == "" || o.Dir == dir {
		return front
	}
	folders := append([]string{o.Dir}, o.MoreDirs...)
	if read := front.ReadFile; read != nil {
		front.ReadFile = func(ctx context.Context, path string) (string, error) {
			name, err := nameWithin(folders, path)
			if err != nil {
				return "", err
			}
			return read(ctx, name)
		}
	}
	if write := front.WriteFile; write != nil {
		front.WriteFile = func(ctx context.Context, path, text string) error {
			name, err := nameWithin(folders, path)
			if err != nil {
				return err
			}
			return write(ctx, name, text)
		}
	}
	return front
}

// nameWithin returns the name that a file has below one of the folders, or [fs.ErrNotExist].
func nameWithin(folders []string, path string) (string, error) {
	if _, found := paths.Containing(folders, path); found {
		return path, nil
	}
	for _, folder := range folders {
		if below, err := filepath.Rel(paths.Resolve(folder), paths.Resolve(path)); err == nil && filepath.IsLocal(below) {
			return filepath.Join(folder, below), nil
		}
	}
	return "", fs.ErrNotExist
}
