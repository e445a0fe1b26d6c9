package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/belay/belay/internal/engine/frontend"
	"github.com/belay/belay/internal/journal/fold"
	"github.com/belay/belay/session"
	"github.com/belay/belay/tool"
)

// farTool hands in a handle, says so on accepted, and then waits for its context.
func farTool(accepted chan<- string, resume func(tool.Handle) (tool.Func, error)) tool.Tool {
	far := testTool("far", func(ctx context.Context, call tool.Call) (tool.Result, error) {
		call.Accept(session.Handle{Source: "a name of its own", TaskID: "job-7"})
		accepted <- call.ID()
		<-ctx.Done()
		return tool.Result{}, ctx.Err()
	})
	far.Resume = resume
	return far
}

// interruptedRig returns a rig whose registry was closed during a call of "far", and that call's ID.
func interruptedRig(t *testing.T) (*rig, string) {
	accepted := make(chan string, 1)
	unused := func(tool.Handle) (tool.Func, error) { return nil, errors.New("there has been no restart") }
	script := []reply{{Calls: []modelCall{{"a", "far", `{"size":3}`}}, Finish: "tool_calls"}}
	r := newRig(t, t.TempDir(), script, frontend.Frontend{Permit: allow}, farTool(accepted, unused))
	t.Cleanup(r.close)
	r.send("go")
	id := <-accepted
	must(t, r.registry.Close(t.Context()))
	return r, id
}

func (r *rig) restartWith(tools ...tool.Tool) {
	must(r.t, r.registry.Close(context.Background()))
	var err error
	r.registry, err = Open(Options{Home: r.home, Tools: tools})
	must(r.t, err)
	r.adopt(r.registry.Resume(context.Background(), r.session.ID(), OpenOptions{}))
}

func TestAProgramsToolIsResumedAndCanThenBeCancelled(t *testing.T) {
	r, id := interruptedRig(t)
	var got tool.Handle
	causes := make(chan error, 1)
	r.restartWith(farTool(nil, func(h tool.Handle) (tool.Func, error) {
		got = h
		return waitsForCancel(causes)(h)
	}))
	if got.Source != "far" || got.TaskID != "job-7" || string(got.Input) != `{"size":3}` || got.Started.IsZero() {
		t.Errorf("Resume got %+v", got)
	}
	must(t, r.registry.CancelTask(t.Context(), id))
	if cause := <-causes; !errors.Is(cause, context.Canceled) {
		t.Errorf("the tool was stopped with %v", cause)
	}
}

func TestATaskThatCannotBeResumedWaitsForAProgramThatCan(t *testing.T) {
	for why, tools := range map[string][]tool.Tool{
		`there is no tool "far" here`: nil,
		"the farm is down":            {farTool(nil, func(tool.Handle) (tool.Func, error) { return nil, errors.New("the farm is down") })},
		"in Resume":                   {farTool(nil, func(tool.Handle) (tool.Func, error) { panic("in Resume") })},
		"returned no function":        {farTool(nil, func(tool.Handle) (tool.Func, error) { return nil, nil })},
	} {
		t.Run(why, func(t *testing.T) {
			r, id := interruptedRig(t)
			r.restartWith(tools...)
			var progress session.Progress
			r.await(func(s *fold.State) bool {
				progress = cmp.Or(s.Call(id), new(fold.OpenCall)).Progress
				return s.Call(id) == nil || progress.State == session.Unreachable
			})
			if !strings.Contains(progress.Message, why) {
				t.Errorf("the task shows %+v", progress)
			}

			r.restartWith(farTool(nil, func(tool.Handle) (tool.Func, error) {
				return func(context.Context, tool.Call) (tool.Result, error) { return tool.Text("the-result"), nil }, nil
			}))
			r.await(noCalls)
			must(t, r.send("and?").Wait().Err)
			if asked := fmt.Sprintf("%s", r.requests[len(r.requests)-1]); !strings.Contains(asked, "the-result") {
				t.Errorf("the model lacks the result: %s", asked)
			}
		})
	}
}

func TestAProgramsToolPrintsSafelyAndWakesTheModel(t *testing.T) {
	const output = "step 1\nREADY\nstep 2\n"
	var printed strings.Builder
	finish := make(chan struct{})
	script := []reply{{Calls: []modelCall{{"a", "loud", "{}"}}, Finish: "tool_calls"}}
	front := frontend.Frontend{Permit: allow, Output: func(_, text string) { printed.WriteString(text) }}
	r := newRig(t, t.TempDir(), script, front, testTool("loud", func(_ context.Context, call tool.Call) (tool.Result, error) {
		call.Print([]byte("\x1b]0;title\a\x1b[31mkey-of-"), 0)
		call.Print([]byte("the-test, key-of"), 0)
		stream := call.Stream(func(from int64) (string, int64) { return output[from:13], 13 })
		stream.Wake("READY")
		<-finish
		stream.End(func(from int64) string { return output[from:] })
		return tool.Text(output), nil
	}))
	defer r.close()
	turn := r.send("go")
	must(t, turn.Wait().Err) // after a match, the turn does not wait for the result
	close(finish)
	r.await(noCalls)
	must(t, r.send("and?").Wait().Err)
	if got := printed.String(); !strings.HasPrefix(got, "\x1b[31m") || strings.Contains(got, "the-test") || !strings.HasSuffix(got, ", key-of") {
		t.Errorf("the user saw %q", got)
	}
	asked := fmt.Sprintf("%s", r.requests[len(r.requests)-1])
	if strings.Count(asked, "step 1") != 1 || strings.Count(asked, "step 2") != 1 {
		t.Errorf("the model did not get each line once: %s", asked)
	}
}

func waitsForCancel(causes chan<- error) func(tool.Handle) (tool.Func, error) {
	return func(tool.Handle) (tool.Func, error) {
		return func(ctx context.Context, _ tool.Call) (tool.Result, error) {
			<-ctx.Done()
			causes <- context.Cause(ctx)
			return tool.Result{}, ctx.Err()
		}, nil
	}
}

func TestAResumedTaskIsNoLongerUnreachable(t *testing.T) {
	r, id := interruptedRig(t)
	hasState := func(state session.TaskState) func(*fold.State) bool {
		return func(s *fold.State) bool { return s.Call(id).Progress.State == state }
	}
	r.restartWith()
	r.await(hasState(session.Unreachable))
	r.restartWith(farTool(nil, waitsForCancel(make(chan error, 1))))
	r.await(hasState(session.Working))
}

func TestAStopWithoutTheToolLeavesTheCancelToItsProgram(t *testing.T) {
	r, id := interruptedRig(t)
	r.restartWith()
	if err := r.registry.Stop(t.Context(), r.session.ID()); err == nil || !strings.Contains(err.Error(), id+" will be cancelled when its program") {
		t.Errorf("the stop gives %v", err)
	}
	causes := make(chan error, 1)
	r.restartWith(farTool(nil, waitsForCancel(causes)))
	if cause := <-causes; !errors.Is(cause, context.Canceled) {
		t.Errorf("the tool was stopped with %v", cause)
	}
}

func TestCancellingASubagentSaysWhatMayStillRun(t *testing.T) {
	accepted := make(chan string, 1)
	r := newRig(t, t.TempDir(), []reply{startsSubagent}, frontend.Frontend{Permit: allow}, farTool(accepted, waitsForCancel(nil)))
	r.forSubagent = callOnce("far", "{}")
	defer r.close()
	r.send("go")
	<-accepted
	r.restartWith()
	var id string
	r.await(func(s *fold.State) bool {
		return s.HasCall(func(c *fold.OpenCall) bool {
			id = c.ID
			return c.Name == "subagent"
		})
	})
	if err := r.registry.CancelTask(t.Context(), id); err == nil || !strings.Contains(err.Error(), `"job-7" may still run`) {
		t.Errorf("the cancel gives %v", err)
	}
}
