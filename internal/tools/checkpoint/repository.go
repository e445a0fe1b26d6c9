package checkpoint

import (
	"bufio"
	"cmp"
	"context"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"path"
	"strings"

	"github.com/belay/belay/internal/git"
	"github.com/belay/belay/internal/paths"
)

// A repository answers for git: what it ignores, and which contents it has.
type repository struct {
	git.Repo
	// nameSize is the length of an object's name, by which its hash is known.
	nameSize             int
	indexFile, rulesFile string

	// index holds the object of each tracked file, and an empty name for the folders above those.
	index   map[relPath]string
	indexOf stat
	// rulesOf is the stat of info/exclude at the last whole scan, and rulesNow at this one.
	rulesOf, rulesNow *stat
}

func openRepository(ctx context.Context, top string) (*repository, error) {
	// check-ignore refuses literal pathspecs. None of these commands runs a filter.
	r := &repository{Repo: git.Repo{Dir: top, Env: []string{"GIT_LITERAL_PATHSPECS=0"}}, nameSize: 2 * sha1.Size}
	out, err := r.Run(ctx, "rev-parse", "--show-object-format", "--git-path", "index", "--git-path", "info/exclude")
	lines := strings.Split(out, "\n")
	if err != nil || len(lines) != 3 {
		return nil, cmp.Or(err, fmt.Errorf("git rev-parse has answered %q", out))
	}
	if lines[0] == "sha256" {
		r.nameSize = 2 * sha256.Size
	}
	r.indexFile, r.rulesFile = paths.From(top, lines[1]), paths.From(top, lines[2])
	return r, nil
}

// objectName returns git's name for a content, in the hash whose names have this size.
func objectName(data []byte, size int) string {
	h := sha1.New()
	if size == 2*sha256.Size {
		h = sha256.New()
	}
	_, _ = fmt.Fprintf(h, "blob %d\x00", len(data))
	h.Write(data)
	return hex.EncodeToString(h.Sum(nil))
}

// rulesChanged reports whether info/exclude differs from what rulesSeen last noted.
func (r *repository) rulesChanged() bool {
	found, _ := lstat(r.rulesFile) // there may be none
	r.rulesNow = &found
	return r.rulesOf == nil || *r.rulesOf != found
}

func (r *repository) rulesSeen() { r.rulesOf = r.rulesNow }

func (r *repository) readIndex(ctx context.Context) error {
	found, _ := lstat(r.indexFile) // a new repository has none
	if r.index != nil && found == r.indexOf {
		return nil
	}
	out, err := r.Run(ctx, "ls-files", "--stage", "-z")
	if err != nil {
		return err
	}
	r.index, r.indexOf = map[relPath]string{}, found
	for _, record := range git.Fields(out) {
		about, name, _ := strings.Cut(record, "\t")
		r.index[relPath(name)] = strings.Fields(about)[1]
		for dir := path.Dir(name); dir != "." && !r.tracks(relPath(dir)); dir = path.Dir(dir) {
			r.index[relPath(dir)] = ""
		}
	}
	return nil
}

func (r *repository) tracks(p relPath) bool {
	_, found := r.index[p]
	return found
}

// ignores returns which of these paths git ignores.
func (r *repository) ignores(ctx context.Context, candidates []relPath) (map[relPath]bool, error) {
	if len(candidates) == 0 {
		return nil, nil
	}
	if err := r.readIndex(ctx); err != nil {
		return nil, err
	}
	var input strings.Builder
	for _, p := range candidates {
		if !r.tracks(p) {
			input.WriteString("./" + string(p) + "\x00") // or a leading colon would be syntax
		}
	}
	if input.Len() == 0 {
		return nil, nil
	}
	// With its index, git compares each path with every tracked one.
	out, err := r.Feed(ctx, input.String(), "check-ignore", "--no-index", "--stdin", "-z")
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == 1 {
		return nil, nil // it ignores none
	}
	found := map[relPath]bool{}
	for _, name := range git.Fields(out) {
		found[relPath(strings.TrimPrefix(name, "./"))] = true
	}
	return found, err
}

// contents calls use with each of these objects that git has.
func (r *repository) contents(ctx context.Context, names []string, use func(name string, data []byte) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	cmd, err := r.Command(ctx, "--no-replace-objects", "cat-file", "--batch")
	if err != nil {
		return err
	}
	cmd.Stdin = strings.NewReader(strings.Join(names, "\n") + "\n")
	pipe, err := cmd.StdoutPipe()
	if err = cmp.Or(err, cmd.Start()); err != nil {
		return err
	}
	for out := bufio.NewReader(pipe); err == nil; {
		header, ended := out.ReadString('\n')
		if ended != nil {
			break
		}
		var name string
		var size int
		if _, missing := fmt.Sscanf(header, "%s blob %d", &name, &size); missing == nil {
			data := make([]byte, size+1) // and a line end
			if _, err = io.ReadFull(out, data); err == nil {
				err = use(name, data[:size])
			}
		}
	}
	cancel()
	_ = cmd.Wait() // a content that it has not given is named when it is wanted
	return err
}
