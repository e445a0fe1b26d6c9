package project

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/belay/belay/internal/paths"
	"github.com/belay/belay/internal/plaintext"
)

const (
	// maxFile is far above any real file's size, and keeps one from filling the context.
	maxFile = 256 << 10
	// maxFolders bounds the walk of one folder of Markdown files, whose links may form a cycle.
	maxFolders = 100
)

type loader struct {
	Files
	last   Files
	root   string // empty while the user's own files are read
	limits limits
}

// read returns a file's text with plain line ends.
func (l *loader) read(path string) (string, error) {
	l.Watch = append(l.Watch, path)
	info, err := os.Stat(path)
	if err != nil {
		return "", err
	}
	// A repository could link to the user's keys, and have them sent to the model.
	target := paths.Resolve(path)
	harmless := isMarkdown(target) || paths.Within(paths.Resolve(l.root), target) && !strings.Contains(filepath.Base(target), ".env")
	switch {
	case l.root != "" && !harmless:
		return "", fmt.Errorf("%s is left out: it is a link to %s, which is not Markdown", path, target)
	case !info.Mode().IsRegular() || info.Size() > maxFile:
		return "", fmt.Errorf("%s is left out: it is not a regular file of up to %d KiB", path, maxFile>>10)
	}
	l.noteLink(path, target)
	data, err := os.ReadFile(target)
	if err != nil {
		return "", err
	}
	if plaintext.IsBinary(data) {
		return "", fmt.Errorf("%s is left out: it is a binary file", path)
	}
	text := string(plaintext.Decode(data))
	return strings.ToValidUTF8(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text), "\ufffd"), nil
}

// entries lists a folder, without the hidden files that editors leave there.
func (l *loader) entries(dir string) []string {
	l.Watch = append(l.Watch, dir)
	found, _ := os.ReadDir(dir) // most do not exist
	var names []string
	for _, entry := range found {
		if !strings.HasPrefix(entry.Name(), ".") {
			names = append(names, entry.Name())
		}
	}
	return names
}

// pagesBelow returns the Markdown files in dir and its subfolders, by their paths from dir.
func (l *loader) pagesBelow(dir string) []string { return l.filesBelow(dir, []string{".md"}) }

// filesBelow is pagesBelow for the files with one of these endings.
func (l *loader) filesBelow(dir string, endings []string) (pages []string) {
	var seen []string
	for todo := []string{""}; len(todo) > 0; todo = todo[1:] {
		at := filepath.Join(dir, todo[0])
		names := l.entries(at)
		if len(names) == 0 || slices.Contains(seen, paths.Resolve(at)) {
			continue
		}
		if len(seen) == maxFolders {
			l.Problems = append(l.Problems, fmt.Sprintf("%s has more than %d folders, so the rest are left out.", dir, maxFolders))
			break
		}
		seen = append(seen, paths.Resolve(at))
		for _, name := range names {
			if hasEnding(name, endings) {
				pages = append(pages, filepath.Join(todo[0], name))
			} else if info, err := os.Stat(filepath.Join(at, name)); err == nil && info.IsDir() {
				todo = append(todo, filepath.Join(todo[0], name))
			}
		}
	}
	return pages
}

func isMarkdown(name string) bool { return strings.EqualFold(filepath.Ext(name), ".md") }

func withoutExtension(name string) string { return strings.TrimSuffix(name, filepath.Ext(name)) }

func oneWord(name string) string { return strings.Join(strings.Fields(name), "-") }

// An Entry is what commands, skills and subagents have in common. A built-in one has no Path.
type Entry struct {
	Name, Description, Path string
	// InProject is set if its file is a project's, which the user has not been asked to trust.
	InProject bool
}

func (e Entry) entry() Entry { return e }

// gather adds an item, or its last good state if it is broken. Of two with one name, the later wins.
func gather[T interface{ entry() Entry }](l *loader, list *[]T, last []T, path string, item T, err error) {
	if errors.Is(err, fs.ErrNotExist) {
		return
	}
	if err != nil {
		l.Problems = append(l.Problems, err.Error())
		i := slices.IndexFunc(last, func(old T) bool { return old.entry().Path == path })
		if i < 0 {
			return
		}
		item = last[i]
	}
	*list = append(slices.DeleteFunc(*list, func(other T) bool {
		clash := other.entry().Name == item.entry().Name
		if clash && other.entry().Path != "" && !paths.Same(other.entry().Path, path) {
			l.Problems = append(l.Problems, fmt.Sprintf("The name %q clashes: %s is used, and not %s.", item.entry().Name, path, other.entry().Path))
		}
		return clash
	}), item)
}

//go:embed shipped
var shippedFiles embed.FS

// A builder makes a command or a subagent of a page.
type builder[T any] func(name, path string, head frontMatter, body string) (T, error)

// shipped returns the built-in files of one kind. They have no path, and a user's file of the same name
// replaces one without a notice.
func shipped[T any](kind string, build builder[T]) (all []T) {
	names, _ := fs.Glob(shippedFiles, "shipped/"+kind+"/*.md") // a test reads them all
	for _, name := range names {
		data, _ := shippedFiles.ReadFile(name)
		head, body, _ := parsePage(name, strings.ReplaceAll(string(data), "\r\n", "\n"))
		item, _ := build(strings.TrimSuffix(path.Base(name), ".md"), "", head, body)
		all = append(all, item)
	}
	return all
}
