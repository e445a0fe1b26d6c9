package agent

import (
	"cmp"
	"context"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/internal/config/project"
	"github.com/belay/belay/internal/journal/fold"
	"github.com/belay/belay/internal/journal/store"
	"github.com/belay/belay/internal/mcp"
	"github.com/belay/belay/internal/model"
	"github.com/belay/belay/internal/panics"
	"github.com/belay/belay/internal/paths"
	"github.com/belay/belay/internal/tools/coding"
	"github.com/belay/belay/session"
	"github.com/belay/belay/tool"
)

// A Session is one conversation, open for writing. It is safe for concurrent use.
type Session struct {
	agent     *Agent
	id, dir   string
	root      string // dir without symbolic links
	store     *store.Store
	log       *store.Log
	servers   *mcp.Set
	workspace *coding.Workspace
	builtin   []tool.Tool
	parent    *Session // set for a subagent
	children  atomic.Int32
	// lent holds, by call ID, the servers on which subagents have tasks. Their
	// own state is out of reach, since a parent may not take a child's lock.
	lent sync.Map

	// starting guards started, the sessionStart hooks that have run.
	starting sync.Mutex
	started  []string

	// life ends, with the cause tool.ErrDetached, when the session leaves this
	// process. work counts its goroutines, and gone is closed after the last.
	life context.Context
	end  context.CancelCauseFunc
	work sync.WaitGroup
	gone chan struct{}
	// afterlife ends a moment after life, for hooks that only tell of something.
	afterlife context.Context
	bury      context.CancelFunc

	// mu guards all below. The two folds change only in fold, so the log, the
	// model and the frontend get the same events in the same order.
	mu      sync.Mutex
	state   fold.State
	history fold.History
	changed chan struct{} // closed and replaced to wake await
	front   *attachment   // nil while no one looks on
	closing bool          // no new work may start
	// attaching keeps a result from waking the model until the settings are read
	// and what a crash left open is ended.
	attaching bool

	turn         *Turn                        // the model's open turn
	turns        map[*Turn]bool               // that, and the commands that are running
	exclusive    *Turn                        // the command that prompts must wait for
	expanding    map[*context.CancelFunc]bool // the slash commands that wait for a server
	running      map[string]*call             // by call ID, until their goroutines end
	ticking      bool
	stirred      bool   // see react
	ended        Status // how the newest turn ended, until that is reported
	brake        brake  // the open turn's own; only a prompt resets it
	moreDirs     []string
	hooksRunning int
	listeners    []*listener
	warned       []string
	yielded      bool // a call has run in the background in this process

	settings    config.Settings
	settingsErr error
	files       project.Files
	sources     sources
	generation  int // counts the settings that were loaded
	discovering bool
	editors     []Server // the servers that the frontend named
	model       *model.Model
}

func newSession(a *Agent, db *store.Store, log *store.Log, records []session.Record, parent *Session) *Session {
	info := log.Info()
	s := &Session{
		agent: a, parent: parent, id: info.ID, dir: info.Dir, root: paths.Resolve(info.Dir), store: db, log: log,
		gone: make(chan struct{}), changed: make(chan struct{}),
		turns: map[*Turn]bool{}, expanding: map[*context.CancelFunc]bool{}, running: map[string]*call{}, settings: config.Defaults(),
	}
	s.workspace = &coding.Workspace{Host: host{s}, Dir: s.dir, Folder: db.Folder(s.id), Runners: &a.runners}
	s.life, s.end = context.WithCancelCause(context.Background())
	s.afterlife, s.bury = context.WithCancel(context.Background())
	s.servers = mcp.NewSet(mcp.Host{
		Dir: s.dir, MoreDirs: s.otherDirs, Dirs: a.dirs, Warn: s.warn, Changed: s.announce, Sample: s.sample,
		Timing: func() config.Tasks { return s.config().Tasks },
	})
	if parent != nil {
		s.servers = parent.servers
	}
	s.builtin = s.builtinTools()
	for _, r := range records {
		s.state.Apply(r)
		s.history.Apply(r.Event)
	}
	return s
}

func (s *Session) otherDirs() (dirs []string) {
	s.locked(func() { dirs = s.moreDirs })
	return dirs
}

// ID returns the name under which the session is stored.
func (s *Session) ID() string { return s.id }

// Done is closed once the session has left this process.
func (s *Session) Done() <-chan struct{} { return s.gone }

func (s *Session) locked(f func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f()
}

// record adds events to the log's next batch. It needs s.mu.
func (s *Session) record(events ...session.Event) {
	s.publish(s.append(events)...)
}

// commit is record for what must be on disk before anyone acts on it. If that
// fails, the events still count, and are written with the next batch that can
// be. It needs s.mu.
func (s *Session) commit(events ...session.Event) error {
	records := s.append(events)
	s.fold(records)
	err := s.log.Flush()
	s.show(records...)
	s.react()
	return err
}

func (s *Session) append(events []session.Event) []session.Record {
	records := make([]session.Record, len(events))
	for i, e := range events {
		records[i] = session.Record{At: time.Now(), Event: e}
		s.log.Append(records[i])
	}
	return records
}

// publish needs s.mu.
func (s *Session) publish(records ...session.Record) {
	s.fold(records)
	s.show(records...)
	s.react()
}

// fold advances the folds, and the store's copies of what lists show. It needs s.mu.
func (s *Session) fold(records []session.Record) {
	for _, r := range records {
		call := s.state.Call(fold.CallOf(r.Event)) // before a result closes it
		s.state.Apply(r)
		s.history.Apply(r.Event)
		if call != nil && (call.HasHandle() || call.Background) {
			s.list(call, r)
			s.noteLoan(call)
		}
		switch e := r.Event.(type) {
		case session.Text, session.Reasoning, session.Mark, session.TaskStatus:
			continue // no one waits for these
		case session.Prompt, session.Command:
			s.log.Touch(s.state.Title, r.At)
			s.stirred = true
		case session.StepEnd:
			s.turn.count(e.Usage)
		case session.SideRequest:
			cmp.Or(s.turn, s.exclusive).count(e.Usage)
		case session.Woken, session.Yielded, session.Question:
			s.stirred = true
		case session.ToolResult:
			s.stirred = s.stirred || call != nil && call.Background
			if call != nil {
				s.logCall(call, e.State, r.At)
			}
		}
		s.wake()
	}
}

func (s *Session) logCall(c *fold.OpenCall, state session.TaskState, ended time.Time) {
	var took time.Duration
	if !c.Started.IsZero() {
		took = ended.Sub(c.Started)
	}
	slog.Debug("tool call", "session", s.id, "call", c.ID, "tool", c.Name, "state", state, "ms", took.Milliseconds())
}

func (s *Session) show(records ...session.Record) {
	for _, l := range s.listeners {
		for _, r := range records {
			l.hear(r.Event)
		}
	}
	if s.front != nil && s.front.Show != nil {
		for _, r := range records {
			func() {
				defer panics.Catch(nil) // timers show events too, and there it would end the process
				s.front.Show(r)
			}()
		}
	}
}

// wake needs s.mu.
func (s *Session) wake() {
	close(s.changed)
	s.changed = make(chan struct{})
}

// await returns once ready, which runs under s.mu, returns true.
func (s *Session) await(ctx context.Context, ready func() bool) error {
	for {
		var changed chan struct{}
		s.locked(func() {
			if !ready() {
				changed = s.changed
			}
		})
		if changed == nil {
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// emit is record for a caller that does not hold s.mu.
func (s *Session) emit(event session.Event) {
	s.locked(func() { s.record(event) })
}

func (s *Session) warn(text string) {
	s.emit(session.Notice{Level: session.LevelWarning, Text: text})
}

// warnOnce needs s.mu.
func (s *Session) warnOnce(text string) {
	if !slices.Contains(s.warned, text) {
		s.warned = append(s.warned, text)
		s.record(session.Notice{Level: session.LevelWarning, Text: text})
	}
}

// announce tells the frontend that commands or options may have changed. It
// must not have s.mu.
func (s *Session) announce() {
	var front *attachment
	if s.locked(func() { front = s.front }); front != nil && front.Changed != nil {
		front.Changed()
	}
}
