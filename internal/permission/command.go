package permission

import (
	"context"
	"slices"
	"strings"

	"github.com/belay/belay/session"
	"github.com/belay/belay/tool"
)

// judgeScript takes the target of a [CannotUndo] as noUndo, or "".
func (p Policy) judgeScript(ctx context.Context, v *Verdict, need tool.Need, noUndo string) {
	var s script
	s.parse(need.Target)
	var all []command
	spellings := p.spellings(s, need.Target)
	for _, s := range spellings {
		all = slices.Concat(all, s.wrappers, s.commands, s.launched)
	}
	if p.denied(v, func(r Rule) bool {
		return slices.ContainsFunc(all, r.denies) || r.deniesLine(need.Target) || p.ignoresCase() && slices.ContainsFunc(all, r.foldProgram().denies)
	}) {
		return
	}
	confined, leaves := need.Access == ExecuteConfined || p.Mode == ModeFull, need.Access == ExecuteOutside && p.Mode != ModeFull
	if leaves {
		p.judgeLeaving(v, s)
	}
	// What cannot be read might be just what a rule denies.
	if s.opaque != "" && (!confined || p.restricts(Rule.isAboutCommands)) {
		v.ask(unpredictable("it has "+s.opaque), Rule{})
	}
	if !confined && !leaves && need.Access != ExecuteReadOnly {
		for _, c := range s.commands {
			if !c.isInert() && !slices.ContainsFunc(p.Allow, func(r Rule) bool { return r.allows(c) }) {
				v.ask(runs(c.argv[0].text), c.grant())
			}
		}
	}
	if p.Mode != ModeFull || p.restricts(Rule.isAboutPaths) {
		for _, s := range spellings {
			files := fileCheck{ctx: ctx, policy: p, verdict: v, confined: confined, dirs: []string{p.Roots[0]}}
			files.script(script{commands: slices.Concat(s.commands, s.launched), files: s.files})
		}
	}
	if need.Access == ExecuteReadOnly && v.Has(session.ReasonUnpredictable) { // a yes is to whatever files it turns out to name
		v.Paths = append(v.Paths, tool.Need{Access: tool.Read, Target: "/"})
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
		covers := func(r Rule) bool { return r.kind == outsideRule && Rule{kind: exactRule, pattern: r.pattern}.allows(c) }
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

func (r Rule) isAboutCommands() bool {
	return r.kind == prefixRule || r.kind == exactRule || r.kind == wildcardRule
}

func (r Rule) isAboutPaths() bool { return r.kind == readRule || r.kind == writeRule }

// allows counts the variables as words, since one such as LD_PRELOAD changes what runs.
func (r Rule) allows(c command) bool {
	if !r.isAboutCommands() {
		return false
	}
	if r.kind == wildcardRule {
		return r.allowsText(c)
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
	if inner, ok := c.launches(); ok && inner.hazardIn(words) {
		return true
	}
	options := hazards[toolName(c.argv[0])]
	return slices.ContainsFunc(words, func(w word) bool {
		option, _, _ := strings.Cut(w.text, "=")
		return slices.Contains(options, option)
	})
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
