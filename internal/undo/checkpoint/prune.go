package checkpoint

import (
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/paths"
)

const (
	// maxStore is the size at which a project's store is pruned, and prunedStore what is then kept.
	maxStore, prunedStore = 3 << 30, 2 << 30
	// measureEvery is how many bytes are added between two looks at its size.
	measureEvery = 256 << 20
)

// A storedTree is the file of a session's tree.
type storedTree struct {
	session, path string
	modified      int64
}

func (s *store) sessions() []string {
	names, _ := namesIn(s.path("sessions")) // there may be none
	return names
}

// trees returns those of the project's sessions, the newest first.
func (s *store) trees() (all []storedTree) {
	for _, session := range s.sessions() {
		path := filepath.Join(sessionFolder(s.state, session), treeFile)
		if stat, err := Lstat(path); err == nil {
			all = append(all, storedTree{session, path, stat.Modified})
		}
	}
	slices.SortFunc(all, func(a, b storedTree) int { return cmp.Compare(b.modified, a.modified) })
	return all
}

// dropTrees keeps the newest trees, and those that a running command will be compared with.
func (s *store) dropTrees(keep int) {
	all := s.trees()
	if len(all) <= keep {
		return
	}
	activities := readActivities(s.state)
	for _, t := range all[keep:] {
		if !slices.ContainsFunc(activities, func(a *Activity) bool { return a.Session == t.session && a.awaitsScan() }) {
			_ = os.Remove(t.path) // or the next time
		}
	}
}

// pruneIfDue keeps the store within its bound. The count of what was added is in a file,
// since each of many short sessions may add a little.
func (s *store) pruneIfDue(ctx context.Context) {
	const worthCounting = 256 << 10
	if s.added.Load() < worthCounting {
		return
	}
	added := s.added.Swap(0)
	data, _ := os.ReadFile(s.path("added")) // there may be none
	earlier, _ := strconv.ParseInt(string(data), 10, 64)
	added += earlier
	if added > measureEvery && (s.size() <= maxStore || s.prune(ctx, prunedStore)) {
		added = 0
	}
	_ = os.WriteFile(s.path("added"), strconv.AppendInt(nil, added, 10), 0o600) // it is only a hint
}

// files returns the size of each copy and each mirrored object, by path. A link that the
// repository still shares takes no space.
func (s *store) files() map[string]int64 {
	sizes := map[string]int64{}
	folders, _ := namesIn(filepath.Join(s.mirror.folder, "objects")) // there may be none
	for i, name := range folders {
		folders[i] = s.mirror.file(name, "")
	}
	for _, folder := range append(folders, s.path("objects")) {
		names, _ := namesIn(folder)
		for _, name := range names {
			path := filepath.Join(folder, name)
			stat, _ := Lstat(path)
			if isShared := folder != s.path("objects") && HasHardLinks(path); isShared {
				stat.Size = 0
			}
			if filepath.Base(folder) != "info" {
				sizes[path] = stat.Size
			}
		}
	}
	return sizes
}

func (s *store) size() (total int64) {
	for _, size := range s.files() {
		total += size
	}
	return total
}

// Sweep removes the contents that only deleted sessions needed.
func Sweep(ctx context.Context, state string) {
	projects, _ := namesIn(storesFolder(state)) // there may be none
	for _, project := range projects {
		s := newStore(state, project)
		if slices.ContainsFunc(s.sessions(), s.isDeleted) {
			s.prune(ctx, maxStore)
		}
	}
}

func (s *store) isDeleted(session string) bool { return !paths.Exists(sessionFolder(s.state, session)) }

// prune removes what nothing needs, and then the oldest turns' checkpoints until the rest
// fits the budget. It does nothing while a scan is under way, and reports whether it has run.
func (s *store) prune(ctx context.Context, budget int64) bool {
	lock := s.lock()
	defer lock.Close()
	if isFree, _ := lock.TryLock(); !isFree {
		return false
	}
	for _, session := range s.sessions() {
		if s.isDeleted(session) {
			_ = os.Remove(s.path("sessions", session)) // or the next time
		}
	}
	if len(s.sessions()) == 0 {
		return os.RemoveAll(s.path()) == nil
	}
	turns, err := s.turns()
	if err != nil {
		return false
	}
	s.dropTrees(1)
	p := pruning{store: s, unneeded: s.files(), onlyInGit: map[Hash]Entry{}}
	for _, stored := range s.trees() {
		if t, _ := readTree(stored.path, s.project); t != nil {
			p.keepTree(t)
		}
	}
	p.keepTurns(turns, budget)
	return p.removeRest(ctx)
}

// A storedTurn is the checkpoints of one turn, the oldest first.
type storedTurn []string

// turns returns those of all the project's sessions, the newest first. It fails if a newer
// belay has written one, since it is then not known which contents are needed.
func (s *store) turns() (all []storedTurn, err error) {
	byTurn := map[int64]storedTurn{}
	for _, session := range s.sessions() {
		folder := filepath.Join(sessionFolder(s.state, session), changesFolder)
		names, _ := namesIn(folder)
		for _, name := range slices.Sorted(slices.Values(names)) {
			c, err := readCheckpoint(filepath.Join(folder, name))
			if errors.Is(err, fault.ErrNewer) {
				return nil, err
			}
			if c.Project == s.project {
				byTurn[c.Turn] = append(byTurn[c.Turn], filepath.Join(folder, name))
			}
		}
	}
	for _, turn := range slices.Backward(slices.Sorted(maps.Keys(byTurn))) {
		all = append(all, byTurn[turn])
	}
	return all, nil
}

// A pruning works out what a store keeps.
type pruning struct {
	store    *store
	unneeded map[string]int64
	used     int64
	// onlyInGit are the entries that are kept, and whose contents only git has.
	onlyInGit map[Hash]Entry
}

func (p *pruning) keepFile(path string) {
	p.used += p.unneeded[path]
	delete(p.unneeded, path)
}

func (p *pruning) keep(path string, e Entry) {
	if e.Object == "" {
		return
	}
	p.keepFile(p.store.object(e.Object))
	if e.Blob != "" {
		p.onlyInGit[e.Object] = e
	}
	if e.Kind == Objects {
		for _, line := range p.store.mirror.listed(e.Object) {
			p.keepFile(p.store.mirror.file(path, strings.Fields(line)[0]))
		}
	}
}

func (p *pruning) keepTree(t *tree) {
	for path, n := range t.all() {
		p.keep(path, n.Entry)
	}
	for top, listing := range t.refs {
		p.keep(top, refsEntry(listing))
	}
}

// keepTurns first keeps what an undo puts back, and the small files that the user may have saved
// in between, for the newest turn in any case. The rest, which /diff shows, gets the room that is left.
func (p *pruning) keepTurns(turns []storedTurn, budget int64) {
	var later []Change
	for i, turn := range turns {
		isKept, last := i == 0 || p.used < budget, map[Path]Entry{}
		for _, file := range turn {
			if !isKept {
				_ = os.Remove(file) // or the next time
				continue
			}
			c, _ := readCheckpoint(file)
			for _, ch := range c.Changes {
				if made, ok := last[ch.Path]; !ok || !made.SameAs(ch.Before) || ch.Before.Size <= smallFile {
					p.keep(string(ch.Path), ch.Before)
				}
				last[ch.Path] = ch.After
				if ch.After.Kind == Refs || ch.After.Kind == Objects {
					p.keep(string(ch.Path), ch.After)
				}
				later = append(later, Change{Path: ch.Path, After: ch.After})
			}
		}
	}
	for _, ch := range later {
		if p.used+ch.After.Size < budget {
			p.keep(string(ch.Path), ch.After)
		}
	}
}

// removeRest first copies the contents that only the objects which leave the mirror have.
func (p *pruning) removeRest(ctx context.Context) bool {
	m := p.store.mirror
	for path := range p.unneeded {
		rest, isMirrored := below(filepath.Join(m.folder, "objects"), path)
		if leaving := filepath.Join(m.removalFolder(), rest); isMirrored && os.MkdirAll(filepath.Dir(leaving), 0o700) == nil {
			_ = os.Rename(path, leaving) // or the next time
		} else if !isMirrored {
			_ = os.Remove(path)
		}
	}
	if !paths.Exists(m.removalFolder()) {
		return true
	}
	return p.copyOnlyInGit(ctx) == nil && os.RemoveAll(m.removalFolder()) == nil
}

func (p *pruning) copyOnlyInGit(ctx context.Context) error {
	reader := newReader(ctx, p.store)
	defer reader.Close()
	byLength := map[int][]Entry{}
	for _, e := range p.onlyInGit {
		byLength[len(e.Blob)] = append(byLength[len(e.Blob)], e)
	}
	for _, entries := range byLength {
		missing, err := p.store.mirror.lacks(ctx, entries)
		if err != nil {
			return err
		}
		for _, e := range missing {
			var content io.ReadSeekCloser
			if content, err = reader.Open(e); err != nil {
				continue // it was lost before
			}
			_, err = p.store.put(content)
			_ = content.Close()
			if err != nil {
				return err
			}
		}
	}
	return ctx.Err()
}
