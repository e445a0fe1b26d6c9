package undo

import (
	"context"
	"encoding/json"
	"hash/crc64"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/belay/belay/internal/atomicfile"
	"github.com/belay/belay/internal/plaintext"
	"github.com/belay/belay/internal/undo/checkpoint"
)

// unseenEdits remembers what belay has changed on disk without the editor, until the editor's
// buffer is seen to have it. An editor keeps unsaved text through a quit, and would save that
// older text over the change. There is a file for each path, which all sessions share.
type unseenEdits struct {
	state, folder string
	swept         sync.Once
}

// An unseenEdit holds hashes, and no text. One that cannot be read counts as none.
type unseenEdit struct {
	// Old are the digests of the texts that were replaced.
	Old []string `json:"old"`
	// Added and Removed are lines. With neither, the lines were only moved, or are not known.
	Added   []uint64 `json:"added,omitempty"`
	Removed []uint64 `json:"removed,omitempty"`
	// Checkpoints hold further changes. They are read only if a buffer differs, which is seldom.
	Checkpoints []checkpointName `json:"checkpoints,omitempty"`
}

type checkpointName struct {
	Session string `json:"session"`
	Name    string `json:"name"`
}

// maxUnseen is how many changes of one file are remembered by their digests or checkpoints.
const maxUnseen = 100

// forgetUnseenAfter is for the files that no editor opens again.
const forgetUnseenAfter = 30 * 24 * time.Hour

func newUnseenEdits(state string) *unseenEdits {
	return &unseenEdits{state: state, folder: filepath.Join(state, "unseen")}
}

func (u *unseenEdits) file(path string) string {
	return filepath.Join(u.folder, contentHash([]byte(path))+".json")
}

func (u *unseenEdits) read(path string) (edit unseenEdit, found bool) {
	data, err := os.ReadFile(u.file(path))
	return edit, err == nil && json.Unmarshal(data, &edit) == nil
}

func countLines(text string) map[uint64]int {
	counts, table := map[uint64]int{}, crc64.MakeTable(crc64.ISO)
	for line := range strings.Lines(text) {
		counts[crc64.Checksum([]byte(strings.TrimRight(line, "\r\n")), table)]++
	}
	return counts
}

// surplusLines returns the lines of which a has more than b.
func surplusLines(a, b map[uint64]int) (lines []uint64) {
	for line, n := range a {
		if n > b[line] {
			lines = append(lines, line)
		}
	}
	return lines
}

func (e *unseenEdit) add(before, after []byte) {
	was, is := strings.TrimPrefix(string(before), plaintext.MarkUTF8), strings.TrimPrefix(string(after), plaintext.MarkUTF8)
	old, now := countLines(was), countLines(is)
	e.Old = append(e.Old[max(0, len(e.Old)-maxUnseen):], Digest(was))
	e.Added, e.Removed = union(e.Added, surplusLines(now, old)), union(e.Removed, surplusLines(old, now))
}

// update does not fail: the change itself does not depend on it.
func (u *unseenEdits) update(path string, change func(*unseenEdit)) {
	u.swept.Do(u.sweep)
	edit, _ := u.read(path)
	change(&edit)
	if os.MkdirAll(u.folder, 0o700) == nil {
		_ = atomicfile.WriteJSON(u.file(path), edit)
	}
}

// noteEdit remembers an edit that is written to disk.
func (u *unseenEdits) noteEdit(path string, before, after []byte) {
	if u != nil && utf8.Valid(before) && Digest(string(before)) != Digest(string(after)) { // editors have buffers only for UTF-8
		u.update(path, func(e *unseenEdit) { e.add(before, after) })
	}
}

// noteCheckpoint remembers what a command has changed while no editor was there.
func (u *unseenEdits) noteCheckpoint(name checkpointName, changes []checkpoint.Change) {
	const mostFiles = 1000
	noted := 0
	for _, c := range changes {
		isEdit := c.Before.Kind == checkpoint.File && c.After.Kind == checkpoint.File && c.Before.Object != c.After.Object
		if u != nil && isEdit && c.Repository == "" && c.SkipReason == "" && noted < mostFiles {
			noted++
			u.update(string(c.Path), func(e *unseenEdit) {
				e.Checkpoints = append(e.Checkpoints[max(0, len(e.Checkpoints)-maxUnseen):], name)
			})
		}
	}
}

// addCheckpoints adds the changes that edit's checkpoints made to a path. It skips those that cannot
// be read.
func (u *unseenEdits) addCheckpoints(ctx context.Context, edit *unseenEdit, path string) {
	archive := checkpoint.OpenArchive(ctx, u.state)
	defer archive.Close()
	for _, name := range edit.Checkpoints {
		saved, contents, _ := archive.Load(name.Session, name.Name)
		i := slices.IndexFunc(saved.Changes, func(c checkpoint.Change) bool { return string(c.Path) == path })
		if i < 0 {
			continue
		}
		before, beforeErr := stored(saved.Changes[i].Before, contents).read()
		after, afterErr := stored(saved.Changes[i].After, contents).read()
		if beforeErr == nil && afterErr == nil {
			edit.add(before, after)
		}
	}
}

func union(a, b []uint64) []uint64 {
	return slices.Compact(slices.Sorted(slices.Values(append(a, b...))))
}

// check reports whether a buffer lacks an edit that the disk has, and whether it is then
// just an old text, with nothing of the user's.
func (u *unseenEdits) check(ctx context.Context, path, buffer, disk string) (lacksEdit, isOnlyOld bool) {
	if u == nil {
		return false, false
	}
	edit, found := u.read(path)
	if !found {
		return false, false
	}
	if Digest(buffer) == Digest(disk) {
		_ = os.Remove(u.file(path)) // or the next read does
		return false, false
	}
	u.addCheckpoints(ctx, &edit, path)
	shown, stored := countLines(buffer), countLines(disk)
	isOnlyOld = slices.Contains(edit.Old, Digest(buffer))
	lacksEdit = isOnlyOld || edit.Added == nil && edit.Removed == nil ||
		slices.ContainsFunc(edit.Added, func(line uint64) bool { return shown[line] < stored[line] }) ||
		slices.ContainsFunc(edit.Removed, func(line uint64) bool { return shown[line] > stored[line] })
	return lacksEdit, isOnlyOld
}

func (u *unseenEdits) sweep() {
	entries, _ := os.ReadDir(u.folder) // there may be none
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > forgetUnseenAfter {
			_ = os.Remove(filepath.Join(u.folder, entry.Name())) // or the next sweep does
		}
	}
}
