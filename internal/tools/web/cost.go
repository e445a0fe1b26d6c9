package web

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// The parser and the converter can take far more time and memory than a page's size suggests,
// and most of the converter's passes cannot be stopped. So their work is estimated first.
const (
	maxParsedNodes    = 1_500_000
	maxAttributes     = 1000 // of one element
	maxConvertedNodes = 300_000
	// maxBytesHandled is what the converter may copy or scan, which takes a second or two.
	maxBytesHandled = 2_000_000_000
	maxMarkdown     = 4 * maxBody
)

var errTooIntricate = errors.New("its HTML is too intricate to show; if you need it, download it with a command")

// checkTreeSize fails for a page that the parser would make too large a tree of.
func checkTreeSize(page string) error {
	var (
		nodes, rootAttributes int
		open                  unclosedFormatting
	)
	for tokens := html.NewTokenizer(strings.NewReader(page)); ; {
		kind := tokens.Next()
		source := string(tokens.Raw())
		name, hasMore := tokens.TagName()
		tag, attributes := atom.Lookup(name), 0
		for ; hasMore; attributes++ {
			_, _, hasMore = tokens.TagAttr()
		}
		if tag == atom.Html || tag == atom.Body { // the parser merges those of repeated tags
			rootAttributes += attributes
		}
		switch kind {
		case html.ErrorToken:
			return nil
		case html.EndTagToken:
			open.end(tag)
		case html.StartTagToken, html.SelfClosingTagToken:
			nodes++
			open.start(tag, source)
		default:
			nodes++
		}
		if isBlock(tag) {
			nodes += open.copies()
		}
		if nodes > maxParsedNodes {
			return fmt.Errorf("%w (it has over %d nodes)", errTooIntricate, maxParsedNodes)
		}
		if max(attributes, rootAttributes) > maxAttributes {
			return fmt.Errorf("%w (an element has over %d attributes)", errTooIntricate, maxAttributes)
		}
	}
}

// unclosedFormatting lists the tags such as <b> that have not ended. The parser repeats them in each later block.
type unclosedFormatting []formattingTag

type formattingTag struct {
	tag    atom.Atom
	source string
}

func (open *unclosedFormatting) start(tag atom.Atom, source string) {
	const mostKept = 512 // the parser refuses a deeper page
	switch tag {
	case atom.Td, atom.Th:
		*open = nil
	case atom.A:
		open.end(tag)
		fallthrough
	case atom.B, atom.Big, atom.Code, atom.Em, atom.Font, atom.I, atom.Nobr, atom.S, atom.Small, atom.Strike, atom.Strong, atom.Tt, atom.U:
		if started := (formattingTag{tag, source}); len(*open) < mostKept && !slices.Contains(*open, started) {
			*open = append(*open, started)
		}
	}
}

func (open *unclosedFormatting) end(tag atom.Atom) {
	for i, started := range slices.Backward(*open) {
		if started.tag == tag {
			*open = slices.Delete(*open, i, i+1)
			return
		}
	}
}

// copies returns how many nodes a new block may cost. A long tag counts as several.
func (open *unclosedFormatting) copies() (nodes int) {
	const bytesPerNode = 100
	for _, started := range *open {
		nodes += 1 + len(started.source)/bytesPerNode
	}
	return nodes
}

// isCheapToConvert reports whether the converter would be done with a tree in a few seconds.
func isCheapToConvert(root *html.Node) bool {
	var cost conversionCost
	cost.add(root, 0, 0)
	return cost.nodes <= maxConvertedNodes && cost.handled <= maxBytesHandled && cost.markdown <= maxMarkdown
}

type conversionCost struct {
	nodes, handled, markdown int64
	// openBrackets counts each [ since the last ] or block. The converter searches for the end of each.
	openBrackets int64
	// joined counts the bytes of the texts since the last block. The converter may join those one by one.
	joined int64
}

// add counts a node whose lines get a prefix of this length.
func (c *conversionCost) add(n *html.Node, depth, prefix int64) {
	c.nodes++
	if isBlock(n.DataAtom) {
		c.openBrackets, c.joined = 0, 0
		c.markdown += prefix
	}
	switch n.DataAtom {
	case atom.Blockquote, atom.Ul, atom.Ol:
		start, _ := attribute(n, "start")
		prefix += int64(len("1. ") + len(start))
	case atom.A, atom.Img:
		for _, a := range n.Attr {
			c.markdown += int64(len(a.Val))
		}
	}
	if n.Type == html.TextNode {
		c.addText(n.Data, depth, prefix)
	}
	for child := range n.ChildNodes() {
		c.add(child, depth+1, prefix)
	}
}

func (c *conversionCost) addText(text string, depth, prefix int64) {
	size := int64(len(text))
	c.markdown += size + prefix*int64(strings.Count(text, "\n"))
	c.joined += size
	c.handled += size*depth + c.joined // each element copies what it holds
	for _, b := range []byte(text) {
		switch b {
		case '[':
			c.openBrackets++
		case ']':
			c.openBrackets = 0
		}
		c.handled += c.openBrackets
	}
}
