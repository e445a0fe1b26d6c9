package e2e

import (
	"archive/zip"
	"bytes"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/belay/belay/internal/sandbox/confine"
	"github.com/belay/belay/internal/testkit"
)

var hasPip = sync.OnceValue(func() bool { return exec.Command("python3", "-I", "-c", "import pip").Run() == nil })

var hasReftable = sync.OnceValue(func() bool {
	usage, _ := exec.Command("git", "init", "-h").CombinedOutput() // that exits with 129
	return bytes.Contains(usage, []byte("ref-format"))
})

// canForbidNamespaces changes the limit only of a namespace that it has made.
var canForbidNamespaces = sync.OnceValue(func() bool {
	return confine.Proven().Namespaces && exec.Command("unshare", "-Ur", "sh", "-c", "echo 0 > /proc/sys/user/max_user_namespaces").Run() == nil
})

func (s *scene) site(args []string) error {
	files := http.FileServer(http.Dir(s.MkAbs(args[1])))
	onPort := httptest.NewServer(files)
	s.Defer(onPort.Close)
	s.Setenv(args[0], strconv.Itoa(onPort.Listener.Addr().(*net.TCPAddr).Port))

	dir, err := os.MkdirTemp("", "site") // a socket's path must be short
	if err != nil {
		return err
	}
	s.Defer(func() { _ = os.RemoveAll(dir) })
	listener, err := net.Listen("unix", filepath.Join(dir, "socket"))
	if err != nil {
		return err
	}
	onSocket := &httptest.Server{Listener: listener, Config: &http.Server{Handler: files, ReadHeaderTimeout: time.Minute}}
	onSocket.Start()
	s.Defer(onSocket.Close)
	s.Setenv(args[0]+"_socket", listener.Addr().String())
	return nil
}

func (s *scene) redirect(args []string) error {
	server := httptest.NewServer(http.RedirectHandler(args[1], http.StatusFound))
	s.Defer(server.Close)
	s.Setenv(args[0], strconv.Itoa(server.Listener.Addr().(*net.TCPAddr).Port))
	return nil
}

func (s *scene) wheel(args []string) error {
	name := strings.TrimSuffix(filepath.Base(args[1]), ".py")
	info := name + "-1.0.dist-info/"
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	for path, text := range map[string]string{
		name + ".py":      s.ReadFile(args[1]),
		info + "METADATA": "Metadata-Version: 2.1\nName: " + name + "\nVersion: 1.0\n",
		info + "WHEEL":    "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
		info + "RECORD":   "",
	} {
		file, err := archive.Create(path)
		s.Check(err)
		_, err = io.WriteString(file, text)
		s.Check(err)
	}
	return errors.Join(archive.Close(), os.WriteFile(s.MkAbs(args[0]), packed.Bytes(), 0o600))
}

// BenchmarkSandbox times a turn with one command, after the session's first. The modes
// take turns, so that a busy machine slows them alike.
func BenchmarkSandbox(b *testing.B) {
	if !confine.Proven().Files {
		b.Skip("this system has no sandbox")
	}
	turn := func(r *rig) time.Duration {
		call := testkit.Call{Name: "shell", Arguments: `{"command": "ls"}`}
		r.world.Model.Queue(testkit.Reply{Calls: []testkit.Call{call}}, testkit.Reply{Text: "ok"})
		began := time.Now()
		_, err := r.editor.Prompt(r.session, "go").Wait()
		r.must(err)
		return time.Since(began)
	}
	modes := []string{"full", "auto", "ask"}
	rigs, times := map[string]*rig{}, map[string][]time.Duration{}
	for _, mode := range modes {
		rigs[mode] = newRig(b, testkit.ServerOptions{Dialect: testkit.Core}, "mode: "+mode)
		turn(rigs[mode])
	}
	for b.Loop() {
		for _, mode := range modes {
			times[mode] = append(times[mode], turn(rigs[mode]))
		}
	}
	for _, mode := range modes {
		slices.Sort(times[mode])
		b.ReportMetric(times[mode][len(times[mode])/2].Seconds()*1000, mode+"-median-ms")
		b.ReportMetric(times[mode][0].Seconds()*1000, mode+"-least-ms")
		if n := rigs[mode].editor.User.Questions(); n > 0 {
			b.Errorf("%s asked %d times", mode, n)
		}
	}
}
