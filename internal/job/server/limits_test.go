package server

import (
	"context"
	"fmt"
	"iter"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/belay/belay/internal/job"
)

// A deadlineRecorder notes the deadlines that a handler sets.
type deadlineRecorder struct {
	*httptest.ResponseRecorder
	read, write time.Duration
}

func (d *deadlineRecorder) SetReadDeadline(at time.Time) error {
	d.read = max(d.read, time.Until(at))
	return nil
}

func (d *deadlineRecorder) SetWriteDeadline(at time.Time) error {
	d.write = max(d.write, time.Until(at))
	return nil
}

// Limit: Job client | a message | 64 MiB on stdio, 4 MiB on HTTP
// Limit: Job client | sending a request's headers, its body, or reading 64 KiB of the answer, on HTTP | 10 s, 30 s, 30 s
func TestLimitsOfAnHTTPRequest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const message = `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-11-25"}}`
		for size, want := range map[int]int{4 << 20: http.StatusOK, 4<<20 + 1: http.StatusRequestEntityTooLarge} {
			r := httptest.NewRequest(http.MethodPost, "http://localhost/mcp", strings.NewReader(message+strings.Repeat(" ", size-len(message))))
			r.Header.Set("Content-Type", "application/json")
			w := &deadlineRecorder{ResponseRecorder: httptest.NewRecorder()}
			Handler(nil, NewTokens(nil), NewMetrics()).ServeHTTP(w, r)
			if w.Code != want || w.read != 30*time.Second || w.write != 30*time.Second {
				t.Errorf("%d bytes: status %d, with %v to send and %v to read", size, w.Code, w.read, w.write)
			}
		}
	})
}

// Limit: Job client | HTTP sessions of a principal | 256 on each server
func TestLimitOfSessions(t *testing.T) {
	all := sessions{of: map[string][]*httpSession{}}
	open := func(principal string) *httpSession {
		return all.find(principal, newSessionID(principal, protocol{version: "2025-11-25"}))
	}
	others, first := open("bob"), open("ann")
	for n := 2; n <= 257; n++ {
		if open("ann"); (first.life.Err() != nil) != (n > 256) || others.life.Err() != nil {
			t.Fatalf("with %d sessions, the first has %v and another's %v", n, first.life.Err(), others.life.Err())
		}
	}
}

// neverEnding has tasks that run for ever.
type neverEnding struct{ Backend }

func (neverEnding) Tools() []job.Tool { return nil }

func (neverEnding) Get(_ context.Context, _, id string) (job.Task, error) {
	return job.Task{ID: id}, nil
}

func (neverEnding) Watch(ctx context.Context, _, _ string) iter.Seq2[job.Task, error] {
	return func(func(job.Task, error) bool) { <-ctx.Done() }
}

// Limit: Job client | open requests on stdio | 16,384
func TestLimitOfWaitingCalls(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var in, out strings.Builder
		in.WriteString(`{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-11-25"}}` + "\n")
		for id := range 16_385 {
			fmt.Fprintf(&in, `{"jsonrpc":"2.0","id":%d,"method":"tasks/result","params":{"taskId":"a"}}`+"\n", id+1)
		}
		if err := Serve(t.Context(), neverEnding{}, strings.NewReader(in.String()), &out); err != nil {
			t.Fatal(err)
		}
		if refused := strings.Count(out.String(), "which is the limit"); refused != 1 {
			t.Errorf("%d calls were refused", refused)
		}
	})
}
