package permission

import (
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/belay/belay/internal/paths"
	"github.com/belay/belay/tool"
)

// How much of a command an "always" grants depends on its program.
var (
	// No argument makes these run anything, so the program alone is granted.
	readers  = strings.Fields("cat head tail wc ls stat file du df diff cmp grep cut nl od realpath readlink sha256sum md5sum")
	writers  = strings.Fields("mkdir touch cp mv tee ln")
	wordOnly = strings.Fields("echo printf true false : test [ pwd sleep seq which whoami uname basename dirname tr exit set")
	// These are granted with their subcommand, as in "git status".
	suites = strings.Fields("git go cargo npm pnpm yarn bun uv poetry pip docker podman kubectl helm gh make just mvn gradle dotnet terraform bundle")
	// These run or check the project's code, whichever part of it their arguments name.
	testers = strings.Fields("pytest unittest mypy jest vitest tsc eslint rspec")
	// After these subcommands, the next word is what really runs.
	launchers = strings.Fields("run exec x dlx tool compose stash remote submodule bisect pr issue repo")
	// One more argument can change all that these do, so just the one command is granted.
	exactOnly = strings.Fields("date rm rmdir chmod chown dd kill sed awk gawk perl ruby node python python3 php curl wget tar rsync sort rg env sh bash dash")

	// These options give a reading command a program to run, or a file to write.
	hazards = map[string][]string{
		"go":  strings.Fields("-exec -toolexec -vettool --exec --toolexec --vettool"),
		"git": strings.Fields("--upload-pack --receive-pack --exec --extcmd --open-files-in-pager --output"),
	}

	// To these, a lone slash separates fields, and is no folder.
	splitters = strings.Fields("cut awk gawk sort paste")

	// These options of cp name its target, or link to its source.
	unplainCopy = regexp.MustCompile(`^-(-|.*[tlsS])`)
	subcommand  = regexp.MustCompile(`^[a-z][\w:-]*$`)
)

func (p Policy) judgeScript(v *Verdict, source string, confined bool) {
	var s script
	s.parse(source)
	if all := slices.Concat(s.wrappers, s.commands); p.denied(v, func(r Rule) bool { return slices.ContainsFunc(all, r.denies) }) {
		return
	}
	free := confined || p.Mode == Full
	// What cannot be read might be just what a rule denies.
	if s.opaque != "" && (!free || slices.ContainsFunc(p.Deny, Rule.isAboutCommands)) {
		v.ask("it has "+s.opaque, Rule{})
	}
	files := fileCheck{policy: p, verdict: v, confined: free, dirs: []string{p.Roots[0]}}
	files.followCd(s.commands)
	for _, c := range s.commands {
		if !free && !c.isInert() && !slices.ContainsFunc(p.Allow, func(r Rule) bool { return r.allows(c) }) {
			v.ask(reasonRuns+c.argv[0].text, c.grant())
		}
		files.arguments(c)
	}
	for _, f := range s.files {
		for _, dir := range files.dirs {
			files.check(f.access, paths.From(dir, f.target.text))
		}
	}
}

// isInert reports whether c only steers the shell, as in "cd web && make || true".
func (c command) isInert() bool {
	return len(c.env) == 0 && slices.Contains([]string{"cd", "true", "false", ":"}, c.argv[0].text)
}

func (r Rule) isAboutCommands() bool { return r.kind == prefixRule || r.kind == exactRule }

// allows counts the variables as words, since one such as LD_PRELOAD changes what runs.
func (r Rule) allows(c command) bool {
	if !r.isAboutCommands() {
		return false
	}
	want, have := r.words(), slices.Concat(c.env, c.argv)
	if r.kind == prefixRule {
		n := min(len(have), len(want))
		if c.hazardIn(have[n:]) {
			return false
		}
		have = have[:n]
	}
	return len(want) > len(c.env) && slices.Equal(want, have)
}

// hazardIn reports whether some of c's words make it do what its first ones do not say.
func (c command) hazardIn(words []word) bool {
	return slices.ContainsFunc(words, func(w word) bool {
		option, _, _ := strings.Cut(w.text, "=")
		return slices.Contains(hazards[program(c.argv[0])], option)
	})
}

// denies is generous: "git push" also names /usr/bin/git -C dir push.
func (r Rule) denies(c command) bool {
	if !r.isAboutCommands() {
		return false
	}
	want := r.words()
	if path.Base(want[0].text) != path.Base(c.argv[0].text) || r.kind == exactRule && len(want) != len(c.argv) {
		return false
	}
	for _, named := range want[1:] {
		if !slices.ContainsFunc(c.argv[1:], func(w word) bool { return w.text == named.text || w.unknown && !w.glob }) {
			return false
		}
	}
	return true
}

// grant returns the rule that "always" adds for a command, or the zero rule.
func (c command) grant() Rule {
	name, kind, n := program(c.argv[0]), prefixRule, len(c.argv)
	switch {
	case c.hazardIn(c.argv):
		kind = exactRule
	case slices.Contains(readers, name), slices.Contains(writers, name), slices.Contains(wordOnly, name):
		n = 1
	case slices.Contains(suites, name) && n > 1 && subcommand.MatchString(c.argv[1].text):
		switch {
		case !slices.Contains(launchers, c.argv[1].text):
			n = 2
		case n > 2 && !strings.HasPrefix(c.argv[2].text, "-"):
			n = 3
		default:
			kind = exactRule
		}
	case len(c.argv) > 2 && strings.HasPrefix(name, "python") && c.argv[1].text == "-m" && slices.Contains(testers, c.argv[2].text):
		n = 3
	case slices.Contains(testers, name):
		n = 1
	case slices.Contains(suites, name), slices.Contains(exactOnly, name):
		kind = exactRule
	}
	var quoted []string
	for _, w := range slices.Concat(c.env, c.argv[:n]) {
		text, err := syntax.Quote(w.text, syntax.LangPOSIX)
		if w.glob {
			kind, text = exactRule, w.text // it is granted as a pattern, if it reads back as the same one
		} else if w.unknown || err != nil {
			return Rule{}
		}
		quoted = append(quoted, text)
	}
	if r := (Rule{kind, strings.Join(quoted, " ")}); r.allows(c) {
		return r
	}
	return Rule{}
}

// A fileCheck judges the files that a script names.
type fileCheck struct {
	policy   Policy
	verdict  *Verdict
	confined bool
	// dirs holds every folder that the script may be in.
	dirs []string
}

func (f *fileCheck) followCd(commands []command) {
	const most = 64
	for _, c := range commands {
		if c.argv[0].text != "cd" {
			continue
		}
		// In a loop, "cd .." goes on climbing.
		if len(c.argv) != 2 || c.argv[1].unknown || strings.HasPrefix(c.argv[1].text, "-") || strings.Contains(c.argv[1].text, "..") || len(f.dirs) > most {
			f.unknown("it changes to a folder that is only known when it runs")
			continue
		}
		for _, dir := range f.dirs {
			to := paths.From(dir, c.argv[1].text)
			f.check(tool.Read, to)
			f.dirs = append(f.dirs, to)
		}
	}
}

// arguments judges the arguments that name files. It is a guard against slips:
// a granted program can open what it likes.
func (f *fileCheck) arguments(c command) {
	name, access := program(c.argv[0]), tool.Read
	if slices.Contains(wordOnly, name) || name == "cd" {
		return
	}
	if slices.Contains(writers, name) || name == "rm" {
		access = tool.Write
	}
	// To take what cp only reads for a write would make "always" grant that write.
	plainCopy := name == "cp" && !slices.ContainsFunc(c.argv[1:], func(w word) bool { return w.unknown && !w.glob || unplainCopy.MatchString(w.text) })
	for i, w := range c.argv[1:] {
		access := access
		if plainCopy && i+2 < len(c.argv) && !strings.HasPrefix(c.argv[len(c.argv)-1].text, "-") {
			access = tool.Read
		}
		if w.unknown && !w.glob {
			if access == tool.Write || slices.Contains(readers, name) {
				f.unknown("it runs " + name + " on files that are only known when it runs")
			}
			continue
		}
		text := w.text
		if strings.HasPrefix(text, "-") { // as in --output=FILE and -oFILE
			text = text[max(strings.IndexByte(text, '=')+1, min(2, len(text))):]
		}
		if text == "/" && slices.Contains(splitters, name) {
			continue
		}
		for _, dir := range f.dirs {
			f.argument(access, paths.From(dir, text), w.glob)
		}
	}
}

func (f *fileCheck) argument(access tool.Access, path string, isGlob bool) {
	named := []string{path}
	if isGlob {
		matches, _ := filepath.Glob(strings.ReplaceAll(path, "[!", "[^")) // a bad pattern stays as it is, in the shell too
		hidden := strings.HasPrefix(filepath.Base(path), ".")
		named = append(named, slices.DeleteFunc(matches, func(m string) bool { return !hidden && strings.HasPrefix(filepath.Base(m), ".") })...)
	}
	for _, path := range named {
		// What does not exist cannot be read, and is likelier a pattern or a URL.
		if _, err := os.Lstat(path); err != nil && access == tool.Read || slices.Contains(devices, path) {
			continue
		}
		// To grant a program is to grant what it does inside the project.
		_, inside := paths.Holder(f.policy.Roots, paths.Resolve(path))
		(&fileCheck{policy: f.policy, verdict: f.verdict, confined: f.confined || inside}).check(access, path)
	}
}

func (f *fileCheck) check(access tool.Access, path string) {
	if f.confined {
		f.policy.guard(f.verdict, access, place{filepath.Clean(path), paths.Resolve(path)})
	} else {
		f.policy.judgePath(f.verdict, access, path, oneFile)
	}
}

func (f *fileCheck) unknown(reason string) {
	if !f.confined {
		f.verdict.ask(reason, Rule{})
	}
}
