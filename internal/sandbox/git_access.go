package sandbox

import (
	"context"
	"path/filepath"
	"slices"

	"github.com/belay/belay/internal/paths"
	"github.com/belay/belay/internal/permission"
)

// openForGit keeps git from stopping half way, which it does when it cannot read or replace a file.
// A script that runs git alone gets the protected files that git tracks. For any other, the user is asked
// about those that git would touch.
func (b *builder) openForGit(ctx context.Context) {
	use := b.Script.Git()
	for _, repo := range b.repositories {
		if use.Alone {
			b.openTracked(repo, use)
		}
		if use.Rewrites() && repo.own != "" {
			b.askAboutRewrites(repo, use, mayRewrite(ctx, repo, b.Policy.Roots[0], use))
		}
		for i, p := range b.protected {
			if use.Branches && p.path == filepath.Join(repo.common, "config") {
				b.protected[i].watched = true
			}
			if use.Compares && p.hidden && !p.denied && b.tracked.tracks(p.path) {
				b.need(permission.ReadEnvFiles, b.tops[0])
			}
		}
	}
}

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

func (b *builder) askAboutRewrites(repo repository, use permission.GitUse, rewritten []string) {
	b.protected = slices.DeleteFunc(b.protected, func(p protected) bool {
		overlaps := func(file string) bool { return paths.Within(p.path, file) || paths.Within(file, p.path) }
		looksChanged := use.Discards && use.Operands == nil && p.hidden && p.shown == nil
		switch touched := slices.ContainsFunc(rewritten, overlaps) || (use.Unforeseen || looksChanged) && b.tracked.tracks(p.path); {
		case !touched:
		case p.denied:
			b.result.MustLeave = p.path
		case b.consents(permission.CheckOut, p.path):
			return true
		default:
			b.need(permission.CheckOut, p.path)
		}
		return false
	})
	leavesFolder := use.Unforeseen || slices.ContainsFunc(rewritten, func(file string) bool { return !b.isWritable(file) })
	if _, inWorktree := b.Policy.Worktree(); leavesFolder && !b.isWritable(repo.top()) && !inWorktree {
		b.need(permission.CheckOut, repo.top())
	}
}
