package git

import (
	"context"
	"slices"
	"strings"
)

// Ignored returns the names that git's rules ignore, whether or not it tracks them. The
// names start at the top of the work tree, and have slashes.
func (r Repo) Ignored(ctx context.Context, names []string) (ignored []string, err error) {
	var input strings.Builder
	for _, name := range names {
		input.WriteString("./" + name + "\x00") // or a leading colon would be syntax
	}
	r.Env = append(slices.Clip(r.Env), "GIT_LITERAL_PATHSPECS=0") // check-ignore refuses it
	// With its index, git would compare each name with every tracked one.
	out, err := r.Feed(ctx, input.String(), "check-ignore", "--no-index", "-z", "--stdin")
	if SaysNo(err) {
		return nil, nil // it ignores none
	}
	for _, name := range Fields(out) {
		ignored = append(ignored, strings.TrimPrefix(name, "./"))
	}
	return ignored, err
}
