package lsp

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/internal/paths"
	"github.com/belay/belay/internal/process/loginpath"
)

const (
	// maxText is the size of the largest file that a server is asked about.
	maxText = 2 << 20
	// maxChanges is how many files of one edit a server is asked about.
	maxChanges = 32
)

// A Change is a file's text before an edit and after it. Path is absolute, and
// holds no symbolic link. Before is empty for a new file.
type Change struct{ Path, Before, After string }

// A Spec is one server for one project.
type Spec struct {
	config.LanguageServer
	// Program is the full path of the command's first word.
	Program string
	// IsProjects is set if belay has found that program among the project's packages.
	IsProjects bool
	// Root is the project's folder.
	Root string
}

// Key is the same for specs that one process can serve.
func (s Spec) Key() string {
	return fmt.Sprintf("%q %q", [][]string{{s.Name, s.Program, s.Root, s.Language, string(s.Options)}, s.Command, s.Extensions, s.Markers}, s.Env)
}

// A Batch is the changes that one server is to check.
type Batch struct {
	Spec    Spec
	Changes []Change
}

// An Assignment says which servers check an edit.
type Assignment struct {
	Batches []Batch
	// Missing has a [*Failure] for each of the user's entries whose program was not found.
	Missing []error
}

// Assign gives each change to the first server that is for its kind of file, has a
// marker in the file's project, and is installed. projects are the folders in which
// servers may run.
func (p *Pool) Assign(ctx context.Context, entries []config.LanguageServer, projects []string, changes []Change) (Assignment, error) {
	return interruptibly(ctx, p, func() (a Assignment, _ error) {
		for _, c := range changes {
			top, inside := paths.Containing(projects, c.Path)
			if inside && c.Before != c.After && max(len(c.Before), len(c.After)) <= maxText {
				a.place(entries, top, c)
			}
		}
		return a, nil
	})
}

func (a *Assignment) place(entries []config.LanguageServer, top string, c Change) {
	for _, entry := range entries {
		if !entry.Handles(c.Path) {
			continue
		}
		root := outermost(entry.Markers, top, c.Path)
		if root == "" {
			continue
		}
		if environment := ownVirtualenv(entry, root, c.Path); environment != "" {
			root, entry.Env = filepath.Dir(environment), withDefault(entry.Env, "VIRTUAL_ENV", environment)
		}
		var err error
		program := projectsTypeScript(entry, top, c.Path)
		isProjects := program != ""
		if !isProjects {
			program, err = loginpath.FindTrusted(paths.Home(entry.Command[0]), cmp.Or(entry.Dir, root), entry.Env["PATH"])
		}
		if err == nil {
			a.add(Spec{LanguageServer: entry, Program: program, IsProjects: isProjects, Root: root}, c)
			return
		}
		if !entry.Optional {
			a.Missing = append(a.Missing, &Failure{entry.Name, err})
		}
	}
}

func (a *Assignment) add(spec Spec, c Change) {
	i := slices.IndexFunc(a.Batches, func(b Batch) bool { return b.Spec.Key() == spec.Key() })
	if i < 0 {
		a.Batches = append(a.Batches, Batch{spec, []Change{c}})
	} else if len(a.Batches[i].Changes) < maxChanges {
		a.Batches[i].Changes = append(a.Batches[i].Changes, c)
	}
}

// outermost returns the highest folder from a file up to top that holds a marker,
// so that the members of a workspace share a server. It stops at a repository's root.
func outermost(markers []string, top, path string) (root string) {
	for dir := filepath.Dir(path); ; dir = filepath.Dir(dir) {
		holds := func(name string) bool {
			_, err := os.Stat(filepath.Join(dir, name))
			return err == nil
		}
		if slices.ContainsFunc(markers, holds) {
			root = dir
		}
		if dir == top || dir == filepath.Dir(dir) || holds(".git") {
			return root
		}
	}
}

// languages are the protocol's names that differ from a file's extension.
var languages = map[string]string{
	"py": "python", "pyi": "python", "rs": "rust", "rb": "ruby", "cs": "csharp", "kt": "kotlin", "sh": "shellscript",
	"ts": "typescript", "mts": "typescript", "cts": "typescript", "tsx": "typescriptreact",
	"js": "javascript", "mjs": "javascript", "cjs": "javascript", "jsx": "javascriptreact",
	"h": "c", "cc": "cpp", "cxx": "cpp", "hh": "cpp", "hpp": "cpp",
}

func (s Spec) languageOf(path string) string {
	extension := strings.ToLower(strings.TrimPrefix(filepath.Ext(path), "."))
	return cmp.Or(s.Language, languages[extension], extension)
}
