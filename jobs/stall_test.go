//go:build unix

package jobs_test

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

// A hurriedListener makes each deadline of its connections a short one.
type hurriedListener struct{ net.Listener }

func (l hurriedListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return hurriedConn{conn}, conn.(*net.TCPConn).SetWriteBuffer(4 << 10)
}

type hurriedConn struct{ net.Conn }

func sooner(deadline time.Time) time.Time {
	if deadline.After(time.Now()) {
		return time.Now().Add(100 * time.Millisecond)
	}
	return deadline
}

func (c hurriedConn) SetReadDeadline(t time.Time) error  { return c.Conn.SetReadDeadline(sooner(t)) }
func (c hurriedConn) SetWriteDeadline(t time.Time) error { return c.Conn.SetWriteDeadline(sooner(t)) }

// Limit: Job client | sending a request's headers, its body, or reading 64 KiB of the answer, on HTTP | 10 s, 30 s, 30 s
func TestStalledClientIsDropped(t *testing.T) {
	t.Parallel()
	s := newSite(t, tokens)
	c := dial(s.listen(), annToken, &client{t: t, version: modern, tasks: true})
	id := c.start("script", object{"text": "seq 1000000"})
	c.result(id)

	var closed atomic.Int64
	server := httptest.NewUnstartedServer(s.open().Handler())
	server.Listener = hurriedListener{server.Listener}
	server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateClosed {
			closed.Add(1)
		}
	}
	server.Start()
	defer server.Close()

	var read strings.Builder
	must(t, c.request(t.Context(), c.message("resources/read", object{"uri": "belay-job://tasks/" + id + "/log"})).Write(&read))
	half := read.String()[:read.Len()-10]
	for name, sent := range map[string]string{
		"reads nothing":          read.String(),
		"sends half":             half,
		"sends half and is none": strings.Replace(half, annToken, "wrong", 1),
	} {
		before := closed.Load()
		conn, err := net.Dial("tcp", server.Listener.Addr().String())
		must(t, err)
		defer conn.Close()
		_, err = fmt.Fprint(conn, sent)
		must(t, err)
		until(t, "the drop of a client that "+name, func() bool { return closed.Load() > before })
	}
}

func TestLongLogsArriveWholeAmongOtherAnswers(t *testing.T) {
	everyWay(t, withTasks, func(t *testing.T, s *site, c *client) {
		text := strings.Repeat("a\"ü\\😀<€\n", 40_000)
		s.put("text", text)
		id := c.start("script", object{"text": "cat text"})
		c.result(id)
		var reads, lists []int
		for range 3 {
			reads = append(reads, c.begin("resources/read", object{"uri": "belay-job://tasks/" + id + "/log"}))
			lists = append(lists, c.begin("tools/list", nil))
		}
		for i := range reads {
			if !c.reply(reads[i]).is("result.contents.0.text", text) {
				t.Error("the log is not what was printed")
			}
			expect(t, c.reply(lists[i]), "result.tools", "~gated")
		}
	})
}
