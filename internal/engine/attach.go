package engine

import (
	"context"
	"slices"
	"time"

	"github.com/belay/belay/internal/conversation"
	"github.com/belay/belay/internal/engine/frontend"
	"github.com/belay/belay/internal/engine/scope"
	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/journal"
	"github.com/belay/belay/internal/paths"
	"github.com/belay/belay/session"
)

// reattach gives an open session another frontend.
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
	swap, err := e.swapFrontend(opts, first)
	if err != nil {
		return err
	}
	if opts.attached != nil {
		opts.attached()
	}
	frontend.Dismiss(ctx, swap.replaced)
	s.attachment = swap.added
	past := newReplay(e, swap.replayCount) // the feed has the rest
	swap.added.Start(past.records(ctx))
	e.scope.Grants.WarnOfSandbox()
	e.scope.Servers.Start()
	swap.added.CatchUp(ctx)
	err = past.err()
	if err != nil && swap.added.Remote { // the caller will not leave a session that it has failed to open
		s.Leave(ctx)
	}
	return err
}

// A frontendSwap is a change of frontend that neither of the two has seen yet.
type frontendSwap struct {
	added    *frontend.Attachment
	replaced []*frontend.Attachment
	// replayCount is how many stored records the new frontend is to be shown first.
	replayCount int
}

// swapFrontend adds a frontend, with the folders and servers that come with it. Outside a host it
// replaces the one before.
func (e *engine) swapFrontend(opts OpenOptions, first bool) (swap frontendSwap, err error) {
	e.handover.Lock()
	defer e.handover.Unlock()
	// The files come first: they name the secrets that a replay must hide.
	changes := e.scope.Env.Watch(&e.registry.watcher)
	replaced, others := e.sortFrontends(opts)
	problems := e.loadScope(opts, first, others > 0)
	front := opts.frontendFor(e.scope.UserDir)
	front.Remote = e.registry.IsHost()
	var recoverCalls func(*journal.Tx)
	if first {
		recoverCalls = e.prepareRecovery()
	}
	err = journal.Get(e.journal, func(tx *journal.Tx) error {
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
			swap.replayCount = e.journal.Log().Stored()
		}
		if front.Remote {
			e.turns.KeepWakingOnResults(tx)
		}
		e.front.Drop(tx, frontend.Absent, replaced...)
		swap.added, swap.replaced = e.front.Attach(tx, front), replaced
		e.showState(tx, swap.added, opts, problems)
		if first {
			recoverCalls(tx)
			e.spawn(tx, e.publishActivity)
		}
		e.continueWork(tx, swap.added, first, opts.Continue)
		e.spawn(tx, e.hooks.sessionStart)
		return nil
	})
	return swap, err
}

// sortFrontends returns those that a new one replaces, and how many others stay.
func (e *engine) sortFrontends(opts OpenOptions) (replaced []*frontend.Attachment, others int) {
	for _, a := range journal.Get(e.journal, e.front.All) {
		if a.Remote && (opts.Previous == nil || opts.Previous.attachment != a) {
			others++
		} else {
			replaced = append(replaced, a)
		}
	}
	return replaced, others
}

// loadScope reads the files and names the servers. It returns what to warn of.
func (e *engine) loadScope(opts OpenOptions, first, isShared bool) []string {
	problems, _ := e.scope.Env.Load()
	if opts.isElsewhere(e.scope.UserDir) { // its folders and servers would open another project to the session
		for _, given := range opts.Servers {
			scope.HideSecrets(given)
		}
		if first {
			e.scope.SetMoreDirs(slices.DeleteFunc(slices.Clone(e.journal.Log().Info().MoreDirs), paths.IsGone))
		}
		e.scope.Servers.Join(nil)
		return problems
	}
	// A client that joins work in a host, as a phone does, takes nothing away that the work may be using.
	joins := opts.Join || isShared || e.registry.IsHost() && !first && opts.Previous == nil && len(opts.Servers)+len(opts.MoreDirs) == 0
	dirs := opts.MoreDirs
	if joins {
		dirs = slices.DeleteFunc(slices.Clone(e.journal.Log().Info().MoreDirs), paths.IsGone)
		dirs = slices.Concat(dirs, slices.DeleteFunc(slices.Clone(opts.MoreDirs), func(dir string) bool { return slices.Contains(dirs, dir) }))
		e.scope.Servers.Join(opts.Servers)
	} else {
		e.scope.Servers.Replace(slices.Clone(opts.Servers))
	}
	e.scope.SetMoreDirs(dirs)
	if err := e.journal.Log().SetMoreDirs(dirs); err != nil {
		problems = append(problems, "The list of sessions will not show this one's additional directories: "+err.Error())
	}
	return problems
}

// showState shows a new frontend where the session stands.
func (e *engine) showState(tx *journal.Tx, added *frontend.Attachment, opts OpenOptions, problems []string) {
	if !opts.Replay {
		added.ShowOnly(tx.State.CatchUpRecords()...)
	}
	e.calls.ShowProgress(tx, added)
	e.turns.ShowStatus(tx, added)
	for _, notice := range folderNotices(tx, e.scope.UserDir, opts) {
		added.ShowOnly(session.Record{At: time.Now(), Event: notice})
	}
	conversation.SetSystem(tx, opts.System, opts.ReplaceSystem)
	for _, problem := range slices.Concat(opts.warnings, problems) {
		tx.Warn(problem)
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
