package engine

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/mark3labs/mcp-go/server"

	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/internal/config/environment"
	"github.com/belay/belay/internal/config/project"
	"github.com/belay/belay/internal/engine/calls"
	"github.com/belay/belay/internal/engine/scope"
	"github.com/belay/belay/internal/journal/store"
	"github.com/belay/belay/internal/lifetime"
	"github.com/belay/belay/internal/mcp"
	"github.com/belay/belay/internal/tools/coding"
	"github.com/belay/belay/internal/tools/typed"
	"github.com/belay/belay/session"
	"github.com/belay/belay/tool"
)

// A taskViewer looks at tasks and servers without opening a session.
type taskViewer struct {
	dirs     config.Dirs
	settings func() (config.Settings, error)
	embedded map[string]*server.MCPServer
	// store is needed only for the tasks of sessions.
	store *store.Store
}

func (reg *Registry) taskViewer(db *store.Store) taskViewer {
	return taskViewer{dirs: reg.dirs, settings: reg.settings, embedded: reg.opts.Servers, store: db}
}

const (
	// refreshWait bounds the look at one task.
	refreshWait = 2 * time.Second
	// storePoll is how often the store is read for what another process does.
	storePoll = 100 * time.Millisecond
)

// list returns the tasks of a session, or of all for "". Those that run come first.
func (v taskViewer) list(ctx context.Context, id string) ([]session.Task, error) {
	tasks, err := v.store.Tasks(ctx, id)
	var running, ended []session.Task
	for _, task := range tasks {
		task = v.refresh(ctx, task)
		if task.State.Ended() {
			ended = append(ended, task)
		} else {
			running = append(running, task)
		}
	}
	return append(running, ended...), err
}

// find takes belay's ID of a task or its server's, or the start of one.
func (v taskViewer) find(ctx context.Context, id string) (session.Task, error) {
	found, err := v.store.FindTasks(ctx, id)
	if err != nil {
		return session.Task{}, err
	}
	task, err := calls.Pick(found, id)
	if err != nil {
		return task, err
	}
	return v.refresh(ctx, task), nil
}

// watch reads the store while a process follows the task, and else follows it itself.
func (v taskViewer) watch(ctx context.Context, id string, show func(session.Task)) error {
	task, err := v.find(ctx, id)
	if err != nil {
		return err
	}
	poll := time.NewTicker(storePoll)
	defer poll.Stop()
	for show(task); !task.State.Ended(); {
		held := v.store.Held(task.Session)
		newer, err := v.store.Task(ctx, task.ID)
		if err != nil {
			return err
		}
		if newer.Progress != task.Progress {
			show(newer)
		}
		task = newer
		if !held && !task.State.Ended() {
			return v.observe(ctx, task, show)
		}
		select {
		case <-poll.C:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

// awaitConfirmation gives the session's holder a moment to learn whether the task had ended first.
func (v taskViewer) awaitConfirmation(ctx context.Context, task session.Task) (err error) {
	for deadline := time.Now().Add(refreshWait); err == nil && task.Stopping && time.Now().Before(deadline); {
		if !lifetime.Sleep(ctx, storePoll) {
			return ctx.Err()
		}
		task, err = v.store.Task(ctx, task.ID)
	}
	return err
}

// refresh looks at a command or a job on this machine that no process follows.
func (v taskViewer) refresh(ctx context.Context, task session.Task) session.Task {
	local := task.Handle.Source == coding.ShellTool || task.Handle.Server == scope.JobServer
	if task.State.Ended() || !local || v.store.Held(task.Session) {
		return task
	}
	ctx, seen := context.WithTimeout(ctx, refreshWait)
	defer seen()
	_ = v.observe(ctx, task, func(now session.Task) { // if it fails, the stored state stands
		task = now
		seen()
	})
	return task
}

// observe follows a task that no session does.
func (v taskViewer) observe(ctx context.Context, task session.Task, show func(session.Task)) error {
	if task.Handle.Source == "" {
		return fmt.Errorf("task %s ran inside a belay process that has gone, so its outcome is unknown", task.ID)
	}
	if task.Handle.Source == coding.ShellTool { // which needs no settings
		return viewTask(ctx, coding.FollowCommand(v.store.Folder(task.Session), task.Handle), task, show)
	}
	if task.Handle.Source != mcp.Source {
		return fmt.Errorf("no belay follows task %s now, and a task of the kind %q goes on only when its session is opened", task.ID, task.Handle.Source)
	}
	info, err := v.store.Info(ctx, task.Session)
	if err != nil {
		return err
	}
	return v.withServers(ctx, info.Dir, func(set *mcp.Set) error {
		follow, err := set.Reattach(task.Handle)
		if err != nil {
			return fmt.Errorf("no belay follows task %s now, and %w", task.ID, err)
		}
		return viewTask(ctx, follow, task, show)
	})
}

// withServers calls use with the settings' servers, none of which is started until it is used.
func (v taskViewer) withServers(ctx context.Context, dir string, use func(*mcp.Set) error) error {
	settings, err := v.settings()
	if err != nil {
		return err
	}
	if dir == "" {
		if dir, err = os.Getwd(); err != nil {
			return err
		}
	}
	// The faults are for sessions to report.
	settings, _, _ = new(config.Layers).Apply(settings, v.dirs, project.Folders(dir))
	environment.DistrustWritable(settings, dir)
	settings.Tasks.Timeout = 0 // a viewer cancels nothing
	set := mcp.NewSet(mcp.Options{Dir: dir, Dirs: v.dirs, LeaveResults: true, Warn: func(string) {}, Timing: func() config.Tasks { return settings.Tasks }})
	defer set.Close(context.WithoutCancel(ctx))
	set.Use(scope.Source{Dir: dir, State: v.dirs.State, Embedded: v.embedded}.Entries(settings, nil))
	return use(set)
}

// A viewedCall is the [tool.Call] of a [taskViewer]. It writes nothing and answers nothing.
type viewedCall struct {
	typed.NoSession
	id   string
	news chan session.Progress // holds the newest
}

func (c viewedCall) ID() string { return c.id }

func (c viewedCall) Report(p session.Progress) {
	for {
		select {
		case c.news <- p:
			return
		case <-c.news:
		}
	}
}

func (viewedCall) Ask(ctx context.Context, _ session.Question) (session.Answer, error) {
	<-ctx.Done()
	return session.Answer{}, ctx.Err()
}

// viewTask shows the changes of a task that no session follows, until it has ended or
// ctx has.
func viewTask(ctx context.Context, follow tool.Func, task session.Task, show func(session.Task)) error {
	following, detach := context.WithCancelCause(context.WithoutCancel(ctx))
	defer detach(nil)
	defer context.AfterFunc(ctx, func() { detach(tool.ErrDetached) })()
	call, ended := viewedCall{id: task.ID, news: make(chan session.Progress, 1)}, make(chan session.ToolResult)
	go func() {
		result, err := follow(following, call)
		if err != nil {
			result = calls.Failure(err)
		}
		ended <- calls.ResultEvent(task.ID, result)
	}()
	for {
		select {
		case p := <-call.news:
			task.Progress, task.Updated = calls.SanitizeProgress(p), time.Now()
			show(task)
		case end := <-ended:
			if errors.Is(context.Cause(following), tool.ErrDetached) {
				return ctx.Err()
			}
			task.Progress, task.Updated = calls.LastProgress(task.Progress, end), time.Now()
			show(task)
			return nil
		}
	}
}
