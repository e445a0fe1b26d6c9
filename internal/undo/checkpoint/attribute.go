package checkpoint

import (
	"path/filepath"
	"slices"
	"sync"
	"time"
)

// Why a change is not taken back.
const (
	skipUncertainTime = "it changed while a long command ran, or after that, and perhaps not by the command"
	skipOtherSession  = "another session was at work on it at the time"
	skipNoCopy        = "belay took it for a build product, or it had too many files, so there is no copy"
	skipMovedIn       = "it was moved here from a place that /undo does not cover"
)

// An attribution decides which of a session's commands made each change that a scan has found.
type attribution struct {
	tree *tree
	// since is the time in which the changes were made.
	since    period
	commands []*Command // the oldest first
	// edits are the session's own writes that are under way, and others the activities of other sessions.
	edits, others []*Activity
	timings       map[*Activity]timing
}

func (t *Tracker) attribution(commands []*Command) *attribution {
	a := &attribution{tree: t.tree, since: period{t.scanned, time.Now()}, commands: commands, timings: map[*Activity]timing{}}
	for _, c := range commands {
		a.timings[&c.Activity] = c.timing(a.since.until)
	}
	if a.since.from.IsZero() { // the last scan was another process's
		a.since.from = commands[0].Started
	}
	for _, other := range readActivities(t.opts.State) {
		switch timing := other.timing(a.since.until); {
		case !timing.whole.overlaps(a.since):
		case other.Session != t.opts.Session:
			a.others, a.timings[other] = append(a.others, other), timing
		case other.Run == "" && other.Ended.IsZero():
			a.edits = append(a.edits, other)
		}
	}
	return a
}

// assign returns the changes of each command.
func (a *attribution) assign(changes []Change, m mirror) map[*Command][]Change {
	known := sync.OnceValue(func() knownFiles { return knownBefore(a.tree, changes) })
	owned := map[*Command][]Change{}
	for _, ch := range changes {
		if !isRelevant(ch, m) || a.isOwnEdit(ch) {
			continue
		}
		at := a.timeOf(ch)
		owner, isSure := a.owner(ch, at)
		switch {
		case owner == nil:
			continue
		case !ch.coverageOnly && isUncopiedLoss(ch):
			ch.SkipReason, owner.incomplete = skipNoCopy, true
		case ch.coverageOnly || !ch.Before.Kind.restorable() || !ch.After.Kind.restorable() && ch.Before.Kind == Absent:
			owner.incomplete = true
			continue
		case a.mayBeOtherSessions(ch, at, owner):
			ch.SkipReason = skipOtherSession
		case !isSure:
			ch.SkipReason = skipUncertainTime
		case wasMovedIn(ch, owner) && !known().has(ch.After):
			ch.SkipReason = skipMovedIn
		}
		owned[owner] = append(owned[owner], ch)
	}
	return owned
}

// isRelevant is false for a change of timestamps alone, and for new objects in a repository.
func isRelevant(ch Change, m mirror) bool {
	if ch.Before.Kind == Objects || ch.After.Kind == Objects {
		return ch.Before.Object != ch.After.Object && m.lost(ch) != nil
	}
	isNewlyLeftOut := ch.Before.Kind == Folder && ch.After.Kind == buildOutput
	return !ch.Before.SameAs(ch.After) && !isNewlyLeftOut
}

// isUncopiedLoss reports whether a folder has gone of which there is no copy, because it was guessed
// to be build output or had too many files.
func isUncopiedLoss(ch Change) bool {
	isGuess := ch.Before.Kind == buildOutput && slices.Contains(maybeBuildFolders, filepath.Base(string(ch.Path)))
	return ch.After.Kind == Absent && (isGuess || ch.Before.Kind == tooManyFiles)
}

func (a *attribution) isOwnEdit(ch Change) bool {
	return slices.ContainsFunc(a.edits, func(edit *Activity) bool { return edit.writesPath(ch) })
}

// timeOf returns when a path changed. For one that has gone, or has come with a folder that
// was renamed, that is when the nearest folder above it did.
func (a *attribution) timeOf(ch Change) time.Time {
	since := max(a.since.from.UnixNano(), a.commands[0].Started.UnixNano()) - int64(clockSlack)
	changed := ch.After.Changed
	for dir := string(ch.Path); latest(changed) < since && dir != filepath.Dir(dir); {
		dir = filepath.Dir(dir)
		found, _ := Lstat(dir) // it may have gone too
		changed = found.Changed
	}
	if latest(changed) >= since {
		changed = max(changed, since)
	}
	return time.Unix(0, changed)
}

// latest returns the last instant that a file's stamp may stand for.
func latest(stamp int64) int64 {
	if stamp != 0 && stamp%int64(time.Second) == 0 { // the file system keeps no fractions
		return stamp + int64(coarseTick)
	}
	return stamp
}

// owner returns the newest command that the change fits. If it fits none, that is the newest
// one, whose undo then tells the user where the old content is.
func (a *attribution) owner(ch Change, at time.Time) (owner *Command, isSure bool) {
	var named bool
	for _, c := range a.commands {
		if c.HistoryOnly && ch.Before.Kind != Objects {
			continue
		}
		t, instant := a.timings[&c.Activity], period{at, at}
		names := c.writesPath(ch) && t.whole.overlaps(instant)
		if fits := names || t.isAttributable(instant); fits && (names || !named) || !isSure {
			owner, isSure, named = c, fits, names
		}
	}
	return owner, isSure
}

// mayBeOtherSessions reports whether another session may have made the change.
func (a *attribution) mayBeOtherSessions(ch Change, at time.Time, owner *Command) bool {
	when := period{at, at}
	if ch.After.Kind == Absent || ch.After.Kind == Refs { // the time is only the latest that it can be
		when.from = a.since.from
	}
	for _, other := range a.others {
		if other.writesPath(ch) {
			return true
		}
		mayChangeAny := other.Run != "" && !other.OnlyWrites && other.worksIn(string(ch.Path))
		if mayChangeAny && a.timings[other].isAttributable(when) && !owner.writesPath(ch) && (ch.After.Kind != Absent || !a.isBriefWithin(owner, other)) {
			return true
		}
	}
	return false
}

// isBriefWithin reports whether a command has come and gone while another one ran on. A deletion
// in just that moment is far more likely its own, and to take one back replaces nothing.
func (a *attribution) isBriefWithin(c *Command, other *Activity) bool {
	inner, outer := a.timings[&c.Activity].whole, a.timings[other].whole
	return c.exited && inner.until.Sub(inner.from) < endWindow && outer.from.Before(inner.from) && outer.until.After(inner.until)
}

// wasMovedIn reports whether a file is new at its path, and older than the command.
func wasMovedIn(ch Change, owner *Command) bool {
	if ch.After.Kind != File || ch.Repository != "" || ch.Before.Kind != Absent && ch.Before.Inode == ch.After.Inode {
		return false
	}
	born := birthTime(string(ch.Path))
	return born != 0 && born < owner.Started.Add(-clockSlack).UnixNano()
}

// knownFiles are the files that a tree had before a scan, under whatever names.
type knownFiles struct {
	inodes  map[uint64]int
	objects map[Hash]int
}

func knownBefore(t *tree, changes []Change) knownFiles {
	k := knownFiles{map[uint64]int{}, map[Hash]int{}}
	count := func(e Entry, n int) {
		if e.Kind == File && e.Object != "" {
			k.inodes[e.Inode] += n
			k.objects[e.Object] += n
		}
	}
	t.each(func(n *node) { count(n.Entry, 1) })
	for _, ch := range changes {
		count(ch.After, -1)
		count(ch.Before, 1)
	}
	return k
}

func (k knownFiles) has(e Entry) bool { return k.inodes[e.Inode] > 0 || k.objects[e.Object] > 0 }
