package chat_test

import (
	"strings"
	"testing"
)

// Limit: Terminal | mentions in a chat's message | 100, with 100 KiB of text
func TestLimitOfMentionedText(t *testing.T) {
	p := newProject(t, says("one\n"))
	const last = "what-fits"
	p.put("a", strings.Repeat("\n", 100<<10-len(last)-1)+"a")
	p.put("b", last+"!")
	p.put("c", last)
	w, _ := p.chat("read @a @b @c")
	w.shows(`one`)
	p.heard(last)
	p.neverHeard(last + "!")
}
