// Package coding owns the tools that work on the project: reading, editing,
// searching and running commands, and taking edits back.
package coding

import (
	"context"
	"embed"
	"path/filepath"
	"sync"
	"time"

	"github.com/belay/belay/internal/isolation"
	"github.com/belay/belay/internal/paths"
	"github.com/belay/belay/internal/permission"
	"github.com/belay/belay/internal/process/runner"
	"github.com/belay/belay/session"
	"github.com/belay/belay/tool"
)

// A Host is the session that the tools work for.
type Host interface {
	Policy() permission.Policy
	Editor() Editor
	// Record logs an event, and Commit puts it on disk too.
	Record(session.Event)
	Commit(session.Event) error
	// Seen returns the digest of a file as the model last saw it, if it has.
	Seen(path string) string
	// ResultStored reports whether a call has a result that is on disk.
	ResultStored(call string) bool
	// WarnOnce tells the user of something, unless it has done so before.
	WarnOnce(text string)
	// Silence is how long a command may print nothing. Zero is for ever.
	Silence() time.Duration
}

// An Editor holds text that may not be on disk yet. Either function may be nil.
// Both fail with [io/fs.ErrNotExist] for a file that the editor does not have.
type Editor struct {
	Read  func(ctx context.Context, path string) (string, error)
	Write func(ctx context.Context, path, text string) error
}

// A Workspace is one session's tools and what they remember.
type Workspace struct {
	Host Host
	// Dir is where relative paths start and commands run.
	Dir string
	// Folder is the session's own, for output that is too long to be a result.
	Folder  string
	Runners *runner.Pool
	Sandbox *isolation.Session

	buffers buffers

	mu    sync.Mutex
	spent []string // the calls whose run folders hold nothing worth keeping
}

// Tools returns the tools.
func (w *Workspace) Tools() []tool.Tool {
	return []tool.Tool{w.readTool(), w.editTool(), w.writeTool(), w.grepTool(), w.globTool(), w.shellTool()}
}

//go:embed tools/*.md
var pages embed.FS

func page(name string) string {
	text, err := pages.ReadFile("tools/" + name + ".md")
	if err != nil {
		panic(err) // a test builds every tool
	}
	return string(text)
}

// locate returns the absolute path that the model means. Permissions, hooks and
// titles all start from it, so none of them sees a file:// address.
func (w *Workspace) locate(path string) string {
	if file, ok := paths.ParseFileURI(path); ok {
		path = file.Path
	}
	return filepath.Clean(paths.From(w.Dir, path))
}

// short returns a path as the user would name it.
func (w *Workspace) short(path string) string {
	if rel, err := filepath.Rel(w.Dir, path); err == nil && filepath.IsLocal(rel) {
		return rel
	}
	return path
}

func (w *Workspace) display(verb string, activity session.Activity, path string, line int) session.Display {
	path = w.locate(path)
	return session.Display{Title: verb + " " + w.short(path), Activity: activity, Locations: []session.Location{{Path: path, Line: max(line, 0)}}}
}
