package project

import (
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/belay/belay/internal/paths"
	"github.com/belay/belay/internal/permission"
)

// Instructions are one AGENTS.md.
type Instructions struct {
	Path, Text string
	// written is Text without the files that it imports.
	written string
}

// Below returns the instructions of the folders under dir that lead to path, with their imports.
func Below(dir, path string, policy permission.Policy) Files {
	l := loader{root: dir}
	for at := filepath.Dir(path); at != dir && paths.Within(dir, at); at = filepath.Dir(at) {
		l.instructions(at)
	}
	slices.Reverse(l.Instructions)
	return l.WithImports(policy)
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
				text = l.last.Instructions[i].written
			}
		}
		text = strings.TrimSpace(text)
		if text != "" {
			l.Instructions = append(l.Instructions, Instructions{Path: path, Text: text, written: text})
		}
		return
	}
}
