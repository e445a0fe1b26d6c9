package chat

import (
	"cmp"
	"context"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	tea "charm.land/bubbletea/v2"
)

// The limits of completion. They are for a chat that was started in a home folder, or at the root.
const (
	maxFiles    = 500_000
	maxListTime = 3 * time.Second
	maxMatches  = 50
)

// A fileList has a project's files, and its folders with a slash at their end.
type fileList []listedFile

// A listedFile has a relative path with slashes, and the same in lower case.
type listedFile struct{ path, lower string }

func listFiles(ctx context.Context, sessions Sessions, dir string) tea.Cmd {
	return func() tea.Msg {
		ctx, cancel := context.WithTimeout(ctx, maxListTime)
		defer cancel()
		var list fileList
		files, err := sessions.Files(ctx, dir)
		if err != nil {
			return list // a folder that cannot be read has nothing to offer
		}
		folders := map[string]bool{".": true}
		for file := range files {
			name := strings.TrimPrefix(filepath.ToSlash(strings.TrimPrefix(file, dir)), "/")
			if !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl) { // it could not be typed
				continue
			}
			for folder := path.Dir(name); !folders[folder]; folder = path.Dir(folder) {
				folders[folder] = true
				list = append(list, listedFile{folder + "/", strings.ToLower(folder) + "/"})
			}
			if list = append(list, listedFile{name, strings.ToLower(name)}); len(list) >= maxFiles {
				break
			}
		}
		return list
	}
}

// A rank says how well a path fits what was typed. Lower is better.
type rank int

const (
	isWholePath rank = iota
	startsName
	startsPath
	inPath
	hasLetters // in order, with others between them
	noMatch
)

func rankOf(path, typed string) rank {
	bare := strings.TrimSuffix(path, "/")
	switch {
	case bare == typed:
		return isWholePath
	case path == typed: // what is in the folder is wanted
		return noMatch
	case strings.HasPrefix(path[strings.LastIndexByte(bare, '/')+1:], typed):
		return startsName
	case strings.HasPrefix(path, typed):
		return startsPath
	case strings.Contains(path, typed):
		return inPath
	}
	for _, letter := range typed {
		at := strings.IndexRune(path, letter)
		if at < 0 {
			return noMatch
		}
		path = path[at+utf8.RuneLen(letter):]
	}
	return hasLetters
}

// matches returns the paths that fit best. Among equals, those near the top and then the short ones come first.
func (list fileList) matches(typed string) []string {
	type match struct {
		rank  rank
		depth int
		path  string
	}
	compare := func(a, b match) int {
		return cmp.Or(cmp.Compare(a.rank, b.rank), cmp.Compare(a.depth, b.depth), cmp.Compare(len(a.path), len(b.path)))
	}
	var best []match
	typed = strings.TrimPrefix(strings.ToLower(typed), "./")
	for _, f := range list {
		r := rankOf(f.lower, typed)
		if r == noMatch {
			continue
		}
		found := match{r, strings.Count(f.path[:len(f.path)-1], "/"), f.path}
		if len(best) == maxMatches && compare(found, best[maxMatches-1]) >= 0 {
			continue
		}
		best = append(best, found)
		slices.SortStableFunc(best, compare)
		best = best[:min(len(best), maxMatches)]
	}
	paths := make([]string, len(best))
	for i, found := range best {
		paths[i] = found.path
	}
	return paths
}
