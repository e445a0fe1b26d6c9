package e2e

import (
	"slices"
	"strings"

	"github.com/belay/belay/internal/journal/store"
	"github.com/belay/belay/session"
)

// A ledger is what the soak saw as it went. The final logs are held to it, since
// they cannot tell what is missing from them.
type ledger struct {
	kinds     map[int]workKind    // of all work that was asked for, by number
	acked     map[string][]string // the messages that belay took, by session
	witnessed map[string]string   // the session of each task that the store listed before a fault, by call
	bereft    map[int]bool        // the work whose runner the test killed
}

func newLedger() ledger {
	return ledger{kinds: map[int]workKind{}, acked: map[string][]string{}, witnessed: map[string]string{}, bereft: map[int]bool{}}
}

// withStore keeps no connection open, which would spare belay the recovery after a kill.
func (s *soak) withStore(use func(*store.Store) error) {
	s.Helper()
	db, err := store.Open(s.Context(), s.world.Home)
	s.must(err)
	defer db.Close()
	s.must(use(db))
}

func (s *soak) records(id string) (records []session.Record) {
	s.withStore(func(db *store.Store) (err error) { records, err = db.Records(s.Context(), id); return err })
	return records
}

// running returns the tasks that the store lists as running, with a handle.
func (s *soak) running() (tasks []session.Task) {
	s.withStore(func(db *store.Store) (err error) { tasks, err = db.Tasks(s.Context(), ""); return err })
	return slices.DeleteFunc(tasks, func(t session.Task) bool { return t.State.Ended() || t.Handle.TaskID == "" })
}

// witness notes the tasks that must outlive the fault to come.
func (s *soak) witness() {
	for _, t := range s.running() {
		s.witnessed[t.ID] = t.Session
	}
}

// A sessionLog is what the checks need of one.
type sessionLog struct {
	prompts map[string]int      // how often each text is there
	work    map[string]int      // by call
	results map[string][]string // by call
	tasks   map[string]bool     // the calls with a handle
}

func readLog(records []session.Record) sessionLog {
	log := sessionLog{map[string]int{}, map[string]int{}, map[string][]string{}, map[string]bool{}}
	for _, r := range records {
		switch e := r.Event.(type) {
		case session.Prompt:
			log.prompts[session.TextOf(e.Content)]++
		case session.ToolCall:
			log.work[e.ID] = workNumber(e.Input)
		case session.TaskAccepted:
			log.tasks[e.Call] = true
		case session.ToolResult:
			log.results[e.Call] = append(log.results[e.Call], session.TextOf(e.Content))
		}
	}
	return log
}

func (s *soak) checkLedger() {
	s.withStore(func(db *store.Store) error { return db.Check(s.Context()) })
	runs := s.checkRuns()
	var prompts, unstarted int
	kept := map[workKind]int{}
	for _, one := range slices.Concat(s.sessions[:]...) {
		log := readLog(s.records(one.ID))
		for _, text := range s.acked[one.ID] {
			if prompts++; log.prompts[text] != 1 {
				s.Errorf("%q is in the log %d times", text, log.prompts[text])
			}
		}
		for call, id := range s.witnessed {
			if id == one.ID && !log.tasks[call] {
				s.Errorf("task %s was listed before a fault, and is gone from the log", call)
			}
		}
		for call := range log.tasks {
			n, results := log.work[call], log.results[call]
			says := func(text string) bool { return len(results) == 1 && strings.Contains(results[0], text) }
			switch {
			case says(made(n)):
				if s.witnessed[call] != "" {
					kept[s.kinds[n]]++
				}
			case says("its runner died") && s.bereft[n]:
			case says("its runner died") && runs[n] == 0: // belay was killed between the handle and the start
				unstarted++
			default:
				s.Errorf("work %d with %s has the results %q", n, s.kinds[n], results)
			}
		}
	}
	for _, kind := range []workKind{onStdio, onHTTP, inShell, asJob} {
		if kept[kind] == 0 {
			s.Errorf("no task of %s was listed before a fault and ended with its result", kind)
		}
	}
	s.Logf("%d messages were acknowledged of %d sent", prompts, len(s.kinds))
	s.Logf("%d tasks were listed before a fault; these ended with their results: %v", len(s.witnessed), kept)
	s.Logf("%d commands had their runners killed, and %d were stored but never started", len(s.bereft), unstarted)
}

// checkRuns returns how often each piece of work ran, by the servers' count and the commands' marks.
func (s *soak) checkRuns() map[int]int {
	runs, byKind := map[int]int{}, map[workKind]int{}
	for _, task := range s.serverTasks() {
		runs[workNumber(task.Arguments())]++
	}
	for n, pids := range s.commands.runs() {
		runs[n] += len(pids)
	}
	for n, times := range runs {
		if byKind[s.kinds[n]]++; times > 1 {
			s.Errorf("work %d with %s ran %d times", n, s.kinds[n], times)
		}
	}
	s.Logf("%d tasks ran: %v", len(runs), byKind)
	return runs
}
