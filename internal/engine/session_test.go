package engine

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"
	"time"

	mcpgo "github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/internal/engine/frontend"
	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/session"
	"github.com/belay/belay/tool"
)

func TestAFrontendThatDoesNotReadKeepsNoHandleFromTheDisk(t *testing.T) {
	var (
		stuck, accepted = make(chan struct{}), make(chan string)
		release         = make(chan struct{})
	)
	r := newRig(t, t.TempDir(), []reply{{Calls: []modelCall{{"a", "far", "{}"}}, Finish: "tool_calls"}}, frontend.Frontend{
		Permit: allow,
		Show: func(record session.Record) {
			if _, ok := record.Event.(session.CallStarted); ok {
				close(stuck)
				<-release
			}
		},
	}, testTool("far", func(_ context.Context, call tool.Call) (tool.Result, error) {
		<-stuck
		call.Accept(session.Handle{Source: "test", TaskID: "the-handle"})
		accepted <- call.ID()
		return tool.Text("done"), nil
	}))
	defer r.close()
	defer close(release)
	go r.send("go")
	<-accepted
	if log, _ := json.Marshal(r.stored()); !strings.Contains(string(log), "the-handle") {
		t.Errorf("the handle is not on disk: %s", log)
	}
}

func TestAClosedSessionIsKeptUntilItsLastResultIsOnDisk(t *testing.T) {
	finish := make(chan struct{})
	r := newRig(t, t.TempDir(), []reply{{Calls: []modelCall{{"a", "long", "{}"}}, Finish: "tool_calls"}}, frontend.Frontend{Permit: allow},
		testTool("long", func(context.Context, tool.Call) (tool.Result, error) {
			<-finish
			return tool.Text("the-result"), nil
		}))
	defer r.close()
	r.send("go")
	r.await(inBackground)
	must(t, r.session.Close(t.Context()))

	db, err := sql.Open("sqlite", "file:"+filepath.Join(r.registry.dirs.State, "sessions.db")+"?_pragma=busy_timeout(10000)")
	must(t, err)
	defer db.Close()
	_, err = db.Exec("CREATE TRIGGER full BEFORE INSERT ON events BEGIN SELECT RAISE(ABORT, 'the disk is full'); END")
	must(t, err)
	close(finish)
	r.await(noCalls)
	select {
	case <-r.session.Done():
		t.Fatal("the session has left, with a result that is not on disk")
	case <-time.After(time.Second / 4): // nothing can be waited for: it must not happen
	}
	_, err = db.Exec("DROP TRIGGER full")
	must(t, err)
	<-r.session.Done()
	if log, _ := json.Marshal(r.stored()); !strings.Contains(string(log), "the-result") {
		t.Errorf("the result is lost: %s", log)
	}
}

func TestASessionGainsAndLosesAServer(t *testing.T) {
	site := server.NewMCPServer("site", "1")
	site.AddTool(mcpgo.NewTool("deploy"), func(context.Context, mcpgo.CallToolRequest) (*mcpgo.CallToolResult, error) {
		return mcpgo.NewToolResultText("deployed"), nil
	})
	address := httptest.NewServer(server.NewStreamableHTTPServer(site))
	defer address.Close()
	r := newRig(t, t.TempDir(), nil, frontend.Frontend{})
	defer r.close()
	deploy := func() string {
		must(t, r.send("/tool site__deploy").Wait().Err)
		log := r.stored()
		return session.TextOf(log[len(log)-1].Event.(session.ToolResult).Content)
	}
	must(t, r.session.AddServer(config.Server{Name: "site", URL: address.URL}))
	if got := deploy(); got != "deployed" {
		t.Errorf("with the server, the call gives %q", got)
	}
	if err := r.session.AddServer(config.Server{Name: "site", URL: address.URL}); !errors.Is(err, fault.ErrInvalid) {
		t.Errorf("a second server of its name gives %v", err)
	}
	must(t, r.session.RemoveServer("site"))
	if got := deploy(); !strings.Contains(got, "there is no tool") {
		t.Errorf("without it, the call gives %q", got)
	}
	if err := r.session.RemoveServer("site"); !errors.Is(err, fault.ErrInvalid) {
		t.Errorf("removing it again gives %v", err)
	}
}
