package web

import (
	"slices"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/belay/belay/internal/plaintext"
)

// reveal does what a page's scripts and a reader's clicks would: it shows the parts that have been
// streamed, and every tab.
func reveal(root *html.Node) {
	byID := map[string]*html.Node{}
	var streamed, tabs, panels []*html.Node
	places := map[string]string{} // the ID of each streamed part's placeholder
	for n := range root.Descendants() {
		id, _ := attribute(n, "id")
		role, _ := attribute(n, "role")
		if id != "" && byID[id] == nil {
			byID[id] = n
		}
		switch {
		case streamedID().MatchString(id):
			streamed = append(streamed, n)
		case role == "tab":
			tabs = append(tabs, n)
		case role == "tabpanel" || hasPanelClass(n):
			panels = append(panels, n)
		case n.Type == html.TextNode && n.Parent.DataAtom == atom.Script:
			notePlaces(places, n.Data)
		}
	}
	for _, part := range streamed {
		id, _ := attribute(part, "id")
		placeStreamed(part, byID[placeOf(id, places, byID)])
	}
	names := tabsByPosition(panels) // the tab of each panel
	for _, tab := range tabs {
		id, _ := attribute(tab, "aria-controls")
		if panel := byID[id]; panel != nil {
			names[panel], panels = tab, append(panels, panel)
		}
	}
	shown := map[*html.Node]bool{}
	for _, panel := range panels {
		if label, _ := attribute(panel, "aria-labelledby"); byID[label] != nil {
			names[panel] = byID[label]
		}
		if !shown[panel] {
			shown[panel] = true
			showPanel(panel, names[panel])
		}
	}
}

// React sends a slow part later, in a hidden element S:n, with a script that moves it to its placeholder.
var (
	streamedID = plaintext.LazyRegexp(`^[\w-]*S:[0-9a-f]+$`)
	moveCall   = plaintext.LazyRegexp(`\$R([CRS])\("([^"]+)",\s*"([^"]+)"`)
)

func notePlaces(places map[string]string, script string) {
	if !strings.Contains(script, "$R") {
		return
	}
	for _, call := range moveCall().FindAllStringSubmatch(script, -1) {
		if call[1] == "S" {
			places[call[2]] = call[3]
		} else {
			places[call[3]] = call[2]
		}
	}
}

// placeOf goes by the number where no script says, as when the page was cut.
func placeOf(id string, places map[string]string, byID map[string]*html.Node) string {
	if boundary := strings.Replace(id, "S:", "B:", 1); places[id] == "" && byID[boundary] != nil {
		return boundary
	}
	return places[id]
}

// placeStreamed moves a part to its placeholder. Without one, it shows the part where it is.
func placeStreamed(part, placeholder *html.Node) {
	unhide(part)
	if placeholder == nil || placeholder.Parent == nil || !canTake(placeholder, part) {
		return
	}
	removeFallback(placeholder)
	for _, child := range slices.Collect(part.ChildNodes()) {
		part.RemoveChild(child)
		placeholder.Parent.InsertBefore(child, placeholder)
	}
}

// canTake reports whether a placeholder is outside the part, and no deeper than the parser lets a page go.
func canTake(placeholder, part *html.Node) bool {
	const maxDepth = 512
	for depth, n := 0, placeholder; n != nil; depth, n = depth+1, n.Parent {
		if n == part || depth > maxDepth {
			return false
		}
	}
	return true
}

// removeFallback removes what is shown while a part loads: the nodes after its placeholder, up to the comment that ends the boundary.
func removeFallback(placeholder *html.Node) {
	start := placeholder.PrevSibling
	if start == nil || start.Type != html.CommentNode || start.Data != "$?" {
		return
	}
	start.Data = "$" // or a placeholder that begins the part would pass for the boundary's own
	for depth, n := 0, placeholder.NextSibling; n != nil; n = placeholder.NextSibling {
		switch {
		case n.Type != html.CommentNode:
		case n.Data == "/$" && depth == 0:
			return
		case n.Data == "/$":
			depth--
		case strings.HasPrefix(n.Data, "$"):
			depth++
		}
		placeholder.Parent.RemoveChild(n)
	}
}

var panelClass = plaintext.LazyRegexp(`(?i)(^|[\s_-])tab(s|bed)?[_-]*(pane|panel|content|block|item)`)

func hasPanelClass(n *html.Node) bool {
	class, _ := attribute(n, "class")
	return strings.Contains(strings.ToLower(class), "tab") && panelClass().MatchString(class)
}

// tabsByPosition pairs the panels of one parent with as many tabs in the element before that parent.
// Docusaurus and MkDocs link them in no other way.
func tabsByPosition(panels []*html.Node) map[*html.Node]*html.Node {
	groups := map[*html.Node][]*html.Node{}
	for _, panel := range panels {
		groups[panel.Parent] = append(groups[panel.Parent], panel)
	}
	names := map[*html.Node]*html.Node{}
	for parent, group := range groups {
		if tabs := tabsBefore(parent); len(tabs) == len(group) {
			for i, panel := range group {
				names[panel] = tabs[i]
			}
		}
	}
	return names
}

// tabsBefore returns the tabs in the element that comes before n, which is nil for a panel that has been removed.
func tabsBefore(n *html.Node) (tabs []*html.Node) {
	if n == nil {
		return nil
	}
	list := n.PrevSibling
	for list != nil && list.Type != html.ElementNode {
		list = list.PrevSibling
	}
	if list == nil {
		return nil
	}
	for child := range list.ChildNodes() {
		if role, _ := attribute(child, "role"); role == "tab" || child.DataAtom == atom.Label {
			tabs = append(tabs, child)
		}
	}
	return tabs
}

// showPanel heads a panel with the name of its tab, unless that is nil.
func showPanel(panel, tab *html.Node) {
	unhide(panel)
	if name := nameOf(tab); name != "" {
		line, bold := &html.Node{Type: html.ElementNode, DataAtom: atom.P, Data: "p"}, &html.Node{Type: html.ElementNode, DataAtom: atom.B, Data: "b"}
		bold.AppendChild(&html.Node{Type: html.TextNode, Data: name})
		line.AppendChild(bold)
		panel.InsertBefore(line, panel.FirstChild)
	}
}

// nameOf returns the start of a tab's text.
func nameOf(tab *html.Node) (name string) {
	const mostNodes, mostLetters = 20, 60
	if tab == nil {
		return ""
	}
	seen := 0
	for n := range tab.Descendants() {
		if n.Type == html.TextNode {
			name += plaintext.Head(n.Data, mostLetters)
		}
		if seen++; seen == mostNodes {
			break
		}
	}
	return plaintext.Line(name, mostLetters)
}

func unhide(n *html.Node) {
	n.Attr = slices.DeleteFunc(n.Attr, func(a html.Attribute) bool { return a.Key == "hidden" || a.Key == "aria-hidden" || a.Key == "style" })
}
