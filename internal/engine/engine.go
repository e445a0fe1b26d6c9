// Package engine owns a session at work, whether a user or another session has opened
// it. It wires the journal, the turns, the calls and the conversation together, and
// holds the loop of a turn.
package engine

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/internal/consent"
	"github.com/belay/belay/internal/conversation"
	"github.com/belay/belay/internal/engine/calls"
	"github.com/belay/belay/internal/engine/frontend"
	"github.com/belay/belay/internal/engine/scope"
	"github.com/belay/belay/internal/engine/turns"
	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/journal"
	"github.com/belay/belay/internal/journal/fold"
	"github.com/belay/belay/internal/journal/store"
	"github.com/belay/belay/internal/mcp"
	"github.com/belay/belay/internal/process/runner"
	"github.com/belay/belay/internal/sandbox"
	"github.com/belay/belay/internal/subagent"
	"github.com/belay/belay/internal/tools/coding"
	"github.com/belay/belay/internal/tools/lsp"
	"github.com/belay/belay/internal/undo"
	"github.com/belay/belay/session"
	"github.com/belay/belay/tool"
)

// Shared is what all the sessions of a process have in common.
type Shared struct {
	Store   *store.Store
	Runners *runner.Pool
	Live    *Live
	// LanguageServers serve every session that works on their project.
	LanguageServers *lsp.Pool
	// Tools are a program's own. One replaces belay's of its name.
	Tools []tool.Tool
	// Host is set if the sessions work on without their users.
	Host bool
	// sandbox is that of a subagent's parent.
	sandbox *sandbox.Session
	// parent is a subagent's.
	parent *Engine
	// serverConsent is that of a subagent's parent too.
	serverConsent *consent.LanguageServers
}

// An Engine is one open session. Each part is safe for concurrent use.
type Engine struct {
	ID           string
	Journal      *journal.Journal
	Front        *frontend.Slot
	Scope        *scope.Scope
	Turns        *turns.Turns
	Calls        *calls.Calls
	Tasks        *calls.Tasks
	Scheduler    *calls.Scheduler
	Conversation *conversation.Conversation
	Workspace    *coding.Workspace
	Project      *undo.Project
	Store        *store.Store
	// Handover is held while the frontend and its servers change together.
	Handover sync.Mutex

	folder      string // the session's own
	sandbox     *sandbox.Session
	ownsSandbox bool
	live        *Live
	hooks       *hooks
	consent     *consent.Asker
	subagents   *subagent.Subagents
	tools       []tool.Tool // belay's own and the program's
	resumable   []tool.Tool // those that may have stored handles
	pins        journal.Guarded[int]

	// life ends, with the cause tool.ErrDetached, when the session leaves this
	// process. work counts its goroutines, and gone is closed after the last.
	life context.Context
	end  context.CancelCauseFunc
	work sync.WaitGroup
	gone chan struct{}
	// endErr is what went wrong at the end. It is set before gone is closed.
	endErr error
}

// Open starts the session of a journal. It fills in opts' Dir,
// Journal, User and Sample. The session has no frontend, and follows no task yet.
func Open(shared Shared, j *journal.Journal, opts scope.Options) (*Engine, error) {
	return open(shared, j, func(e *Engine) *scope.Scope {
		opts.Dir, opts.Journal, opts.User = j.Log().Info().Dir, e.Journal, e.Front
		opts.Sample = func(ctx context.Context, r mcp.Sample) (mcp.Sampled, error) { return sample(ctx, e, r) }
		return scope.New(opts)
	})
}

func open(shared Shared, j *journal.Journal, within func(*Engine) *scope.Scope) (*Engine, error) {
	e := &Engine{ID: j.Log().Info().ID, Journal: j, Front: frontend.NewSlot(j), Store: shared.Store, live: shared.Live, gone: make(chan struct{})}
	e.life, e.end = context.WithCancelCause(context.Background())
	e.Scope = within(e)
	folder := shared.Store.Folder(e.ID)
	e.consent = consent.New(consent.Options{Journal: j, Front: e.Front, Grants: e.Scope.Grants, Policy: e.policy, ReadOnly: e.Scope.ReadOnly, Go: e.Go})
	if shared.sandbox == nil {
		e.ownsSandbox = true
		shared.sandbox = sandbox.New(sandbox.Options{
			Key: folder, Runners: shared.Runners, Allowed: e.consent.AllowsConnection, Ask: e.consent.Connection,
			Settings: func() config.Sandbox { return e.Scope.Settings().Sandbox },
		})
	}
	if shared.serverConsent == nil {
		shared.serverConsent = consent.NewLanguageServers(e.consent, shared.LanguageServers, func() { e.Turns.CancelModel() })
	}
	e.folder, e.sandbox, e.Project = folder, shared.sandbox, newProject(e, shared.parent)
	e.Workspace = coding.New(coding.Options{
		Host: workspaceHost{j, e.Scope, folder}, Dir: e.Scope.Dir, Folder: folder, Runners: shared.Runners, Sandbox: e.sandbox, Project: e.Project,
		Diagnose: diagnostics{servers: shared.LanguageServers, scope: e.Scope, consent: shared.serverConsent}.afterEdit,
	})
	shared.parent = e
	e.hooks = newHooks(e.life, &e.work, j, e.Scope, e.Workspace.Writer)
	e.subagents = subagent.New(subagent.Parent{
		Journal: j, Front: e.Front, Scope: e.Scope, Store: e.Store, Policy: e.policy, Model: e.chosenModel,
		OpenChild: func(opts subagent.ChildOptions) (subagent.Child, error) { return openChild(shared, opts) },
	})
	e.wireCalls()
	e.wireTurns(shared.Host)
	e.tools = e.ownTools(shared.Tools)
	if !shared.Live.add(e) {
		return nil, errors.Join(fault.ErrClosed, e.Detach(context.Background(), 0))
	}
	return e, nil
}

func (e *Engine) wireCalls() {
	e.Calls = calls.New(calls.Options{
		Journal: e.Journal, Front: e.Front, Life: e.life, Work: &e.work, Ended: e.Scope.Servers.CallEnded,
		Finish: func(ctx context.Context, call session.ToolCall, result tool.Result) tool.Result {
			return e.hooks.afterTool(ctx, call, e.Workspace.Cutter.Cut(call.ID, result))
		},
		Resume: e.resume, ToolsChanged: e.Scope.Servers.Changed,
	})
	e.Tasks = calls.NewTasks(e.Calls, e.Store)
	e.Scheduler = &calls.Scheduler{
		Calls: e.Calls, Admit: e.admit, Cut: e.Workspace.Cutter.Cut,
		YieldAfter: func() time.Duration { return e.Scope.Settings().Tasks.YieldAfter },
	}
	e.Journal.Update(func(tx *journal.Tx) {
		tx.Observe(func(tx *journal.Tx, _ session.Record, call *fold.OpenCall) {
			if call != nil {
				e.Scope.Servers.Track(call, tx.State.Call(call.ID) == nil)
			}
		})
	})
}

func (e *Engine) wireTurns(host bool) {
	e.Conversation = conversation.New(conversation.Options{
		Journal: e.Journal, Env: e.Scope.Env, Spent: e.Scope.ChargeParents,
		WaitsOut: func(provider string) bool { return host && e.Scope.HasAnswered(e.Journal, provider) },
		HasNews:  func(tx *journal.Tx) bool { return e.Turns.HasNews(tx) },
		Place: func() conversation.Place {
			return conversation.Place{Dir: e.Scope.Dir, MoreDirs: e.Scope.MoreDirs(), ForAgent: e.Scope.Depth() > 0}
		},
	})
	e.Turns = turns.New(turns.Options{
		Journal: e.Journal, Front: e.Front, Life: e.life, Work: &e.work,
		Policy:   func() config.TurnPolicy { return e.Scope.Settings().Tasks.Turn },
		Converse: (&loop{Engine: e}).run, EndCalls: e.Calls.EndForeground,
	})
}

// Go runs f on a goroutine that the session's end waits for. Once that has
// begun, it does nothing and reports false.
func (e *Engine) Go(tx *journal.Tx, f func(life context.Context)) bool {
	if e.Turns.Closed(tx) {
		return false
	}
	e.work.Go(func() { f(e.life) })
	return true
}

// RunStartHooks runs the sessionStart hooks that have not run yet.
func (e *Engine) RunStartHooks(ctx context.Context) { e.hooks.sessionStart(ctx) }

// HasSubagents reports whether any is at work.
func (e *Engine) HasSubagents() bool { return e.subagents.AnyRunning() }

// Gone is closed once the session has left this process.
func (e *Engine) Gone() <-chan struct{} { return e.gone }

// Detach frees the session and leaves its tasks running. An open turn gets grace to
// finish. When ctx ends, MCP servers that are still up are killed.
func (e *Engine) Detach(ctx context.Context, grace time.Duration) error {
	e.Journal.Log().Leaving()
	finishing, cancel := context.WithTimeout(ctx, grace)
	defer cancel()
	_ = e.Journal.Await(finishing, e.Turns.Idle)
	if journal.Get(e.Journal, e.Turns.Close) {
		return e.ShutDown(ctx)
	}
	<-e.gone
	return e.endErr
}

// lastCalls is how long calls get to store a handle that is on its way, or to
// tell their server of a cancellation, before the servers are stopped.
const lastCalls = time.Second

// ShutDown is called once, by the first to close the turns.
func (e *Engine) ShutDown(ctx context.Context) error {
	defer close(e.gone)
	defer e.live.remove(e)
	e.end(tool.ErrDetached)

	waiting, cancel := context.WithTimeout(ctx, lastCalls)
	defer cancel()
	_ = e.Journal.Await(waiting, func(tx *journal.Tx) bool { return e.Calls.NoneRunning(tx) && e.hooks.noneRunning(tx) })
	e.hooks.cancel()
	e.Scope.Close(ctx)
	e.work.Wait()
	if e.ownsSandbox {
		e.sandbox.Close()
	}
	e.Workspace.Shell.Sweep()
	e.Conversation.Close()

	dropped := journal.Get(e.Journal, func(tx *journal.Tx) *frontend.Attachment {
		dropped := e.Front.Drop(tx)
		for _, c := range tx.State.Calls() {
			// Most progress is never logged, and a replay must end on the newest.
			tx.Record(session.TaskStatus{Call: c.ID, Progress: c.Progress})
		}
		return dropped
	})
	e.endErr = e.Journal.Log().Close()
	dropped.Close(ctx)
	return e.endErr
}
