package model

import "strings"

const openThink, closeThink = "<think>", "</think>"

// thinkTags finds the thought that some models put in tags at the start of their text, however the deltas
// split it. A tag later in a reply is ordinary text.
type thinkTags struct {
	state tagState
	held  string // what may be the start of a tag
}

type tagState int

const (
	beforeTag tagState = iota
	inTag
	afterTag // in the blank lines that follow the thought
	noMoreTags
)

// split passes a delta on as text and thought.
func (t *thinkTags) split(delta string, add func(piece string, thinking bool)) {
	text := t.held + delta
	t.held = ""
	if t.state == beforeTag {
		start := strings.TrimLeft(text, " \n\r\t")
		rest, opens := strings.CutPrefix(start, openThink)
		switch {
		case opens:
			t.state, text = inTag, rest
		case strings.HasPrefix(openThink, start) && len(text) < 64:
			t.held = text
			return
		default:
			t.state = noMoreTags
		}
	}
	if t.state == inTag {
		thought, rest, closes := strings.Cut(text, closeThink)
		if i := strings.LastIndexByte(thought, '<'); !closes && i >= 0 && strings.HasPrefix(closeThink, thought[i:]) {
			thought, t.held = thought[:i], thought[i:]
		}
		add(thought, true)
		if !closes {
			return
		}
		t.state, text = afterTag, rest
	}
	if t.state == afterTag {
		text = strings.TrimLeft(text, " \n\r\t")
		if text != "" {
			t.state = noMoreTags
		}
	}
	add(text, false)
}

// end passes on what was held back.
func (t *thinkTags) end(add func(piece string, thinking bool)) {
	add(t.held, t.state == inTag)
	t.held = ""
}
