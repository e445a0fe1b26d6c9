//go:build unix

package jobs_test

import (
	"bytes"
	"io"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"testing"
)

const addedJob = "  added: {command: [echo, new]}\n"

func TestClientsHearOfNewJobs(t *testing.T) {
	everyWay(t, withTasks, func(t *testing.T, s *site, c *client) {
		id := c.start("gated", object{"gate": "a"})
		if c.version == modern {
			c.begin("subscriptions/listen", object{"notifications": object{"toolsListChanged": true}})
			c.await("params.notifications.toolsListChanged", "true")
		} else {
			c.await("method", "notifications/tasks/status") // so its stream is open
		}
		s.put("jobs.yaml", config+addedJob)
		c.await("method", "notifications/tools/list_changed")
		expect(t, c.call("tools/call", object{"name": "added"}), "result.content.0.text", "~new")
		s.put("a", "")
		expect(t, c.result(id), "content.0.text", "~opened a")
	})
}

func TestRevokedTokenEndsItsStreamsAndNotItsJobs(t *testing.T) {
	t.Parallel()
	s := newSite(t, tokens)
	url := s.listen()
	old := dial(url, annToken, &client{t: t, version: core})
	old.call("tools/list", nil)
	ann := dial(url, annToken, &client{t: t, version: modern})
	ann.begin("tools/call", ann.tool("gated", object{"gate": "a"}))
	bob := dial(url, bobToken, &client{t: t, version: modern})
	kept := bob.begin("tools/call", bob.tool("gated", object{"gate": "b"}))
	s.started("a")
	s.started("b")

	s.put("jobs.yaml", strings.Replace(tokens, annToken, annToken+"2", 1)+config)
	old.work.Wait()
	ann.work.Wait()
	if status, _ := do(t, ann.request(t.Context(), ann.message("tools/list", nil))); status != http.StatusUnauthorized {
		t.Errorf("the old token: status %d", status)
	}
	s.put("a", "")
	s.put("b", "")
	expect(t, bob.reply(kept), "result.content.0.text", "~opened b")
	renewed := dial(url, annToken+"2", &client{t: t, version: core})
	expect(t, renewed.result(renewed.call("tasks/list", nil).at("result.tasks.0.taskId").String()), "content.0.text", "~opened a")
}

type sharedLog struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (l *sharedLog) Write(data []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(data)
}

func (l *sharedLog) has(part string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return strings.Contains(l.text.String(), part)
}

// It is not parallel, since it takes the process's log.
func TestBadFileKeepsTheLastGoodOne(t *testing.T) {
	var log sharedLog
	defer slog.SetDefault(slog.Default())
	slog.SetDefault(slog.New(slog.NewTextHandler(&log, nil)))
	s := newSite(t, tokens)
	url := s.listen()
	ann := dial(url, annToken, &client{t: t, version: modern})
	for cause, file := range map[string]string{
		"wrokers":                "wrokers: 3\n" + tokens + config + addedJob,
		"anyone who reaches the": config + addedJob,
	} {
		s.put("jobs.yaml", file)
		until(t, "a warning with "+cause, func() bool { return log.has(cause) })
		expect(t, ann.call("tools/call", ann.tool("added", nil)), "error.code", "-32602")
		if status, _ := get(t, url, "/metrics", ""); status != http.StatusUnauthorized {
			t.Errorf("without a token: status %d", status)
		}
	}
	s.put("jobs.yaml", tokens+config+addedJob)
	until(t, "the mended file", func() bool { return ann.call("tools/call", ann.tool("added", nil)).is("result.isError", "false") })
}

func get(t *testing.T, url, path, token string) (status int, body string) {
	t.Helper()
	r, err := http.NewRequestWithContext(t.Context(), http.MethodGet, strings.TrimSuffix(url, "/mcp")+path, nil)
	must(t, err)
	r.Header.Set("Authorization", "Bearer "+token)
	res, err := http.DefaultClient.Do(r)
	must(t, err)
	defer res.Body.Close()
	data, err := io.ReadAll(res.Body)
	must(t, err)
	return res.StatusCode, string(data)
}
