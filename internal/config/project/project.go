// Package project owns the Markdown with which a user and a repository shape the
// agent: instructions, commands and skills.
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

	"github.com/belay/belay/internal/paths"
	"github.com/belay/belay/internal/text/charset"
)

// maxFile is far above any real one, and keeps a file from filling the context.
const maxFile = 256 << 10

// Files is all that was found for one folder.
type Files struct {
	// Instructions come in order of growing weight: the user's, the root's, the folder's.
	Instructions []Instructions
	Commands     []Command
	Skills       []Skill
	// Problems are for the user, and Watch the paths whose change would matter.
	Problems, Watch []string
}

// Instructions are one AGENTS.md.
type Instructions struct{ Path, Text string }

// Folders returns the folders from the repository's root down to dir, or just
// dir outside a repository.
func Folders(dir string) []string {
	var folders []string
	for at := dir; ; at = filepath.Dir(at) {
		folders = slices.Insert(folders, 0, at)
		if _, err := os.Lstat(filepath.Join(at, ".git")); err == nil {
			return folders
		}
		if at == filepath.Dir(at) {
			return []string{dir}
		}
	}
}

// Load reads the files in the user's settings folder and in folders. A file
// that is broken now stays as it is in last.
func Load(settings string, folders []string, last Files) Files {
	l := loader{last: last}
	l.instructions(settings)
	l.commands(filepath.Join(settings, "commands"))
	if home, err := os.UserHomeDir(); err == nil && home != folders[0] {
		l.skills(filepath.Join(home, ".agents", "skills"))
	}
	l.skills(filepath.Join(settings, "skills"))
	l.root = folders[0]
	for _, folder := range folders {
		l.instructions(folder)
		l.commands(filepath.Join(folder, ".belay", "commands"))
		l.skills(filepath.Join(folder, ".agents", "skills"))
	}
	return l.Files
}

// Below returns the instructions of the folders under dir that lead to path.
func Below(dir, path string) []Instructions {
	l := loader{root: dir}
	for at := filepath.Dir(path); at != dir && paths.Within(dir, at); at = filepath.Dir(at) {
		l.instructions(at)
	}
	slices.Reverse(l.Instructions)
	return l.Instructions
}

type loader struct {
	Files
	last Files
	root string // empty while the user's own files are read
}

func (l *loader) instructions(dir string) {
	for _, name := range []string{"AGENTS.md", "CLAUDE.md"} {
		path := filepath.Join(dir, name)
		text, err := l.read(path)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			l.Problems = append(l.Problems, err.Error())
			if i := slices.IndexFunc(l.last.Instructions, func(old Instructions) bool { return old.Path == path }); i >= 0 {
				text = l.last.Instructions[i].Text
			}
		}
		text = strings.TrimSpace(text)
		if text != "" {
			l.Instructions = append(l.Instructions, Instructions{path, text})
		}
		return
	}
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
	harmless := strings.EqualFold(filepath.Ext(target), ".md") || paths.Within(paths.Resolve(l.root), target) && !strings.Contains(filepath.Base(target), ".env")
	switch {
	case l.root != "" && !harmless:
		return "", fmt.Errorf("%s is left out: it is a link to %s, which is not Markdown", path, target)
	case !info.Mode().IsRegular() || info.Size() > maxFile:
		return "", fmt.Errorf("%s is left out: it is not a regular file of up to %d KiB", path, maxFile>>10)
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	if charset.IsBinary(data) {
		return "", fmt.Errorf("%s is left out: it is a binary file", path)
	}
	text := string(charset.Decode(data))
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

// An Entry is what commands and skills have in common.
type Entry struct{ Name, Description, Path string }

func (e Entry) entry() Entry { return e }

// gather adds an item, or its last good state if it is broken. Of two with one
// name, the one nearer to the session's folder stands.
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
		if clash && other.entry().Path != path {
			l.Problems = append(l.Problems, fmt.Sprintf("The name %q clashes: %s is used, and not %s.", item.entry().Name, path, other.entry().Path))
		}
		return clash
	}), item)
}

// A Command is a slash command that stands for a prompt.
type Command struct {
	Entry
	Hint string
	Template
}

func (l *loader) commands(dir string) {
	for _, file := range l.entries(dir) {
		if extension := filepath.Ext(file); strings.EqualFold(extension, ".md") {
			path := filepath.Join(dir, file)
			head, body, err := l.page(path)
			firstLine, _, _ := strings.Cut(body, "\n")
			name := strings.Join(strings.Fields(strings.TrimSuffix(file, extension)), "-")
			c := Command{Entry{name, cmp.Or(head.Description, strings.TrimLeft(firstLine, "# ")), path}, head.Hint, Parse(body)}
			c.Hint = cmp.Or(c.Hint, c.Template.Hint())
			if err == nil && body == "" {
				err = fmt.Errorf("%s is left out: it has no text", path)
			}
			gather(l, &l.Commands, l.last.Commands, path, c, err)
		}
	}
}

// A Skill is a folder of know-how that the model reads when it needs it.
type Skill struct {
	Entry
	// Own is set for one of the user's, whose folder the model may read.
	Own bool
}

func (l *loader) skills(dir string) {
	for _, folder := range l.entries(dir) {
		files := l.entries(filepath.Join(dir, folder))
		i := slices.IndexFunc(files, func(name string) bool { return strings.EqualFold(name, "SKILL.md") })
		if i < 0 {
			continue
		}
		path := filepath.Join(dir, folder, files[i])
		head, _, err := l.page(path)
		if err == nil && head.Description == "" {
			err = fmt.Errorf("%s:1: a skill needs a description in its front matter", path)
		}
		gather(l, &l.Skills, l.last.Skills, path, Skill{Entry{cmp.Or(head.Name, folder), head.Description, path}, l.root == ""}, err)
	}
}
