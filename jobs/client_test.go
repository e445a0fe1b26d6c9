//go:build unix

package jobs_test

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
)

const (
	core   = "2025-11-25"
	modern = "2026-07-28"
)

type object = map[string]any

// A value is decoded JSON. The tests share no wire type with the server.
type value struct{ v any }

func parse(data string) value {
	var v value
	_ = json.Unmarshal([]byte(data), &v.v) // what is not JSON matches nothing
	return v
}

// at follows a path such as "result.content.0.text".
func (v value) at(path string) value {
	for key := range strings.SplitSeq(path, ".") {
		list, _ := v.v.([]any)
		if i, err := strconv.Atoi(key); err == nil && i < len(list) {
			v.v = list[i]
		} else {
			fields, _ := v.v.(object)
			v.v = fields[key]
		}
	}
	return v
}

func (v value) String() string {
	if s, ok := v.v.(string); ok {
		return s
	}
	data, _ := json.Marshal(v.v)
	return string(data)
}

func (v value) is(path, want string) bool { return v.at(path).String() == want }

// expect takes pairs of a path and its value. A value that starts with ~ is a part.
func expect(t testing.TB, v value, pairs ...string) {
	t.Helper()
	for i := 0; i < len(pairs); i += 2 {
		got := v.at(pairs[i]).String()
		if part, ok := strings.CutPrefix(pairs[i+1], "~"); got != pairs[i+1] && (!ok || !strings.Contains(got, part)) {
			t.Fatalf("%s is %.300s, want %s, in %.1000s", pairs[i], got, pairs[i+1], v)
		}
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func until(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for ticks, limit := time.Tick(5*time.Millisecond), time.After(time.Minute); !holds(); {
		select {
		case <-ticks:
		case <-limit:
			t.Fatalf("waited in vain for %s", what)
		}
	}
}

// A client speaks MCP to a server, on pipes or at a URL.
type client struct {
	t       testing.TB
	version string
	tasks   bool // it asks for tasks
	forms   bool // it can elicit
	pipe    io.WriteCloser
	url     string
	header  http.Header

	lastID int
	hangUp map[int]context.CancelFunc
	work   sync.WaitGroup
	mu     sync.Mutex
	heard  []value
}

func (c *client) capabilities() object {
	caps := object{}
	if c.tasks && c.version == modern {
		caps["extensions"] = object{"io.modelcontextprotocol/tasks": object{}}
	}
	if c.forms {
		caps["elicitation"] = object{}
	}
	return caps
}

func (c *client) greet() *client {
	c.hangUp = map[int]context.CancelFunc{}
	c.t.Cleanup(c.work.Wait)
	if c.version == modern {
		return c
	}
	hello := object{"protocolVersion": c.version, "capabilities": c.capabilities()}
	if c.pipe != nil {
		expect(c.t, c.call("initialize", hello), "result.protocolVersion", c.version)
		return c
	}
	res, err := http.DefaultClient.Do(c.request(c.t.Context(), object{"id": 0, "method": "initialize", "params": hello}))
	must(c.t, err)
	res.Body.Close()
	c.header.Set("Mcp-Session-Id", res.Header.Get("Mcp-Session-Id"))
	get := c.request(c.t.Context(), object{})
	get.Method = http.MethodGet
	c.work.Go(func() { c.exchange(get) })
	return c
}

func encode(m object) []byte {
	m["jsonrpc"] = "2.0"
	data, _ := json.Marshal(m)
	return append(data, '\n')
}

func (c *client) request(ctx context.Context, m object) *http.Request {
	r, err := http.NewRequestWithContext(ctx, http.MethodPost, c.url, bytes.NewReader(encode(m)))
	must(c.t, err)
	r.Header = c.header.Clone()
	r.Header.Set("Content-Type", "application/json")
	r.Header.Set("Mcp-Protocol-Version", c.version)
	r.Header.Set("Mcp-Method", fmt.Sprint(m["method"]))
	for _, key := range []string{"name", "uri", "taskId"} {
		if name, ok := (value{m}).at("params." + key).v.(string); ok {
			r.Header.Set("Mcp-Name", name)
		}
	}
	return r
}

func (c *client) exchange(r *http.Request) {
	if res, err := http.DefaultClient.Do(r); err == nil {
		defer res.Body.Close()
		c.read(res.Body)
	}
}

func (c *client) read(from io.Reader) {
	for lines := bufio.NewReader(from); ; {
		line, err := lines.ReadString('\n')
		if err != nil {
			return
		}
		if m := parse(strings.TrimPrefix(line, "data: ")); m.v != nil {
			c.mu.Lock()
			c.heard = append(c.heard, m)
			c.mu.Unlock()
		}
	}
}

func (c *client) send(m object) context.CancelFunc {
	ctx, cancel := context.WithCancel(c.t.Context())
	if c.pipe != nil {
		_, err := c.pipe.Write(encode(m))
		must(c.t, err)
	} else {
		r := c.request(ctx, m)
		c.work.Go(func() { c.exchange(r) })
	}
	return cancel
}

// message returns the next request.
func (c *client) message(method string, params object) object {
	c.lastID++
	meta := object{"progressToken": c.lastID}
	if c.version == modern {
		meta["io.modelcontextprotocol/protocolVersion"] = c.version
		meta["io.modelcontextprotocol/clientCapabilities"] = c.capabilities()
	}
	all := object{"_meta": meta}
	maps.Copy(all, params)
	return object{"id": c.lastID, "method": method, "params": all}
}

func (c *client) begin(method string, params object) (id int) {
	hangUp := c.send(c.message(method, params))
	c.hangUp[c.lastID] = hangUp
	return c.lastID
}

func (c *client) withdraw(id int) {
	if c.url != "" && c.version == modern {
		c.hangUp[id]()
	} else {
		c.send(object{"method": "notifications/cancelled", "params": object{"requestId": id}})
	}
}

// all returns the messages so far that match pairs of a path and its value.
func (c *client) all(pairs ...string) (found []value) {
	c.mu.Lock()
	defer c.mu.Unlock()
next:
	for _, m := range c.heard {
		for i := 0; i < len(pairs); i += 2 {
			if !m.is(pairs[i], pairs[i+1]) {
				continue next
			}
		}
		found = append(found, m)
	}
	return found
}

func (c *client) await(pairs ...string) value {
	c.t.Helper()
	until(c.t, fmt.Sprint("a message with ", pairs), func() bool { return c.all(pairs...) != nil })
	return c.all(pairs...)[0]
}

func (c *client) reply(id int) value {
	c.t.Helper()
	return c.await("id", strconv.Itoa(id))
}

func (c *client) call(method string, params object) value {
	c.t.Helper()
	return c.reply(c.begin(method, params))
}

func (c *client) tool(name string, arguments object) object {
	params := object{"name": name, "arguments": arguments}
	if c.tasks && c.version == core {
		params["task"] = object{}
	}
	return params
}

// start returns the id of a new task.
func (c *client) start(name string, arguments object) string {
	c.t.Helper()
	reply := c.call("tools/call", c.tool(name, arguments))
	id, ok := reply.at(c.either("result.task.taskId", "result.taskId")).v.(string)
	if !ok {
		c.t.Fatalf("%s became no task: %s", name, reply)
	}
	return id
}

func (c *client) either(inCore, inExtension string) string {
	if c.version == modern {
		return inExtension
	}
	return inCore
}

func (c *client) about(method, id string) value {
	c.t.Helper()
	return c.call(method, object{"taskId": id})
}

func (c *client) reaches(id, status string) (task value) {
	c.t.Helper()
	until(c.t, "the status "+status, func() bool {
		task = c.about("tasks/get", id).at("result")
		if now := task.at("status").String(); now != "working" && now != "input_required" {
			expect(c.t, task, "status", status)
		}
		return task.is("status", status)
	})
	return task
}

func (c *client) result(id string) value {
	c.t.Helper()
	if task := c.reaches(id, "completed"); c.version == modern {
		return task.at("result")
	}
	return c.about("tasks/result", id).at("result")
}

// errorResult is for a result with isError, which only the core dialect counts as failed.
func (c *client) errorResult(id string) value {
	c.t.Helper()
	if c.version == modern {
		return c.result(id)
	}
	c.reaches(id, "failed")
	return c.about("tasks/result", id).at("result")
}

func (c *client) log(id string) value {
	c.t.Helper()
	return c.call("resources/read", object{"uri": "belay-job://tasks/" + id + "/log"})
}
