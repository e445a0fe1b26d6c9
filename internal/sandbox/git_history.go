package sandbox

import (
	"bytes"
	"context"
	"encoding/hex"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/belay/belay/internal/git"
	"github.com/belay/belay/internal/paths"
	"github.com/belay/belay/internal/undo/checkpoint"
)

// refTips has what HEAD and the refs pointed to before a command, by the top of each work tree. That tells
// the old commits from the command's own. Times cannot: a command chooses a commit's date, and a checkpoint's
// hard links change the inode's time of each object.
type refTips map[string][]string

// maxTips bounds the refs of one repository. git lists HEAD and the branches first, and the tags last.
const maxTips = 1000

// noteTips records the refs of the session's repositories, if the command could check out a watched file.
func (b *builder) noteTips(ctx context.Context) {
	if b.ReadOnly || len(b.result.watched) == 0 {
		return
	}
	b.result.tips = refTips{}
	for _, repo := range b.repositories {
		if repo.own != "" {
			b.result.tips[repo.top()] = b.session.facts.gitOf(repo.top()).readTips(ctx, repo)
		}
	}
}

func (g *gitFacts) readTips(ctx context.Context, repo repository) []string {
	tips, _ := g.tips.get(repo.own, func() ([]string, []string, error) { // the caller sees a cancellation too
		listed, _ := git.Repo{Dir: repo.top()}.Run(ctx, "show-ref", "--head", "--hash") // then no commit counts as old
		all := strings.Fields(listed)
		return all[:min(len(all), maxTips)], repo.refPaths(), ctx.Err()
	})
	return tips
}

// refPaths returns paths of which one changes whenever a ref does. git renames a ref's file into its folder.
func (r repository) refPaths() []string {
	found := []string{
		filepath.Join(r.own, "HEAD"), filepath.Join(r.own, "reftable"),
		filepath.Join(r.common, "packed-refs"), filepath.Join(r.common, "reftable"),
	}
	_ = filepath.WalkDir(filepath.Join(r.common, "refs"), func(path string, entry fs.DirEntry, err error) error { // the function never fails
		if err == nil && entry.IsDir() {
			found = append(found, path)
		}
		return nil
	})
	return found
}

// isCheckedOut reports whether a file holds what HEAD's history gave it before the command, as after a
// switch of branches.
func (t refTips) isCheckedOut(ctx context.Context, path string, file savedFile) bool {
	repo, found := repositoryOf(filepath.Dir(path))
	if !found || !repo.hasInWorkTree(path) || len(t[repo.top()]) == 0 {
		return false
	}
	// A command could give an old commit other parents, or other content, by each of these.
	r := git.Repo{Dir: repo.top(), Env: []string{"GIT_NO_REPLACE_OBJECTS=1", "GIT_GRAFT_FILE=" + os.DevNull}}.
		With("core.useReplaceRefs", "false").With("core.commitGraph", "false")
	name := filepath.ToSlash(paths.Short(repo.top(), path))
	return slices.ContainsFunc(newestOldCommits(ctx, r, t[repo.top()]), func(commit string) bool {
		object, err := r.Run(ctx, "rev-parse", "--verify", commit+":"+name)
		hash, _ := hex.DecodeString(object) // then it matches no content
		same, _ := checkpoint.MatchBlob(bytes.NewReader(file.Content), "", checkpoint.Hash(hash))
		return err == nil && same
	})
}

// newestOldCommits returns HEAD if one of the tips leads to it, and otherwise the old commits on which the
// new ones build.
func newestOldCommits(ctx context.Context, r git.Repo, tips []string) (commits []string) {
	head, err := r.Run(ctx, "rev-parse", "--verify", "HEAD^{commit}")
	if err != nil {
		return nil
	}
	listed, err := r.Feed(ctx, head+"\n^"+strings.Join(tips, "\n^")+"\n", "rev-list", "--boundary", "--stdin")
	if err != nil {
		return nil
	}
	if listed == "" {
		return []string{head}
	}
	for line := range strings.FieldsSeq(listed) {
		if commit, isOld := strings.CutPrefix(line, "-"); isOld {
			commits = append(commits, commit)
		}
	}
	return commits
}
