package envfiles

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/belay/belay/internal/paths"
)

// maxInStore bounds the files that are read from one folder of keys.
const maxInStore = 64

// Home learns the user's settings files, and those of the stores of keys that are single files.
// A shell's history is long and changes all the time, so it waits for [Finder.NamedStores].
func (f *Finder) Home(keyStores []string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	home := paths.Home("~")
	for _, name := range slices.Concat(UserSettings, printedLogins) {
		f.read(filepath.Join(home, name))
	}
	for _, store := range keyStores {
		if !strings.HasSuffix(store, "_history") {
			f.read(store)
		}
	}
}

// NamedStores learns the stores of keys that a call's arguments or its output name: the files
// directly in such a folder, and deeper ones that are named themselves.
func (f *Finder) NamedStores(keyStores []string, dir, text string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, store := range keyStores {
		part := filepath.Base(store)
		if !strings.HasPrefix(part, ".") {
			part = "/" + part
		}
		names := namesIn(text, part, func(string) bool { return true })
		if len(names) == 0 {
			continue
		}
		f.read(store)
		entries, _ := os.ReadDir(store) // it may be a file, or not there
		for _, entry := range entries[:min(len(entries), maxInStore)] {
			f.read(filepath.Join(store, entry.Name()))
		}
		for _, name := range names {
			matches := expand(dir, name)
			for _, path := range matches[:min(len(matches), maxInStore)] {
				if paths.Within(store, paths.Resolve(path)) {
					f.read(path)
				}
			}
		}
	}
}
