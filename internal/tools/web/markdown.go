package web

import (
	"cmp"
	"context"
	"io"
	"net/url"
	"strings"

	"github.com/JohannesKaufmann/html-to-markdown/v2/converter"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/base"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/commonmark"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/strikethrough"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/table"
	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// toMarkdown returns what a reader would see of a page, with absolute links.
func toMarkdown(ctx context.Context, page string, source *url.URL) (string, error) {
	if err := checkTreeSize(page); err != nil {
		return "", err
	}
	root, err := html.Parse(untilDone{ctx, strings.NewReader(page)})
	if err != nil {
		return "", err
	}
	linkBase := baseOf(root, source)
	reveal(root)
	(&pruner{cellsLeft: maxCells}).prune(root, 0)
	if !isCheapToConvert(root) {
		return toPlainText(root), ctx.Err()
	}
	conversion := converter.NewConverter(converter.WithPlugins(
		base.NewBasePlugin(),
		commonmark.NewCommonmarkPlugin(
			commonmark.WithListEndComment(false),
			commonmark.WithLinkEmptyHrefBehavior(commonmark.LinkBehaviorSkip),
			commonmark.WithLinkEmptyContentBehavior(commonmark.LinkBehaviorSkip),
		),
		strikethrough.NewStrikethroughPlugin(),
		table.NewTablePlugin(
			table.WithCellPaddingBehavior(table.CellPaddingBehaviorMinimal),
			table.WithNewlineBehavior(table.NewlineBehaviorPreserve),
			table.WithHeaderPromotion(true),
		),
	))
	// The library does not look at its context, so each element does, and renders as nothing once that has ended.
	conversion.Register.Renderer(func(converter.Context, converter.Writer, *html.Node) converter.RenderStatus {
		if ctx.Err() != nil {
			return converter.RenderSuccess
		}
		return converter.RenderTryNext
	}, 0)
	markdown, err := conversion.ConvertNode(root, converter.WithContext(ctx), converter.WithDomain(linkBase))
	return string(markdown), cmp.Or(ctx.Err(), err)
}

// untilDone is a reader that fails once its context has ended.
type untilDone struct {
	ctx context.Context
	io.Reader
}

func (r untilDone) Read(p []byte) (int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	return r.Reader.Read(p)
}

// baseOf returns the URL that a page's links are relative to. It is empty, and they stay relative, if
// repeating it in each link would exceed the largest page's size.
func baseOf(root *html.Node, source *url.URL) string {
	var (
		declared *url.URL
		links    int
	)
	for n := range root.Descendants() {
		href, hasHref := attribute(n, "href")
		switch {
		case n.DataAtom == atom.A, n.DataAtom == atom.Img:
			links++
		case n.DataAtom == atom.Base && hasHref && declared == nil:
			declared, _ = resolveURL(source, href) // a bad one counts as none
		}
	}
	if declared != nil {
		source = declared
	}
	if links*len(source.String()) > maxBody {
		return ""
	}
	return source.String()
}
