// Package find owns the search for sessions by what was said in them, and its index.
//
// The index only narrows the sessions down. Each of those is then read, which confirms the words and
// gives the snippet. So a search is right without an index, as in a read-only folder, and only slower.
package find

import (
	"context"
	"errors"
	"iter"
	"log/slog"
	"slices"
	"strings"

	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/journal/store"
	"github.com/belay/belay/session"
)

// maxTerms is the most words in a query.
const maxTerms = 100

// A Query says which sessions to find.
type Query struct {
	// Text has the words, all of which must occur somewhere in a session. None of it is syntax.
	Text string
	// Dir is the sessions' folder, or "" for any.
	Dir string
	// Limit is the most sessions to return.
	Limit int
}

// A Match is a session that has all the words.
type Match struct {
	session.Info
	Snippet string
}

// Sessions returns the newest matches, and whether there are more. state is the store's folder.
func Sessions(ctx context.Context, db *store.Store, state string, q Query) (matches []Match, more bool, _ error) {
	terms := parseTerms(q.Text)
	switch {
	case len(terms) == 0:
		return nil, false, fault.Invalid("give the words to search for")
	case len(terms) > maxTerms:
		return nil, false, fault.Invalid("a search takes at most %d words, not %d", maxTerms, len(terms))
	}
	ids, err := candidates(ctx, db, state, q.Dir, terms)
	if err != nil {
		return nil, false, err
	}
	for _, id := range ids {
		info, err := db.Info(ctx, id)
		var snippet string
		if err == nil {
			snippet, err = confirm(passages(ctx, db, info), terms)
		}
		switch {
		case ctx.Err() != nil:
			return nil, false, ctx.Err()
		case errors.Is(err, store.ErrNotFound): // it has just been deleted
		case err != nil:
			slog.Warn("a session cannot be searched", "session", id, "error", err)
		case snippet != "" && len(matches) == q.Limit:
			return matches, true, nil
		case snippet != "":
			matches = append(matches, Match{info, snippet})
		}
	}
	return matches, false, nil
}

// candidates returns the sessions that may have all the terms, the newest first.
func candidates(ctx context.Context, db *store.Store, state, dir string, terms []term) ([]string, error) {
	unsettled, err := db.Unsettled(ctx) // first, so that the index has whatever settles meanwhile
	if err != nil {
		return nil, err
	}
	ids, err := db.IDs(ctx, dir)
	tokens := tokensOfTerms(terms)
	if err != nil || len(ids) == 0 || len(tokens) == 0 {
		return ids, err
	}
	indexed, err := lookUp(ctx, db, state, tokens)
	if err != nil {
		slog.Info("the search reads every session, since its index cannot be used", "error", err)
		return ids, ctx.Err()
	}
	wanted := setOf(append(indexed, unsettled...))
	return slices.DeleteFunc(ids, func(id string) bool { return !wanted[id] }), nil
}

func setOf(ids []string) map[string]bool {
	set := make(map[string]bool, len(ids))
	for _, id := range ids {
		set[id] = true
	}
	return set
}

// confirm reads until it has seen each term, and returns a snippet of the passage with the most. It returns "" if one is missing.
func confirm(passages iter.Seq2[string, error], terms []term) (snippet string, _ error) {
	seen, most := map[int]bool{}, 0
	for text, err := range passages {
		if err != nil {
			return "", err
		}
		words := slices.Collect(wordsOf(text))
		var offsets []int
		for i, t := range terms {
			if at := t.index(text, words); at >= 0 {
				seen[i], offsets = true, append(offsets, at)
			}
		}
		if len(offsets) > most {
			most, snippet = len(offsets), around(text, slices.Min(offsets))
		}
		if len(seen) == len(terms) {
			return snippet, nil
		}
	}
	return "", nil
}

// around returns one line of the text near an offset.
func around(text string, at int) string {
	const before, after = 50, 150 // bytes
	head, tail := text[:at], text[at:]
	if len(head) > before {
		head = strings.ToValidUTF8(head[len(head)-before:], "")
		if _, whole, cut := strings.Cut(head, " "); cut {
			head = whole
		}
		head = "…" + head
	}
	if len(tail) > after {
		tail = strings.ToValidUTF8(tail[:after], "") + "…"
	}
	return strings.Join(strings.Fields(head+tail), " ")
}
