package search

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/belay/belay/internal/git"
	"github.com/belay/belay/internal/paths"
)

// ignores are the lines of the ignore files in force. The last that matches decides.
type ignores []rule

type rule struct {
	pattern
	prefix              string // the folder of the ignore file that has the rule
	negated, folderOnly bool
}

func (rules ignores) ignore(name string, isDir bool) bool {
	for i := len(rules) - 1; i >= 0; i-- {
		r := &rules[i] // a copy would cost more than the test
		if (isDir || !r.folderOnly) && r.matches(name[len(r.prefix):]) {
			return !r.negated
		}
	}
	return false
}

// inherited returns dir's name from the top, and the rules of the folders above it.
func inherited(dir, project string) (prefix string, rules ignores) {
	top, found := git.Find(dir)
	if !found {
		top = project
		if !paths.Within(project, dir) {
			top = dir
		}
	}
	if rel, err := filepath.Rel(top, dir); err == nil && rel != "." {
		for name := range strings.SplitSeq(rel, separator) {
			rules = rules.enter(top, prefix)
			top, prefix = filepath.Join(top, name), prefix+name+"/"
		}
	}
	return prefix, rules
}

// enter adds a folder's own rules. A repository within another starts afresh.
func (rules ignores) enter(dir, prefix string) ignores {
	if paths.HasEntry(dir, ".git") {
		rules = parseIgnores(textOf(excludeFile(dir)), prefix)
	}
	return slices.Concat(rules, parseIgnores(textOf(filepath.Join(dir, ".gitignore")), prefix))
}

// excludeFile returns a repository's own list of what to ignore, which its linked work trees share.
func excludeFile(top string) string {
	own := git.Repo{Dir: top}.Folder()
	return filepath.Join(cmp.Or(git.PathIn(filepath.Join(own, "commondir")), own), "info", "exclude")
}

const maxIgnoreFile = 16 << 20

// textOf returns a file's text, or "" unless it is a regular file: a pipe would block forever.
func textOf(path string) string {
	if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() || info.Size() > maxIgnoreFile {
		return ""
	}
	data, _ := os.ReadFile(path) // git also ignores an unreadable one
	return strings.TrimPrefix(string(data), "\ufeff")
}

// fromGit turns git's globs into doublestar's, where braces are special and
// classes have no names.
var fromGit = strings.NewReplacer(`\\`, `\\`, `\{`, `\{`, `\}`, `\}`, "{", `\{`, "}", `\}`,
	"[:digit:]", "0-9", "[:alpha:]", "a-zA-Z", "[:alnum:]", "a-zA-Z0-9", "[:upper:]", "A-Z", "[:lower:]", "a-z", "[:space:]", " \t")

func parseIgnores(text, prefix string) (rules ignores) {
	for line := range strings.Lines(text) {
		line = strings.TrimRight(line, "\r\n")
		glob := strings.TrimRight(line, " ")
		if strings.HasSuffix(glob, `\`) && glob != line {
			glob += " "
		}
		if glob == "" || glob[0] == '#' || strings.HasPrefix(glob, "./") {
			continue
		}
		r := rule{prefix: prefix}
		glob, r.negated = strings.CutPrefix(glob, "!")
		glob, r.folderOnly = strings.CutSuffix(glob, "/")
		if strings.HasSuffix(glob, "/**") {
			glob += "/*" // what is inside, and not the folder itself
		}
		r.pattern = newPattern(fromGit.Replace(glob))
		if doublestar.ValidatePattern(r.glob) {
			rules = append(rules, r)
		}
	}
	return rules
}
