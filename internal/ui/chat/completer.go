package chat

import (
	"slices"
	"strings"

	"github.com/belay/belay/internal/ui/view"
	"github.com/belay/belay/session"
)

// A completer offers the commands or the files that fit the word at the cursor.
type completer struct {
	menu
	// word is what the menu was made for, and is "" if there is nothing to complete.
	word string
	// dismissed is a word whose menu stays closed.
	dismissed string
	// hasMoved is set once the user has selected an item.
	hasMoved bool

	files fileList
	// isListing is set while the files are read, and inMention while the cursor is in a mention.
	isListing, inMention bool
}

// wordToComplete returns the command or the mention that ends at the cursor, or "".
func wordToComplete(e *inputBox) string {
	const longest = 1024 // characters
	if e == nil || e.cursor == 0 || e.cursor < len(e.text) && inWord(e.text[e.cursor]) || e.text[0] == rune(shellMark[0]) {
		return ""
	}
	if e.text[0] == '/' && e.cursor < longest && !slices.ContainsFunc(e.text[1:e.cursor], func(r rune) bool { return !inWord(r) || r == '/' }) {
		return string(e.text[:e.cursor])
	}
	near := e.text[max(e.cursor-longest, 0):e.cursor]
	if !slices.Contains(near, '@') {
		return ""
	}
	if match := openMention().FindStringSubmatch(string(near)); match != nil {
		return match[1]
	}
	return ""
}

// wantsFiles reports whether a mention has just begun. The files are read for each, so that new ones are offered.
func (c *completer) wantsFiles(e *inputBox) bool {
	was := c.inMention
	c.inMention = strings.HasPrefix(wordToComplete(e), "@")
	if was || !c.inMention || c.isListing {
		return false
	}
	c.isListing = true
	return true
}

func (c *completer) takeFiles(list fileList) {
	c.files, c.isListing = list, false
	if !c.hasMoved {
		c.word = ""
	}
}

func (c *completer) dismiss(e *inputBox) { c.dismissed, c.word, c.menu = wordToComplete(e), "", menu{} }

// refresh makes the menu fit the input, which may be nil.
func (c *completer) refresh(e *inputBox, commands func() []session.SlashCommand) {
	word := wordToComplete(e)
	if word != c.dismissed {
		c.dismissed = ""
	}
	if word == c.word && word != "" {
		return
	}
	c.word, c.menu, c.hasMoved = word, menu{}, false
	switch {
	case word == "":
	case word[0] == '@':
		for _, path := range c.files.matches(typedPath(word)) {
			c.items = append(c.items, menuItem{value: mentionOf(path), label: view.Escape(path), isPath: true})
		}
	default:
		for _, command := range commands() {
			if name := "/" + view.Line(command.Name); strings.HasPrefix(name, word) {
				c.items = append(c.items, menuItem{value: name + " ", label: name, detail: view.Line(command.Description)})
			}
		}
	}
}

func (c *completer) isOpen() bool { return len(c.items) > 0 && c.word != c.dismissed }

// press reports whether it has taken the key. Tab also works in a menu that is dismissed.
func (c *completer) press(key string, e *inputBox) bool {
	switch {
	case key == "tab" && len(c.items) > 0:
	case !c.isOpen():
		return false
	case key == "esc":
		c.dismissed = c.word
		return true
	case c.move(key):
		c.hasMoved = true
		return true
	case key != "enter" || !c.hasMoved && !c.isUnfinishedMention():
		return false
	}
	start := e.cursor - len([]rune(c.word))
	e.cut(start, e.cursor)
	_ = e.insert(c.items[c.selected].value) // a message that is full stays without it
	return true
}

// isUnfinishedMention reports whether Enter should complete the word. A message that ends in a whole
// path is sent, and so is one that ends in a word such as @team, which starts no file's name.
func (c *completer) isUnfinishedMention() bool {
	typed, best := strings.ToLower(typedPath(c.word)), strings.ToLower(c.items[0].label)
	return c.word[0] == '@' && typed != "" && typed != strings.TrimSuffix(best, "/") && !strings.HasSuffix(typed, "/") && rankOf(best, typed) <= startsPath
}
