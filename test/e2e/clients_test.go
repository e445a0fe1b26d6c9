package e2e

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/belay/belay/internal/testkit"
)

// A bareClient speaks to a host without checking its messages, so that a benchmark times belay and not the checks.
type bareClient struct {
	rig   *rig
	conn  net.Conn
	lines *bufio.Reader
}

func (r *rig) connectBare() *bareClient {
	conn, err := net.Dial("unix", r.world.HostOf(r.session.ID).Socket)
	r.must(err)
	r.tb.Cleanup(func() { _ = conn.Close() })
	c := &bareClient{r, conn, bufio.NewReader(conn)}
	c.send(`"id":"mine","method":"initialize","params":{"protocolVersion":1}`)
	c.until(`"id":"mine"`)
	c.send(`"id":"mine","method":"session/resume","params":{"sessionId":%q,"cwd":%q}`, r.session.ID, r.session.Dir)
	c.until(`"id":"mine"`)
	return c
}

func (c *bareClient) send(fields string, args ...any) {
	_, err := fmt.Fprintf(c.conn, `{"jsonrpc":"2.0",`+fields+"}\n", args...)
	c.rig.must(err)
}

func (c *bareClient) prompt() {
	c.send(`"id":"mine","method":"session/prompt","params":{"sessionId":%q,"prompt":[{"type":"text","text":"go"}]}`, c.rig.session.ID)
}

// until returns the next message that has this text.
func (c *bareClient) until(text string) []byte {
	for {
		line, err := c.lines.ReadBytes('\n')
		c.rig.must(err)
		if bytes.Contains(line, []byte(text)) {
			return line
		}
	}
}

// newWatchedRig returns a session in a host, and the first of its n clients.
func newWatchedRig(b *testing.B, n int) (*rig, *bareClient) {
	r := newRig(b, testkit.ServerOptions{Dialect: testkit.NoTasks}, "keepWorking: true")
	first := r.connectBare()
	for range n - 1 {
		other := r.connectBare()
		go func() { _, _ = io.Copy(io.Discard, other.lines) }()
	}
	r.must(r.world.Quit(r.editor))
	return r, first
}

// BenchmarkTenClients streams 20,000 deltas to one client, and to the first of ten, in turns.
func BenchmarkTenClients(b *testing.B) {
	stream := func(clients int) time.Duration {
		r, first := newWatchedRig(b, clients)
		r.world.Model.Improvise(func(string) testkit.Reply { return testkit.Reply{Text: strings.Repeat("a ", 20_000)} })
		began := time.Now()
		first.prompt()
		first.until(`"stopReason":"end_turn"`)
		return time.Since(began)
	}
	var alone, amongTen time.Duration
	for b.Loop() {
		alone += stream(1)
		amongTen += stream(10)
	}
	b.ReportMetric(alone.Seconds()*1000/float64(b.N), "ms-alone")
	b.ReportMetric(amongTen.Seconds()*1000/float64(b.N), "ms-among-ten")
}

// BenchmarkAnswer times an answer among ten clients, until the call is shown as running.
func BenchmarkAnswer(b *testing.B) {
	r, first := newWatchedRig(b, 10)
	asks := false
	r.world.Model.Improvise(func(string) testkit.Reply {
		if asks = !asks; asks {
			return testkit.Reply{Calls: []testkit.Call{{Name: "shell", Arguments: `{"command": "touch made"}`}}}
		}
		return testkit.Reply{Text: "done"}
	})
	var total time.Duration
	for b.Loop() {
		first.prompt()
		var request struct {
			ID     json.RawMessage
			Params struct{ Options []struct{ OptionID string } }
		}
		r.must(json.Unmarshal(first.until("session/request_permission"), &request))
		began := time.Now()
		first.send(`"id":%s,"result":{"outcome":{"outcome":"selected","optionId":%q}}`, request.ID, request.Params.Options[0].OptionID)
		first.until(`"status":"in_progress"`)
		total += time.Since(began)
		first.until(`"stopReason":"end_turn"`)
	}
	b.ReportMetric(total.Seconds()*1000/float64(b.N), "ms-to-start")
}

func TestWindowsThatLoadAtOnceShareAHost(t *testing.T) {
	r := newRig(t, testkit.ServerOptions{Dialect: testkit.NoTasks}, "keepWorking: true")
	r.world.Model.Improvise(func(heard string) testkit.Reply {
		return testkit.Reply{Text: fmt.Sprint("reply-", strings.Count(heard, "\nuser: "))}
	})
	r.editor.Prompt(r.session, "hello")
	r.shows("reply-1")
	r.must(r.editor.Close(r.session))
	windows := make([]rig, 4)
	for i := range windows {
		windows[i] = *r
		windows[i].launch()
	}
	var loading sync.WaitGroup
	for _, w := range windows {
		loading.Go(func() {
			if err := w.editor.Load(r.session); err != nil {
				t.Error(err)
			}
		})
	}
	loading.Wait()
	windows[0].editor.Prompt(r.session, "again")
	for _, w := range windows {
		w.shows("reply-2")
	}
}
