// Package coding owns the tools that work on the project: reading, editing,
// searching and running commands. Package undo makes their changes.
package coding

import (
	"context"
	"embed"
	"time"

	"github.com/belay/belay/internal/permission"
	"github.com/belay/belay/internal/process/runner"
	"github.com/belay/belay/internal/sandbox"
	"github.com/belay/belay/internal/undo"
	"github.com/belay/belay/session"
	"github.com/belay/belay/tool"
)

// A Session is the one that the tools work for.
type Session interface {
	Policy() permission.Policy
	// Record logs an event.
	Record(session.Event)
	// Seen returns the digest of a file as the model last saw it, if it has.
	Seen(path string) string
	// ResultStored reports whether a call has a result that is on disk.
	ResultStored(call string) bool
	// WarnOnce tells the user of something, unless it has done so before.
	WarnOnce(text string)
	// Go runs f on a goroutine that ends with the session.
	Go(f func(life context.Context))
	// Silence is how long a command may print nothing. Zero is for ever.
	Silence() time.Duration
}

// A Change is a file's text before a call and after it. Path is absolute. Before is
// empty for a new file, and After for a deleted one.
type Change struct {
	Path, Before, After string
	Deleted             bool
}

// Options are what a session's tools work with.
type Options struct {
	Session Session
	// Dir is where relative paths start and commands run.
	Dir string
	// Folder is the session's own, for output that is too long to be a result.
	Folder  string
	Runners *runner.Pool
	Sandbox *sandbox.Session
	Project *undo.Project
	// Diagnose returns what the model should know of files that a call has just changed, or "".
	Diagnose func(ctx context.Context, call tool.Call, changes []Change) string
}

// A Workspace is the parts that make one session's tools.
type Workspace struct {
	Writer *Writer
	Shell  *Shell
	Cutter Cutter

	reader   reader
	searcher searcher
}

// New wires the parts together.
func New(opts Options) *Workspace {
	names := locator{dir: opts.Dir, policy: opts.Session.Policy, sandbox: opts.Sandbox}
	docs := opts.Project.Documents
	return &Workspace{
		Writer: &Writer{session: opts.Session, names: names, docs: docs, edits: opts.Project.Edits, diagnose: opts.Diagnose},
		Shell: &Shell{
			session: opts.Session, dir: opts.Dir, folder: opts.Folder, runners: opts.Runners, sandbox: opts.Sandbox,
			changes: opts.Project.Commands, runs: &runFolders{folder: opts.Folder, stored: opts.Session.ResultStored},
		},
		Cutter:   Cutter{folder: opts.Folder},
		reader:   reader{session: opts.Session, names: names, docs: docs},
		searcher: searcher{names: names},
	}
}

// Tools returns the tools.
func (w *Workspace) Tools() []tool.Tool {
	return []tool.Tool{
		w.reader.tool(), w.Writer.editTool(), w.Writer.patchTool(), w.Writer.writeTool(),
		w.searcher.grepTool(), w.searcher.globTool(), w.Shell.tool(),
	}
}

//go:embed tools/*.md
var descriptions embed.FS

func description(name string) string {
	text, err := descriptions.ReadFile("tools/" + name + ".md")
	if err != nil {
		panic(err) // a test builds every tool
	}
	return string(text)
}
