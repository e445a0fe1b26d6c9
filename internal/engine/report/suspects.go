package report

import (
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/belay/belay/internal/plaintext"
)

// testPath matches the path of a test, or of its data, by the habits of the common languages.
var testPath = plaintext.LazyRegexp(`(?i:(^|/)(tests?|__tests__|__snapshots__|specs?|testdata|e2e)/|(^|[/_.-])(tests?|spec|conftest)([_.-][^/]*)?$)|[a-z0-9](Tests?|Spec|IT)\.\w+$`)

// testSetup matches the files that decide which tests run, and how they are judged. Even a new one is suspect.
var testSetup = plaintext.LazyRegexp(`(^|/)(conftest\.py|pytest\.ini|tox\.ini|\.mocharc\.\w+|\.rspec|(jest|vitest|playwright)\.config\.\w+)$`)

// recipes are the files from which these programs take the commands that they run.
var recipes = map[string][]string{
	"make": {"Makefile", "makefile", "GNUmakefile"}, "just": {"justfile", "Justfile"}, "task": {"Taskfile.yml"}, "rake": {"Rakefile"},
	"npm": {"package.json"}, "pnpm": {"package.json"}, "yarn": {"package.json"}, "bun": {"package.json"},
	"pytest": {"pyproject.toml", "setup.cfg"}, "tox": {"tox.ini"}, "nox": {"noxfile.py"},
}

// noteSuspects marks the files whose change could make a check pass without the work being done.
// check is empty if there is no goal.
func (c *Changes) noteSuspects(check string) {
	named := namedIn(check)
	for i, f := range c.Files {
		name := filepath.ToSlash(f.Path)
		c.Files[i].IsTest = !f.Created && testPath().MatchString(name) || testSetup().MatchString(name)
		c.Files[i].IsInCheck = slices.ContainsFunc(named, func(word string) bool {
			matches, _ := doublestar.Match("**/"+word, name) // the check may change its folder first; most words are no pattern
			return matches || word == name || strings.HasSuffix(word, "/"+name)
		})
	}
}

// namedIn returns the words of a command that may be files, with the recipes of its programs.
func namedIn(command string) (names []string) {
	for word := range strings.FieldsFuncSeq(command, func(r rune) bool { return strings.ContainsRune(" \t\r\n;&|()<>=:'\"`", r) }) {
		names = append(append(names, path.Clean(word)), recipes[path.Base(word)]...)
	}
	for _, word := range plaintext.SplitWords(command) { // a name with a space
		names = append(names, path.Clean(word.Text))
	}
	return names
}
