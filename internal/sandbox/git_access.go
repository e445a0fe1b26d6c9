package sandbox

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/belay/belay/internal/paths"
	"github.com/belay/belay/internal/permission"
	"github.com/belay/belay/internal/plaintext"
	"github.com/belay/belay/tool"
)

// openForGit keeps git from stopping half way, which it does when it cannot read or replace a file.
// A script that runs git alone gets the protected files that git tracks. For any other, the user is asked
// about those that git would touch.
func (b *builder) openForGit(ctx context.Context) {
	use := b.gitUse
	for _, repo := range b.repositories {
		if repo.own == "" {
			continue
		}
		if use.Alone {
			b.openTracked(repo, use)
		}
		if use.Rewrites() {
			b.askAboutRewrites(ctx, repo, use)
		}
		runsHooks := use.RunsHooks || use.Commits && (b.git[0].hooks != "" || paths.Exists(filepath.Join(repo.common, "hooks", "pre-commit")))
		b.watchTracked(repo, runsHooks)
		if runsHooks {
			b.askAboutRewrites(ctx, repo, permission.GitUse{Discards: true})
		}
		b.askAboutSetUp(repo)
	}
}

// watchTracked leaves a tracked file without its mount where git may have to replace it for a while. That holds
// for all of them under a hook, and for one with changes under any command, since a script may stash those.
func (b *builder) watchTracked(repo repository, runsHooks bool) {
	for i, p := range b.protected {
		switch {
		case b.gitUse.Branches && p.path == filepath.Join(repo.common, "config"):
			b.protected[i].watched = true
		case p.denied || !b.tracked.tracks(p.path):
		case p.hidden && (b.gitUse.Compares || runsHooks):
			b.need(permission.ReadEnvFiles, b.tops[0])
		case !p.hidden && (runsHooks || !b.Endless && b.tracked.unchangedBelow(p.path) == nil):
			b.protected[i].watched = true
		}
	}
}

// askAboutSetUp asks first where a command's very purpose is to change git's settings or hooks.
func (b *builder) askAboutSetUp(repo repository) {
	if b.gitUse.Configures && b.isWritable(repo.common) {
		b.need(tool.Write, filepath.Join(repo.common, "config"))
	}
	if b.gitUse.InstallsHooks && b.isWritable(repo.common) {
		b.need(tool.Write, cmp.Or(append(hooksIn(b.git, b.Policy.Roots), filepath.Join(repo.common, "hooks"))...))
	}
}

// excludeHidden has git ignore the hidden files that it does not track. It cannot read them, so
// `git add -A` would fail.
func (b *builder) excludeHidden() error {
	var patterns []string
	for _, path := range b.result.Hidden {
		if repo, found := repositoryOf(b.Policy.Roots[0]); found && repo.hasInWorkTree(path) && !b.tracked.tracks(path) {
			patterns = append(patterns, "/"+ignoreSyntax().ReplaceAllString(paths.Short(repo.top(), path), `\$0`))
		}
	}
	if len(patterns) == 0 || !b.Script.Runs("git") || b.Script.Mentions("check-ignore") {
		return nil
	}
	own, _ := paths.ReadRegular(b.git[0].excludes, 1<<20) // most users have none
	text := string(own) + "\n" + strings.Join(patterns, "\n") + "\n"
	file, err := b.session.keepForCommands("ignore", text)
	n, _ := strconv.Atoi(os.Getenv("GIT_CONFIG_COUNT")) // it is seldom set
	b.result.Shown = append(b.result.Shown, file)
	b.result.variables = append(b.result.variables,
		fmt.Sprintf("GIT_CONFIG_COUNT=%d", n+1), fmt.Sprintf("GIT_CONFIG_KEY_%d=core.excludesFile", n), fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", n, file))
	return err
}

var ignoreSyntax = plaintext.LazyRegexp(`[*?\[\\ ]`)

func (b *builder) openTracked(repo repository, use permission.GitUse) {
	var kept []protected
	for _, p := range b.protected {
		tracked := b.tracked.tracks(p.path)
		switch {
		case !repo.hasInWorkTree(p.path):
		case p.denied:
			if p.hidden { // git shows no more of an unchanged file than its history does
				p.shown = b.tracked.unchangedBelow(p.path)
				p.hidden = !slices.Contains(p.shown, p.path)
			}
		case use.Rewrites() && (tracked || p.watched || use.Untracked && !p.hidden):
			continue
		case tracked:
			p.hidden = false
		}
		kept = append(kept, p)
	}
	b.protected = kept
}

func (b *builder) askAboutRewrites(ctx context.Context, repo repository, use permission.GitUse) {
	rewritten, unforeseen := mayRewrite(ctx, repo, b.Policy.Roots[0], use)
	b.protected = slices.DeleteFunc(b.protected, func(p protected) bool {
		overlaps := func(file string) bool { return paths.Within(p.path, file) || paths.Within(file, p.path) }
		looksChanged := use.Discards && use.Operands == nil && p.hidden && p.shown == nil
		switch touched := slices.ContainsFunc(rewritten, overlaps) || (unforeseen || looksChanged) && b.tracked.tracks(p.path); {
		case !touched, p.watched && b.tracked.tracks(p.path):
		case p.denied:
			b.result.MustLeave = p.path
		case b.consents(permission.CheckOut, p.path):
			return true
		default:
			b.need(permission.CheckOut, p.path)
		}
		return false
	})
	leavesFolder := unforeseen || slices.ContainsFunc(rewritten, func(file string) bool { return !b.isWritable(file) })
	if _, inWorktree := b.Policy.Worktree(); leavesFolder && !b.isWritable(repo.top()) && !inWorktree {
		b.need(permission.CheckOut, repo.top())
	}
}
