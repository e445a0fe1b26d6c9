package agent_test

import (
	"context"
	"fmt"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/belay/belay/agent"
	"github.com/belay/belay/internal/testkit"
	"github.com/belay/belay/session"
	"github.com/belay/belay/tool"
)

// scripted returns a home whose model calls one tool and then says these things.
// A real program leaves Options.Home empty, and gets the user's own model.
func scripted(name, arguments string, answers ...string) (home string, remove func()) {
	replies := []testkit.Reply{{Calls: []testkit.Call{{Name: name, Arguments: arguments}}}}
	for _, text := range answers {
		replies = append(replies, testkit.Reply{Text: text})
	}
	return testkit.Home(replies...)
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

// A Go function is a tool, and a turn is a sequence of events.
func Example() {
	ctx := context.Background()
	home, remove := scripted("stock", `{"item": "rope"}`, "We have 12.")
	defer remove()

	type query struct {
		Item string `json:"item" jsonschema:"what to count"`
	}
	stock := tool.New("stock", "Count an item in the store.", func(_ context.Context, q query, _ tool.Call) (tool.Result, error) {
		return tool.Text("12 of " + q.Item), nil
	})
	a, err := agent.Open(agent.Options{Home: home, Tools: []tool.Tool{stock}})
	check(err)
	defer a.Close(ctx)
	s, err := a.NewSession(ctx, agent.SessionOptions{Dir: home})
	check(err)
	for event, err := range s.Prompt(ctx, "How much rope is left?") {
		check(err)
		switch e := event.(type) {
		case session.ToolResult:
			fmt.Println("tool:", session.TextOf(e.Content))
		case session.Text:
			fmt.Print(e.Text)
		}
	}
	// Output:
	// tool: 12 of rope
	// We have 12.
}

// An mcp-go server runs inside the process. Its tools ask for permission as any server's do.
func ExampleOptions_servers() {
	ctx := context.Background()
	home, remove := scripted("site__deploy", `{}`, "It is live.")
	defer remove()

	site := server.NewMCPServer("site", "1.0.0")
	site.AddTool(mcp.NewTool("deploy"), func(context.Context, mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		return mcp.NewToolResultText("deployed"), nil
	})
	a, err := agent.Open(agent.Options{Home: home, Servers: map[string]*server.MCPServer{"site": site}})
	check(err)
	defer a.Close(ctx)
	s, err := a.NewSession(ctx, agent.SessionOptions{Dir: home, Frontend: agent.Frontend{
		Permit: func(_ context.Context, r agent.PermissionRequest) (agent.Decision, error) {
			if r.Call.Name != "site__deploy" {
				return agent.Reject, nil
			}
			fmt.Println("allowed", r.Call.Name)
			return agent.AllowOnce, nil
		},
	}})
	check(err)
	for event, err := range s.Prompt(ctx, "Ship it.") {
		check(err)
		if e, ok := event.(session.ToolResult); ok {
			fmt.Println(session.TextOf(e.Content))
		}
	}
	// Output:
	// allowed site__deploy
	// deployed
}

// A slow call moves to the background, where it is a task to list, get and cancel.
func ExampleAgent_CancelTask() {
	ctx := context.Background()
	home, remove := scripted("index", `{}`, "Waiting.", "Stopped.")
	defer remove()

	waiting := make(chan struct{})
	index := tool.New("index", "Index the archive.", func(ctx context.Context, _ struct{}, call tool.Call) (tool.Result, error) {
		<-waiting
		call.Report(session.Progress{Message: "reading", Done: 1, Total: 40})
		<-ctx.Done()
		return tool.Result{}, ctx.Err()
	})
	a, err := agent.Open(agent.Options{Home: home, Tools: []tool.Tool{index}, Tasks: agent.TaskOptions{YieldAfter: time.Millisecond}})
	check(err)
	defer a.Close(ctx)
	s, err := a.NewSession(ctx, agent.SessionOptions{Dir: home})
	check(err)
	var cancelled bool
	for event, err := range s.Prompt(ctx, "Index the archive.") {
		check(err)
		if e, ok := event.(session.Text); ok && e.Text == "Waiting." {
			close(waiting)
		}
		if e, ok := event.(session.TaskStatus); ok && e.Total > 0 && !cancelled {
			cancelled = true
			fmt.Printf("%s, %v of %v\n", e.Message, e.Done, e.Total)
			tasks, err := a.Tasks(ctx)
			check(err)
			check(a.CancelTask(ctx, tasks[0].ID))
			task, err := a.Task(ctx, tasks[0].ID)
			check(err)
			fmt.Println(task.Title, task.State)
		}
	}
	// Output:
	// reading, 1 of 40
	// index cancelled
}
