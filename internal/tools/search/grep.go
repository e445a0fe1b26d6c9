package search

import (
	"context"
	"iter"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
)

// A Query asks for the lines that match a regular expression.
type Query struct {
	Pattern string
	// Around is how many lines to give before and after each match.
	Around int
	// Limit is the most matches in all, and PerFile, unless it is zero, in one file.
	Limit, PerFile int
}

// A File has matches, or could not be searched to its end.
type File struct {
	Path  string
	Lines []Line
	Err   error
}

// A Line is a match, or context near one. A long one is truncated around its match.
type Line struct {
	Number int
	Text   string
	Match  bool
}

// Grep searches files, which have absolute paths, and keeps their order. It
// skips binary files. more is set if there are matches beyond the limit.
func Grep(ctx context.Context, files iter.Seq[string], q Query) (found []File, more bool, err error) {
	e, err := compile(q.Pattern)
	if err != nil {
		return nil, false, err
	}
	scanners := make([]*scanner, min(runtime.GOMAXPROCS(0), 8))
	for i := range scanners {
		scanners[i] = e.scanner()
	}
	// One batch is searched while the next is gathered.
	var searching sync.WaitGroup
	for batch := range batches(files) {
		searching.Wait()
		if more {
			break
		}
		searching.Go(func() {
			for _, file := range q.scan(ctx, scanners, batch) {
				file.Lines, more = q.applyLimit(file.Lines)
				if len(file.Lines) > 0 || file.Err != nil {
					found = append(found, file)
				}
				if more {
					return
				}
			}
		})
	}
	searching.Wait()
	return found, more, ctx.Err()
}

// batchSize bounds the files that are gathered before any is searched.
const batchSize = 1024

func batches(files iter.Seq[string]) iter.Seq[[]string] {
	return func(yield func([]string) bool) {
		var batch []string
		for file := range files {
			batch = append(batch, file)
			if len(batch) < batchSize {
				continue
			}
			if !yield(batch) {
				return
			}
			batch = nil
		}
		if batch != nil {
			yield(batch)
		}
	}
}

// scan starts files in order, so any that it skips are beyond the limit.
func (q *Query) scan(ctx context.Context, scanners []*scanner, batch []string) []File {
	var (
		files          = make([]File, len(batch))
		taken, matches atomic.Int64
		workers        sync.WaitGroup
	)
	most := q.Limit + 1
	if q.PerFile > 0 {
		most = min(most, q.PerFile)
	}
	for _, s := range scanners {
		workers.Go(func() {
			for int(matches.Load()) <= q.Limit && ctx.Err() == nil {
				i := int(taken.Add(1)) - 1
				if i >= len(batch) {
					return
				}
				if !s.mayMatch(ctx, batch[i]) {
					continue
				}
				file := &files[i]
				file.Path = batch[i]
				file.Lines, file.Err = s.lines(ctx, file.Path, most, q.Around)
				matches.Add(int64(countMatches(file.Lines)))
			}
		})
	}
	workers.Wait()
	return files
}

func countMatches(lines []Line) (n int) {
	for _, line := range lines {
		if line.Match {
			n++
		}
	}
	return n
}

// applyLimit subtracts the lines' matches from the limit, and drops those beyond it.
func (q *Query) applyLimit(lines []Line) (kept []Line, more bool) {
	reach := 0 // the last line that belongs to a match that is kept
	for i, line := range lines {
		switch {
		case line.Match && q.Limit == 0:
			return slices.DeleteFunc(lines[:i], func(l Line) bool { return l.Number > reach }), true
		case line.Match:
			q.Limit, reach = q.Limit-1, line.Number+q.Around
		}
	}
	return lines, false
}
