package permission

import (
	"mvdan.cc/sh/v3/syntax"

	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/belay/belay/internal/plaintext"
	"github.com/belay/belay/tool"
)

var (
	// With the readers, these only read, unless an option in notReadOnly says otherwise.
	lookers = strings.Fields("pwd find tree rg egrep fgrep sort uniq tac rev column comm paste jq sed")
	// notReadOnly are the options that write, run a program, or follow links out of the project.
	notReadOnly = sync.OnceValue(func() map[string]*regexp.Regexp {
		grep := regexp.MustCompile(`^-([a-zA-Z]*R|-dereference)`)
		fromList := regexp.MustCompile(`^-(-files0?-from|f$)`)
		return map[string]*regexp.Regexp{
			"grep": grep, "egrep": grep, "fgrep": grep, "wc": fromList, "du": fromList, "file": fromList,
			"rg":   regexp.MustCompile(`^-([a-zA-Z]*L|-follow|-pre|-hostname-bin)`),
			"find": regexp.MustCompile(`^-(L|follow)$`),
			"tree": regexp.MustCompile(`^-[a-zA-Z]*[ol]`),
			"sort": regexp.MustCompile(`^--(compress|files0)`),
			"diff": regexp.MustCompile(`^-([a-zA-Z]*r|-recursive)`),
		}
	})
	// printingScript is a script of sed's that picks lines or substitutes text, and no more.
	printingScript = plaintext.LazyRegexp(`^(-[nEr]+|(((\d+|\$|/[^/\\]*/),?){1,2}[pqd];? ?)+|s/[^/\\]*/[^/\\]*/[gp]*)$`)

	gitLookers = strings.Fields(`status diff log show blame grep shortlog describe ls-files ls-tree rev-parse rev-list merge-base
		cat-file diff-tree name-rev show-ref for-each-ref check-ignore`)
	// gitLists are the subcommands that only list, when the rest of their words match.
	gitLists = plaintext.LazyRegexp(`^((branch|tag|remote|reflog)( (-[arvl]+|--(all|remotes|list|verbose|show-current|merged|no-merged)|--(sort|format)=\S+))*` +
		`|(branch|tag)( -[ar])? (-l|--list|--contains) [^- ]\S*|stash (list|show)( .*)?|worktree list|remote get-url \S+)$`)

	// versionWords are what some tools take in the place of --version. To others, "version" is a script or a target.
	versionWords = map[string][]string{
		"version":  strings.Fields("go git cargo docker podman kubectl helm gh terraform tofu bundle ruff golangci-lint gopls zig openssl"),
		"-v":       strings.Fields("node npm npx pnpm yarn bun ruby gem bundle php perl lua tsc eslint mvn gradle make docker git gcc g++ clang"),
		"-V":       strings.Fields("python pip uv poetry cargo rustc rustup deno mypy ruff curl psql"),
		"-version": strings.Fields("java javac kotlinc mvn ffmpeg terraform"),
	}

	plainVariable = plaintext.LazyRegexp(`^(LC_[A-Z]+|LANG|TZ|NO_COLOR)=|^(GIT_)?PAGER=(cat)?$`)
)

// A Script is a parsed command line. Its methods guess what it is for. What it can do is
// for a sandbox to limit.
type Script struct {
	source string
	parsed script
}

// ParseScript takes any text: of one that it cannot read, a Script assumes the worst.
func ParseScript(source string) (s Script) {
	s.source = source
	s.parsed.parse(source)
	return s
}

// CheckSyntax says why bash could not read a command line, or returns nil.
func CheckSyntax(source string) error {
	_, err := syntax.NewParser(syntax.Variant(syntax.LangBash)).Parse(strings.NewReader(source), "")
	return err
}

// OnlyReads reports whether the script is an ordinary way to read files.
func (s Script) OnlyReads() bool {
	return s.isPassive() && slices.ContainsFunc(s.parsed.commands, command.onlyReads)
}

// ChangesNothing reports whether the script only reads, prints or waits, and leaves nothing running.
func (s Script) ChangesNothing() bool { return s.isPassive() && !s.parsed.detaches }

func (s Script) isPassive() bool {
	return s.parsed.opaque == "" &&
		!slices.ContainsFunc(s.parsed.files, func(r redirect) bool { return r.access == tool.Write }) &&
		!slices.ContainsFunc(s.parsed.commands, func(c command) bool { return !c.isPassive() })
}

func (c command) isPassive() bool {
	name := program(c.argv[0])
	return c.hasPlainEnv() && (c.onlyReads() || name == "cd" || slices.Contains(wordOnly, name))
}

func (c command) hasPlainEnv() bool {
	return !slices.ContainsFunc(c.env, func(w word) bool { return !plainVariable().MatchString(w.text) })
}

func (c command) onlyReads() bool {
	name, args := program(c.argv[0]), c.argv[1:]
	option := notReadOnly()[name]
	switch {
	case c.findsProgram(), c.asksVersion():
		return true
	case c.hazardIn(args), option != nil && slices.ContainsFunc(args, func(w word) bool { return option.MatchString(w.text) }):
		return false
	case name == "git":
		verb, _ := c.subcommand()
		var words []string
		for _, w := range c.afterOptions() {
			words = append(words, w.text)
		}
		return slices.Contains(gitLookers, verb) || gitLists().MatchString(strings.Join(words, " "))
	case name == "uniq":
		return !uniqWrites(args)
	case name == "sed":
		script := slices.IndexFunc(args, func(w word) bool { return !strings.HasPrefix(w.text, "-") })
		for i, w := range args {
			if (i <= script || strings.HasPrefix(w.text, "-")) && (w.unknown || !printingScript().MatchString(w.text)) {
				return false
			}
		}
		return script >= 0
	}
	return !c.editsInPlace() && (slices.Contains(readers, name) || slices.Contains(lookers, name))
}

// findsProgram reports whether c only says where a program is.
func (c command) findsProgram() bool {
	name, args := program(c.argv[0]), c.argv[1:]
	if len(args) > 1 && args[0] == (word{text: "-p"}) {
		args = args[1:]
	}
	describes := len(args) > 0 && !args[0].unknown && slices.Contains([]string{"-v", "-V", "-pv", "-pV", "-vp", "-Vp"}, args[0].text)
	return slices.Contains([]string{"which", "type", "whereis"}, name) || name == "command" && describes
}

// asksVersion reports whether c only has a known tool print its version.
// A program that is named by a path may be the project's own, and do anything.
func (c command) asksVersion() bool {
	if len(c.argv) != 2 || c.argv[0].unknown || c.argv[1].unknown {
		return false
	}
	name, arg := withoutVersion(program(c.argv[0])), c.argv[1].text
	if arg != "--version" {
		return slices.Contains(versionWords[arg], name)
	}
	_, launches := launchers[name]
	return launches || slices.Contains(slices.Concat(suites, testers, interpreters, exactOnly, otherTools), name)
}

// uniqWrites reports whether uniq may get a second file, which is its output.
func uniqWrites(args []word) bool {
	files := 0
	for i, w := range args {
		isOption := len(w.text) > 1 && w.text[0] == '-'
		isCount := i > 0 && slices.Contains([]string{"-f", "-s", "-w"}, args[i-1].text)
		if w.glob || w.splits {
			return true
		}
		if !isOption && !isCount {
			files++
		}
	}
	return files > 1
}

var recursive = plaintext.LazyRegexp(`^-([a-zA-Z]*[rR]|-recursive|-dereference-recursive|-untracked|-no-index)`)

// ReadsUnnamed reports whether the script plainly reads files that it does not name.
func (s Script) ReadsUnnamed() bool {
	return slices.ContainsFunc(s.parsed.commands, func(c command) bool {
		name := program(c.argv[0])
		descends := slices.ContainsFunc(c.argv[1:], func(w word) bool { return recursive().MatchString(w.text) })
		unknown := slices.ContainsFunc(c.operands(), func(o operand) bool { return o.unknown && !o.glob })
		return slices.Contains([]string{"rg", "tar", "zip"}, name) ||
			descends && slices.Contains([]string{"grep", "egrep", "fgrep", "diff", "cp", "git"}, name) ||
			unknown && (slices.Contains(readers, name) || slices.Contains(lookers, name))
	})
}

// ReadsOnlyNamed reports whether the script changes nothing, and opens no file but those that its words name.
func (s Script) ReadsOnlyNamed() bool {
	return len(s.parsed.commands) > 0 && s.ChangesNothing() && !slices.ContainsFunc(s.parsed.commands, func(c command) bool {
		isKnown := !slices.ContainsFunc(c.argv, func(w word) bool { return w.unknown })
		return !isKnown || !slices.Contains([]string{"ls", "cat", "head", "tail", "wc", "stat", "find", "pwd", "echo"}, program(c.argv[0]))
	})
}
