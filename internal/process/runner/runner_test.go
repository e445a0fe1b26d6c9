package runner

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/belay/belay/internal/sandbox/confine"
)

// run returns a bash script's output.
func run(t testing.TB, script string, sandbox *confine.Profile) string {
	t.Helper()
	if _, err := exec.LookPath("bash"); err != nil {
		t.Skip(err)
	}
	dir := t.TempDir()
	r, err := new(Pool).Start(dir, Spec{Command: []string{"bash", "-c", script}, Dir: os.TempDir(), Env: os.Environ(), Sandbox: sandbox})
	if err != nil {
		t.Fatal(err)
	}
	status, err := r.Wait(t.Context(), func(Status) {})
	if err != nil {
		t.Fatal(err)
	}
	return r.Output(status, 0)
}

func TestAnotherProcessNeverFindsAStartedRunLost(t *testing.T) {
	dir := t.TempDir()
	r, err := new(Pool).Start(dir, Spec{Command: []string{os.Args[0], "-test.run=^$"}, Dir: os.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	Attach(dir).Poll()
	if status, err := r.Wait(t.Context(), func(Status) {}); err != nil || status.Exit.Code != 0 {
		t.Errorf("got %v, %v", status.Exit, err)
	}
}

func TestPoolUsesItsSpareOnceAndReplacesADeadOne(t *testing.T) {
	var pool Pool
	defer pool.Close()
	start := func() *child {
		r, err := pool.Start(t.TempDir(), Spec{Command: []string{os.Args[0], "-test.run=^$"}, Dir: os.TempDir()})
		if err != nil {
			t.Fatal(err)
		}
		if status, err := r.Wait(t.Context(), func(Status) {}); err != nil || status.Exit.Code != 0 {
			t.Fatalf("got %v, %v", status.Exit, err)
		}
		return r.child
	}
	pool.Warm()
	if spare := pool.spare; start() != spare || start() == spare {
		t.Error("the spare did not run exactly one command")
	}
	pool.Warm()
	pool.spare.dismiss()
	start()
}

func TestRunnerImportsNothingThatIsInitialisedLate(t *testing.T) {
	deps, err := exec.Command("go", "list", "-deps", ".").Output()
	if err != nil {
		t.Skip(err)
	}
	if late := regexp.MustCompile(`(?m)^net(/.*)?$`).FindAllString(string(deps), -1); late != nil {
		t.Errorf("it imports %q", late)
	}
}

func TestSandboxHasNoTCP(t *testing.T) {
	if !confine.Proven().TCP {
		t.Skip("this system cannot keep a command off TCP")
	}
	l, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer l.Close()
	script := fmt.Sprintf("(: <>/dev/tcp/%s) 2>/dev/null && echo open || echo shut", strings.Replace(l.Addr().String(), ":", "/", 1))
	if free, confined := run(t, script, nil), run(t, script, &confine.Profile{Writable: []string{t.TempDir()}}); free != "open\n" || confined != "shut\n" {
		t.Errorf("free: %q; confined: %q", free, confined)
	}
}

func BenchmarkQuick(b *testing.B) {
	b.Run("bare", func(b *testing.B) {
		for b.Loop() {
			if err := exec.CommandContext(b.Context(), "bash", "-c", "true").Run(); err != nil {
				b.Skip(err)
			}
		}
	})
	b.Run("runner", func(b *testing.B) {
		for b.Loop() {
			run(b, "true", nil)
		}
	})
}

func BenchmarkFlood(b *testing.B) {
	for _, size := range []string{"1M", "1G"} {
		b.Run(size, func(b *testing.B) {
			var out string
			for b.Loop() {
				out = run(b, "yes | head -c "+size+"; grep VmHWM /proc/$PPID/status", nil)
			}
			peak := regexp.MustCompile(`VmHWM:\s*(\d+)`).FindStringSubmatch(out)
			if peak == nil {
				b.Skip("this system has no /proc")
			}
			kB, _ := strconv.ParseFloat(peak[1], 64) // the pattern has checked it
			b.ReportMetric(kB/1000, "runner-MB")
		})
	}
}
