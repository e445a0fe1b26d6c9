package permission

import (
	"cmp"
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
	// Signs is set if git would sign something, where the user has it sign.
	Signs bool

	discardsAll bool
}

// Rewrites reports whether git may change files of the work tree.
func (u GitUse) Rewrites() bool { return u.Discards || u.Unforeseen || len(u.Moves) > 0 }

var (
	// gitMovers check out another revision.
	gitMovers = strings.Fields("switch checkout restore reset merge rebase pull cherry-pick revert stash")
	// gitKeepers leave the work tree's files as they are.
	gitKeepers = strings.Fields("status diff log show add commit branch tag fetch push rev-parse merge-base")
	gitSigners = strings.Fields("commit tag merge rebase cherry-pick revert pull")
	// gitBranchers may write a branch's section in git's settings.
	gitBranchers = strings.Fields("switch checkout branch push pull fetch worktree")
)

// Git returns what the script has git do.
func (s Script) Git() (u GitUse) {
	u.Alone = s.Runs("git") && s.parsed.opaque == "" && !s.parsed.detaches && !s.ReadsUnnamed()
	fetches := false
	for _, c := range s.parsed.commands {
		verb, sure := c.subcommand()
		if program(c.argv[0]) != "git" || !sure {
			u.Alone = u.Alone && c.isPassive()
			continue
		}
		args := gitArguments(c.afterOptions()[1:])
		isPlain := c.hasPlainEnv() && !c.hazardIn(c.argv) && !args.has("-x")
		u.Alone = u.Alone && isPlain && (slices.Contains(gitMovers, verb) || slices.Contains(gitKeepers, verb))
		u.Compares = u.Compares || slices.Contains([]string{"diff", "add", "commit"}, verb)
		u.Branches = u.Branches || slices.Contains(gitBranchers, verb)
		u.Signs = u.Signs || slices.Contains(gitSigners, verb)
		fetches = fetches || verb == "fetch"
		u.add(verb, args)
		u.discardsAll = u.discardsAll || len(c.afterOptions()) < len(c.argv)-1 // as after -C
	}
	u.Unforeseen = u.Unforeseen || fetches && len(u.Moves) > 0
	if u.discardsAll || s.Runs("cd") {
		u.Operands = nil
	}
	return u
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
