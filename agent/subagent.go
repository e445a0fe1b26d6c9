package agent

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/belay/belay/internal/journal/fold"
	"github.com/belay/belay/internal/journal/store"
	"github.com/belay/belay/internal/tools/typed"
	"github.com/belay/belay/session"
	"github.com/belay/belay/tool"
)

// A subagent is a session with a parent. Lock order: a child's mu, then its parent's.
const (
	subagentSource = "subagent"
	maxDepth       = 2
	// maxChildren is how many subagents of one session run at once.
	maxChildren = 4
)

//go:embed tools/subagent.md
var subagentPage string

type subagentInput struct{ Prompt, Description string }

func (s *Session) depth() int {
	if s.parent == nil {
		return 0
	}
	return 1 + s.parent.depth()
}

// top returns the session whose user grants the permissions.
func (s *Session) top() *Session {
	if s.parent == nil {
		return s
	}
	return s.parent.top()
}

func (s *Session) subagentTool() tool.Tool {
	return typed.Tool[subagentInput]{
		Name: "subagent", Page: subagentPage, Parallel: true,
		Display: func(in subagentInput) session.Display {
			return session.Display{Title: "Subagent: " + fold.Title(cmp.Or(in.Description, in.Prompt))}
		},
		Prepare: func(_ context.Context, in subagentInput) (tool.Action, error) {
			return tool.Action{Needs: []tool.Need{{Access: tool.Query, Target: "subagent"}}, Run: func(ctx context.Context, link tool.Call) (tool.Result, error) {
				return s.startSubagent(ctx, link, in.Prompt)
			}}, nil
		},
	}.Build()
}

func (s *Session) startSubagent(ctx context.Context, link tool.Call, prompt string) (tool.Result, error) {
	defer s.children.Add(-1)
	if s.children.Add(1) > maxChildren {
		return tool.Result{}, fmt.Errorf("%d subagents are running, which is the limit; wait for one to end", maxChildren)
	}
	log, err := s.store.Create(ctx, s.dir, s.id)
	if err != nil {
		return tool.Result{}, err
	}
	link.Accept(session.Handle{Source: subagentSource, TaskID: log.Info().ID})
	return s.runSubagent(ctx, link, log, nil, prompt)
}

// reattachSubagent takes a subagent up where a restart cut it off.
func (s *Session) reattachSubagent(h session.Handle) tool.Func {
	return func(ctx context.Context, link tool.Call) (tool.Result, error) {
		defer s.children.Add(-1)
		s.children.Add(1)
		log, records, err := s.store.Resume(context.WithoutCancel(ctx), h.TaskID, "")
		if err != nil {
			return tool.Result{}, err
		}
		link.Report(session.Progress{Message: "picked up again"})
		return s.runSubagent(ctx, link, log, records, "belay was restarted. Go on with your job.")
	}
}

func (s *Session) runSubagent(ctx context.Context, link tool.Call, log *store.Log, records []session.Record, prompt string) (tool.Result, error) {
	child, err := s.agent.register(s.store, log, records, s)
	if err != nil {
		return tool.Result{}, err
	}
	r := &relay{parent: s, link: link}
	for _, record := range records {
		r.note(record.Event)
		r.cards.Apply(record) // or the progress of its open calls would have no card
	}
	child.locked(func() { child.inherit(r.frontend()) })
	err = child.finishJob(ctx, r, records != nil, prompt)

	ending := context.WithoutCancel(ctx)
	if !errors.Is(context.Cause(ctx), tool.ErrDetached) { // nothing of it outlives its task
		child.endTurns(ending)
		_ = child.cancelCalls(ending, child.runningIDs(), "its subagent ended") // the child's notices say what failed
	}
	if err = errors.Join(err, child.Detach(ending, 0)); err != nil {
		return tool.Result{}, cmp.Or(ctx.Err(), err)
	}
	report := cmp.Or(strings.TrimSpace(r.said.String()), "The subagent gave no report.")
	if r.end.Reason != session.StopDone {
		return failure(fmt.Errorf("the subagent stopped early: %s %s\n%s", r.end.Reason, r.end.Error, report)), nil
	}
	return tool.Text(report), nil
}

// inherit gives a child its parent's settings. It needs s.mu.
func (s *Session) inherit(front Frontend) {
	p := s.parent
	var chosen []session.Event
	p.locked(func() {
		s.settings, s.files, s.moreDirs = p.settings, p.files, p.moreDirs
		ref, _ := p.modelRef() // then the child's prompt fails alike
		chosen = append(chosen, session.Setting{Name: modelOption, Value: ref})
		for _, name := range []string{effortOption, backgroundOption, systemText, systemMode} {
			if value := p.state.Settings[name]; value != s.state.Settings[name] {
				chosen = append(chosen, session.Setting{Name: name, Value: value})
			}
		}
	})
	s.settings.Hooks.SessionStart, s.settings.Hooks.TurnEnd = nil, nil
	s.record(chosen...)
	s.attachFrontend(front)
	s.recover()
}

// finishJob returns when the child's last turn has ended by itself, or ctx has.
func (s *Session) finishJob(ctx context.Context, r *relay, resumed bool, prompt string) error {
	var ended bool
	s.locked(func() {
		ended = r.end.Reason != "" && r.end.Reason != session.StopCancelled && r.end.Reason != session.StopInterrupted
	})
	if ended {
		return nil
	}
	if resumed {
		// Not while its parent is only borrowed, nor before the results that it was waiting for.
		err := errors.Join(
			s.parent.await(ctx, func() bool { return s.parent.front != nil }),
			s.await(ctx, func() bool {
				return !slices.ContainsFunc(s.state.Calls(), func(c *fold.OpenCall) bool { return !c.Unawaited() })
			}),
		)
		if err != nil {
			return err
		}
	}
	turn, err := s.Send(ctx, session.Plain(prompt))
	if err != nil {
		return err
	}
	select {
	case <-turn.done:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
