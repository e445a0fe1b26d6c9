// Package envfiles finds .env files and the settings files that hold logins, and keeps package redact up to date with their secrets.
package envfiles

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/belay/belay/internal/paths"
	"github.com/belay/belay/internal/plaintext"
	"github.com/belay/belay/internal/redact"
)

const (
	maxSize = 1 << 20
	// maxNested bounds the search for nested packages. It takes the shallowest folders first.
	maxNested = 2000
	// A search is repeated once restFactor times its duration has passed, or at any time if it takes less than cheap.
	restFactor, cheap = 50, 2 * time.Millisecond
)

// A Finder is safe for concurrent use. The zero value is ready.
type Finder struct {
	mu      sync.Mutex
	files   map[string]stamp
	folders map[string]listing
	// searchDue is when nested folders are next searched.
	searchDue time.Time
}

// A stamp tells whether a file or a folder has changed. The zero value matches nothing.
type stamp struct {
	modified time.Time
	size     int64
}

// stampOf returns the zero value for what has just changed, since a second change could get the same time.
func stampOf(info fs.FileInfo) stamp {
	if time.Since(info.ModTime()) < 2*time.Second {
		return stamp{}
	}
	return stamp{info.ModTime(), info.Size()}
}

func (s stamp) matches(info fs.FileInfo) bool {
	return s.modified.Equal(info.ModTime()) && s.size == info.Size()
}

type listing struct {
	stamp
	subfolders []string
}

// Refresh learns the files directly in these folders, and what has changed in those that were found before.
func (f *Finder) Refresh(folders ...string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for path := range f.files {
		f.read(path)
	}
	for _, folder := range folders {
		f.list(folder)
	}
}

// Search learns the files below these folders. In a large project it does nothing if it has just run.
func (f *Finder) Search(folders ...string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	began := time.Now()
	if began.Before(f.searchDue) {
		return
	}
	home, _ := os.UserHomeDir() // which is no project, and where macOS asks the user about some folders
	queue := slices.DeleteFunc(slices.Clone(folders), func(folder string) bool { return folder == home })
	for i := 0; i < min(len(queue), maxNested); i++ {
		queue = append(queue, f.list(queue[i])...)
	}
	if took := time.Since(began); took > cheap && len(queue) > maxNested/20 {
		f.searchDue = time.Now().Add(restFactor * took)
	}
}

// Near learns a file that a tool works on, and those in the folders from there up to top.
func (f *Finder) Near(top, path string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if mayHoldSecrets(path) {
		f.read(path)
	} else if target := paths.Resolve(path); mayHoldSecrets(target) {
		f.read(target)
	}
	for folder := filepath.Dir(path); folder != top && paths.Within(top, folder); folder = filepath.Dir(folder) {
		f.list(folder)
	}
}

var changesFolder = plaintext.LazyRegexp(`\b(?:cd|pushd|-C) +\\?["']?([^\s"';&|)\\]+)`)

// Named learns the files that a call's arguments or its output name. Relative names start at dir,
// or where a cd leads.
func (f *Finder) Named(dir, text string) {
	var names []string
	for _, part := range nameParts {
		names = append(names, namesIn(text, part, mayHoldSecrets)...)
	}
	if len(names) == 0 {
		return
	}
	dirs := []string{dir}
	for _, match := range changesFolder().FindAllStringSubmatch(plaintext.Head(text, 8<<10), 8) {
		dirs = append(dirs, paths.From(dirs[len(dirs)-1], expandHome(match[1])))
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, dir := range dirs {
		for _, name := range names {
			for _, path := range expand(dir, name) {
				if mayHoldSecrets(path) {
					f.read(path)
				}
			}
		}
	}
}

// expand returns the paths that a word of a command stands for.
func expand(dir, name string) []string {
	matches := []string{paths.From(dir, expandHome(name))}
	if strings.Contains(name, "*") {
		matches, _ = filepath.Glob(matches[0]) // a bad pattern names nothing
	}
	return matches
}

// expandHome leaves the tilde to [paths.From].
func expandHome(path string) string {
	return strings.NewReplacer("${HOME}", "~", "$HOME", "~").Replace(path)
}

// namesIn returns the first words of text that have part in them, and are patterns or wanted.
func namesIn(text, part string, wanted func(name string) bool) (names []string) {
	const most, longest, ends = 64, 1 << 10, " \t\r\n\"'`\\:;,=<>|&()[]"
	for from := 0; len(names) < most; {
		i := strings.Index(text[from:], part)
		if i < 0 {
			break
		}
		before, after := text[max(from, from+i-longest):from+i], text[from+i:min(len(text), from+i+longest)]
		if end := strings.IndexAny(after, ends); end >= 0 {
			after = after[:end]
		}
		name := before[strings.LastIndexAny(before, ends)+1:] + after
		if (wanted(name) || strings.Contains(name, "*")) && !slices.Contains(names, name) {
			names = append(names, name)
		}
		from += i + len(after)
	}
	return names
}

// list learns the new files in a folder, and returns the subfolders that may be packages.
func (f *Finder) list(folder string) []string {
	info, err := os.Stat(folder)
	if err != nil || !info.IsDir() {
		return nil
	}
	if known := f.folders[folder]; known.matches(info) {
		return known.subfolders
	}
	found := listing{stamp: stampOf(info)}
	entries, _ := os.ReadDir(folder) // what belay cannot read, no tool can
	for _, entry := range entries {
		switch name := entry.Name(); {
		case !entry.IsDir() && mayHoldSecrets(filepath.Join(folder, name)):
			f.read(filepath.Join(folder, name))
		case entry.IsDir() && name == ".git":
			f.read(filepath.Join(folder, name, nestedSettings[name]))
		case entry.IsDir() && name != ".venv" && name != "vendor" && !paths.IsBuildFolder(name):
			found.subfolders = append(found.subfolders, filepath.Join(folder, name))
		}
	}
	if f.folders == nil {
		f.folders = map[string]listing{}
	}
	f.folders[folder] = found
	return found.subfolders
}

func (f *Finder) read(path string) {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() || f.files[path].matches(info) {
		return
	}
	data, err := paths.ReadRegular(path, maxSize)
	if err != nil {
		return
	}
	if f.files == nil {
		f.files = map[string]stamp{}
	}
	f.files[path] = stampOf(info)
	switch text := string(plaintext.Decode(data)); {
	case Is(path):
		redact.LearnDotenv(text)
	case !strings.Contains(text, "\x00"):
		redact.LearnSettings(text)
	}
}
