package view

import (
	"testing"

	"github.com/belay/belay/session"
)

func TestNoticeWrapsAndStaysInert(t *testing.T) {
	for notice, want := range map[session.Notice]string{
		{Text: "run `belay login a`, then"}:                                      "**belay info:** run `belay login a`, then",
		{Text: "see [a](b) <img src=x>\n# big"}:                                  "**belay info:** see `[a](b)` `<img` src=x>  \n`#` big",
		{Text: "`a`[b](c)"}:                                                      "**belay info:** `` `a`[b](c) ``",
		{Level: session.LevelReply, Text: Fence("a *b*") + "\n\nc", Wraps: true}: "a `*b*`\n\nc",
		{Level: session.LevelReply, Text: Fence("a  table")}:                     Fence("a  table"),
	} {
		if got := Notice(notice); got != want {
			t.Errorf("%q gives %q, want %q", notice.Text, got, want)
		}
	}
}

func TestParagraphs(t *testing.T) {
	for between, want := range map[session.Event]string{
		session.Mark{Phase: "commentary"}:        "\n\nb",
		session.Mark{Calls: 1}:                   "\n\nb",
		session.Reasoning{Text: "hmm"}:           "\n\nb",
		session.Reasoning{Seal: &session.Seal{}}: "b",
		session.StepStart{}:                      "b",
	} {
		var p Paragraphs
		p.Apply(session.Record{Event: session.Text{Text: "a"}})
		p.Apply(session.Record{Event: between})
		if got := p.Apply(session.Record{Event: session.Text{Text: "b"}}).Event; got != (session.Text{Text: want}) {
			t.Errorf("after %#v: %q", between, got)
		}
	}
}
