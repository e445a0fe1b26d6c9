package mcp

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/mark3labs/mcp-go/client/transport"

	"github.com/belay/belay/internal/proc"
)

// A child is a stdio server's process.
type child struct {
	group  *proc.Group
	stdin  io.Closer
	stdout *os.File
	stderr tail
}

// lastWords is how long a dying server is given to finish what it was saying.
const lastWords = 200 * time.Millisecond

func (c *conn) dialStdio() (transport.Interface, error) {
	entry, ch := c.server.entry, &child{}
	cmd := exec.Command(entry.Command[0], entry.Command[1:]...)
	cmd.Dir, cmd.Env = c.server.set.host.Dir, childEnv(entry.Env)
	cmd.Stderr, cmd.WaitDelay = &ch.stderr, lastWords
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
	if errors.Is(err, exec.ErrNotFound) {
		err = fmt.Errorf("no program %q in any folder of PATH (%s): install it, or give its full path", entry.Command[0], os.Getenv("PATH"))
	}
	if err != nil {
		return nil, errors.Join(err, stdout.Close())
	}
	ch.stdin, ch.stdout, c.child = stdin, stdout, ch
	c.server.set.work.Go(func() {
		// A grandchild may hold stdout open long after the server has died.
		<-ch.group.Exited()
		_ = stdout.SetReadDeadline(time.Now().Add(lastWords))
	})
	return transport.NewIO(endsWith{stdout, c.end}, stdin, nil), nil
}

// endsWith calls end when its reader does.
type endsWith struct {
	io.Reader
	end func()
}

func (r endsWith) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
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
	select {
	case <-ch.group.Exited():
		err = errors.New("the server's process exited")
		if status := ch.group.Wait(); status != nil {
			err = fmt.Errorf("%w (%w)", err, status)
		}
	case <-time.After(2 * lastWords):
	}
	if said := ch.stderr.String(); said != "" {
		return fmt.Errorf("%w; its last words:\n%s", err, said)
	}
	return err
}

var (
	inherited = []string{"PATH", "HOME", "USER", "LANG", "TERM", "SHELL", "TMPDIR"}
	onWindows = []string{
		"APPDATA", "COMSPEC", "HOMEDRIVE", "HOMEPATH", "LOCALAPPDATA", "PATHEXT", "PROCESSOR_ARCHITECTURE", "PROGRAMDATA",
		"PROGRAMFILES", "SYSTEMDRIVE", "SYSTEMROOT", "TEMP", "TMP", "USERNAME", "USERPROFILE", "WINDIR",
	}
)

// childEnv keeps the user's secrets from a server that was not given them.
func childEnv(own map[string]string) []string {
	env := slices.DeleteFunc(os.Environ(), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		if runtime.GOOS == "windows" {
			name = strings.ToUpper(name)
			return !slices.Contains(inherited, name) && !slices.Contains(onWindows, name)
		}
		return !slices.Contains(inherited, name) && !strings.HasPrefix(name, "LC_") && !strings.HasPrefix(name, "XDG_")
	})
	for name, value := range own {
		env = append(env, name+"="+value)
	}
	return env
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
