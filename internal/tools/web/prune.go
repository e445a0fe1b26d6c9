package web

import (
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// Markdown repeats a prefix on each nested line, and fills a table up to a rectangle.
// Past these limits such elements become plain blocks, or a small page could fill the memory.
const (
	maxNesting = 10
	// maxCells is for all the tables of a page together.
	maxCells = 100_000
)

// A pruner goes through one page.
type pruner struct{ cellsLeft int64 }

// prune removes from below n what a reader would not see, or has no use for.
func (p *pruner) prune(n *html.Node, nesting int) {
	switch n.DataAtom {
	case atom.Blockquote, atom.Ul, atom.Ol, atom.Table:
		nesting++
		if nesting > maxNesting || n.DataAtom == atom.Table && !p.takeCells(n) {
			flatten(n)
		}
	case atom.A:
		n.Attr = slices.DeleteFunc(n.Attr, func(a html.Attribute) bool { return a.Key == "href" && isInline(a.Val) })
	}
	for _, child := range slices.Collect(n.ChildNodes()) {
		if child.Type == html.CommentNode || isNoise(child) || isHidden(child) {
			n.RemoveChild(child)
		} else {
			p.prune(child, nesting)
		}
	}
}

// flatten makes a plain block of an element. A table's rows become lines, with spaces between their cells.
func flatten(n *html.Node) {
	n.DataAtom, n.Data = atom.Div, "div"
	for child := range n.ChildNodes() {
		switch child.DataAtom {
		case atom.Thead, atom.Tbody, atom.Tfoot, atom.Tr:
			flatten(child)
		case atom.Td, atom.Th:
			child.AppendChild(&html.Node{Type: html.TextNode, Data: " "})
			child.DataAtom, child.Data = atom.Span, "span"
		}
	}
}

func isNoise(n *html.Node) bool {
	switch n.DataAtom {
	case atom.Nav, atom.Script, atom.Style, atom.Template, atom.Svg, atom.Select:
		return true
	case atom.Img:
		source, _ := attribute(n, "src")
		return isInline(source)
	}
	role, _ := attribute(n, "role")
	return role == "navigation"
}

// isHidden knows nothing of style sheets.
func isHidden(n *html.Node) bool {
	if n.DataAtom == atom.Html || n.DataAtom == atom.Body {
		return false // some pages hide all until their scripts have run
	}
	_, hidden := attribute(n, "hidden")
	_, open := attribute(n, "open")
	aria, _ := attribute(n, "aria-hidden")
	style, _ := attribute(n, "style")
	style = strings.ToLower(strings.Join(strings.Fields(style), ""))
	return hidden || aria == "true" || n.DataAtom == atom.Dialog && !open ||
		strings.Contains(style, "display:none") || strings.Contains(style, "visibility:hidden")
}

// isInline reports whether a URL holds its content or a script, instead of pointing somewhere.
func isInline(address string) bool {
	scheme, _, found := strings.Cut(strings.TrimSpace(address), ":")
	return found && (strings.EqualFold(scheme, "data") || strings.EqualFold(scheme, "javascript"))
}

// takeCells counts a table's cells with those that spans and short rows add, and reports whether so many were left.
func (p *pruner) takeCells(table *html.Node) bool {
	var rows, columns, inRow, spanned int64
	for n := range table.Descendants() {
		switch n.DataAtom {
		case atom.Tr:
			rows, inRow = rows+1, 0
		case atom.Td, atom.Th:
			inRow += span(n, "colspan")
			columns = max(columns, inRow)
			spanned += span(n, "colspan") * span(n, "rowspan")
		}
	}
	cells := max(rows*columns, spanned)
	if cells > p.cellsLeft {
		return false
	}
	p.cellsLeft -= cells
	return true
}

func span(cell *html.Node, key string) int64 {
	text, _ := attribute(cell, key)
	n, _ := strconv.ParseInt(text, 10, 64) // 0 for no number, and the largest for one out of range
	return min(max(n, 1), maxCells+1)
}

func attribute(n *html.Node, key string) (value string, found bool) {
	i := slices.IndexFunc(n.Attr, func(a html.Attribute) bool { return a.Key == key })
	if i < 0 {
		return "", false
	}
	return n.Attr[i].Val, true
}
