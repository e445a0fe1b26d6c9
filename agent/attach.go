package agent

import (
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/internal/conversation"
	"github.com/belay/belay/internal/engine"
	"github.com/belay/belay/internal/engine/frontend"
	"github.com/belay/belay/internal/engine/scope"
	"github.com/belay/belay/internal/engine/turns"
	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/journal"
	"github.com/belay/belay/internal/paths"
	"github.com/belay/belay/session"
)

// replacedWait is how long a frontend that is replaced gets to be shown the rest.
const replacedWait = time.Second

// reattach moves an open session to another frontend.
func (s *Session) reattach(ctx context.Context, opts SessionOptions) error {
	e := s.engine
	switch {
	case journal.Get(e.Journal, e.Turns.Closed):
		return ErrClosed
	case e.Scope.Depth() > 0: // its frontend is the line to its parent
		return fault.Invalid("session %s is a subagent at work for another session; resume that one", e.ID)
	}
	return s.attach(ctx, opts, false)
}

// attach gives the session a frontend, and returns once that is up to date. first is
// set if the session was just read from the store.
func (s *Session) attach(ctx context.Context, opts SessionOptions, first bool) error {
	e := s.engine
	// The files come first: they name the secrets that a replay must hide.
	e.Handover.Lock()
	changes := e.Scope.Env.Watch(s.watcher)
	problems := loadSurroundings(e, opts, first)
	front := opts.frontendFor(e.Scope.Dir).internal()
	var (
		added, replaced *frontend.Attachment
		stored          int
	)
	var recoverCalls func(*journal.Tx)
	if first {
		recoverCalls = e.Recover()
	}
	err := journal.Get(e.Journal, func(tx *journal.Tx) error {
		if changes != nil {
			e.Go(tx, func(life context.Context) { reloadOnChange(life, e, changes) })
		}
		if e.Turns.Closed(tx) {
			return ErrClosed
		}
		if opts.Replay {
			if err := tx.Commit(); err != nil && !first { // else only a warning can be missing
				return err
			}
			stored = e.Journal.Log().Stored()
		}
		if front.Unreliable = s.hosted; s.hosted {
			e.Turns.KeepGoing(tx)
		}
		added, replaced = e.Front.Attach(tx, front)
		greet(tx, e, added, opts, problems)
		if first {
			recoverCalls(tx)
			e.Go(tx, e.Publicize)
		}
		s.takeUpWork(tx, added, first)
		e.Go(tx, e.RunStartHooks)
		return nil
	})
	e.Handover.Unlock()
	if err != nil {
		return err
	}
	replacing, cancel := context.WithTimeout(ctx, replacedWait)
	defer cancel()
	replaced.Close(replacing)
	replaced.ShowReplaced()
	s.front = added
	past := newReplay(e, stored) // the feed has the rest
	added.Start(past.records(ctx))
	e.Scope.Grants.WarnOfSandbox()
	e.Scope.Servers.Start()
	added.CatchUp(ctx)
	err = past.err()
	if err != nil && s.hosted { // the caller will not leave a session that it has failed to open
		s.Leave(ctx)
	}
	return err
}

// loadSurroundings reads the files and names the servers. It returns what to warn of.
func loadSurroundings(e *engine.Engine, opts SessionOptions, first bool) []string {
	problems, _ := e.Scope.Env.Load()
	if opts.isElsewhere(e.Scope.Dir) { // its folders and servers would open another project to the session
		for _, given := range opts.Servers {
			scope.HideSecrets(given.internal())
		}
		if first {
			problems = append(problems, restoreMoreDirs(e)...)
		}
		e.Scope.Servers.Keep()
		return problems
	}
	e.Scope.SetMoreDirs(opts.MoreDirs)
	if err := e.Store.SetMoreDirs(e.ID, opts.MoreDirs); err != nil {
		problems = append(problems, "The list of sessions will not show this one's additional directories: "+err.Error())
	}
	var servers []config.Server
	for _, given := range opts.Servers {
		servers = append(servers, given.internal())
	}
	e.Scope.Servers.Replace(servers)
	return problems
}

// restoreMoreDirs gives a session the further folders that it had last. It returns what to warn of.
func restoreMoreDirs(e *engine.Engine) []string {
	dirs, err := e.Store.MoreDirs(e.ID)
	if err != nil {
		return []string{"The session is without its additional directories: " + err.Error()}
	}
	e.Scope.SetMoreDirs(slices.DeleteFunc(dirs, paths.IsGone))
	return nil
}

// greet shows a new frontend where the session stands.
func greet(tx *journal.Tx, e *engine.Engine, added *frontend.Attachment, opts SessionOptions, problems []string) {
	if !opts.Replay {
		added.ShowOnly(tx.State.Reprise()...)
	}
	e.Calls.Greet(tx, added)
	e.Turns.Greet(tx)
	for _, notice := range folderNotices(tx, e.Scope.Dir, opts) {
		added.ShowOnly(session.Record{At: time.Now(), Event: notice})
	}
	conversation.SetSystem(tx, opts.System, opts.ReplaceSystem)
	for _, problem := range problems {
		tx.Warn(problem)
	}
}

// hostedSetting is "true" in the log of a session that a host was the last to open.
const hostedSetting = "hosted"

// takeUpWork carries on a turn that a host did not live to finish, and tells the
// frontend of work that it did not see begin or end. That is not logged: it holds
// for this load, and no longer.
func (s *Session) takeUpWork(tx *journal.Tx, added *frontend.Attachment, first bool) {
	work, wasHosted := s.engine.Turns, tx.State.Settings[hostedSetting] == "true"
	tell := func(level session.Level, text string) {
		added.ShowOnly(session.Record{At: time.Now(), Event: session.Notice{Level: level, Text: text}})
	}
	const cutOff = "belay stopped in the middle of the last turn."
	switch {
	case !tx.State.CutOff:
	case first && s.hosted && wasHosted && !turns.JustMoved(tx):
		if tx.State.Unfinished {
			tell(session.LevelWarning, cutOff+" It goes on now.")
		}
		work.CarryOn(tx)
	case work.AtWork(tx):
		tell(session.LevelWarning, cutOff)
	default:
		tell(session.LevelWarning, cutOff+" Write again to go on.")
	}
	if s.hosted && work.AtWork(tx) && !work.Wakes(tx) {
		tell(session.LevelInfo, "belay is still working in this session. Your next message joins that work, and /stop ends it.")
	}
	if s.hosted != wasHosted {
		tx.Record(session.Setting{Name: hostedSetting, Value: strconv.FormatBool(s.hosted)})
	}
}

func reloadOnChange(life context.Context, e *engine.Engine, changes <-chan struct{}) {
	for {
		select {
		case <-changes:
			if journal.Get(e.Journal, e.Front.Wanted) { // else it reads them when it is resumed
				e.Scope.Reload()
			}
		case <-life.Done():
			return
		}
	}
}
