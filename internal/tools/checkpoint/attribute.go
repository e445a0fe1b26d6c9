package checkpoint

import (
	"path"
	"sync"
	"time"
)

// The file system does not say who has changed a file, and while a command runs long the
// user works on. So a change is surely a command's only near its start or its end.
const (
	nearStart = time.Minute
	nearEnd   = 10 * time.Second
	// clockSlack covers the coarse clock that stamps files.
	clockSlack = 10 * time.Millisecond
)

// Why a change is not taken back. They are stored.
const (
	doubtOwner   = "it changed while a long command ran, or after that, and perhaps not by the command"
	doubtMovedIn = "it was moved here from a place that checkpoints do not cover"
	doubtNested  = "it is a git repository of its own"
)

// attribute puts each change down to the newest command that it fits.
func attribute(t *tree, changes []change, commands []*Command) map[*Command][]change {
	if len(commands) == 0 || len(changes) == 0 {
		return nil
	}
	ends := map[*Command]time.Time{}
	for _, c := range commands {
		ends[c] = c.Ended()
	}
	known := sync.OnceValue(t.known)
	owned := map[*Command][]change{}
	for _, ch := range changes {
		if ch.isNoChange() {
			continue
		}
		owner, at := commands[len(commands)-1], t.timeOf(ch)
		ch.Doubt = doubtOwner
		for _, c := range commands {
			if fits(at, c.Started, ends[c]) {
				owner, ch.Doubt = c, ""
			}
		}
		switch {
		case ch.After.Kind == nested && ch.Before.Kind != nested:
			ch.Doubt = doubtNested
		case ch.quiet || !ch.Before.Kind.covered() || !ch.After.Kind.covered():
			owner.missed = true
			continue
		case ch.After.Kind == File && (ch.Before.Kind == Absent || ch.Before.Inode != ch.After.Inode) && t.bornBefore(ch.Path, owner.Started) && !known().has(ch.After):
			ch.Doubt = doubtMovedIn // deleting or replacing it would lose it
		}
		owned[owner] = append(owned[owner], ch)
	}
	return owned
}

// fits takes a zero end for a command that still runs.
func fits(at, start, end time.Time) bool {
	if !end.IsZero() && at.After(end) {
		return false
	}
	return at.Sub(start) < nearStart || !end.IsZero() && end.Sub(at) < nearEnd
}

// timeOf returns when a path changed. For one that has gone, that is when its folder last did.
func (t *tree) timeOf(ch change) time.Time {
	if ch.After.Kind != Absent {
		return time.Unix(0, ch.After.Changed)
	}
	for dir := path.Dir(string(ch.Path)); ; dir = path.Dir(dir) {
		if found, err := lstat(t.abs(relPath(dir))); err == nil && found.Kind == Folder || dir == "." {
			return time.Unix(0, found.Changed)
		}
	}
}

func (t *tree) bornBefore(p relPath, start time.Time) bool {
	return birthTime(t.abs(p)).Before(start.Add(-clockSlack))
}

// knownFiles are the files that a tree has, under whatever names.
type knownFiles struct {
	inodes  map[uint64]bool
	objects map[string]bool
}

func (t *tree) known() knownFiles {
	k := knownFiles{map[uint64]bool{}, map[string]bool{}}
	for _, e := range t.entries {
		if e.Object != "" {
			k.inodes[e.Inode], k.objects[e.Object] = e.Inode != 0, true
		}
	}
	return k
}

func (k knownFiles) has(e entry) bool { return k.inodes[e.Inode] || k.objects[e.Object] }
