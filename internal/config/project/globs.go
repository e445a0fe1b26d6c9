package project

import (
	"fmt"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/belay/belay/internal/plaintext"
)

var (
	// globsValue is a key of the front matter with a rule's globs, and the lines that belong to it.
	// It is not read as YAML, to which the usual "*.ts" is a broken alias.
	globsValue  = plaintext.LazyRegexp(`(?im)^(?:paths|globs|apply[-_ ]?to)[ \t]*:(.*(?:\n+[ \t\]#-].*)*)`)
	yamlComment = plaintext.LazyRegexp(`(?m)(^|\s)#.*`)
	// oneGlob ends at a comma that no braces hold, or with its line.
	oneGlob = plaintext.LazyRegexp(`(?:\{[^{}\n]*(?:\{[^{}\n]*\}[^{}\n]*)*\}|[^,\n])+`)
	// flowList tells a list in brackets from a glob that starts with one, such as [id]/page.tsx.
	flowList = plaintext.LazyRegexp(`(?s)^\[(.*)\]$`)
)

// splitGlobs reads a list of any style, or globs with commas between them.
func splitGlobs(value string) (globs []string, err error) {
	value = strings.TrimSpace(yamlComment().ReplaceAllString(value, ""))
	for _, item := range oneGlob().FindAllString(flowList().ReplaceAllString(value, "$1"), -1) {
		item = strings.TrimPrefix(strings.TrimSpace(item), "- ")
		item = strings.Trim(item, " \t\"'`“”‘’")
		if slices.Contains([]string{"", "-", "null", "~", "|", "|-", ">", ">-"}, item) {
			continue
		}
		if !strings.Contains(item, "/") { // as typed on Windows
			item = strings.ReplaceAll(item, `\`, "/")
		}
		if !doublestar.ValidatePattern(item) {
			return nil, fmt.Errorf("%q is not a glob; check its brackets and braces", item)
		}
		globs = append(globs, item)
	}
	return globs, nil
}

func matchEverything(globs []string) bool {
	isNegated := func(glob string) bool { return strings.HasPrefix(glob, "!") }
	isAll := func(glob string) bool { return glob == "*" || glob == "**" || glob == "**/*" }
	return slices.ContainsFunc(globs, isAll) && !slices.ContainsFunc(globs, isNegated)
}

// matchGlobs reads globs as git does those of an ignore file. One without a slash names files at any depth,
// one that names a folder names all that is in it, and the last one that matches decides.
func matchGlobs(globs []string, path string) (matches bool) {
	for _, glob := range globs {
		glob, negated := strings.CutPrefix(glob, "!")
		if glob = strings.TrimSuffix(glob, "/"); !strings.Contains(glob, "/") {
			glob = "**/" + glob
		}
		glob = strings.TrimPrefix(strings.TrimPrefix(glob, "./"), "/")
		// A folder such as app/[id] means its brackets as they are.
		for _, reading := range []string{glob, strings.NewReplacer("[", `\[`, "]", `\]`).Replace(glob)} {
			if doublestar.MatchUnvalidated(reading, path) || doublestar.MatchUnvalidated(reading+"/**", path) {
				matches = !negated
			}
		}
	}
	return matches
}
