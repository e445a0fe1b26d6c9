package permission

import (
	"context"
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/belay/belay/internal/plaintext"
	"github.com/belay/belay/session"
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

	subcommand = plaintext.LazyRegexp(`^[a-z][\w:-]*$`)
)

// judgeScript takes the target of a [CannotUndo] as noUndo, or "".
func (p Policy) judgeScript(ctx context.Context, v *Verdict, need tool.Need, noUndo string) {
	var s script
	s.parse(need.Target)
	if all := slices.Concat(s.wrappers, s.commands); p.denied(v, func(r Rule) bool { return slices.ContainsFunc(all, r.denies) }) {
		return
	}
	confined, leaves := need.Access == ExecuteConfined || p.Mode == ModeFull, need.Access == ExecuteOutside && p.Mode != ModeFull
	if leaves {
		p.judgeLeaving(v, s)
	}
	// What cannot be read might be just what a rule denies.
	if s.opaque != "" && (!confined || slices.ContainsFunc(p.Deny, Rule.isAboutCommands)) {
		v.ask(unpredictable("it has "+s.opaque), Rule{})
	}
	if !confined && !leaves && need.Access != ExecuteReadOnly {
		for _, c := range s.commands {
			if !c.isInert() && !slices.ContainsFunc(p.Allow, func(r Rule) bool { return r.allows(c) }) {
				v.ask(runs(c.argv[0].text), c.grant())
			}
		}
	}
	if p.Mode != ModeFull || slices.ContainsFunc(p.Deny, Rule.isAboutPaths) {
		files := fileCheck{ctx: ctx, policy: p, verdict: v, confined: confined, dirs: []string{p.Roots[0]}}
		files.script(s)
	}
	if leaves {
		v.explain(leavesSandbox)
	}
	if noUndo != "" && p.Mode != ModeFull {
		p.judgeWithoutUndo(v, s)
		v.explain(session.Reason{Kind: session.ReasonCannotUndo, Text: "/undo could not take it back: " + noUndo})
	}
}

// judgeLeaving counts only the rules that are about leaving the sandbox.
func (p Policy) judgeLeaving(v *Verdict, s script) {
	for _, c := range s.commands {
		covers := func(r Rule) bool { return r.kind == outsideRule && Rule{exactRule, r.pattern}.allows(c) }
		if c.isInert() || slices.ContainsFunc(p.Allow, covers) {
			continue
		}
		grant := c.ruleFor(exactRule, len(c.argv))
		if grant != (Rule{}) {
			grant.kind = outsideRule
		}
		v.ask(leavesSandbox, grant)
	}
	// A redirect alone writes a file, which the sandbox may have stopped.
	if len(s.files) > 0 {
		v.ask(leavesSandbox, Rule{})
	}
}

// judgeWithoutUndo lets a script run unasked only as far as the user has allowed its commands.
func (p Policy) judgeWithoutUndo(v *Verdict, s script) {
	if s.opaque != "" {
		v.ask(unpredictable("it has "+s.opaque), Rule{})
	}
	for _, c := range s.commands {
		if !c.isPassive() && !slices.ContainsFunc(p.Allow, func(r Rule) bool { return r.allows(c) }) {
			v.ask(runs(c.argv[0].text), c.grant())
		}
	}
	for _, r := range s.files {
		if r.access == tool.Write && !slices.Contains(devices, r.target.text) {
			v.ask(changes(r.target.text), Rule{})
		}
	}
}

// isInert reports whether c only controls the shell, as in "cd web && make || true".
func (c command) isInert() bool {
	return len(c.env) == 0 && slices.Contains([]string{"cd", "true", "false", ":"}, c.argv[0].text)
}

func (r Rule) isAboutCommands() bool { return r.kind == prefixRule || r.kind == exactRule }

func (r Rule) isAboutPaths() bool { return r.kind == readRule || r.kind == writeRule }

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
	// An unknown word could be any, but not the subcommand of a command that has another.
	verb, hasVerb := c.subcommand()
	mayHide := !hasVerb || len(want) < 2 || verb == want[1].text || !subcommand().MatchString(want[1].text)
	for _, named := range want[1:] {
		if !slices.ContainsFunc(c.argv[1:], func(w word) bool { return w.text == named.text || mayHide && w.unknown && !w.glob }) {
			return false
		}
	}
	return true
}

// gitValued are git's own options that take the next word. -c is not among them,
// since it can define any subcommand.
var gitValued = strings.Fields("-C --git-dir --work-tree")

// subcommand returns the subcommand of a suite, if it is sure which word that is.
func (c command) subcommand() (verb string, sure bool) {
	rest := c.afterOptions()
	if len(rest) == 0 || rest[0].unknown || !subcommand().MatchString(rest[0].text) || !slices.Contains(suites, program(c.argv[0])) {
		return "", false
	}
	return rest[0].text, true
}

// afterOptions returns the arguments after those of git's own options that are harmless.
func (c command) afterOptions() []word {
	rest := c.argv[1:]
	for program(c.argv[0]) == "git" && len(rest) > 1 {
		switch {
		case slices.Contains(gitValued, rest[0].text) && !rest[1].splits && !rest[1].glob:
			rest = rest[2:]
		case rest[0] == word{text: "--no-pager"}, rest[0] == word{text: "--no-optional-locks"}:
			rest = rest[1:]
		default:
			return rest
		}
	}
	return rest
}

// grant returns the rule that "always" adds for a command, or the zero rule.
func (c command) grant() Rule {
	name, kind, n := program(c.argv[0]), prefixRule, len(c.argv)
	switch {
	case c.hazardIn(c.argv):
		kind = exactRule
	case slices.Contains(readers, name), slices.Contains(writers, name), slices.Contains(wordOnly, name):
		n = 1
	case slices.Contains(suites, name) && n > 1 && subcommand().MatchString(c.argv[1].text):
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
	return c.ruleFor(kind, n)
}

// ruleFor returns the rule for a command's first n words, or the zero rule.
func (c command) ruleFor(kind ruleKind, n int) Rule {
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
