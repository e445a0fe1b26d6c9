package gateway

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/coder/websocket"

	"github.com/belay/belay/internal/host"
	"github.com/belay/belay/internal/lifetime"
	"github.com/belay/belay/internal/protocol/jsonrpc"
)

// A phone that loses its network says nothing, so only a ping finds that out.
const (
	pingEvery = 30 * time.Second
	pongWait  = time.Minute
	// slowestLink, in bytes a second, gives a long message more time than that.
	slowestLink = 16 << 10
)

// relay carries messages between a client, which has one in each frame, and its host, which has one
// on each line. It fails if the host ends first.
func relay(ctx context.Context, ws *websocket.Conn, conn *net.UnixConn) error {
	ws.SetReadLimit(jsonrpc.MaxLine)
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	fromClient, toHost := io.Pipe()
	defer fromClient.Close()
	fromHost, toClient := io.Pipe()
	go func() { // it ends when the caller closes ws
		defer toHost.Close()
		framesToLines(context.WithoutCancel(ctx), ws, toHost)
	}()
	out := &sender{ws: ws}
	var sending sync.WaitGroup
	sending.Go(func() {
		defer fromHost.Close()
		out.linesToFrames(ctx, fromHost)
	})
	go func() {
		defer hangUp()
		out.pingUntilSilent(ctx)
	}()
	err := host.Relay(ctx, conn, fromClient, toClient)
	_ = toClient.Close()
	sending.Wait()
	return err
}

func framesToLines(ctx context.Context, ws *websocket.Conn, lines io.Writer) {
	for isInitialized := false; ; {
		_, message, err := ws.Read(ctx)
		if err != nil {
			return
		}
		if !isInitialized {
			message, isInitialized = withoutLocalAbilities(message)
		}
		// In JSON, a line break can only be white space.
		if _, err := lines.Write(append(bytes.ReplaceAll(message, []byte("\n"), []byte(" ")), '\n')); err != nil {
			return
		}
	}
}

// A sender writes to a client, and notices when that has gone silent.
type sender struct {
	ws *websocket.Conn
	// isWriting keeps pings back. One would wait behind a long message, and fail on a slow link.
	isWriting atomic.Bool
}

func (s *sender) linesToFrames(ctx context.Context, lines io.Reader) {
	for reader := bufio.NewReader(lines); ; {
		line, err := reader.ReadBytes('\n')
		// A browser drops the link at a byte that is not UTF-8.
		if err != nil || s.write(ctx, bytes.ToValidUTF8(line[:len(line)-1], []byte("\uFFFD"))) != nil {
			return
		}
	}
}

func (s *sender) write(ctx context.Context, message []byte) error {
	s.isWriting.Store(true)
	defer s.isWriting.Store(false)
	ctx, cancel := context.WithTimeout(ctx, pongWait+time.Duration(len(message)/slowestLink)*time.Second)
	defer cancel()
	return s.ws.Write(ctx, websocket.MessageText, message)
}

func (s *sender) pingUntilSilent(ctx context.Context) {
	for lifetime.Sleep(ctx, pingEvery) {
		if s.isWriting.Load() {
			continue
		}
		waiting, cancel := context.WithTimeout(ctx, pongWait)
		err := s.ws.Ping(waiting)
		cancel()
		if err != nil {
			return
		}
	}
}

// withoutLocalAbilities takes out of initialize what a client offers of its own machine, which need
// not be this one: its files, and a terminal to log in from. It leaves any other message as it is.
func withoutLocalAbilities(message []byte) (_ []byte, isInitialize bool) {
	var m jsonrpc.Message
	var params map[string]any
	if json.Unmarshal(message, &m) != nil || m.Method != "initialize" || json.Unmarshal(m.Params, &params) != nil {
		return message, false
	}
	for _, name := range []string{"clientCapabilities", "capabilities"} { // in versions 1 and 2
		offered, _ := params[name].(map[string]any)
		meta, _ := offered["_meta"].(map[string]any)
		delete(offered, "fs")
		delete(offered, "auth")
		delete(meta, "terminal-auth")
	}
	m.Params, _ = json.Marshal(params) // both came from JSON
	changed, _ := json.Marshal(m)
	return changed, true
}
