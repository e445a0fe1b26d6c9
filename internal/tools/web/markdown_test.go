package web

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"testing"
)

func convert(t testing.TB, page string) string {
	t.Helper()
	got, err := toMarkdown(t.Context(), page, &url.URL{Scheme: "http", Host: "site.example"})
	if err != nil {
		t.Fatal(err)
	}
	return strings.Join(strings.Fields(got), " ")
}

func TestWhatScriptsAndClicksWouldShow(t *testing.T) {
	for name, c := range map[string]struct{ page, want string }{
		"a streamed part": {
			`<p>top</p><!--$?--><template id="B:0"></template><p>Loading</p><!--$--><p>inner</p><!--/$--><!--/$--><p>end</p>
			<div hidden id="S:1"><p>article</p><template id="P:2"></template></div><script>$RC("B:0","S:1")</script>
			<div hidden id="S:2"><p>more</p></div><script>$RS("S:2","P:2")</script><p hidden>noise`,
			"top article more end",
		},
		"one without its script":    {`<body><template id="B:0"></template><p>end</p><div hidden id="S:0"><p>article</div>`, "article end"},
		"one that is its own place": {`<div hidden id="S:0"><p>article</p><template id="B:0"></template></div>`, "article"},
		"tabs": {
			`<button role=tab aria-controls=a>npm</button> <button role=tab id=t>pnpm</button>
			<div id=a><p>one</div><div role=tabpanel aria-labelledby=t hidden><p>two<p hidden>noise</div><div class=tab-pane style="display: none"><p>three</div>`,
			"npm pnpm **npm** one **pnpm** two three",
		},
	} {
		if got := convert(t, c.page); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestTheTablesOfAPageShareTheirCells(t *testing.T) {
	wide := fmt.Sprintf("<table><tr><td colspan=%d>wide</table>", maxCells-1)
	if got := convert(t, wide+"<table><tr><td>last</table>"); !strings.Contains(got, "| last |") {
		t.Errorf("at the limit: %.100q", got[max(len(got)-100, 0):])
	}
	if got := convert(t, wide+"<table><tr><td>last<td>one</table>"); strings.Contains(got, "last |") || !strings.Contains(got, "last one") {
		t.Errorf("past the limit: %.100q", got[max(len(got)-100, 0):])
	}
}

func TestStopEndsTheConversion(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if got, err := toMarkdown(ctx, "<p>text", new(url.URL)); !errors.Is(err, context.Canceled) || got != "" {
		t.Errorf("got %q, %v", got, err)
	}
}

func BenchmarkConversion(b *testing.B) {
	for name, element := range map[string]string{
		"wide tables": "<table><tr><td colspan=220 rowspan=220>x</table>", "small tables": "<table><tr><td>x<td>y</table>",
		"bold": "<b>x</b>", "code": "<code>x</code> ", "links": "<a href=a>x</a>", "lists": "<ul><li>x</ul>", "items": "<li>x", "spans": "<span>x</span>",
		"escapes": "*_", "blocks in links": "<a href=a><h1>x</h1></a>", "breaks": "<br>", "code blocks": "<pre>x</pre>",
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				convert(b, strings.Repeat(element, 1<<20/len(element)))
			}
		})
	}
}
