package web

import (
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/net/html"
)

// atAndPast checks that something works with the limit, and not with one more.
func atAndPast(t *testing.T, what string, limit int, works func(n int) bool) {
	t.Helper()
	if at, past := works(limit), works(limit+1); !at || past {
		t.Errorf("%s: it works at %d: %v, and past that: %v", what, limit, at, past)
	}
}

// Limit: `fetch` | an address; redirects; headers | 8 KiB; 10; 256 KiB
func TestTheLimitsOfARequest(t *testing.T) {
	s := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if left, _ := strconv.Atoi(r.FormValue("hops")); left > 0 {
			http.Redirect(w, r, fmt.Sprint("/?hops=", left-1), http.StatusFound)
			return
		}
		kib, _ := strconv.Atoi(r.FormValue("kib"))
		w.Header().Set("Filler", strings.Repeat("x", max(kib<<10-512, 0))) // the other headers fit in the rest
		fmt.Fprint(w, "arrived")
	})
	arrives := func(address string) bool { return strings.HasSuffix(newRig(t).get(address, 0), "arrived") }
	atAndPast(t, "an address", 8<<10, func(n int) bool { return arrives(s.URL + "/" + strings.Repeat("a", n-len(s.URL)-1)) })
	atAndPast(t, "redirects", 10, func(n int) bool { return arrives(fmt.Sprint(s.URL, "/?hops=", n)) })
	atAndPast(t, "headers", 256, func(n int) bool { return arrives(fmt.Sprint(s.URL, "/?kib=", n)) })
}

// Limit: `fetch` | a body, unpacked | 5 MiB
func TestTheLimitOfABody(t *testing.T) {
	atAndPast(t, "a body", 5<<20, func(n int) bool {
		return !strings.Contains(newRig(t).get(serve(t, content("text/plain", strings.Repeat(" ", n))).URL, 0), "Only the first")
	})
}

// Limit: `fetch` | time, without yours to answer | 30 s
func TestTimeIsLimited(t *testing.T) {
	if got := realNetwork().timeLimit; got != 30*time.Second {
		t.Errorf("the limit is %v", got)
	}
	s := serve(t, func(w http.ResponseWriter, r *http.Request) {
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	})
	r := newRig(t)
	r.network.timeLimit = 50 * time.Millisecond
	contains(t, r.get(s.URL, 0), "longer than the limit of 50ms")
}

// Limit: `fetch` | a page of the result | 24 KiB or 1,500 lines
func TestTheLimitsOfAPage(t *testing.T) {
	atAndPast(t, "bytes", 24<<10, func(n int) bool { return len(paginate(strings.Repeat("x", n))) == 1 })
	atAndPast(t, "lines", 1500, func(n int) bool { return len(paginate(strings.Repeat("x\n", n))) == 1 })
}

// Limit: `fetch` | HTML | 512 levels deep, 1,500,000 nodes, 1,000 attributes of an element
func TestTheLimitsOfHTML(t *testing.T) {
	atAndPast(t, "levels", 512, func(n int) bool {
		_, err := toMarkdown(t.Context(), strings.Repeat("<div>", n-len([]string{"html", "body"})), new(url.URL))
		return err == nil
	})
	atAndPast(t, "nodes", 1_500_000, func(n int) bool { return checkTreeSize(strings.Repeat("<br>", n)) == nil })
	atAndPast(t, "attributes", 1000, func(n int) bool {
		var tag strings.Builder
		for i := range n {
			fmt.Fprintf(&tag, " a%d", i)
		}
		return checkTreeSize("<p"+tag.String()+">") == nil
	})
}

// Limit: `fetch` | nested lists, quotes and tables; the tables of a page | 10 levels; 100,000 cells
func TestTheLimitsOfMarkdown(t *testing.T) {
	atAndPast(t, "levels", 10, func(n int) bool { return strings.Count(convert(t, strings.Repeat("<blockquote>", n)+"x"), ">") == n })
	atAndPast(t, "cells", 100_000, func(n int) bool {
		got := convert(t, fmt.Sprintf("<table><tr><td colspan=%d>wide</table><table><tr><td>last<td>one</table>", n-2))
		if !strings.Contains(got, "last | one") && !strings.HasSuffix(got, "last one") {
			t.Errorf("the cells have run together: %q", got[len(got)-20:])
		}
		return strings.Contains(got, "last | one")
	})
}

// Limit: `fetch` | a page to convert | 300,000 nodes, or a few seconds of estimated work
func TestTheLimitOfNodesToConvert(t *testing.T) {
	atAndPast(t, "nodes", 300_000, func(n int) bool {
		root := &html.Node{Type: html.DocumentNode}
		for range n - 1 {
			root.AppendChild(&html.Node{Type: html.CommentNode})
		}
		return isCheapToConvert(root)
	})
}
