package permission

import (
	"slices"
	"strings"
)

// denies is generous: "git push" also names /usr/bin/git -C dir push, and "rm -rf" names rm -f -R.
func (r Rule) denies(c command) bool {
	if !r.isAboutCommands() {
		return false
	}
	if r.kind == wildcardRule {
		return r.deniesText(c)
	}
	want := command{argv: r.words()}
	named, runs := fileName(want.argv[0]), fileName(c.argv[0])
	if named != runs && named != toolName(c.argv[0]) || !c.mayHaveVerbs(want.verbs()) {
		return false
	}
	grammar := grammarOf(want)
	wanted, given := grammar.read(want.argv[1:]), grammar.read(c.argv[1:])
	if r.kind == exactRule && len(want.argv) != len(c.argv) && !wanted.include(given) {
		return false
	}
	return given.include(wanted) || c.mayHide(want)
}

// mayHide reports whether a word of c that is only known when it runs could be one that is denied.
func (c command) mayHide(denied command) bool {
	verb, hasVerb := c.subcommand()
	if hasVerb && len(denied.argv) > 1 && subcommand().MatchString(denied.argv[1].text) && verb != denied.argv[1].text {
		return false
	}
	for i, w := range c.argv[1:] {
		isMessage := verb == "commit" && !w.splits && slices.Contains([]string{"-m", "-am", "--message"}, c.argv[i].text)
		if w.couldBeAny() && !isMessage {
			return true
		}
	}
	return false
}

func (w word) couldBeAny() bool { return w.unknown && !w.glob }

var (
	// With the suites, these take a subcommand as their first operand.
	withSubcommands = strings.Fields("aws gcloud az systemctl apt apt-get dnf brew gem conda pipx rustup deno hg svn jj glab fly vercel pulumi docker-compose")
	// These take any number of targets, in any order.
	withTargets = strings.Fields("make just mvn gradle rake")
	// These subcommands do what a later word says, as "docker image push" does what "docker push" does.
	passOn = map[string][]string{
		"git":    strings.Fields("subtree lfs"),
		"docker": strings.Fields("container image buildx builder"),
		"podman": strings.Fields("container image"),
		"yarn":   strings.Fields("npm workspace workspaces"),
		"pnpm":   strings.Fields("recursive"),
	}
)

// verbs returns the subcommands that a rule's words start with: two for "git stash drop".
func (c command) verbs() (verbs []string) {
	name := toolName(c.argv[0])
	if !slices.Contains(slices.Concat(suites, withSubcommands), name) || slices.Contains(withTargets, name) {
		return nil
	}
	for _, w := range c.argv[1:] {
		if !subcommand().MatchString(w.text) {
			break
		}
		if verbs = append(verbs, w.text); !slices.Contains(groups, w.text) {
			break
		}
	}
	return verbs
}

// mayHaveVerbs reports whether these may be c's subcommands, as opposed to the arguments of another.
func (c command) mayHaveVerbs(verbs []string) bool {
	if len(verbs) == 0 {
		return true
	}
	name := toolName(c.argv[0])
	for i := 1; i < len(c.argv); i++ {
		w := c.argv[i]
		isValue, sure := followsOption(name, c.argv[i-1].text)
		switch {
		case name == "git" && c.argv[i-1].text == "-c" && (w.unknown || strings.HasPrefix(strings.ToLower(w.text), "alias.")):
			return true // it can define any subcommand
		case isValue && sure && !w.splits:
		case w.couldBeAny():
			return true
		case w.text == verbs[0] && (command{argv: slices.Concat(c.argv[:1], c.argv[i+1:])}).mayHaveVerbs(verbs[1:]):
			return true
		case slices.Contains(passOn[name], w.text):
			return true
		case !isValue && !strings.HasPrefix(w.text, "-") && !strings.HasPrefix(w.text, "+"): // as in cargo +nightly
			return false
		}
	}
	return false
}

// followsOption reports whether the word after this one may be an option's value, and whether that is sure.
func followsOption(program, before string) (isValue, sure bool) {
	if program == "git" {
		return slices.Contains(gitValued, before) || slices.Contains([]string{"-c", "--namespace", "--config-env", "--attr-source"}, before), true
	}
	return strings.HasPrefix(before, "-") && !strings.Contains(before, "="), false
}
