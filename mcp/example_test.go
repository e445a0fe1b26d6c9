package mcp_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"net/http/httptest"
	"os"
	"sync"

	"github.com/belay/belay/jobs"
	"github.com/belay/belay/mcp"
	"github.com/belay/belay/session"
	"github.com/belay/belay/tool"
)

// This calls a tool that its server runs as a task, and follows it to its result.
func Example() {
	ctx := context.Background()
	address, finish, stop := startBuildServer()
	defer stop()

	client, err := mcp.Connect(ctx, mcp.Server{URL: address}) // or Command: []string{"build-server"}
	if err != nil {
		log.Panic(err)
	}
	defer client.Close(ctx)
	for _, t := range client.Tools() {
		fmt.Println("tool:", t.Name)
	}

	var once sync.Once
	result, err := client.Call(ctx, "build", nil, mcp.CallOptions{
		Progress: func(taskID string, p session.Progress) {
			if taskID != "" && p.Done > 0 {
				once.Do(func() {
					fmt.Printf("task: %s, %v of %v\n", p.Message, p.Done, p.Total)
					finish()
				})
			}
		},
	})
	if err != nil {
		log.Panic(err)
	}
	fmt.Println("result:", result.Content[0].Text)
	// Output:
	// tool: build
	// task: linking, 1 of 2
	// result: built
}

// startBuildServer serves the tool "build", whose task runs until finish is called.
func startBuildServer() (address string, finish, stop func()) {
	finished := make(chan struct{})
	build := func(ctx context.Context, _ json.RawMessage, call tool.Call) (tool.Result, error) {
		call.Report(session.Progress{Message: "linking", Done: 1, Total: 2})
		select {
		case <-finished:
			return tool.Text("built"), nil
		case <-ctx.Done():
			return tool.Result{}, ctx.Err()
		}
	}
	home, err := os.MkdirTemp("", "jobs")
	if err != nil {
		log.Panic(err)
	}
	server, err := jobs.Open(context.Background(), jobs.Options{Home: home, Jobs: []jobs.Job{{Name: "build", Description: "Build it.", Async: true, Func: build}}})
	if err != nil {
		log.Panic(err)
	}
	web := httptest.NewServer(server.Handler())
	return web.URL, func() { close(finished) }, func() {
		web.Close()
		if err := errors.Join(server.Close(context.Background()), os.RemoveAll(home)); err != nil {
			log.Panic(err)
		}
	}
}
