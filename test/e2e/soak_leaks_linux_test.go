package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/belay/belay/internal/testkit"
)

type process struct {
	pid, parent int
	command     string
}

func (p process) isRunner() bool { return strings.Contains(p.command, "--belay-runner") }
func (p process) isServer() bool { return strings.Contains(p.command, "-testkit.bridge") }

// isRunnerOf goes by who reads the runner's stdout, since that is not its parent.
func (p process) isRunnerOf(pid int) bool {
	pipe, err := os.Readlink(fmt.Sprintf("/proc/%d/fd/1", p.pid))
	return err == nil && p.isRunner() && slices.ContainsFunc(descriptors(pid), func(fd string) bool {
		target, _ := os.Readlink(fd) // it may have been closed
		return target == pipe
	})
}

func readProc(pid int, name string) string {
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/%s", pid, name)) // it may have gone, or be another user's
	return string(text)
}

func inspect(pid int) process {
	p := process{pid: pid, command: strings.ReplaceAll(readProc(pid, "cmdline"), "\x00", " ")}
	_, after, _ := strings.Cut(readProc(pid, "status"), "\nPPid:")
	_, _ = fmt.Sscan(after, &p.parent)
	return p
}

// processes returns all that the soak has started, orphans included, which only
// their scratch home gives away.
func (s *soak) processes() (found []process) {
	entries, err := os.ReadDir("/proc")
	s.must(err)
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err == nil && slices.Contains(strings.Split(readProc(pid, "environ"), "\x00"), "HOME="+s.world.Home) {
			found = append(found, inspect(pid))
		}
	}
	return found
}

// killLeftovers ends the commands of a soak that has failed.
func (s *soak) killLeftovers() {
	for _, p := range s.processes() {
		_ = syscall.Kill(p.pid, syscall.SIGKILL) // it may have gone
	}
}

// children includes zombies.
func children(pid int) (pids []string) {
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))
	for _, list := range lists {
		text, _ := os.ReadFile(list) // the thread may have gone
		pids = append(pids, strings.Fields(string(text))...)
	}
	return pids
}

var (
	sessionWork = regexp.MustCompile(`belay/(agent|internal/(mcp|model|store|job))[./]`)
	// The runtime's own vary with the cores, and with whether it has collected garbage.
	runtimeWork = regexp.MustCompile(`^goroutine 0 |\ncreated by runtime\.`)
)

// goroutines ends belay, and returns the stacks that it had.
func (s *soak) goroutines(editor *testkit.Editor) []string {
	s.must(editor.Signal(syscall.SIGQUIT))
	_, err := editor.Wait()
	s.must(err)
	_, dump, _ := strings.Cut(editor.Stderr(), "SIGQUIT")
	stacks := slices.DeleteFunc(strings.Split(dump, "\n\n"), func(stack string) bool {
		return !strings.HasPrefix(stack, "goroutine ") || runtimeWork.MatchString(stack)
	})
	if len(stacks) == 0 {
		s.Fatal("belay printed no goroutines")
	}
	return stacks
}

func descriptors(pid int) []string {
	open, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", pid))
	return open
}

type footprint struct{ descriptors, goroutines int }

// freshFootprint measures a belay that has only opened and closed a session.
func (s *soak) freshFootprint() footprint {
	s.launch(0)
	one, err := s.windows[0].New(s.TempDir())
	s.must(err)
	s.must(s.windows[0].Close(one))
	return footprint{len(descriptors(s.windows[0].PID())), len(s.goroutines(s.windows[0]))}
}

func (s *soak) checkLeaks(fresh footprint) {
	s.must(testkit.Until("the stdio servers to end", func() bool { return s.servers[0].Processes() == 0 }))
	// A command whose call was cut off has no session that waits for it.
	s.awaitProcesses("only the windows and their spare runners", func(p process) bool {
		return slices.ContainsFunc(s.windows[:], func(e *testkit.Editor) bool { return p.pid == e.PID() || p.isRunnerOf(e.PID()) })
	})
	for _, editor := range s.windows {
		// A spare runner takes three descriptors and a goroutine. A few more goroutines may be on their way out.
		most := footprint{fresh.descriptors + 3, fresh.goroutines + 4}
		var open []string
		err := testkit.Until("descriptors and processes to be freed", func() bool {
			open = descriptors(editor.PID())
			return len(open) <= most.descriptors && len(children(editor.PID())) <= 1
		})
		if err != nil {
			for i := range open {
				open[i], _ = os.Readlink(open[i])
			}
			s.Errorf("%v: %v, and the processes %v", err, open, children(editor.PID()))
		}
		stacks := s.goroutines(editor)
		for _, stack := range stacks {
			if sessionWork.MatchString(stack) {
				s.Errorf("a goroutine outlives its session:\n%s", stack)
			}
		}
		if len(stacks) > most.goroutines {
			s.Errorf("too many goroutines are left:\n%s", strings.Join(stacks, "\n\n"))
		}
		s.Logf("%d descriptors and %d goroutines are left; a fresh belay has %d and %d", len(open), len(stacks), fresh.descriptors, fresh.goroutines)
	}
	s.awaitProcesses("no process", func(process) bool { return false })
}

func (s *soak) awaitProcesses(what string, may func(process) bool) {
	var others []process
	err := testkit.Until(what+" to be left", func() bool {
		s.finish(1)
		others = slices.DeleteFunc(s.processes(), may)
		return len(others) == 0
	})
	if err != nil {
		s.Errorf("%v, but there are %v", err, others)
	}
}
