package web

import (
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// toPlainText returns a pruned page's text, with a line for each block. It is for a page that is too costly as Markdown.
func toPlainText(root *html.Node) string {
	var raw, text strings.Builder
	writeText(&raw, root)
	text.WriteString("[The page is too large to format, so this is its text without links.]\n\n")
	for line := range strings.Lines(raw.String()) {
		if strings.TrimSpace(line) != "" {
			text.WriteString(line)
		}
	}
	return text.String()
}

func writeText(out *strings.Builder, n *html.Node) {
	var around string
	switch {
	case n.Type == html.TextNode:
		out.WriteString(n.Data)
	case n.DataAtom == atom.Noscript, n.DataAtom == atom.Iframe: // their text is markup
		return
	case n.DataAtom == atom.Td, n.DataAtom == atom.Th:
		around = " "
	case isBlock(n.DataAtom):
		around = "\n"
	}
	out.WriteString(around)
	for child := range n.ChildNodes() {
		writeText(out, child)
	}
	out.WriteString(around)
}

// isBlock reports whether an element starts a new line.
func isBlock(tag atom.Atom) bool {
	switch tag {
	case atom.Address, atom.Article, atom.Aside, atom.Blockquote, atom.Br, atom.Dd, atom.Details, atom.Div, atom.Dl, atom.Dt,
		atom.Figure, atom.Footer, atom.Form, atom.H1, atom.H2, atom.H3, atom.H4, atom.H5, atom.H6, atom.Header, atom.Hr,
		atom.Li, atom.Main, atom.Ol, atom.P, atom.Pre, atom.Section, atom.Table, atom.Title, atom.Tr, atom.Ul:
		return true
	}
	return false
}
