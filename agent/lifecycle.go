package agent

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/internal/config/project"
	"github.com/belay/belay/internal/journal/fold"
	"github.com/belay/belay/internal/model"
	"github.com/belay/belay/internal/redact"
	"github.com/belay/belay/session"
	"github.com/belay/belay/tool"
)

// attach gives a session that was just read from the store its first frontend.
func (s *Session) attach(opts SessionOptions, records []session.Record) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closing {
		return ErrClosed
	}
	s.greet(opts, records)
	s.recover()
	s.finishAttaching()
	return nil
}

// finishAttaching says if the last turn was cut off, and lets news wake the model. It needs s.mu.
func (s *Session) finishAttaching() {
	if s.state.CutOff {
		text := "belay stopped in the middle of the last turn."
		bringsNews := func(c *fold.OpenCall) bool { return !c.Direct && !c.Unawaited() }
		if goesOn := s.wakes() && (s.state.News || slices.ContainsFunc(s.state.Calls(), bringsNews)); !goesOn {
			text += " Write again to go on."
		}
		// Not logged: it holds for each load until the next turn, and no longer.
		s.show(session.Record{At: time.Now(), Event: session.Notice{Level: session.LevelWarning, Text: text}})
	}
	s.attaching = false
	s.stir()
}

// reattach moves an open session to another frontend.
func (s *Session) reattach(ctx context.Context, opts SessionOptions) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closing {
		return ErrClosed
	}
	if s.parent != nil { // its frontend is the line to its parent
		return kindError{ErrInvalid, fmt.Errorf("session %s is a subagent at work for session %s; resume that one", s.id, s.top().id)}
	}
	if opts.Dir != "" && opts.Dir != s.dir {
		return kindError{ErrInvalid, fmt.Errorf("session %s is at work in %s, and cannot move to %s until it is closed and its tasks have ended", s.id, s.dir, opts.Dir)}
	}
	var records []session.Record
	if opts.Replay {
		err := s.log.Flush()
		if err == nil {
			records, err = s.store.Records(ctx, s.id)
		}
		if err != nil {
			return err
		}
	}
	s.greet(opts, records)
	s.finishAttaching()
	return nil
}

// greet brings a new frontend up to date. It needs s.mu.
func (s *Session) greet(opts SessionOptions, records []session.Record) {
	isCall := func(r session.Record) bool { return fold.CallOf(r.Event) != "" }
	if opts.Replay || len(s.state.Calls()) > 0 {
		s.hideSecrets(opts.Servers, slices.ContainsFunc(records, isCall))
	}
	s.attachFrontend(opts.Frontend)
	s.attaching = true
	if opts.Replay {
		s.show(records...)
	} else {
		s.show(s.state.Reprise()...)
	}
	for _, c := range s.state.Calls() {
		if c.HasHandle() || c.Background {
			s.show(session.Record{At: time.Now(), Event: session.TaskStatus{Call: c.ID, Progress: c.Progress}})
		}
		if running := s.running[c.ID]; running != nil {
			s.showOutput(c.ID, running.printed)
		}
	}
	s.editors, s.moreDirs, s.ended = opts.Servers, opts.MoreDirs, Status{}
	if err := s.store.SetMoreDirs(s.id, opts.MoreDirs); err != nil {
		s.warnOnce("The list of sessions will not show this one's additional directories: " + err.Error())
	}
	s.stir()
	s.setSystem(opts)
	s.follow()
	s.reload()
	s.useServers()
	if len(s.settings.Hooks.SessionStart) > 0 {
		s.work.Go(func() { s.startHooks(s.life) })
	}
	s.warnOfSandbox()
	s.servers.Start()
	s.wake()
}

// hideSecrets registers the secrets that calls may have printed, since a frontend
// is shown those before the model and the servers are set up. Stored keys are read
// only on demand, because a keyring may ask the user. Faults are told by whatever
// needs the settings or the key.
func (s *Session) hideSecrets(editors []Server, stored bool) {
	for _, server := range editors {
		hideServerSecrets(server)
	}
	settings, err := s.agent.settings()
	if err != nil {
		return
	}
	settings, _, _ = new(config.Layers).Apply(settings, s.agent.dirs, project.Folders(s.dir))
	if model.HideKeys(settings); stored {
		for _, name := range model.Names(settings) {
			key, _ := settings.Secrets.Get(model.KeyName(name))
			redact.Key(key)
		}
	}
}

// attachFrontend needs s.mu.
func (s *Session) attachFrontend(front Frontend) {
	s.dropFrontend()
	s.front = &attachment{Frontend: front}
	s.front.life, s.front.end = context.WithCancel(s.life)
}

// dropFrontend needs s.mu.
func (s *Session) dropFrontend() {
	if s.front != nil {
		s.front.end()
		s.front = nil
	}
}

// recover ends what a crash left open, and follows the tasks again. It needs s.mu.
func (s *Session) recover() {
	s.record(s.state.Recovery()...)
	for _, open := range s.state.Calls() {
		s.yielded = true
		c := s.launch(open.ID, s.follower(open.Handle))
		c.unheard, c.owed = true, open.Progress.State != session.Working
	}
}

// Close cancels the open turn with its foreground calls, and frees the session.
// Background tasks run on. While one of them needs this process, as a stdio
// server's does, the agent keeps the session and collects its results.
func (s *Session) Close(ctx context.Context) error {
	s.endTurns(ctx)
	s.mu.Lock()
	s.dropFrontend()
	keep := s.needsProcess() && !s.closing
	if keep {
		var needed []string
		for _, c := range s.state.Calls() {
			needed = append(needed, c.Handle.Server)
		}
		if s.children.Load() == 0 {
			s.servers.DropIdle(needed)
		}
		s.work.Go(s.linger)
	}
	s.mu.Unlock()
	if keep {
		return s.log.Flush()
	}
	return s.Detach(ctx, 0)
}

// needsProcess needs s.mu.
func (s *Session) needsProcess() bool {
	return slices.ContainsFunc(s.state.Calls(), func(c *fold.OpenCall) bool { return !c.Handle.Portable })
}

// linger frees a closed session once nothing needs it, unless it is resumed first.
func (s *Session) linger() {
	_ = s.await(s.life, func() bool {
		if s.front == nil && !s.closing && !s.needsProcess() {
			s.closing = true
			go s.shutDown(context.Background()) //nolint:errcheck // Detach waits for it; it logs nothing that a later open does not find
		}
		return s.front != nil || s.closing
	})
}

// Detach frees the session and leaves all its tasks running, to be re-attached
// by a later Resume. An open turn gets grace to finish, and then ends as
// cancelled. When ctx ends, MCP servers that are still up are killed.
func (s *Session) Detach(ctx context.Context, grace time.Duration) error {
	s.log.Leaving()
	finishing, cancel := context.WithTimeout(ctx, grace)
	defer cancel()
	_ = s.await(finishing, func() bool { return len(s.turns) == 0 })

	var first bool
	s.locked(func() { first, s.closing = !s.closing, true })
	if first {
		return s.shutDown(ctx)
	}
	<-s.gone
	return nil
}

// lastCalls is how long calls get to store a handle that is on its way, or to
// tell their server of a cancellation, before the servers are stopped.
const lastCalls = time.Second

// shutDown is called once, by whoever set s.closing.
func (s *Session) shutDown(ctx context.Context) error {
	defer close(s.gone)
	defer s.agent.forget(s)
	s.end(tool.ErrDetached)

	waiting, cancel := context.WithTimeout(ctx, lastCalls)
	defer cancel()
	_ = s.await(waiting, func() bool { return len(s.running) == 0 && s.hooksRunning == 0 })
	if s.bury(); s.parent == nil {
		s.servers.Close(ctx)
	}
	s.work.Wait()
	s.workspace.Sweep()

	s.mu.Lock()
	defer s.mu.Unlock()
	for _, c := range s.state.Calls() {
		// Most progress is never logged, and a replay must end on the newest.
		s.append([]session.Event{session.TaskStatus{Call: c.ID, Progress: c.Progress}})
	}
	s.dropFrontend()
	s.dropModel()
	return s.log.Close()
}
