package dial

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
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
	stderr proc.Tail
}

// exitGrace is how long a dying server gets to finish its output.
const exitGrace = 200 * time.Millisecond

func (d *Dialer) dialStdio(c *Conn) (transport.Interface, error) {
	cmd, err := d.command()
	if err != nil {
		return nil, permanent{err}
	}
	ch := &child{}
	logged := d.log.Stderr()
	cmd.Stderr, cmd.WaitDelay = io.MultiWriter(&ch.stderr, logged), exitGrace
	// Not StdoutPipe: Wait would close it with the server's last reply unread.
	stdout, theirs, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer theirs.Close()
	cmd.Stdout = theirs
	stdin, err := cmd.StdinPipe()
	if err == nil {
		d.log.Note("starting in " + cmd.Dir)
		ch.group, err = proc.StartGuarded(cmd)
	}
	if err != nil {
		return nil, permanent{errors.Join(err, stdout.Close())}
	}
	ch.stdin, ch.stdout, c.child = stdinQueue{jsonrpc.NewWriter(stdin), stdin}, stdout, ch
	c.work.Go(func() {
		// A grandchild may hold stdout open long after the server has died.
		<-ch.group.Exited()
		_ = stdout.SetReadDeadline(time.Now().Add(exitGrace))
		ending := ch.exitError()
		logged.Flush()
		d.log.Note(ending.Error())
	})
	ch.lines = &lineGuard{Reader: stdout, end: c.end}
	return transport.NewIO(findReplies(ch.lines), ch.stdin, nil), nil
}

// A stdinQueue queues what is written to a child. The transport's own write ignores its context, so a
// server that has stopped reading would hang its callers.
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
		copy(p, "   ") // a byte order mark would make the first reply unreadable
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

// stdinGrace is how long a server gets to exit by itself once its stdin is closed.
const stdinGrace = time.Second

func (ch *child) stop(ctx context.Context) {
	_ = ch.stdin.Close()
	grace := stdinGrace
	if deadline, ok := ctx.Deadline(); ok {
		grace = min(grace, time.Until(deadline)/2) // the rest of the time is for SIGTERM
	}
	select {
	case <-ch.group.Exited():
	case <-time.After(grace):
	case <-ctx.Done():
	}
	ch.group.Stop(ctx)
	_ = ch.stdout.Close()
}

// exitError says how the process has ended.
func (ch *child) exitError() error {
	err := errors.New("the server's process exited")
	if status := ch.group.Wait(); status != nil {
		return fmt.Errorf("%w (%w)", err, status)
	}
	return err
}

// stderrHeading separates an error from the end of the server's stderr.
const stderrHeading = "; its last words:\n"

func (ch *child) explain(err error) error {
	if refusal := ch.lines.refusal.Load(); refusal != nil {
		return *refusal
	}
	select {
	case <-ch.group.Exited():
		err = ch.exitError()
	case <-time.After(2 * exitGrace):
	}
	if said := ch.stderr.String(); said != "" {
		return fmt.Errorf("%w%s%s", err, stderrHeading, said)
	}
	return err
}

// maxNesting is the depth at which encoding/json gives up. The transport silently drops such a reply, and
// its call would wait until it times out.
const maxNesting = 10_000

// A nesting tracks the depth of each line of JSON in a stream.
type nesting struct {
	depth             int
	inString, escaped bool
}

func (n *nesting) tooDeep(data []byte) bool {
	for _, b := range data {
		switch {
		case b == '\n':
			*n = nesting{}
		case n.escaped:
			n.escaped = false
		case b == '"':
			n.inString = !n.inString
		case n.inString:
			n.escaped = b == '\\'
		case b == '{', b == '[' && n.depth > 0: // a message is an object, and other lines are noise
			n.depth++
			if n.depth > maxNesting {
				return true
			}
		case b == '}', b == ']':
			n.depth--
		}
	}
	return false
}
