package permission

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/belay/belay/internal/paths"
	"github.com/belay/belay/internal/plaintext"
)

// On macOS and Windows, one file has many spellings. What denies, asks or protects holds for all of them.
// What allows holds only as it is spelled, since a single folder there can be set to tell them apart.

func (p Policy) system() paths.System { return cmp.Or(p.System, paths.ThisSystem) }

func (p Policy) ignoresCase() bool {
	return slices.ContainsFunc(p.Roots, p.system().IgnoresCase) || slices.ContainsFunc(p.ParentRoots, p.system().IgnoresCase)
}

// fold returns one text for all that differ only in case, or in how their accents are composed.
func fold(text string) string {
	if !strings.ContainsFunc(text, func(r rune) bool { return r > unicode.MaxASCII }) {
		return strings.ToLower(text) // the usual case, which a search meets for each file
	}
	return strings.Map(func(r rune) rune { return unicode.ToLower(unicode.ToUpper(r)) }, norm.NFC.String(text))
}

func asSpelled(text string) string { return text }

// droppedByWindows finds what Windows ignores at the end of a name: dots, spaces, and a stream as in "a.txt::$DATA".
var droppedByWindows = plaintext.LazyRegexp(`([^/\\. :])[. ]*(?::[^/\\]+)?([/\\]|$)`)

// foldPath is fold for a path, as opposed to a pattern.
func (p Policy) foldPath(path string) string {
	if p.system() == paths.Windows {
		path = droppedByWindows().ReplaceAllString(withLongNames(path), "$1$2")
	}
	return fold(path)
}

// withLongNames replaces Windows' short names, such as SECRET~1, in the part of a path that exists.
func withLongNames(path string) string {
	for at := path; strings.Contains(at, "~") && filepath.IsAbs(at) && at != filepath.Dir(at); at = filepath.Dir(at) {
		if long, err := filepath.EvalSymlinks(at); err == nil {
			return long + path[len(at):]
		}
	}
	return path
}

// mayBeWithin is [paths.Containing] for folders that are protected.
func (p Policy) mayBeWithin(dirs []string, path string) bool {
	if _, within := paths.Containing(dirs, path); within || !p.ignoresCase() {
		return within
	}
	path = p.foldPath(path)
	return slices.ContainsFunc(dirs, func(dir string) bool { return paths.Within(fold(dir), path) })
}

// foldProgram returns the command as the system reads it, if its program is spelled like GIT or C:\Git\Bash.exe.
func (c command) foldProgram() command {
	c.argv = slices.Clone(c.argv)
	c.argv[0].text = strings.TrimSuffix(fold(strings.ReplaceAll(c.argv[0].text, `\`, "/")), ".exe")
	return c
}

// foldProgram is for a rule about commands.
func (r Rule) foldProgram() Rule {
	program, _, _ := strings.Cut(r.pattern, " ")
	r.pattern = fold(program) + r.pattern[len(program):]
	return r
}

// spellings returns a parsed script, and also its reading with the programs' names folded, if that is another.
func (p Policy) spellings(s script, source string) []script {
	isOdd := func(c command) bool { return c.foldProgram().argv[0] != c.argv[0] }
	if !p.ignoresCase() || !slices.ContainsFunc(slices.Concat(s.wrappers, s.commands, s.launched), isOdd) {
		return []script{s}
	}
	folded := script{foldsPrograms: true}
	folded.parse(source)
	return []script{s, folded}
}

// globToken finds an escaped character, a class, or a letter.
var globToken = plaintext.LazyRegexp(`\\.|\[[^\]]*\]|\pL`)

// inAnyCase returns a glob that finds the files of an absolute one under the names that they have on disk.
// It may find more. The part that is one of dirs keeps that spelling.
func inAnyCase(pattern string, dirs []string) string {
	names, start := strings.Split(norm.NFC.String(pattern), "/"), filepath.VolumeName(pattern)
	for _, dir := range dirs {
		dir = strings.TrimSuffix(escapeGlob(dir), "/")
		if len(dir) > len(start) && strings.HasPrefix(fold(pattern)+"/", fold(dir)+"/") {
			start = dir
		}
	}
	rest := globToken().ReplaceAllStringFunc(strings.Join(names[strings.Count(start, "/")+1:], "/"), func(token string) string {
		switch {
		case token[0] == '\\' || token[0] == '[':
			return token
		case len(token) > 1: // its accent may be a character of its own
			return "?*"
		}
		return "[" + strings.ToLower(token) + strings.ToUpper(token) + "]"
	})
	return strings.TrimSuffix(start+"/"+rest, "/")
}

// windowsSeparator finds a backslash that escapes nothing. No name on Windows has a * or a ? to escape.
var windowsSeparator = plaintext.LazyRegexp(`\\([^\[\]{}]|$)`)

// nativePattern returns a rule's glob of paths as belay matches it: with slashes, and on Windows with a drive.
func nativePattern(system paths.System, pattern string) string {
	if system != paths.Windows {
		return pattern
	}
	pattern = windowsSeparator().ReplaceAllString(strings.ReplaceAll(pattern, `\\`, "//"), "/$1")
	if drive := system.Native(pattern[:min(len(pattern), len("/c/"))]); strings.HasSuffix(drive, ":/") && strings.Index(pattern[1:], "/") == 1 {
		return drive + pattern[len("/c/"):]
	}
	return pattern
}
