package mcp_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"slices"
	"strings"
	"testing"

	mcpgo "github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/belay/belay/mcp"
	"github.com/belay/belay/session"
	"github.com/belay/belay/tool"
)

// TestMain makes the test binary a stdio server when it is started as one.
func TestMain(m *testing.M) {
	text := os.Getenv("NOTE")
	if len(os.Args) != 2 || os.Args[1] != "serve-notes" {
		os.Exit(m.Run())
	}
	notes := server.NewMCPServer("notes", "1")
	notes.AddPrompt(mcpgo.NewPrompt("greet", mcpgo.WithArgument("who", mcpgo.RequiredArgument())), func(_ context.Context, r mcpgo.GetPromptRequest) (*mcpgo.GetPromptResult, error) {
		return mcpgo.NewGetPromptResult("", []mcpgo.PromptMessage{mcpgo.NewPromptMessage(mcpgo.RoleUser, mcpgo.NewTextContent("hello "+r.Params.Arguments["who"]))}), nil
	})
	notes.AddResource(mcpgo.NewResource("note://1", "first"), func(context.Context, mcpgo.ReadResourceRequest) ([]mcpgo.ResourceContents, error) {
		return []mcpgo.ResourceContents{mcpgo.TextResourceContents{URI: "note://1", Text: text}}, nil
	})
	if err := server.ServeStdio(notes); err != nil {
		log.Fatal(err)
	}
}

func connect(t *testing.T, s mcp.Server) *mcp.Client {
	t.Helper()
	client, err := mcp.Connect(t.Context(), s)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { client.Close(context.Background()) })
	return client
}

// inEachDialect runs a test against the build server. It speaks the core dialect
// to a client that finds no server/discover.
func inEachDialect(t *testing.T, test func(t *testing.T, core bool, s mcp.Server, finish func())) {
	for name, core := range map[string]bool{"core": true, "extension": false} {
		t.Run(name, func(t *testing.T) {
			address, finish, stop := startBuildServer()
			t.Cleanup(stop)
			target, _ := url.Parse(address)
			proxy := httputil.NewSingleHostReverseProxy(target)
			proxy.ErrorLog = log.New(io.Discard, "", 0)
			web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if core && r.Header.Get("Mcp-Method") == "server/discover" {
					w.WriteHeader(http.StatusBadRequest)
					return
				}
				proxy.ServeHTTP(w, r)
			}))
			t.Cleanup(web.Close)
			test(t, core, mcp.Server{URL: web.URL}, finish)
		})
	}
}

// build calls the tool, and runs meanwhile once it is a task.
func build(ctx context.Context, client *mcp.Client, meanwhile func(id string)) (id string, result tool.Result, err error) {
	result, err = client.Call(ctx, "build", nil, mcp.CallOptions{Progress: func(taskID string, _ session.Progress) {
		if id == "" && taskID != "" {
			id = taskID
			meanwhile(id)
		}
	}})
	return id, result, err
}

func wantState(t *testing.T, client *mcp.Client, id string, want session.TaskState) {
	t.Helper()
	if got, err := client.Task(t.Context(), id); got.State != want || got.ID != id || got.Created.IsZero() {
		t.Errorf("got %+v and %v, want %s", got, err, want)
	}
}

func TestATaskIsFollowedAndListed(t *testing.T) {
	inEachDialect(t, func(t *testing.T, _ bool, s mcp.Server, finish func()) {
		client := connect(t, s)
		id, result, err := build(t.Context(), client, func(string) { finish() })
		if err != nil || result.Content[0].Text != "built" {
			t.Fatalf("got %+v, %v", result, err)
		}
		wantState(t, client, id, session.Completed)
		if tasks, err := client.Tasks(t.Context()); err != nil || len(tasks) != 1 || tasks[0].ID != id {
			t.Errorf("got %+v, %v", tasks, err)
		}
	})
}

func TestATaskIsCancelledByItsIDOrItsContext(t *testing.T) {
	inEachDialect(t, func(t *testing.T, _ bool, s mcp.Server, _ func()) {
		client := connect(t, s)
		_, _, err := build(t.Context(), client, func(id string) {
			if err := client.CancelTask(t.Context(), id); err != nil {
				t.Fatal(err)
			}
		})
		if !strings.Contains(fmt.Sprint(err), "cancelled on its server") {
			t.Errorf("got %v", err)
		}
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		id, _, err := build(ctx, client, func(string) { cancel() })
		if !errors.Is(err, context.Canceled) {
			t.Errorf("got %v", err)
		}
		wantState(t, client, id, session.Cancelled)
	})
}

func TestCloseLeavesATaskRunning(t *testing.T) {
	inEachDialect(t, func(t *testing.T, _ bool, s mcp.Server, finish func()) {
		defer finish()
		client := connect(t, s)
		id, _, err := build(t.Context(), client, func(string) { client.Close(t.Context()) })
		_, later := client.Task(t.Context(), id)
		if !errors.Is(err, mcp.ErrClosed) || !errors.Is(later, mcp.ErrClosed) {
			t.Errorf("got %v, and then %v", err, later)
		}
		wantState(t, connect(t, s), id, session.Working)
	})
}

func TestPromptsAndResourcesOnStdioLeaveNoFiles(t *testing.T) {
	program, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	home := t.TempDir()
	t.Chdir(home)
	t.Setenv("HOME", home)
	t.Setenv("BELAY_HOME", home)
	client := connect(t, mcp.Server{Command: []string{program, "serve-notes"}, Env: map[string]string{"NOTE": "buy rope"}})
	if got := client.Prompts(); len(got) != 1 || !slices.Equal(got[0].Arguments, []mcp.Argument{{Name: "who", Required: true}}) {
		t.Errorf("got %+v", got)
	}
	if got, err := client.ReadPrompt(t.Context(), "greet", map[string]string{"who": "Ann"}); len(got) != 1 || got[0].Role != "user" || got[0].Content.Text != "hello Ann" {
		t.Errorf("got %+v, %v", got, err)
	}
	if got, err := client.Resources(t.Context()); len(got) != 1 || got[0].URI != "note://1" {
		t.Errorf("got %+v, %v", got, err)
	}
	if got, err := client.ReadResource(t.Context(), "note://1"); len(got) != 1 || got[0].Text != "buy rope" {
		t.Errorf("got %+v, %v", got, err)
	}
	if files, err := os.ReadDir(home); err != nil || len(files) > 0 {
		t.Errorf("got %v, %v", files, err)
	}
}

func TestBadServers(t *testing.T) {
	for want, s := range map[string]mcp.Server{"either a Command or a URL": {}, "no-such-program": {Command: []string{"no-such-program"}}} {
		if _, err := mcp.Connect(t.Context(), s); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q in it", err, want)
		}
	}
}
