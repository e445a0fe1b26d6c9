package server_test

import (
	"context"
	"fmt"
	"io"
	"iter"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/belay/belay/internal/job"
	"github.com/belay/belay/internal/job/server"
	"github.com/belay/belay/internal/job/store"
	"github.com/belay/belay/session"
)

var errAway = fmt.Errorf("%w: db.internal refuses", job.ErrUnavailable)

// A flaky backend loses its database just after each Submit, and finds it at the third look.
type flaky struct {
	server.Backend
	looks int
}

func (*flaky) Tools() []job.Tool { return []job.Tool{{Name: "build"}} }

func (*flaky) Submit(context.Context, job.Request) (job.Task, error) { return job.Task{ID: "a"}, nil }

func (*flaky) Get(context.Context, string, string) (job.Task, error) { return job.Task{}, errAway }

func (*flaky) Depth(context.Context) (store.Depth, error) { return store.Depth{}, errAway }

func (f *flaky) Watch(context.Context, string, string) iter.Seq2[job.Task, error] {
	return func(yield func(job.Task, error) bool) {
		if f.looks++; f.looks < 3 {
			yield(job.Task{}, errAway)
			return
		}
		yield(job.Task{Progress: session.Progress{State: session.Completed}, Result: &job.Result{Content: session.Plain("built")}}, nil)
	}
}

func TestOutage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		handler := server.Handler(&flaky{}, server.NewTokens(nil), server.NewMetrics())
		var sessionID string
		ask := func(method, path, body string, status int, want string) {
			t.Helper()
			r := httptest.NewRequest(method, "http://localhost"+path, strings.NewReader(`{"jsonrpc":"2.0","id":1,`+body+"}"))
			r.Header.Set("Content-Type", "application/json")
			r.Header.Set("Mcp-Session-Id", sessionID)
			w := httptest.NewRecorder()
			handler.ServeHTTP(w, r)
			if sessionID == "" {
				sessionID = w.Header().Get("Mcp-Session-Id")
			}
			got, _ := io.ReadAll(w.Body)
			if w.Code != status || !strings.Contains(string(got), want) || strings.Contains(string(got), "db.internal") {
				t.Errorf("%s %s: got %d %s, want %d with %s", path, body, w.Code, got, status, want)
			}
		}
		ask(http.MethodPost, "/mcp", `"method":"initialize","params":{"protocolVersion":"2025-11-25"}`, 200, "belay-jobs")
		ask(http.MethodPost, "/mcp", `"method":"tasks/get","params":{"taskId":"a"}`, 200, `"retryable":true`)
		ask(http.MethodPost, "/mcp", `"method":"tasks/result","params":{"taskId":"a"}`, 200, `"retryable":true`)
		ask(http.MethodPost, "/mcp", `"method":"tools/call","params":{"name":"build"}`, 200, "built")
		ask(http.MethodGet, "/healthz", "", 503, "does not answer")
		ask(http.MethodGet, "/metrics", "", 200, "belay_jobs_store_up 0")
	})
}
