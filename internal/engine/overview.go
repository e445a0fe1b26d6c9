package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/belay/belay/internal/engine/report"
	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/journal/fold"
	"github.com/belay/belay/internal/journal/store"
	"github.com/belay/belay/internal/lifetime"
	"github.com/belay/belay/internal/paths"
	"github.com/belay/belay/internal/undo"
	"github.com/belay/belay/session"
)

// An Overview tells what sessions are doing and how their work has ended. It opens none of
// them, so it disturbs no process that has.
type Overview struct {
	store  *store.Store
	state  string // the folder
	viewer taskViewer
}

// Overview returns a view of the registry's store.
func (reg *Registry) Overview(ctx context.Context) (Overview, error) {
	db, err := reg.store.flushed(ctx)
	return Overview{store: db, state: reg.dirs.State, viewer: reg.taskViewer(db)}, err
}

// Find returns the session that has this ID, or the only one whose ID starts so.
func (o Overview) Find(ctx context.Context, start string) (session.Info, error) {
	start = strings.ToLower(strings.TrimSpace(start))
	if start == "" {
		return session.Info{}, fault.Invalid("the session's ID is empty; `belay sessions` lists them")
	}
	if id, _, isRequest := strings.Cut(start, "-"); isRequest { // a request's ID names its session too
		if info, err := o.store.Info(ctx, id); err == nil {
			return info, nil
		}
	}
	info, missing := o.store.Info(ctx, start)
	if !errors.Is(missing, store.ErrNotFound) {
		return info, missing
	}
	switch ids, err := o.store.StartingWith(ctx, start); {
	case err != nil || len(ids) == 0:
		return session.Info{}, cmp.Or(err, missing)
	case len(ids) > 1:
		return session.Info{}, fault.Invalid("%q fits several sessions, among them %s", start, strings.Join(ids, ", "))
	default:
		return o.store.Info(ctx, ids[0])
	}
}

// A Summary is a session, with what it is doing and how its work has ended.
type Summary struct {
	session.Info
	State Activity `json:"state"`
	// Outcome and Ended are zero while the work on the last prompt goes on, or if there was no prompt.
	Outcome session.Outcome `json:"outcome,omitempty"`
	Ended   time.Time       `json:"ended,omitzero"`
	// Cost is the whole session's, in US dollars.
	Cost float64 `json:"cost"`

	// IsOpen is set if some process has it open, and HasTask if any task runs, even a server.
	IsOpen  bool `json:"-"`
	HasTask bool `json:"-"`
	// hasWork is set once it has had a prompt.
	hasWork bool
}

// List returns the sessions of a folder, or all for "", the newest first.
func (o Overview) List(ctx context.Context, dir string) ([]Summary, error) {
	// These are read first. One that reaches the database meanwhile is then found twice, and not missed.
	unlisted := slices.DeleteFunc(o.store.Unlisted(), func(info session.Info) bool { return dir != "" && !paths.Same(dir, info.Dir) })
	var all []session.Info
	for cursor, more := "", true; more; more = cursor != "" {
		page, next, err := o.store.List(ctx, dir, cursor)
		if err != nil {
			return nil, err
		}
		all, cursor = append(all, page...), next
	}
	for _, info := range unlisted {
		if !slices.ContainsFunc(all, func(listed session.Info) bool { return listed.ID == info.ID }) {
			all = slices.Insert(all, 0, info)
		}
	}
	tasks, err := o.viewer.list(ctx, "")
	if err != nil {
		return nil, err
	}
	return o.summarize(ctx, all, tasks)
}

// summarize reads the locks before the logs. A process that ends in between has then logged its end.
func (o Overview) summarize(ctx context.Context, sessions []session.Info, tasks []session.Task) ([]Summary, error) {
	all, ids, byID := make([]Summary, len(sessions)), make([]string, len(sessions)), map[string]*Summary{}
	for i, info := range sessions {
		holder, isOpen := o.store.Holder(info.ID)
		all[i] = Summary{Info: info, State: cmp.Or(Activity(holder.Activity), Idle), IsOpen: isOpen}
		ids[i], byID[info.ID] = info.ID, &all[i]
	}
	for _, t := range tasks {
		if s := byID[t.Session]; s != nil && !t.State.Ended() {
			s.HasTask = true
			if !s.IsOpen && !t.Unawaited {
				s.State = Working
			}
		}
	}
	meters, err := o.store.Newest(ctx, ids, session.Meter{})
	if err != nil {
		return nil, err
	}
	ends, err := o.store.Newest(ctx, ids, session.Prompt{}, session.Woken{}, session.TurnEnd{}, session.GoalEnd{}, session.Undo{}, session.Redo{})
	for id, s := range byID {
		meter, _ := meters[id].Event.(session.Meter)
		s.Cost, s.Ended = meter.Spent, meters[id].At
		o.noteEnd(ctx, s, ends[id])
	}
	return all, err
}

// noteEnd takes the last record that begins or ends work. In most sessions that says all.
// s.Ended holds the time of the last step, which stands for the moment of a crash.
func (o Overview) noteEnd(ctx context.Context, s *Summary, last session.Record) {
	s.hasWork = last.Event != nil
	switch e := last.Event.(type) {
	case session.Prompt:
		if !s.IsOpen {
			s.Outcome = session.OutcomeCutOff
		}
	case session.GoalEnd:
		s.Outcome, s.Ended = e.Outcome, last.At
	case session.TurnEnd:
		s.Outcome = fold.OutcomeOf(e)
		if e.Reason != session.StopInterrupted { // that one is logged only when the session is opened again
			s.Ended = last.At
		}
	}
	if s.hasWork && s.Outcome == "" && (!s.IsOpen || s.State == Idle) {
		state, _ := o.fold(ctx, s.ID) // a damaged log counts as far as it can be read
		s.Outcome = state.Outcome(s.IsOpen)
	}
	if s.Outcome == "" {
		s.Ended = time.Time{}
	} else if s.Ended.Before(s.Updated) {
		s.Ended = last.At
	}
}

func (o Overview) fold(ctx context.Context, id string) (*fold.State, error) {
	state := new(fold.State)
	for r, err := range o.store.Scan(ctx, id) {
		if err != nil {
			return state, err
		}
		state.Apply(r)
	}
	return state, nil
}

// Summary returns that of one session, without a look at its tasks.
func (o Overview) Summary(ctx context.Context, id string) (Summary, error) {
	info, err := o.store.Info(ctx, id)
	if err != nil {
		return Summary{}, err
	}
	all, err := o.summarize(ctx, []session.Info{info}, nil)
	if err != nil {
		return Summary{}, err
	}
	return all[0], nil
}

// Wait returns the report once the session's work has ended, or no process is left to do it.
// It calls changed with each new state on the way.
func (o Overview) Wait(ctx context.Context, info session.Info, changed func(Activity)) (report.Report, error) {
	for state := Idle; ; {
		s, err := o.Summary(ctx, info.ID)
		if err != nil {
			return report.Report{}, err
		}
		if s.Outcome != "" || !s.hasWork && s.State == Idle {
			if made, err := o.report(ctx, info); err != nil || made.Outcome != "" { // else new work has just begun
				return made, err
			}
		}
		if s.State != state {
			state = s.State
			changed(state)
		}
		if !lifetime.Sleep(ctx, storePoll) {
			return report.Report{}, ctx.Err()
		}
	}
}

func (o Overview) report(ctx context.Context, info session.Info) (report.Report, error) {
	from := report.Source{Info: info, IsOpen: o.store.Held(info.ID)}
	var err error
	if from.Records, err = o.store.Records(ctx, info.ID); err != nil {
		return report.Report{}, err
	}
	if from.Tasks, err = o.viewer.list(ctx, info.ID); err != nil {
		return report.Report{}, err
	}
	o.viewer.learnSecrets()
	folders := []string{paths.Resolve(report.WorkFolder(info, from.Records))}
	from.Undoer = undo.New(undo.Options{State: o.state, Session: info.ID, Folders: func() []string { return folders }}).Undoer
	made, exists := report.Of(ctx, from)
	if !exists {
		return made, fmt.Errorf("session %s has had no prompt, so it has no report; `belay sessions show %[1]s` prints its commands", info.ID)
	}
	return made, nil
}

// A Restart says how to go on with work that was cut off.
type Restart struct {
	// Mode is the flag --mode that it ran under, or "".
	Mode string
	// Variables, as NAME=VALUE, are those by which it found its programs.
	Variables []string
	// IsWanted is set if it was meant to go on without its user: it ran in a host, or has a goal.
	IsWanted bool
}

// Restart returns that of a session.
func (o Overview) Restart(ctx context.Context, id string) (Restart, error) {
	state, err := o.fold(ctx, id)
	variables := strings.FieldsFunc(state.Settings[toolchainSetting], func(r rune) bool { return r == '\n' })
	return Restart{Mode: state.Settings[startModeSetting], Variables: variables, IsWanted: state.Settings[hostedSetting] == "true" || state.Goal.Open}, err
}
