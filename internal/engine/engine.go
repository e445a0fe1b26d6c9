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
	"github.com/belay/belay/internal/engine/command"
	"github.com/belay/belay/internal/engine/frontend"
	"github.com/belay/belay/internal/engine/goal"
	"github.com/belay/belay/internal/engine/scope"
	"github.com/belay/belay/internal/engine/turns"
	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/journal"
	"github.com/belay/belay/internal/journal/fold"
	"github.com/belay/belay/internal/journal/store"
	"github.com/belay/belay/internal/permission"
	"github.com/belay/belay/internal/sandbox"
	"github.com/belay/belay/internal/subagent"
	"github.com/belay/belay/internal/tools/coding"
	"github.com/belay/belay/internal/undo"
	"github.com/belay/belay/internal/worktree"
	"github.com/belay/belay/session"
	"github.com/belay/belay/tool"
)

// An engine is one open session. Each part is safe for concurrent use.
type engine struct {
	id       string
	registry *Registry
	parent   *engine // nil unless the session is a subagent
	store    *store.Store
	folder   string // the session's own, in the store
	// worktree is nil unless the session has one of its own.
	worktree *worktree.Tree

	journal      *journal.Journal
	front        *frontend.Slot
	scope        *scope.Scope
	consent      *consent.Asker
	turns        *turns.Turns
	calls        *calls.Calls
	tasks        *calls.Tasks
	scheduler    *calls.Scheduler
	conversation *conversation.Conversation
	goal         *goal.Runner
	reporter     reporter
	commands     *command.Session
	hooks        *hooks
	secrets      *secrets
	written      *writtenFiles
	subagents    *subagent.Subagents
	project      *undo.Project
	workspace    *coding.Workspace
	tools        toolSet

	// A subagent has its parent's sandbox, unless it has a worktree, and its parent's
	// answers about language servers.
	sandbox         *sandbox.Session
	languageServers *consent.LanguageServers

	// handover is held while the frontend and its servers change together.
	handover sync.Mutex
	// borrowers counts the operations without a frontend that keep the session open.
	borrowers journal.Guarded[int]
	git       journal.Guarded[gitState]

	// life ends, with the cause tool.ErrDetached, when the session leaves this
	// process. work counts its goroutines, and gone is closed after the last.
	life context.Context
	end  context.CancelCauseFunc
	work sync.WaitGroup
	gone chan struct{}
	// endErr is what went wrong at the end. It is set before gone is closed.
	endErr error
}

// newEngine returns an engine that needs a scope, and then a start.
func (reg *Registry) newEngine(db *store.Store, j *journal.Journal) *engine {
	id := j.Log().Info().ID
	e := &engine{id: id, registry: reg, store: db, folder: db.Folder(id), journal: j, front: frontend.NewSlot(j), gone: make(chan struct{})}
	e.life, e.end = context.WithCancelCause(context.Background())
	return e
}

// startEngine starts a user's session. It has no frontend, and follows no task yet.
func (reg *Registry) startEngine(db *store.Store, j *journal.Journal) (*engine, error) {
	tree, err := treeOf(j)
	if err != nil {
		return nil, errors.Join(err, j.Log().Close())
	}
	e := reg.newEngine(db, j)
	var within permission.Worktree
	if tree != nil {
		e.worktree, within = tree, permission.Worktree{Root: tree.Root, Origin: tree.Origin}
	}
	e.scope = scope.New(scope.Options{
		Dirs: reg.dirs, Dir: j.Log().Info().Dir, Worktree: within, Journal: j, User: e.front, Mode: reg.mode,
		Override: reg.opts.override, Reserved: command.Reserved(), Embedded: reg.opts.Servers, Sample: e.sample,
	})
	return e, e.start()
}

// start wires the parts together, and adds the session to the registry.
func (e *engine) start() error {
	e.consent = consent.New(consent.Options{
		Journal: e.journal, Front: e.front, Grants: e.scope.Grants, Policy: e.policy, ReadOnly: e.scope.ReadOnly, Go: e.spawn,
	})
	e.secrets = &secrets{scope: e.scope}
	e.wireWorkspace()
	e.written = &writtenFiles{journal: e.journal, docs: e.project.Documents, dir: e.scope.Dir, folders: e.scope.Folders}
	e.hooks = newHooks(e.life, &e.work, e.journal, e.scope, e.workspace.Writer, e.secrets, e.written)
	e.subagents = subagent.New(subagent.Parent{
		Journal: e.journal, Front: e.front, Scope: e.scope, Store: e.store, Policy: e.policy, Model: e.chosenModel, OpenChild: e.openChild,
	})
	e.wireCalls()
	e.wireTurns()
	e.wireGoal()
	e.wireTools()
	e.commands = &command.Session{
		ID: e.id, Journal: e.journal, Store: e.store, Scope: e.scope, Turns: e.turns, Tasks: e.tasks, Scheduler: e.scheduler,
		Conversation: e.conversation, Undoer: e.project.Undoer, Goal: e.goal, Report: e.reporter.report,
		Prepare: e.prepareTurn, Tools: e.tools.all, Toolbox: e.tools.toolbox, CancelAll: e.cancelAll,
	}
	if e.worktree != nil {
		e.journal.Update(func(tx *journal.Tx) { tx.Observe(e.noteSetup) })
	}
	if !e.registry.live.add(e) {
		return errors.Join(fault.ErrClosed, e.detach(context.Background(), 0))
	}
	return nil
}

func (e *engine) wireCalls() {
	e.calls = calls.New(calls.Options{
		Journal: e.journal, Front: e.front, Life: e.life, Work: &e.work, Ended: e.scope.Servers.CallEnded,
		Finish: func(ctx context.Context, call session.ToolCall, result tool.Result) tool.Result {
			e.secrets.aroundCall(call, session.TextOf(result.Content))
			return e.hooks.afterTool(ctx, call, e.workspace.Cutter.Cut(call.ID, result))
		},
		BeforeOutput: func() {
			e.secrets.refreshAll()
			e.sandbox.SyncPorts()
		},
		Resume: e.tools.resume, ToolsChanged: e.scope.Servers.Changed,
	})
	e.tasks = calls.NewTasks(e.calls, e.store)
	e.scheduler = &calls.Scheduler{
		Calls: e.calls, Admit: e.admit, Cut: e.workspace.Cutter.Cut,
		YieldAfter: func() time.Duration { return e.scope.Settings().Tasks.YieldAfter },
	}
	e.journal.Update(func(tx *journal.Tx) {
		tx.Observe(func(tx *journal.Tx, _ session.Record, call *fold.OpenCall) {
			if call != nil {
				e.scope.Servers.Track(call, tx.State.Call(call.ID) == nil)
			}
		})
	})
}

func (e *engine) wireTurns() {
	drafts := &calls.Drafts{Journal: e.journal, Front: e.front}
	e.conversation = conversation.New(conversation.Options{
		Journal: e.journal, Env: e.scope.Env, Folder: e.folder, Spent: e.scope.ChargeParents, Drafting: drafts.Update,
		MayPay:             func() bool { return !e.scope.Budget().IsSpent() },
		WaitsThroughOutage: func(provider string) bool { return e.registry.IsHost() && e.scope.HasAnswered(e.journal, provider) },
		IsUnwatched:        func() bool { return !e.scope.User.HasPerson() },
		HasUnread:          func(tx *journal.Tx) bool { return e.turns.HasNews(tx) },
		Workspace: func() conversation.Workspace {
			return conversation.Workspace{Dir: e.scope.Dir, MoreDirs: e.scope.MoreDirs(), ForAgent: e.isSubagent()}
		},
	})
	e.turns = turns.New(turns.Options{
		Journal: e.journal, Front: e.front, Life: e.life, Work: &e.work,
		Policy:   func() config.TurnPolicy { return e.scope.Settings().Tasks.Turn },
		RunModel: (&loop{engine: e, drafts: drafts, limits: newStepLimits(e.journal, e.scope, e.hooks, e.chosenModel)}).run, EndCalls: e.calls.EndForeground,
	})
}

func (e *engine) wireGoal() {
	e.reporter = reporter{journal: e.journal, tasks: e.tasks, undoer: e.project.Undoer, dir: e.scope.Dir}
	e.goal = goal.NewRunner(goal.Options{
		Journal: e.journal, Turns: e.turns, Calls: e.calls, Changes: e.reporter.changesSince, Report: e.reporter.report,
		RunCheck: func(t *turns.Turn, check string) {
			e.scheduler.Run(t, e.tools.all(), []session.ToolCall{usersCommand(check, session.ForCheck)})
		},
	})
}

// usersCommand returns a call that needs no consent, since the user has given the command.
func usersCommand(line string, purpose session.Purpose) session.ToolCall {
	call := command.ShellCall(line, 0)
	call.Direct, call.Purpose = true, purpose
	return call
}

// spawn runs f on a goroutine that the session's end waits for. Once that has
// begun, it does nothing and reports false.
func (e *engine) spawn(tx *journal.Tx, f func(life context.Context)) bool {
	if e.turns.Closed(tx) {
		return false
	}
	e.work.Go(func() { f(e.life) })
	return true
}

func (e *engine) isSubagent() bool { return e.parent != nil }

func (e *engine) isClosed() bool { return journal.Get(e.journal, e.turns.Closed) }
