package dial

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mark3labs/mcp-go/client/transport"

	"github.com/belay/belay/internal/process/proc"
	"github.com/belay/belay/internal/protocol/jsonrpc"
)

// A child is a stdio server's process.
type child struct {
	group  *proc.Group
	stdin  stdinQueue
	stdout *os.File
	lines  *lineGuard
	stderr tail
}

// exitGrace is how long a dying server is given to finish what it was saying.
const exitGrace = 200 * time.Millisecond

func (d *Dialer) dialStdio(c *Conn) (transport.Interface, error) {
	cmd, err := d.command()
	if err != nil {
		return nil, permanent{err}
	}
	ch := &child{}
	cmd.Stderr, cmd.WaitDelay = &ch.stderr, exitGrace
	// Not StdoutPipe: Wait would close it with the server's last reply unread.
	stdout, theirs, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer theirs.Close()
	cmd.Stdout = theirs
	stdin, err := cmd.StdinPipe()
	if err == nil {
		ch.group, err = proc.Start(cmd)
	}
	if err != nil {
		return nil, permanent{errors.Join(err, stdout.Close())}
	}
	ch.stdin, ch.stdout, c.child = stdinQueue{jsonrpc.NewWriter(stdin), stdin}, stdout, ch
	c.work.Go(func() {
		// A grandchild may hold stdout open long after the server has died.
		<-ch.group.Exited()
		_ = stdout.SetReadDeadline(time.Now().Add(exitGrace))
	})
	ch.lines = &lineGuard{Reader: stdout, end: c.end}
	return transport.NewIO(&replyFinder{lines: bufio.NewReader(ch.lines)}, ch.stdin, nil), nil
}

// A stdinQueue queues what is written to a child. The transport's own write heeds
// no context, so a server that has stopped reading would hang its callers.
type stdinQueue struct {
	*jsonrpc.Writer
	pipe io.Closer
}

func (in stdinQueue) Close() error {
	ctx, cancel := context.WithTimeout(context.Background(), exitGrace)
	defer cancel()
	in.Writer.Close(ctx)
	return in.pipe.Close() // which ends a write that is stuck
}

var (
	errTooLong = fmt.Errorf("the server sent a message longer than the limit of %d MiB", jsonrpc.MaxLine>>20)
	errTooDeep = fmt.Errorf("the server sent a message nested deeper than the limit of %d levels", maxNesting)
)

// A lineGuard calls end when its reader ends, or sends a line past a limit.
type lineGuard struct {
	io.Reader
	end     func()
	column  int
	nesting nesting
	refusal atomic.Pointer[error]
}

func (r *lineGuard) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	if r.column == 0 && bytes.HasPrefix(p[:n], []byte("\uFEFF")) {
		copy(p, "   ") // a byte order mark would cost the first reply
	}
	if i := bytes.LastIndexByte(p[:n], '\n'); i >= 0 {
		r.column = -i - 1
	}
	r.column += n
	if r.column > jsonrpc.MaxLine {
		r.refusal.Store(&errTooLong)
	} else if r.nesting.tooDeep(p[:n]) {
		r.refusal.Store(&errTooDeep)
	}
	if r.refusal.Load() != nil {
		n, err = 0, io.EOF
	}
	if err != nil {
		r.end()
		err = io.EOF
	}
	return n, err
}

func (ch *child) stop(ctx context.Context) {
	_ = ch.stdin.Close()
	ch.group.Stop(ctx)
	_ = ch.stdout.Close()
}

func (ch *child) explain(err error) error {
	if refusal := ch.lines.refusal.Load(); refusal != nil {
		return *refusal
	}
	select {
	case <-ch.group.Exited():
		err = errors.New("the server's process exited")
		if status := ch.group.Wait(); status != nil {
			err = fmt.Errorf("%w (%w)", err, status)
		}
	case <-time.After(2 * exitGrace):
	}
	if said := ch.stderr.String(); said != "" {
		return fmt.Errorf("%w; its last words:\n%s", err, said)
	}
	return err
}

// A tail keeps the last 2 KiB of what is written to it.
type tail struct {
	mu   sync.Mutex
	data []byte
}

func (t *tail) Write(p []byte) (int, error) {
	const most = 2 << 10
	t.mu.Lock()
	defer t.mu.Unlock()
	t.data = append(t.data, p[max(0, len(p)-most):]...)
	t.data = t.data[max(0, len(t.data)-most):]
	return len(p), nil
}

func (t *tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return strings.TrimSpace(strings.ToValidUTF8(string(t.data), ""))
}
