package checkpoint

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/belay/belay/internal/atomicfile"
	"github.com/belay/belay/internal/paths"
	"github.com/belay/belay/internal/process/runner"
)

// The file system does not say who has changed a file, and while a command runs long the
// user works on. So a change counts as a command's only near its start or its end.
const (
	startWindow = time.Minute
	endWindow   = 10 * time.Second
	// serverStartWindow is for a command that is not meant to end, for which no one waits.
	serverStartWindow = 5 * time.Second
)

// An Activity is a command, or a write of belay's own. Each has a file in the state folder
// for as long as another session, in any process, may need to know of it.
type Activity struct {
	// Session is the user's, also for a subagent, and Folders are its folders.
	Session string   `json:"session"`
	Folders []string `json:"folders"`
	// Writes are the paths that its text shows it to change, with all below them. They may be globs.
	// OnlyWrites is set if it does nothing else.
	Writes     []string `json:"writes,omitempty"`
	OnlyWrites bool     `json:"onlyWrites,omitempty"`
	// Run is the folder of a command's runner. It is empty for a write of belay's own.
	Run string `json:"run,omitempty"`
	// Endless is set for a command that is not meant to end.
	Endless bool      `json:"endless,omitempty"`
	Started time.Time `json:"started"`
	// Ended is set once its own session has scanned for the last time.
	Ended time.Time `json:"ended,omitzero"`

	file   string
	writes *pathSet
}

func activityFolder(state string) string { return filepath.Join(state, "activity") }

// assignFile gives the activity its file, unless it has one.
func (a *Activity) assignFile(state string) {
	if a.file != "" {
		return
	}
	name := rand.Text()
	if a.Run != "" {
		name = filepath.Base(a.Run) // the same after a restart
	}
	a.file = filepath.Join(activityFolder(state), name+".jsonl")
	_ = os.MkdirAll(activityFolder(state), 0o700)
}

// publish adds a line to the activity's file, whose last whole line counts. Replacing the
// file would make some file systems wait for the disk. If it fails, another session may take
// the activity's changes for its own, and its undo then keeps copies of them.
func (a *Activity) publish(state string) {
	a.assignFile(state)
	data, _ := json.Marshal(a) // strings and times cannot fail
	_ = atomicfile.Append(a.file, append([]byte("\n"), data...))
}

func readActivities(state string) (all []*Activity) {
	names, _ := namesIn(activityFolder(state)) // there may be none
	for _, name := range names {
		a := &Activity{file: filepath.Join(activityFolder(state), name)}
		data, _ := os.ReadFile(a.file) // it may have gone meanwhile
		for _, line := range slices.Backward(bytes.Split(data, []byte("\n"))) {
			if json.Unmarshal(line, a) == nil {
				all = append(all, a)
				break
			}
		}
	}
	return all
}

// lockWhileWriting marks a write as under way, for as long as this process lives.
func (a *Activity) lockWhileWriting(state string) (release func()) {
	a.assignFile(state)
	lock := flock.New(a.file + lockEnding)
	_, _ = lock.TryLock() // then it counts as ended
	return func() {
		_ = lock.Close()
		_ = os.Remove(lock.Path())
	}
}

const lockEnding = ".lock"

// exit is nil while a command runs, and once its runner's folder has been removed.
func (a *Activity) exit() *runner.Exit {
	if a.Run == "" {
		return nil
	}
	return runner.Attach(a.Run).Peek().Exit
}

// hasOrphans reports whether a command has left processes that still run.
func (a *Activity) hasOrphans() bool { return a.Run != "" && runner.Attach(a.Run).Lingers() }

// isAbandoned reports whether no session will end it, since its process was killed.
func (a *Activity) isAbandoned() bool {
	const longestStart = 2 * maxScan
	if a.Run != "" {
		return time.Since(a.Started) > longestStart && !paths.Exists(a.Run)
	}
	lock := flock.New(a.file+lockEnding, flock.SetFlag(os.O_RDONLY))
	defer lock.Close()
	isFree, err := lock.TryRLock()
	return isFree || err != nil
}

// awaitsScan reports whether it is a command whose last scan is yet to come.
func (a *Activity) awaitsScan() bool { return a.Run != "" && a.Ended.IsZero() && !a.isAbandoned() }

// writesPath reports whether the activity is known to write the changed path, or may have made or
// removed that as a folder above one that it writes.
func (a *Activity) writesPath(c Change) bool {
	if a.writes == nil {
		a.writes = newPathSet(a.Writes)
	}
	path := string(c.Path)
	isAbove := a.writes.above[path] && (c.Before.Kind == Absent || c.After.Kind == Absent)
	return isAbove || a.writes.holds(path) || a.Run != "" && slices.ContainsFunc(a.Writes, func(w string) bool { return matchesGlob(w, path) })
}

func matchesGlob(pattern, path string) bool {
	for ; strings.ContainsAny(pattern, "*?[") && path != filepath.Dir(path); path = filepath.Dir(path) {
		if ok, _ := filepath.Match(pattern, path); ok {
			return true
		}
	}
	return false
}

func (a *Activity) worksIn(path string) bool {
	_, ok := paths.Containing(a.Folders, path)
	return ok
}

// A period is the time between two instants, inclusive.
type period struct{ from, until time.Time }

func (p period) overlaps(other period) bool {
	return !p.from.After(other.until) && !other.from.After(p.until)
}

// timing says when an activity went on, and when changes count as its own.
type timing struct {
	whole        period
	attributable []period
}

func (a *Activity) timing(now time.Time) timing {
	start, end, exit := a.Started.Add(-clockSlack), a.Ended, a.exit()
	if exit != nil {
		end = exit.At
	}
	first := period{start, start.Add(startWindow)}
	if a.Endless {
		first.until = start.Add(serverStartWindow)
	}
	if end.IsZero() {
		return timing{period{start, now}, []period{first}}
	}
	t := timing{whole: period{start, end}}
	if exit != nil && exit.Left { // what it has started with & is like a server
		end = end.Add(serverStartWindow)
		t.whole.until = end
		if a.hasOrphans() {
			t.whole.until = now
		}
	}
	switch isLost := exit != nil && exit.Lost; { // then its end is only when that was found out
	case end.Sub(start) < startWindow:
		t.attributable = []period{{start, end}}
	case a.Endless || isLost:
		t.attributable = []period{first}
	default:
		t.attributable = []period{first, {end.Add(-endWindow), end}}
	}
	return t
}

func (t timing) isAttributable(p period) bool { return slices.ContainsFunc(t.attributable, p.overlaps) }

// sweepActivities removes the activities that have ended, unless a command that awaits its
// scan could take their changes for its own.
func sweepActivities(state string) {
	all, now := readActivities(state), time.Now()
	var waiting []timing
	for _, a := range all {
		if a.awaitsScan() {
			t := a.timing(now)
			t.attributable = append(t.attributable, period{t.whole.until.Add(-startWindow), t.whole.until}) // it may end at any moment
			waiting = append(waiting, t)
		}
	}
	for _, a := range all {
		if a.Ended.IsZero() {
			if !a.isAbandoned() {
				continue
			}
			a.Ended = now
			a.publish(state)
			_ = os.Remove(a.file + lockEnding)
		}
		went := period{a.Started, a.Ended}
		if !slices.ContainsFunc(waiting, func(t timing) bool { return t.isAttributable(went) }) {
			_ = os.Remove(a.file) // or the next sweep does
		}
	}
}
