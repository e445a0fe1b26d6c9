package engine

import (
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/belay/belay/internal/conversation"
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
func (s *Session) reattach(ctx context.Context, opts OpenOptions) error {
	e := s.engine
	switch {
	case e.isClosed():
		return fault.ErrClosed
	case e.isSubagent(): // its frontend is the relay to its parent
		return fault.Invalid("session %s is a subagent at work for another session; resume that one", e.id)
	}
	return s.attach(ctx, opts, false)
}

// attach gives the session a frontend, and returns once that is up to date. first is
// set if the session was just read from the store.
func (s *Session) attach(ctx context.Context, opts OpenOptions, first bool) error {
	e := s.engine
	// The files come first: they name the secrets that a replay must hide.
	e.handover.Lock()
	changes := e.scope.Env.Watch(&e.registry.watcher)
	problems := e.loadScope(opts, first)
	front := opts.frontendFor(e.scope.Dir)
	front.Remote = e.registry.IsHost()
	var (
		added, replaced *frontend.Attachment
		stored          int
	)
	var recoverCalls func(*journal.Tx)
	if first {
		recoverCalls = e.prepareRecovery()
	}
	err := journal.Get(e.journal, func(tx *journal.Tx) error {
		if changes != nil {
			e.spawn(tx, func(life context.Context) { e.reloadOnChange(life, changes) })
		}
		if e.turns.Closed(tx) {
			return fault.ErrClosed
		}
		if opts.Replay {
			if err := tx.Commit(); err != nil && !first { // else only a warning can be missing
				return err
			}
			stored = e.journal.Log().Stored()
		}
		if front.Remote {
			e.turns.FollowUp(tx)
		}
		added, replaced = e.front.Attach(tx, front)
		e.greet(tx, added, opts, problems)
		if first {
			recoverCalls(tx)
			e.spawn(tx, e.publishActivity)
		}
		e.continueWork(tx, added, first)
		e.spawn(tx, e.hooks.sessionStart)
		return nil
	})
	e.handover.Unlock()
	if err != nil {
		return err
	}
	replacing, cancel := context.WithTimeout(ctx, replacedWait)
	defer cancel()
	replaced.Close(replacing)
	replaced.ShowReplaced()
	s.attachment = added
	past := newReplay(e, stored) // the feed has the rest
	added.Start(past.records(ctx))
	e.scope.Grants.WarnOfSandbox()
	e.scope.Servers.Start()
	added.CatchUp(ctx)
	err = past.err()
	if err != nil && front.Remote { // the caller will not leave a session that it has failed to open
		s.Leave(ctx)
	}
	return err
}

// loadScope reads the files and names the servers. It returns what to warn of.
func (e *engine) loadScope(opts OpenOptions, first bool) []string {
	problems, _ := e.scope.Env.Load()
	if opts.isElsewhere(e.scope.Dir) { // its folders and servers would open another project to the session
		for _, given := range opts.Servers {
			scope.HideSecrets(given)
		}
		if first {
			problems = append(problems, e.restoreMoreDirs()...)
		}
		e.scope.Servers.Keep()
		return problems
	}
	e.scope.SetMoreDirs(opts.MoreDirs)
	if err := e.store.SetMoreDirs(e.id, opts.MoreDirs); err != nil {
		problems = append(problems, "The list of sessions will not show this one's additional directories: "+err.Error())
	}
	e.scope.Servers.Replace(slices.Clone(opts.Servers))
	return problems
}

// restoreMoreDirs gives a session the further folders that it had last. It returns what to warn of.
func (e *engine) restoreMoreDirs() []string {
	dirs, err := e.store.MoreDirs(e.id)
	if err != nil {
		return []string{"The session is without its additional directories: " + err.Error()}
	}
	e.scope.SetMoreDirs(slices.DeleteFunc(dirs, paths.IsGone))
	return nil
}

// greet shows a new frontend where the session stands.
func (e *engine) greet(tx *journal.Tx, added *frontend.Attachment, opts OpenOptions, problems []string) {
	if !opts.Replay {
		added.ShowOnly(tx.State.Reprise()...)
	}
	e.calls.Greet(tx, added)
	e.turns.Greet(tx)
	for _, notice := range folderNotices(tx, e.scope.Dir, opts) {
		added.ShowOnly(session.Record{At: time.Now(), Event: notice})
	}
	conversation.SetSystem(tx, opts.System, opts.ReplaceSystem)
	for _, problem := range problems {
		tx.Warn(problem)
	}
}

// hostedSetting is "true" in the log of a session that a host was the last to open.
const hostedSetting = "hosted"

// continueWork carries on a turn that a host did not live to finish, and tells the
// frontend of work that it did not see begin or end. That is not logged: it holds
// for this load, and no longer.
func (e *engine) continueWork(tx *journal.Tx, added *frontend.Attachment, first bool) {
	work := e.turns
	isHosted, wasHosted := e.registry.IsHost(), tx.State.Settings[hostedSetting] == "true"
	tell := func(level session.Level, text string) {
		added.ShowOnly(session.Record{At: time.Now(), Event: session.Notice{Level: level, Text: text}})
	}
	const cutOff = "belay stopped in the middle of the last turn."
	switch {
	case !tx.State.CutOff:
	case first && isHosted && wasHosted && !turns.JustMoved(tx):
		if tx.State.Unfinished {
			tell(session.LevelWarning, cutOff+" It goes on now.")
		}
		work.CarryOn(tx)
	case work.AtWork(tx):
		tell(session.LevelWarning, cutOff)
	default:
		tell(session.LevelWarning, cutOff+" Write again to go on.")
	}
	if isHosted && work.AtWork(tx) && !work.Wakes(tx) {
		tell(session.LevelInfo, "belay is still working in this session. Your next message joins that work, and /stop ends it.")
	}
	if isHosted != wasHosted {
		tx.Record(session.Setting{Name: hostedSetting, Value: strconv.FormatBool(isHosted)})
	}
}

func (e *engine) reloadOnChange(life context.Context, changes <-chan struct{}) {
	for {
		select {
		case <-changes:
			if journal.Get(e.journal, e.front.Presence) != frontend.Absent { // else it reads them when it is resumed
				e.scope.Reload()
			}
		case <-life.Done():
			return
		}
	}
}
