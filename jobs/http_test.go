//go:build unix

package jobs_test

import (
	"io"
	"net/http"
	"strings"
	"testing"
)

const (
	annToken = "ann-0123456789abcdef0123456789abcdef"
	bobToken = "bob-0123456789abcdef0123456789abcdef"
	tokens   = "tokens: {ann: " + annToken + ", bob: " + bobToken + "}"
)

func TestAnothersTaskLooksLikeNone(t *testing.T) {
	t.Parallel()
	for version, methods := range map[string][]string{
		core:   {"tasks/get", "tasks/result", "tasks/cancel"},
		modern: {"tasks/get", "tasks/update", "tasks/cancel"},
	} {
		s := newSite(t, tokens)
		url := s.listen()
		ann := dial(url, annToken, &client{t: t, version: version, tasks: true})
		bob := dial(url, bobToken, &client{t: t, version: version, tasks: true})
		id := ann.start("gated", object{"gate": "a"})
		none := strings.Repeat("A", len(id))
		s.started("a")

		alike := func(theirs, nobodys value) {
			t.Helper()
			expect(t, theirs, "result", "null")
			expect(t, nobodys, "error", strings.ReplaceAll(theirs.at("error").String(), id, none))
		}
		for _, method := range methods {
			alike(bob.about(method, id), bob.about(method, none))
		}
		alike(bob.log(id), bob.log(none))
		if version == core {
			expect(t, bob.call("tasks/list", nil), "result.tasks", "[]")
			bob.header.Set("Mcp-Session-Id", ann.header.Get("Mcp-Session-Id"))
			if status, _ := do(t, bob.request(t.Context(), bob.message("tasks/list", nil))); status != http.StatusNotFound {
				t.Errorf("another's session: status %d", status)
			}
		} else {
			alike(bob.call("tools/call", object{"name": "gated", "requestState": id}), bob.call("tools/call", object{"name": "gated", "requestState": none}))
			bob.begin("subscriptions/listen", object{"notifications": object{"taskIds": []string{id}}})
			expect(t, bob.await("method", "notifications/subscriptions/acknowledged"), "params.notifications.taskIds", "[]")
		}

		s.put("a", "")
		expect(t, ann.result(id), "content.0.text", "~opened a")
		if heard := bob.all("params.taskId", id); heard != nil {
			t.Errorf("bob heard %s", heard)
		}
	}
}

func do(t *testing.T, r *http.Request) (int, value) {
	t.Helper()
	res, err := http.DefaultClient.Do(r)
	must(t, err)
	defer res.Body.Close()
	body, err := io.ReadAll(res.Body)
	must(t, err)
	if res.StatusCode == http.StatusUnauthorized && !strings.HasPrefix(res.Header.Get("WWW-Authenticate"), "Bearer") {
		t.Error("a 401 without a challenge")
	}
	return res.StatusCode, parse(string(body))
}

func TestHeaders(t *testing.T) {
	t.Parallel()
	open := dial(newSite(t, "").listen(), "", &client{t: t, version: modern, tasks: true})
	closed := dial(newSite(t, tokens).listen(), annToken, &client{t: t, version: modern, tasks: true})
	for _, tt := range []struct {
		c             *client
		header, value string
		status        int
		code          string
	}{
		{open, "Origin", "http://localhost:3000", 200, "-32602"},
		{open, "Origin", "https://example.com", 403, "-32600"},
		{open, "Origin", "http://localhost.example.com", 403, "-32600"},
		{open, "Origin", "null", 403, "-32600"},
		{open, "Host", "[::1]:80", 200, "-32602"},
		{open, "Host", "example.com", 403, "-32600"},
		{open, "Content-Type", "text/plain", 415, "-32600"},
		{open, "Mcp-Method", "tools/list", 400, "-32020"},
		{open, "Mcp-Name", "", 400, "-32020"},
		{open, "Mcp-Protocol-Version", core, 400, "-32020"},
		{closed, "Host", "example.com", 200, "-32602"},
		{closed, "Origin", "https://example.com", 403, "-32600"},
		{closed, "Authorization", "", 401, "-32600"},
		{closed, "Authorization", "Bearer " + annToken[1:], 401, "-32600"},
		{closed, "Authorization", "Basic " + annToken, 401, "-32600"},
	} {
		r := tt.c.request(t.Context(), tt.c.message("tasks/get", object{"taskId": "none"}))
		if r.Header.Set(tt.header, tt.value); tt.header == "Host" {
			r.Host = tt.value
		}
		if status, body := do(t, r); status != tt.status || !body.is("error.code", tt.code) {
			t.Errorf("%s: %s: got %d %s, want %d with %s", tt.header, tt.value, status, body, tt.status, tt.code)
		}
	}
}

func TestTaskOutlivesItsSession(t *testing.T) {
	t.Parallel()
	s := newSite(t, "")
	first := s.overHTTP(&client{t: t, version: core, tasks: true})
	id := first.start("gated", object{"gate": "a"})
	for _, want := range []int{http.StatusNoContent, http.StatusNotFound} {
		end := first.request(t.Context(), object{})
		end.Method = http.MethodDelete
		if status, _ := do(t, end); status != want {
			t.Errorf("DELETE: status %d, want %d", status, want)
		}
	}
	first.work.Wait() // its stream has ended
	s.put("a", "")
	expect(t, s.overHTTP(&client{t: t, version: core}).result(id), "content.0.text", "~opened a")
}
