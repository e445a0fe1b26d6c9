package agent

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"

	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/internal/config/project"
	"github.com/belay/belay/internal/config/watch"
	"github.com/belay/belay/internal/journal/fold"
	"github.com/belay/belay/internal/mcp"
	"github.com/belay/belay/session"
)

// sources is what a session keeps from one reading of its files to the next.
type sources struct {
	watch *watch.Subscription
	// own and layers are the last good user's settings and project's files.
	own    *config.Settings
	layers config.Layers
	// untrusted wait for the user's word, and declined are the digests that got a no.
	untrusted []config.ProjectFile
	declined  []string
	problems  []string
	entries   []mcp.Entry
	// deferred is set while a changed server waits for its tasks to end.
	deferred bool
}

// reload reads the settings and the project's files. A file that is broken keeps
// its last good state. It needs s.mu.
func (s *Session) reload() {
	if s.parent != nil {
		return
	}
	src, dirs, folders := &s.sources, s.agent.dirs, project.Folders(s.dir)
	s.files = project.Load(dirs.Config, folders, s.files)
	problems := slices.Clone(s.files.Problems)
	if own, err := s.agent.settings(); err == nil {
		src.own, s.settingsErr = &own, nil
	} else if problems = append(problems, err.Error()); src.own == nil {
		s.settingsErr = err
	}
	settings := *cmp.Or(src.own, &s.settings)
	if src.untrusted = nil; s.settingsErr == nil {
		var faults []error
		settings, src.untrusted, faults = src.layers.Apply(settings, dirs, folders)
		settings = s.agent.overridden(settings)
		src.untrusted = slices.DeleteFunc(src.untrusted, func(f config.ProjectFile) bool { return slices.Contains(src.declined, f.Digest()) })
		for _, fault := range faults {
			problems = append(problems, fault.Error())
		}
	}
	if settings.Digest != s.settings.Digest {
		s.settings = settings
		s.dropModel()
		s.discover()
		s.useServers()
	}
	for _, c := range s.files.Commands {
		if slices.ContainsFunc(s.ownCommands(), func(own builtinCommand) bool { return own.Name == c.Name }) {
			problems = append(problems, fmt.Sprintf("%s is left out: its name clashes with belay's own /%s.", c.Path, c.Name))
		}
	}
	if src.watch != nil {
		err := src.watch.Set(slices.Concat(s.files.Watch, config.ProjectPaths(folders), []string{dirs.File()}))
		if err != nil {
			problems = append(problems, fmt.Sprintf("belay cannot watch its files (%v), so it reads them again at each prompt.", err))
		}
	}
	for _, problem := range problems {
		if !slices.Contains(src.problems, problem) {
			s.record(session.Notice{Level: session.LevelWarning, Text: problem})
		}
	}
	src.problems = problems
}

// useServers brings the servers in line with the settings, except that one with
// a running task stays as it is until that has ended. It needs s.mu.
func (s *Session) useServers() {
	if s.parent != nil {
		return
	}
	entries := s.agent.entries(s.settings, s.dir, s.editors)
	s.sources.deferred = false
	for _, old := range s.sources.entries {
		unchanged := slices.ContainsFunc(entries, func(e mcp.Entry) bool { return reflect.DeepEqual(e, old) })
		if !unchanged && s.hasTaskOn(old.Name) {
			entries = append(slices.DeleteFunc(entries, func(e mcp.Entry) bool { return e.Name == old.Name }), old)
			s.sources.deferred = true
		}
	}
	s.sources.entries = entries
	s.servers.Use(entries)
	s.wake()
}

// hasTaskOn counts no task that is out of contact: the change may be its cure. It needs s.mu.
func (s *Session) hasTaskOn(server string) bool {
	for _, lent := range s.lent.Range {
		if lent == server {
			return true
		}
	}
	return slices.ContainsFunc(s.state.Calls(), func(c *fold.OpenCall) bool {
		return c.Handle.Server == server && c.Progress.State != session.Unreachable
	})
}

// noteLoan follows each event of a call with a handle. It needs s.mu.
func (s *Session) noteLoan(c *fold.OpenCall) {
	switch {
	case s.parent == nil:
	case s.state.Call(c.ID) == nil || c.Progress.State == session.Unreachable:
		s.top().lent.Delete(c.ID)
	default:
		s.top().lent.Store(c.ID, c.Handle.Server)
	}
}

// applyDeferred needs s.mu.
func (s *Session) applyDeferred() {
	if s.sources.deferred && s.front != nil && !s.closing {
		s.useServers()
		s.servers.Start()
	}
}

// follow reloads as files change. It needs s.mu, and starts the watching once.
func (s *Session) follow() {
	if s.sources.watch != nil {
		return
	}
	watching := s.agent.watcher.Subscribe()
	s.sources.watch = watching
	s.work.Go(func() {
		defer watching.Close()
		for {
			select {
			case <-watching.Changed:
				s.refresh()
			case <-s.life.Done():
				return
			}
		}
	})
}

// catchUp comes before each prompt, which can overtake the news of a save.
func (s *Session) catchUp() {
	var watching *watch.Subscription
	var undecided bool // another window may have trusted a file
	if s.locked(func() { watching, undecided = s.sources.watch, len(s.sources.untrusted) > 0 }); watching != nil && (undecided || watching.Stale()) {
		s.refresh()
	}
}

func (s *Session) refresh() {
	s.locked(func() {
		if s.closing || s.front == nil {
			return // it reads them when it is resumed
		}
		before := s.settings.Digest
		if s.reload(); s.settings.Digest != before {
			s.servers.Start()
		}
	})
	s.announce()
}
