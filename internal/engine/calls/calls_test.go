package calls_test

import (
	"context"
	"encoding/json"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/belay/belay/internal/engine/calls"
	"github.com/belay/belay/internal/engine/frontend"
	"github.com/belay/belay/internal/engine/turns"
	"github.com/belay/belay/internal/journal"
	"github.com/belay/belay/internal/journal/fold"
	"github.com/belay/belay/internal/journal/journaltest"
	"github.com/belay/belay/session"
	"github.com/belay/belay/tool"
)

// run has a turn make one call of each tool, and returns the results in their order.
func run(t *testing.T, yieldAfter time.Duration, meanwhile func(*journal.Journal, *calls.Calls, *calls.Tasks), tools ...tool.Tool) (results []string) {
	j, db := journaltest.New(t)
	var work sync.WaitGroup
	t.Cleanup(work.Wait)
	slot := frontend.NewSlot(j)
	cs := calls.New(calls.Options{
		BeforeOutput: func() {},
		Journal:      j, Front: slot, Life: t.Context(), Work: &work, Ended: func() {},
		Finish: func(_ context.Context, _ session.ToolCall, r tool.Result) tool.Result { return r },
	})
	tasks := calls.NewTasks(cs, db)
	scheduler := calls.Scheduler{
		Calls: cs, YieldAfter: func() time.Duration { return yieldAfter },
		Admit: func(ctx context.Context, target tool.Tool, _ session.ToolCall) (calls.Admitted, error) {
			action, err := target.Prepare(ctx, nil)
			return calls.Admitted{Action: action}, err
		},
	}
	var made []session.ToolCall
	for _, one := range tools {
		made = append(made, session.ToolCall{ID: one.Name, Name: one.Name, Input: "{}"})
	}
	ts := turns.New(turns.Options{Journal: j, Front: slot, Life: t.Context(), Work: &work, EndCalls: cs.EndForeground})
	receipt, err := ts.Admit(t.Context(), turns.Message{Command: &turns.Command{Run: func(turn *turns.Turn) (session.StopReason, error) {
		scheduler.Run(turn, tools, made)
		meanwhile(j, cs, tasks)
		return session.StopDone, nil
	}}})
	if err != nil {
		t.Fatal(err)
	}
	receipt.Turn.Wait()
	records, _ := db.Records(t.Context(), j.Log().Info().ID)
	for _, r := range records {
		if end, ok := r.Event.(session.ToolResult); ok {
			results = append(results, end.Call+" "+string(end.State))
		}
	}
	return results
}

func newTool(name string, parallel bool, work func(context.Context, tool.Call)) tool.Tool {
	return tool.Tool{Name: name, Parallel: parallel, Prepare: func(context.Context, json.RawMessage) (tool.Action, error) {
		return tool.Action{Run: func(ctx context.Context, call tool.Call) (tool.Result, error) {
			work(ctx, call)
			return tool.Result{}, ctx.Err()
		}}, nil
	}}
}

func nothing(*journal.Journal, *calls.Calls, *calls.Tasks) {}

func TestOnlyParallelCallsAndTasksAreNotWaitedFor(t *testing.T) {
	bRuns, dRuns := make(chan struct{}), make(chan struct{})
	var ended atomic.Int32
	results := run(t, time.Hour, nothing,
		newTool("a", true, func(context.Context, tool.Call) {
			<-bRuns
			ended.Add(1)
		}),
		newTool("b", true, func(context.Context, tool.Call) {
			close(bRuns)
			ended.Add(1)
		}),
		newTool("c", false, func(_ context.Context, call tool.Call) {
			if ended.Load() != 2 {
				t.Error("c did not wait for a and b")
			}
			call.Accept(session.Handle{Source: "mcp", Server: "far"})
			<-dRuns
		}),
		newTool("d", false, func(context.Context, tool.Call) { close(dRuns) }),
	)
	if len(results) != 4 {
		t.Errorf("got %q", results)
	}
}

func TestASlowCallBecomesATaskThatCanBeCancelled(t *testing.T) {
	results := run(t, time.Millisecond, func(_ *journal.Journal, _ *calls.Calls, tasks *calls.Tasks) {
		task, err := tasks.Find(t.Context(), "sl")
		if err == nil {
			_, err = tasks.Control(t.Context(), task, "cancel", "", calls.ByUser)
		}
		if err != nil {
			t.Error(err)
		}
	}, newTool("slow", false, func(ctx context.Context, _ tool.Call) { <-ctx.Done() }))
	if !slices.Equal(results, []string{"slow cancelled"}) {
		t.Errorf("got %q", results)
	}
}

func TestSilenceIsReportedEverLessOftenAndEndsNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var minutes []int
		training := newTool("train", false, func(_ context.Context, call tool.Call) {
			time.Sleep(70 * time.Minute)
			call.Print([]byte("epoch 90\n"), 0)
			time.Sleep(20 * time.Minute)
		})
		results := run(t, time.Second, func(j *journal.Journal, _ *calls.Calls, _ *calls.Tasks) {
			j.Update(func(tx *journal.Tx) {
				tx.Observe(func(tx *journal.Tx, r session.Record, _ *fold.OpenCall) {
					if silent, ok := r.Event.(session.TaskSilent); ok && tx.State.TaskUnread {
						minutes = append(minutes, silent.Minutes)
					}
				})
			})
			_ = j.Await(t.Context(), func(tx *journal.Tx) bool { return tx.State.Call("train") == nil })
		}, training)
		if !slices.Equal(minutes, []int{15, 30, 60, 15}) || !slices.Equal(results, []string{"train completed"}) {
			t.Errorf("the model was told after %v minutes, and the results are %q", minutes, results)
		}
	})
}
