package permission

import (
	"cmp"
	"path"
	"slices"
	"strings"
)

// A GitUse is what a script's git commands plainly do to the files of the work tree.
type GitUse struct {
	// Alone is set if the script runs git, and cannot change or show a file in any other way.
	Alone bool
	// Compares is set if git must read each file that has changed.
	Compares bool
	// Moves are pairs of revisions. git may rewrite what differs between the two of a pair.
	// A word that is no revision may be among them.
	Moves [][2]string
	// Unforeseen is set if git may check out a revision that is not known yet.
	Unforeseen bool
	// Discards is set if git may put back files that have changed, and Untracked if it may also take
	// away those that it does not track.
	Discards, Untracked bool
	// Operands are the words of the commands that discard. Those that are paths limit them.
	// It is nil if one of the commands has none, or runs in another folder.
	Operands []string
	// Branches is set if git may record or remove a branch's upstream in its settings.
	Branches bool
	// Patches are the files that git applies.
	Patches []string
	// Commits is set if git runs the hook pre-commit, if there is one. RunsHooks is set if the script runs a
	// manager of hooks itself. Those put unstaged changes aside, and back again.
	Commits, RunsHooks bool
	// Configures is set if the script is meant to change git's settings, and InstallsHooks its hooks.
	Configures, InstallsHooks bool
	// Signs is set if git would sign something, where the user has it sign.
	Signs bool

	discardsAll bool
}

// Rewrites reports whether git may change files of the work tree.
func (u GitUse) Rewrites() bool { return u.Discards || u.Unforeseen || len(u.Moves)+len(u.Patches) > 0 }

var (
	// gitMovers check out another revision.
	gitMovers = strings.Fields("switch checkout restore reset merge rebase pull cherry-pick revert stash")
	// gitKeepers leave the work tree's files as they are.
	gitKeepers = strings.Fields("status diff log show add commit branch tag fetch push rev-parse merge-base")
	gitSigners = strings.Fields("commit tag merge rebase cherry-pick revert pull")
	// gitBranchers may write a branch's section in git's settings.
	gitBranchers = strings.Fields("switch checkout branch push pull fetch worktree")
)

// hookManagers run a repository's hooks, or install them.
var hookManagers = strings.Fields("pre-commit prek lefthook lint-staged husky")

// Git returns what the script has git do. aliases are the user's, by their names.
func (s Script) Git(aliases map[string]string) (u GitUse) {
	u.Alone = s.Runs("git") && s.parsed.opaque == "" && !s.parsed.detaches && !s.ReadsUnnamed()
	fetches := false
	for _, c := range s.parsed.commands {
		verb, args, isPlain := c.asGit(aliases)
		if verb == "" {
			u.Alone = u.Alone && c.isPassive()
			continue
		}
		u.Alone = u.Alone && isPlain && !args.has("-x") && (slices.Contains(gitMovers, verb) || slices.Contains(gitKeepers, verb))
		u.Compares = u.Compares || slices.Contains([]string{"diff", "add", "commit"}, verb)
		u.Branches = u.Branches || slices.Contains(gitBranchers, verb)
		u.Signs = u.Signs || slices.Contains(gitSigners, verb)
		fetches = fetches || verb == "fetch"
		u.addSetUp(verb, args)
		u.add(verb, args)
		u.discardsAll = u.discardsAll || gitArguments(c.argv).has("-C")
	}
	for _, c := range slices.Concat(s.parsed.commands, s.parsed.launched) {
		if name := path.Base(c.argv[0].text); slices.Contains(hookManagers, name) {
			installs := name == "husky" || gitArguments(c.argv).has("install", "uninstall")
			u.InstallsHooks, u.RunsHooks, u.Configures = u.InstallsHooks || installs, u.RunsHooks || !installs, u.Configures || name == "husky"
		}
	}
	u.Unforeseen = u.Unforeseen || fetches && len(u.Moves) > 0
	if u.discardsAll || s.Runs("cd") {
		u.Operands = nil
	}
	return u
}

// asGit returns a git command's subcommand and arguments, with an alias expanded. The verb is empty for
// another program. isPlain is false if an option or a variable could make git run something else.
func (c command) asGit(aliases map[string]string) (verb string, args gitArguments, isPlain bool) {
	if program(c.argv[0]) != "git" {
		return "", nil, false
	}
	rest, isPlain := c.argv[1:], c.hasPlainEnv() && !c.hazardIn(c.argv)
	for len(rest) > 1 && strings.HasPrefix(rest[0].text, "-") {
		option := rest[0].text
		isPlain = isPlain && (option == "-C" || strings.HasPrefix(option, "--no-"))
		if rest = rest[1:]; option == "-c" || slices.Contains(gitValued, option) {
			rest = rest[1:]
		}
	}
	if len(rest) == 0 || rest[0].unknown {
		return "", nil, false
	}
	verb, args = rest[0].text, rest[1:]
	// git ignores an alias with the name of one of its own commands.
	if alias := (Rule{kind: exactRule, pattern: aliases[verb]}).words(); len(alias) > 0 && !slices.Contains(gitMovers, verb) && !slices.Contains(gitKeepers, verb) {
		verb, args = alias[0].text, slices.Concat(alias[1:], args)
	}
	return verb, args, isPlain && !c.hazardIn(args)
}

// addSetUp notes what a command does to git's settings and hooks.
func (u *GitUse) addSetUp(verb string, args gitArguments) {
	switch verb {
	case "commit":
		u.Commits = u.Commits || !args.has("--no-verify", "-n")
	case "config":
		sets := len(args.operands()) > 1 && !args.has("get", "--get", "--get-all", "--get-regexp") || args.has("--unset", "--unset-all")
		u.Configures = u.Configures || sets && !args.has("--global", "--system", "--file", "-f")
	case "remote":
		u.Configures = u.Configures || args.has("add", "set-url", "remove", "rm", "rename")
	case "submodule":
		u.Configures = u.Configures || args.has("add", "init", "--init", "sync", "deinit")
	case "lfs":
		u.Configures, u.InstallsHooks = u.Configures || args.has("install"), u.InstallsHooks || args.has("install")
	}
}

type gitArguments []word

func (a gitArguments) has(options ...string) bool {
	return slices.ContainsFunc(a, func(w word) bool { return slices.Contains(options, w.text) })
}

// operands returns the words that are no options, and the values that are joined to one.
func (a gitArguments) operands() (words []string) {
	for i, w := range a {
		_, value, joined := strings.Cut(w.text, "=")
		switch {
		case w.unknown, i > 0 && a[i-1].text == "-m":
		case w.text == "-":
			words = append(words, "@{-1}")
		case !strings.HasPrefix(w.text, "-"):
			words = append(words, w.text)
		case joined && !strings.HasPrefix(value, "-"):
			words = append(words, value)
		}
	}
	return words
}

func (u *GitUse) add(verb string, args gitArguments) {
	operands := args.operands()
	switch {
	case verb == "stash":
		u.addStash(args)
		return
	case verb == "apply" && !args.has("--check", "--stat", "--numstat", "--cached"), verb == "am":
		u.Patches, u.Unforeseen = append(u.Patches, operands...), u.Unforeseen || len(operands) == 0
	case verb == "pull", verb == "bisect":
		u.Unforeseen = true
	case !slices.Contains(gitMovers, verb),
		verb == "reset" && !args.has("--hard", "--merge", "--keep"),
		verb == "restore" && args.has("--staged", "-S") && !args.has("--worktree", "-W"):
		return
	case verb == "cherry-pick", verb == "revert":
		u.addPicks(operands)
	default:
		u.addTargets(verb, operands)
	}
	u.Unforeseen = u.Unforeseen || slices.ContainsFunc(args, func(w word) bool { return w.unknown && !w.glob })
	switch {
	case verb == "reset", verb == "rebase", args.has("-f", "--force", "--discard-changes", "--merge", "--abort", "--skip", "--autostash"):
		u.Discards, u.discardsAll = true, true
	case verb == "restore", verb == "checkout" && !args.has("-b", "-B"):
		u.Discards, u.Operands = true, append(u.Operands, operands...)
		u.discardsAll = u.discardsAll || slices.ContainsFunc(args, func(w word) bool { return w.unknown || strings.ContainsAny(w.text, "*:") })
	}
}

func (u *GitUse) addTargets(verb string, operands []string) {
	if len(operands) == 0 && (verb == "merge" || verb == "rebase") {
		operands = []string{"@{upstream}", "ORIG_HEAD"}
	}
	for _, target := range operands {
		u.Moves = append(u.Moves, [2]string{"HEAD", target})
		if verb == "switch" || verb == "checkout" { // they make a local branch for a remote one
			u.Moves = append(u.Moves, [2]string{"HEAD", "origin/" + target})
		}
	}
}

func (u *GitUse) addPicks(operands []string) {
	for _, commit := range operands {
		from, to, isRange := strings.Cut(commit, "..")
		if !isRange {
			from, to = commit+"^", commit
		}
		u.Moves = append(u.Moves, [2]string{from, cmp.Or(to, "HEAD")})
	}
}

func (u *GitUse) addStash(args gitArguments) {
	switch {
	case args.has("list", "show", "drop", "clear"):
	case args.has("pop", "apply", "branch"):
		entry := "stash"
		if last := args[len(args)-1]; strings.HasPrefix(last.text, "stash@") {
			entry = last.text
		}
		u.Moves = append(u.Moves, [2]string{entry + "^", entry})
	default:
		u.Discards, u.discardsAll = true, true
		u.Untracked = u.Untracked || args.has("-u", "--include-untracked", "-a", "--all", "-um")
	}
}
