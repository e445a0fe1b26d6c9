package worktree

import (
	"context"
	"slices"
	"strings"

	"github.com/belay/belay/internal/git"
)

// noFilter is the filter of a file that git stores as it is.
const noFilter = ""

// groupByFilter groups files by the filter that git would store them through. The index of staging must
// hold the last commit. bypassed are the files that have another filter in that commit or in the origin,
// and so must not be stored as plain text.
func groupByFilter(ctx context.Context, origin, staging git.Repo, names []string) (byFilter map[string][]string, bypassed []string, err error) {
	if len(names) == 0 {
		return nil, nil, nil
	}
	now, err := filtersOf(ctx, staging, names)
	if err != nil {
		return nil, nil, err
	}
	committed, err := filtersOf(ctx, staging, names, "--cached")
	if err != nil {
		return nil, nil, err
	}
	inOrigin, err := filtersOf(ctx, origin, names)
	if err != nil {
		return nil, nil, err
	}
	byFilter = map[string][]string{}
	for _, name := range names {
		differs := func(other string) bool { return other != noFilter && other != now[name] }
		if differs(committed[name]) || differs(inOrigin[name]) {
			bypassed = append(bypassed, name)
		} else {
			byFilter[now[name]] = append(byFilter[now[name]], name)
		}
	}
	return byFilter, bypassed, nil
}

// requireFilter keeps git from passing a file on unchanged when its filter is off, is missing or fails.
func requireFilter(repo git.Repo, filter string) git.Repo {
	return repo.With("filter."+filter+".required", "true")
}

// forCheckout is [requireFilter] for writing files. A filter that only works on the way into git, as one
// that strips a notebook's output does, has nothing to do there.
func forCheckout(ctx context.Context, repo git.Repo, filter string) git.Repo {
	get := func(key string) (string, error) { return repo.Run(ctx, "config", "--get", "filter."+filter+"."+key) }
	clean, _ := get("clean")
	_, errSmudge := get("smudge")
	_, errProcess := get("process")
	if clean != "" && git.SaysNo(errSmudge) && git.SaysNo(errProcess) {
		return repo
	}
	return requireFilter(repo, filter)
}

// filtersOf returns the filter that the attributes give to each of these paths.
func filtersOf(ctx context.Context, repo git.Repo, names []string, options ...string) (map[string]string, error) {
	out, err := repo.Feed(ctx, terminated(names), slices.Concat([]string{"check-attr"}, options, []string{"-z", "--stdin", "filter"})...)
	filters := map[string]string{}
	fields := strings.Split(out, "\x00") // not git.Fields, since a value may be empty
	for i := 0; i+2 < len(fields); i += 3 {
		if name, value := fields[i], fields[i+2]; value != "unspecified" && value != "unset" && value != "set" {
			filters[name] = value
		}
	}
	return filters, err
}
