package undo

import (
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
	"github.com/belay/belay/internal/text/charset"
)

// unseenEdits remembers what belay has changed on disk without the editor, until the editor's
// buffer is seen to have it. An editor keeps unsaved text through a quit, and would save that
// older text over the change. There is a file for each path, which all sessions share.
type unseenEdits struct {
	folder string
	swept  sync.Once
}

// An unseenEdit holds hashes, and no text. One that cannot be read counts as none.
type unseenEdit struct {
	// Old are the digests of the texts that were replaced.
	Old []string `json:"old"`
	// Added and Removed are lines. With neither, the lines were only moved.
	Added   []uint64 `json:"added,omitempty"`
	Removed []uint64 `json:"removed,omitempty"`
}

// forgetUnseenAfter is for the files that no editor opens again.
const forgetUnseenAfter = 30 * 24 * time.Hour

func newUnseenEdits(state string) *unseenEdits {
	return &unseenEdits{folder: filepath.Join(state, "unseen")}
}

func (u *unseenEdits) file(path string) string {
	return filepath.Join(u.folder, stamp([]byte(path))+".json")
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

// more returns the lines of which a has more than b.
func more(a, b map[uint64]int) (lines []uint64) {
	for line, n := range a {
		if n > b[line] {
			lines = append(lines, line)
		}
	}
	return lines
}

// note does not fail: the edit itself does not depend on it.
func (u *unseenEdits) note(path string, before, after []byte) {
	if u == nil || !utf8.Valid(before) { // no buffer stands for such a file
		return
	}
	u.swept.Do(u.sweep)
	was, is := strings.TrimPrefix(string(before), charset.MarkUTF8), strings.TrimPrefix(string(after), charset.MarkUTF8)
	if Digest(was) == Digest(is) {
		return
	}
	edit, _ := u.read(path)
	old, now := countLines(was), countLines(is)
	const mostTexts = 100
	edit.Old = append(edit.Old[max(0, len(edit.Old)-mostTexts):], Digest(was))
	edit.Added = slices.DeleteFunc(union(edit.Added, more(now, old)), func(line uint64) bool { return now[line] == 0 })
	edit.Removed = union(edit.Removed, more(old, now))
	data, _ := json.Marshal(edit) // numbers cannot fail
	if os.MkdirAll(u.folder, 0o700) == nil {
		_ = atomicfile.Write(u.file(path), data)
	}
}

func union(a, b []uint64) []uint64 {
	return slices.Compact(slices.Sorted(slices.Values(append(a, b...))))
}

// check reports whether a buffer lacks an edit that the disk has, and whether it is then
// just an old text, with nothing of the user's.
func (u *unseenEdits) check(path, buffer, disk string) (lacksEdit, isOnlyOld bool) {
	if u == nil {
		return false, false
	}
	edit, found := u.read(path)
	if !found {
		return false, false
	}
	shown, stored := countLines(buffer), countLines(disk)
	isOnlyOld = slices.Contains(edit.Old, Digest(buffer))
	lacksEdit = isOnlyOld || edit.Added == nil && edit.Removed == nil ||
		slices.ContainsFunc(edit.Added, func(line uint64) bool { return shown[line] < stored[line] }) ||
		slices.ContainsFunc(edit.Removed, func(line uint64) bool { return shown[line] > stored[line] })
	if Digest(buffer) == Digest(disk) {
		_ = os.Remove(u.file(path)) // or the next read does
		return false, false
	}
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
