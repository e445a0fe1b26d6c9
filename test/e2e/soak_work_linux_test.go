package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/belay/belay/internal/testkit"
	"github.com/belay/belay/session"
)

// This file holds the soak's work. Each piece has a number, and runs until the
// test gives it its result.

// A workKind is the tool that does a piece of work.
type workKind string

const (
	onStdio workKind = "s0__build"
	onHTTP  workKind = "s1__build"
	inShell workKind = "shell"
	asJob   workKind = "jobs__work"
)

// workMix has few jobs, since only two run at a time.
var workMix = slices.Concat(slices.Repeat([]workKind{onStdio, onHTTP}, 5), []workKind{inShell, inShell, asJob})

func (k workKind) isCommand() bool { return k == inShell || k == asJob }

func made(n int) string { return fmt.Sprintf("made %d.", n) }

var (
	workRequest = regexp.MustCompile(`work (\d+) with (\w+)!`)
	workInInput = regexp.MustCompile(`(?:"n":|work\.sh' )(\d+)`)
)

// workNumber reads a call's arguments.
func workNumber(input string) (n int) {
	if match := workInInput.FindStringSubmatch(input); match != nil {
		n, _ = strconv.Atoi(match[1])
	}
	return n
}

// A workshop is the folder of the script that shell calls and jobs run.
type workshop string

// The mark is an empty file and the namespace a link, which a limit on file sizes does not stop.
const workScript = `cd "${0%/*}" && : > "$1.mark.$$" && ln -sf "$(readlink /proc/self/ns/user)" "$1.namespace" &&
mkfifo "$1.gate" && exec cat "$1.gate"`

func (w workshop) path(name string) string { return filepath.Join(string(w), name) }

func (w workshop) install() error { return os.WriteFile(w.path("work.sh"), []byte(workScript), 0o600) }

// The timeouts here and in the shell's call end the commands of a test that was itself killed.
func (w workshop) settings() string {
	return fmt.Sprintf("jobs: {work: {command: [sh, %q, '{{n}}'], params: {n: {type: integer}}, async: true, timeout: 15m}}\n", w.path("work.sh"))
}

// model starts each piece of work that it has not started yet.
func (w workshop) model(heard string) testkit.Reply {
	if strings.Contains(heard, floodRequest) {
		return testkit.Reply{Text: floodText()}
	}
	reply := testkit.Reply{Text: "noted"}
	for _, match := range workRequest.FindAllStringSubmatch(heard, -1) {
		call := testkit.Call{Name: match[2], Arguments: fmt.Sprintf(`{"n":%s}`, match[1])}
		if workKind(call.Name) == inShell {
			call.Arguments = fmt.Sprintf(`{"command":"exec sh '%s' %s","timeout":900}`, w.path("work.sh"), match[1])
		}
		if !strings.Contains(heard, call.Name+" "+call.Arguments) {
			reply.Calls = append(reply.Calls, call)
		}
	}
	return reply
}

// runs returns the process of each run so far, by the number of its work.
func (w workshop) runs() map[int][]int {
	runs := map[int][]int{}
	marks, _ := filepath.Glob(w.path("*.mark.*"))
	for _, mark := range marks {
		var n, pid int
		_, _ = fmt.Sscanf(filepath.Base(mark), "%d.mark.%d", &n, &pid)
		runs[n] = append(runs[n], pid)
	}
	return runs
}

// waiting returns the work whose command has got as far as its gate.
func (w workshop) waiting() (numbers []int) {
	gates, _ := filepath.Glob(w.path("*.gate"))
	for _, gate := range gates {
		n, _ := strconv.Atoi(strings.TrimSuffix(filepath.Base(gate), ".gate"))
		numbers = append(numbers, n)
	}
	return numbers
}

// release gives a command its result, and reports whether it was there to take it.
func (w workshop) release(n int) bool {
	path := w.path(fmt.Sprint(n, ".gate"))
	gate, err := os.OpenFile(path, os.O_WRONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return false
	}
	defer gate.Close()
	_, err = gate.WriteString(made(n))
	return err == nil && os.Remove(path) == nil
}

// tell steers, since the reply to that says that the message is on disk.
func (s *soak) tell(window int, one testkit.Session, kind workKind) (n int, err error) {
	n = len(s.kinds) + 1
	s.kinds[n] = kind
	text := fmt.Sprintf("work %d with %s!", n, kind)
	params := json.RawMessage(fmt.Sprintf(`{"sessionId": %q, "prompt": [{"type": "text", "text": %q}]}`, one.ID, text))
	if err = s.windows[window].Send("_session/steering", params).Wait(nil); err == nil {
		s.acked[one.ID] = append(s.acked[one.ID], text)
	}
	return n, err
}

// ask gives each of a window's sessions work, and returns how many refused it.
func (s *soak) ask(window int) (refused int) {
	for _, one := range s.sessions[window] {
		if _, err := s.tell(window, one, workMix[s.plan.IntN(len(workMix))]); err != nil {
			refused++
		}
	}
	return refused
}

// stock sees to it that work of these kinds runs in a window, so that the next
// fault is sure to hit some.
func (s *soak) stock(window int, kinds ...workKind) (numbers []int) {
	one := s.sessions[window][s.plan.IntN(len(s.sessions[window]))]
	for _, kind := range kinds {
		n, err := s.tell(window, one, kind)
		s.must(err)
		s.must(testkit.Until(fmt.Sprintf("work %d to run with %s", n, kind), func() bool {
			waiting := s.commands.waiting()
			for _, other := range waiting {
				if kind == asJob && s.kinds[other] == asJob && other != n {
					s.commands.release(other) // it holds a worker
				}
			}
			return (!kind.isCommand() || slices.Contains(waiting, n)) && s.isListed(one, n)
		}))
		numbers = append(numbers, n)
	}
	return numbers
}

// isListed reports whether the store lists this work as a running task.
func (s *soak) isListed(one testkit.Session, n int) bool {
	work := readLog(s.records(one.ID)).work
	return slices.ContainsFunc(s.running(), func(t session.Task) bool { return work[t.ID] == n })
}

func (s *soak) serverTasks() []*testkit.Job {
	return slices.Concat(s.servers[0].Jobs(), s.servers[1].Jobs())
}

// finish ends about one in n of the running pieces of work.
func (s *soak) finish(n int) {
	for _, task := range s.serverTasks() {
		if task.State() == "working" && s.chance.IntN(n) == 0 {
			task.Finish(made(workNumber(task.Arguments())))
		}
	}
	for _, number := range s.commands.waiting() {
		if s.chance.IntN(n) == 0 {
			s.commands.release(number)
		}
	}
}
