package project

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/belay/belay/internal/paths"
)

// maxRules bounds the files that are read in one folder of rules.
const maxRules = 500

// Instructions are one file's, such as an AGENTS.md or a rule.
type Instructions struct {
	// Text has the files that it imports. It lacks what other instructions have said, and so may be empty.
	Path, Text string
	// Folder is the one that they are for, and where their globs start.
	Folder string
	Timing Timing
	// Globs are set for ForFiles, and Description for OnRequest.
	Globs       []string
	Description string
	// Imports are the files that Text has too.
	Imports []string

	// written is the file's own text.
	written string
	isUsers bool
}

// level is the same for files that have the same precedence.
func (i Instructions) level() string {
	if i.isUsers {
		return "the user's"
	}
	return i.Folder
}

// A Timing says when the model gets a file's instructions.
type Timing int

// The timings.
const (
	// Always is from the start, or for a subfolder's once a call names a file there.
	Always Timing = iota
	// ForFiles is once a call names a file that the globs match.
	ForFiles
	// OnRequest gives the model a description, and leaves the reading to it.
	OnRequest
	// OnMention leaves it to the user to mention the file.
	OnMention
)

// Timed returns the instructions of one timing.
func (f Files) Timed(timing Timing) []Instructions {
	return slices.DeleteFunc(slices.Clone(f.Instructions), func(i Instructions) bool { return i.Timing != timing || i.Text == "" })
}

// usersInstructions reads those for every project. Their globs start at folder.
func (l *loader) usersInstructions(settings, folder string) {
	for _, p := range userPlaces(settings) {
		if filepath.IsAbs(p.path) {
			l.place(p, p.path, folder)
		}
	}
}

// instructions reads those of one of a project's folders.
func (l *loader) instructions(folder string) {
	for _, p := range folderPlaces {
		l.place(p, filepath.Join(folder, filepath.FromSlash(p.path)), folder)
	}
}

func (l *loader) place(p place, path, folder string) {
	if p.endings == nil {
		text, err := l.read(path)
		l.addInstructions(Instructions{Path: path, Folder: folder, written: strings.TrimSpace(text)}, err)
		return
	}
	files := l.filesBelow(path, p.endings)
	if len(files) > maxRules {
		l.Problems = append(l.Problems, fmt.Sprintf("%s has more than %d rules, so the rest are left out.", path, maxRules))
		files = files[:maxRules]
	}
	for _, file := range files {
		rule := Instructions{Path: filepath.Join(path, file), Folder: folder}
		text, err := l.read(rule.Path)
		l.noteFound(rule.Path)
		if err == nil {
			err = rule.parseRule(text, p.byDefault)
		}
		l.addInstructions(rule, err)
	}
}

// addInstructions adds a file, or its last good state if it is broken.
func (l *loader) addInstructions(file Instructions, err error) {
	isThisFile := func(other Instructions) bool { return other.Path == file.Path }
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) || slices.ContainsFunc(l.Instructions, isThisFile) {
		return
	}
	if err != nil {
		l.Problems = append(l.Problems, err.Error())
		i := slices.IndexFunc(l.last.Instructions, isThisFile)
		if i < 0 {
			return
		}
		file = l.last.Instructions[i]
	}
	file.Text, file.isUsers = file.written, l.root == ""
	l.Instructions = append(l.Instructions, file)
}

// parseRule fills in a rule's text, and when it holds.
func (i *Instructions) parseRule(text string, byDefault Timing) error {
	head, body, err := parsePage(i.Path, text)
	if err != nil {
		return err
	}
	i.written = body
	globs, err := splitGlobs(head.Globs)
	hasFrontMatter := frontMatterStart().MatchString(text)
	switch {
	case isYes(head.AlwaysApply):
		i.Timing = Always
	case err != nil:
		return fmt.Errorf("%s is left out: %w", i.Path, err)
	case matchEverything(globs):
		i.Timing = Always
	case len(globs) > 0:
		i.Timing, i.Globs = ForFiles, globs
	case byDefault == Always && !isNo(head.AlwaysApply):
		i.Timing = Always
	case head.Description == "" && hasFrontMatter:
		i.Timing = OnMention
	default:
		i.Timing, i.Description = OnRequest, cmp.Or(head.Description, firstLine(body))
	}
	return nil
}

// foldersBelow returns the folders under dir that lead to path, the outermost first. A folder leads to itself.
// Those of installed packages do not count, since their instructions are for another project.
func foldersBelow(dir, path string) (folders []string) {
	path = filepath.Clean(path)
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		path = filepath.Dir(path)
	}
	for ; path != dir && paths.Within(dir, path); path = filepath.Dir(path) {
		folders = append(folders, path)
		if name := filepath.Base(path); name == "node_modules" || name == "site-packages" {
			folders = nil
		}
	}
	slices.Reverse(folders)
	return folders
}
