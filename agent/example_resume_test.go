package agent_test

import (
	"context"
	"errors"
	"fmt"

	"github.com/belay/belay/agent"
	"github.com/belay/belay/session"
	"github.com/belay/belay/tool"
)

// A farm stands for a service whose jobs outlive the program.
type farm struct {
	started  chan string
	finished chan struct{}
}

func (f farm) start(scene string) (job string) { return "job-for-" + scene }

func (f farm) wait(ctx context.Context, job string) (string, error) {
	f.started <- job
	select {
	case <-f.finished:
		return job + " is rendered", nil
	case <-ctx.Done():
		return "", ctx.Err()
	}
}

func (farm) cancel(job string) { fmt.Println("cancelled", job) }

func renderTool(farm farm) tool.Tool {
	follow := func(ctx context.Context, job string) (tool.Result, error) {
		text, err := farm.wait(ctx, job)
		if ctx.Err() != nil && !errors.Is(context.Cause(ctx), tool.ErrDetached) {
			farm.cancel(job) // the user has cancelled it; on a restart it runs on
		}
		return tool.Text(text), err
	}
	type input struct {
		Scene string `json:"scene"`
	}
	render := tool.New("render", "Render a scene.", func(ctx context.Context, in input, call tool.Call) (tool.Result, error) {
		job := farm.start(in.Scene)
		call.Accept(session.Handle{TaskID: job})
		return follow(ctx, job)
	})
	render.Resume = func(handle tool.Handle) (tool.Func, error) {
		return func(ctx context.Context, _ tool.Call) (tool.Result, error) { return follow(ctx, handle.TaskID) }, nil
	}
	return render
}

// A tool whose work runs elsewhere hands in a handle, and gets it back after a restart.
func Example_restart() {
	ctx := context.Background()
	home, remove := scripted("render", `{"scene": "dawn"}`)
	defer remove()
	service := farm{started: make(chan string, 2), finished: make(chan struct{})}
	opts := agent.Options{Home: home, Tools: []tool.Tool{renderTool(service)}}

	first, err := agent.Open(opts)
	check(err)
	s, err := first.NewSession(ctx, agent.SessionOptions{Dir: home})
	check(err)
	_, err = s.Send(ctx, session.Plain("Render the dawn."))
	check(err)
	<-service.started
	check(first.Close(ctx))

	close(service.finished)
	second, err := agent.Open(opts)
	check(err)
	defer second.Close(ctx)
	results := make(chan string, 1)
	_, err = second.Resume(ctx, s.ID(), agent.SessionOptions{Frontend: agent.Frontend{Show: func(r session.Record) {
		if e, ok := r.Event.(session.ToolResult); ok {
			results <- session.TextOf(e.Content)
		}
	}}})
	check(err)
	fmt.Println(<-results)
	// Output: job-for-dawn is rendered
}
