//go:build cluster && unix

package cluster

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

// A client speaks MCP 2026-07-28 to whichever server its machine has now.
type client struct {
	t   testing.TB
	url *atomic.Pointer[string]
}

type params struct {
	Name      string                     `json:"name,omitempty"`
	Arguments map[string]string          `json:"arguments,omitempty"`
	TaskID    string                     `json:"taskId,omitempty"`
	URI       string                     `json:"uri,omitempty"`
	Responses map[string]json.RawMessage `json:"inputResponses,omitempty"`
	Listen    map[string][]string        `json:"notifications,omitempty"`
	Meta      json.RawMessage            `json:"_meta"`
}

const meta = `{"io.modelcontextprotocol/protocolVersion": "2026-07-28",
	"io.modelcontextprotocol/clientCapabilities": {"elicitation": {}, "extensions": {"io.modelcontextprotocol/tasks": {}}}}`

// An answer has the fields of a task, and those of a log.
type answer struct {
	TaskID, Status, StatusMessage, LastUpdatedAt string
	InputRequests                                map[string]json.RawMessage
	Result                                       struct{ Content []struct{ Text string } }
	Contents                                     []struct{ Text string }
}

func (a answer) ended() bool { return a.Status != "working" && a.Status != "input_required" }

func (a answer) text() string {
	for _, part := range append(a.Contents, a.Result.Content...) {
		return part.Text
	}
	return ""
}

type refusal struct {
	Code    int
	Message string
	Data    struct{ Retryable bool }
}

func (r *refusal) Error() string { return fmt.Sprintf("%s (%d)", r.Message, r.Code) }

func retryable(err error) bool {
	r, ok := errors.AsType[*refusal](err)
	return ok && r.Data.Retryable
}

func full(err error) bool {
	r, ok := errors.AsType[*refusal](err)
	return ok && strings.Contains(r.Message, "the queue is full")
}

var errNoServer = errors.New("the machine has no server")

var web = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 16}}

func (c client) post(ctx context.Context, method string, p params) (*http.Response, error) {
	url := c.url.Load()
	if url == nil {
		return nil, errNoServer
	}
	p.Meta = json.RawMessage(meta)
	encoded, _ := json.Marshal(p) // it has only text and JSON
	body := fmt.Appendf(nil, `{"jsonrpc": "2.0", "id": 1, "method": %q, "params": %s}`, method, encoded)
	r, err := http.NewRequestWithContext(ctx, http.MethodPost, *url, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	r.Header.Set("Content-Type", "application/json")
	r.Header.Set("Mcp-Protocol-Version", "2026-07-28")
	r.Header.Set("Mcp-Method", method)
	if name := cmp.Or(p.Name, p.TaskID, p.URI); name != "" {
		r.Header.Set("Mcp-Name", name)
	}
	return web.Do(r)
}

func (c client) call(method string, p params) (answer, error) {
	response, err := c.post(c.t.Context(), method, p)
	if err != nil {
		return answer{}, err
	}
	defer response.Body.Close()
	var reply struct {
		Result answer
		Error  *refusal
	}
	if err = json.NewDecoder(response.Body).Decode(&reply); err == nil && reply.Error != nil {
		err = reply.Error
	}
	return reply.Result, err
}

// insist makes a call again for as long as the server says that it may.
func (c client) insist(method string, p params) (a answer) {
	c.t.Helper()
	var err error
	until(c.t, "the database", func() bool {
		a, err = c.call(method, p)
		return !retryable(err)
	})
	must(c.t, err)
	return a
}

func named(job, name string) params {
	return params{Name: job, Arguments: map[string]string{"name": name}}
}

func (c client) start(job, name string) (id string) {
	c.t.Helper()
	return c.insist("tools/call", named(job, name)).TaskID
}

func (c client) get(id string) answer {
	c.t.Helper()
	return c.insist("tasks/get", params{TaskID: id})
}

func (c client) log(id string) string {
	c.t.Helper()
	return c.insist("resources/read", params{URI: "belay-job://tasks/" + id + "/log"}).text()
}

func (c client) reaches(id, status string) (a answer) {
	c.t.Helper()
	until(c.t, "the status "+status+" of "+id, func() bool {
		a = c.get(id)
		return a.Status == status || a.ended()
	})
	if a.Status != status {
		c.t.Fatalf("got %+v, want it %s", a, status)
	}
	return a
}

// listen returns a task's pushed states, from the present one to its end.
func (c client) listen(id string) <-chan answer {
	ctx, cancel := context.WithTimeout(c.t.Context(), 2*time.Minute)
	c.t.Cleanup(cancel)
	response, err := c.post(ctx, "subscriptions/listen", params{Listen: map[string][]string{"taskIds": {id}}})
	must(c.t, err)
	pushed := make(chan answer, 100)
	go func() {
		defer close(pushed)
		defer response.Body.Close()
		for lines := bufio.NewScanner(response.Body); lines.Scan(); {
			var m struct {
				Method string
				Params answer
			}
			if json.Unmarshal(bytes.TrimPrefix(lines.Bytes(), []byte("data: ")), &m) != nil || m.Method != "notifications/tasks" {
				continue
			}
			if pushed <- m.Params; m.Params.ended() {
				return
			}
		}
	}()
	return pushed
}

func awaitPush(t testing.TB, pushed <-chan answer, status string) answer {
	t.Helper()
	for a := range pushed {
		if a.Status == status {
			return a
		}
	}
	t.Fatalf("the status %s was never pushed", status)
	return answer{}
}
