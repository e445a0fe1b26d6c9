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
		"a part that begins with a placeholder": {
			`<body><!--$?--><template id="B:0"></template>Loading<!--/$-->
			<div hidden id="S:0"><template id="P:1"></template><p>middle</p><template id="P:2"></template></div>
			<div hidden id="S:1"><p>first</div><script>$RS("S:1","P:1")</script><div hidden id="S:2"><p>last</div><script>$RS("S:2","P:2")</script>`,
			"first middle last",
		},
		"Docusaurus' tabs": {
			`<ul role=tablist><li role=tab>npm<li role=tab>Yarn</ul><div><div role=tabpanel>one</div><div role=tabpanel hidden>two</div></div>`,
			"- npm - Yarn **npm** one **Yarn** two",
		},
		"MkDocs' tabs": {
			`<div class=tabbed-labels><label>Linux</label> <label>Mac</label></div>
			<div class=tabbed-content><div class=tabbed-block>one</div><div class=tabbed-block>two</div></div>`,
			"Linux Mac **Linux** one **Mac** two",
		},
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

func TestACostlyPageBecomesPlainText(t *testing.T) {
	for name, page := range map[string]string{
		"many nodes":    strings.Repeat("<p>a", maxConvertedNodes),
		"open brackets": strings.Repeat("[", 1<<20),
		"texts to join": strings.Repeat("some words<!---->", 100_000),
		"long prefixes": strings.Repeat("<ol start=999999999999999999><li>", maxNesting) + "<pre>" + strings.Repeat("a\n", 200_000) + "</pre>",
	} {
		got := convert(t, page+"<p hidden>noise<p><b>the</b> end")
		if !strings.HasPrefix(got, "[The page is too large") || !strings.HasSuffix(got, " the end") || strings.Contains(got, "noise") {
			t.Errorf("%s: got %.80q…%q", name, got, got[max(len(got)-40, 0):])
		}
	}
}

func TestAPageThatTheParserWouldMultiplyIsRefused(t *testing.T) {
	var unclosed, attributes strings.Builder
	for i := range 400 {
		fmt.Fprintf(&unclosed, "<b id=%d>", i)
		fmt.Fprintf(&attributes, "<body a%[1]d b%[1]d c%[1]d>", i)
	}
	for _, page := range []string{"<p>" + unclosed.String() + strings.Repeat("<p>a", 10_000), attributes.String()} {
		if _, err := toMarkdown(t.Context(), page, new(url.URL)); !errors.Is(err, errTooIntricate) {
			t.Errorf("%.30q: got %v", page, err)
		}
	}
	if got := convert(t, strings.Repeat("<p><font color=red>old", 100)); !strings.HasPrefix(got, "old old") {
		t.Errorf("a page that is only careless: %.30q", got)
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
