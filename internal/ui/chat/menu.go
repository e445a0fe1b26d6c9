package chat

import "github.com/charmbracelet/x/ansi"

// A menu is a list in which one item is selected.
type menu struct {
	items    []menuItem
	selected int
}

type menuItem struct {
	// value is what choosing it gives. label and detail are shown, and are one clean line each.
	value, label, detail string
	// isPath has a long label cut at its start.
	isPath bool
}

// move reports whether the key is one that moves the selection.
func (u *menu) move(key string) bool {
	by := map[string]int{"up": -1, "down": 1}[key]
	if n := len(u.items); n > 0 {
		u.selected = (u.selected + by + n) % n
	}
	return by != 0
}

// view returns at most height rows around the selected item.
func (u *menu) view(width, height int) (rows []string) {
	top := max(u.selected-height+1, 0)
	for i := top; i < min(top+height, len(u.items)); i++ {
		item, mark, tone := u.items[i], "  ", plain
		if i == u.selected {
			mark, tone = "› ", strong
		}
		if over := ansi.StringWidth(mark+item.label) - width; over > 0 && item.isPath {
			item.label = ansi.TruncateLeft(item.label, over+1, "…")
		}
		row := styledText{tone, mark + item.label}.row(width)
		if room := width - ansi.StringWidth(row); item.detail != "" && room > 8 {
			row += styledText{faint, "  " + item.detail}.row(room)
		}
		rows = append(rows, row)
	}
	return rows
}
