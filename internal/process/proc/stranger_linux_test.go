package proc

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// inPIDNamespace runs the test again in a PID namespace of its own, where it can choose
// process IDs. It reports whether this is that run.
func inPIDNamespace(t *testing.T) bool {
	const isInside = "PROC_TEST_NAMESPACE"
	if os.Getenv(isInside) != "" {
		return true
	}
	unshare := []string{"--map-root-user", "--pid", "--fork", "--kill-child", "--mount-proc"}
	if out, err := exec.Command("unshare", append(unshare, "sh", "-c", "echo 9 > "+lastPID)...).CombinedOutput(); err != nil {
		t.Skipf("process IDs cannot be chosen here: %v: %s", err, out)
	}
	cmd := exec.Command("unshare", append(unshare, os.Args[0], "-test.run=^"+strings.ReplaceAll(t.Name(), "/", "$/^")+"$")...)
	cmd.Env = append(os.Environ(), isInside+"=1")
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("%v:\n%s", err, out)
	}
	return false
}

const lastPID = "/proc/sys/kernel/ns_last_pid"

// startStranger starts a session with this ID, and returns a check that it still answers.
func startStranger(t *testing.T, pid int, script string) (check func()) {
	theirIn, in, err := os.Pipe()
	must(t, err)
	out, theirOut, err := os.Pipe()
	must(t, err)
	for tries := 0; ; tries++ { // a new thread of this process may take the ID first
		must(t, os.WriteFile(lastPID, []byte(strconv.Itoa(pid-1)), 0))
		cmd := exec.Command("sh", "-c", fmt.Sprintf("[ $$ = %d ] || exit; %s", pid, script))
		cmd.ExtraFiles, cmd.Stdout, cmd.SysProcAttr = []*os.File{theirIn}, theirOut, &syscall.SysProcAttr{Setsid: true}
		must(t, cmd.Start())
		if cmd.Process.Pid == pid {
			if strings.HasSuffix(script, "&") {
				must(t, cmd.Wait())
			}
			break
		}
		if tries == 10 {
			t.Skipf("the ID %d is taken", pid)
		}
	}
	_, _ = theirIn.Close(), theirOut.Close()
	return func() {
		_, _ = io.WriteString(in, "alive\n")
		if line, err := bufio.NewReader(out).ReadString('\n'); line != "alive\n" {
			t.Errorf("the stranger has been ended: %v", err)
		}
	}
}

// endedGroup returns a group that outlived its leader and has now gone, and its record.
func endedGroup(t *testing.T) (*Group, *bytes.Buffer) {
	var (
		out    bytes.Buffer
		record = new(bytes.Buffer)
	)
	cmd := exec.Command("sh", "-c", "sleep 999 >/dev/null 2>&1 & echo $!")
	cmd.Stdout = &out
	g, err := StartRecorded(cmd, record)
	must(t, err)
	must(t, g.Wait())
	if !g.HasOrphans() {
		t.Fatal("the group has lost its orphan")
	}
	orphan, err := strconv.Atoi(strings.TrimSpace(out.String()))
	must(t, err)
	must(t, syscall.Kill(orphan, syscall.SIGKILL))
	_, err = syscall.Wait4(orphan, nil, 0, nil) // this process is the namespace's first
	must(t, err)
	for ended := now(); now() == ended; { // IDs take far longer than a tick to go round
		runtime.Gosched()
	}
	return g, record
}

func TestAStrangerWithTheGroupsIDIsSpared(t *testing.T) {
	for how, end := range map[string]func(t *testing.T, g *Group, record io.Reader){
		"stop":     func(t *testing.T, g *Group, _ io.Reader) { g.Stop(t.Context()) },
		"recorded": func(t *testing.T, _ *Group, record io.Reader) { StopRecorded(t.Context(), record) },
		"guard":    func(_ *testing.T, _ *Group, record io.Reader) { stopAbandoned(record) },
	} {
		for stranger, script := range map[string]string{"leader": "exec cat <&3", "daemon": "cat <&3 &"} {
			t.Run(how+"_"+stranger, func(t *testing.T) {
				if !inPIDNamespace(t) {
					return
				}
				g, record := endedGroup(t)
				check := startStranger(t, g.leader, script)
				end(t, g, record)
				check()
			})
		}
	}
}

func TestARecordFromAnotherSystemEndsNothing(t *testing.T) {
	record, err := os.Create(filepath.Join(t.TempDir(), "record"))
	must(t, err)
	defer record.Close()
	g, err := StartRecorded(exec.Command("sleep", "999"), record)
	must(t, err)
	defer g.Stop(t.Context())
	written, err := os.ReadFile(record.Name())
	must(t, err)
	own := string(written)
	if StopRecorded(t.Context(), strings.NewReader(strings.ReplaceAll(own, thisSystem(), "before the reboot"))) {
		t.Error("another system's record has ended a group")
	}
	if !StopRecorded(t.Context(), strings.NewReader(own+`{"system":"cut sho`)) {
		t.Error("this system's record has not")
	}
}
