package host

import (
	"errors"
	"io"
	"net"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/belay/belay/internal/sandbox/namespace"
)

func listenForTest(t *testing.T) *net.UnixListener {
	socket, err := listen()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(socket.close)
	return socket.listener
}

func acceptForTest(t *testing.T, listener *net.UnixListener) *net.UnixConn {
	conn, err := listener.AcceptUnix()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	return conn
}

func TestSocketIsTheUsersAlone(t *testing.T) {
	listener := listenForTest(t)
	socket := listener.Addr().String()
	if folder, err := os.Stat(strings.TrimSuffix(socket, "/socket")); err != nil || folder.Mode().Perm() != 0o700 {
		t.Errorf("the socket's folder is %v, %v", folder, err)
	}
	client, err := Dial(socket)
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	conn := acceptForTest(t, listener)
	if err := namespace.CheckPeer(conn, os.Getuid()); err != nil {
		t.Errorf("the host's own user is refused: %v", err)
	}
	if err := namespace.CheckPeer(conn, os.Getuid()+1); err == nil || !strings.Contains(err.Error(), "is another one") {
		t.Errorf("another user gets %v", err)
	}
}

// socketVariable makes the test binary the client in TestSocketRefusesSandbox.
const socketVariable = "BELAY_TEST_SOCKET"

func TestSocketRefusesSandbox(t *testing.T) {
	if socket := os.Getenv(socketVariable); socket != "" {
		conn, err := Dial(socket)
		if err != nil {
			t.Fatal(err)
		}
		_, _ = io.Copy(io.Discard, conn) // until the other side is done
		return
	}
	if status, err := os.ReadFile("/proc/self/status"); err != nil || strings.Contains(string(status), "NoNewPrivs:\t1") {
		t.Skip("here, a sandboxed process looks like any other")
	}
	listener := listenForTest(t)
	client := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	client.Env = append(os.Environ(), socketVariable+"="+listener.Addr().String())
	if err := startConfined(client); err != nil {
		t.Fatal(err)
	}
	exited := make(chan error, 1)
	go func() {
		exited <- client.Wait()
		_ = listener.Close() // or a client that fails would leave the test waiting
	}()
	conn := acceptForTest(t, listener)
	if err := namespace.CheckPeer(conn, os.Getuid()); err == nil || !strings.Contains(err.Error(), "runs in a sandbox") {
		t.Errorf("a sandboxed process gets %v", err)
	}
	if err := errors.Join(conn.Close(), <-exited); err != nil {
		t.Error(err)
	}
}

// startConfined starts a process with no_new_privs, as the sandbox does.
func startConfined(cmd *exec.Cmd) error {
	started := make(chan error)
	var start func()
	start = func() {
		runtime.LockOSThread() // for good, so that the thread ends with the goroutine
		if unix.Gettid() == os.Getpid() {
			defer runtime.UnlockOSThread() // the first thread stands for the whole process in /proc
			other := make(chan struct{})
			go func() { start(); close(other) }()
			<-other
			return
		}
		err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
		if err == nil {
			err = cmd.Start()
		}
		started <- err
	}
	go start()
	return <-started
}
