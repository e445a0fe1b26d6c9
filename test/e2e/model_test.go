package e2e

import (
	"fmt"
	"strings"

	"github.com/belay/belay/internal/testkit"
)

func (s *scene) reply(args []string) error {
	next := func() (arg string) {
		if len(args) == 0 {
			s.Fatalf("the reply's last part lacks an argument")
		}
		arg, args = args[0], args[1:]
		return arg
	}
	var r testkit.Reply
	for len(args) > 0 {
		switch part := next(); part {
		case "say":
			r.Text = next()
		case "intro":
			r.Intro = next()
		case "think":
			r.Thought = next()
		case "call":
			r.Calls = append(r.Calls, testkit.Call{Name: next(), Arguments: next()})
		case "finish":
			r.Finish = next()
		case "status":
			r.Status = s.number(next())
		case "after":
			r.RetryAfter = next()
		case "times":
			r.Text = strings.Repeat(r.Text, s.number(next()))
		case "drop":
			r.Drop = true
		case "pause":
			r.Pause = true
		case "hang":
			r.Hang = true
		default:
			return fmt.Errorf("unknown part %q", part)
		}
	}
	s.world.Model.Queue(r)
	return nil
}

func (s *scene) improvise([]string) error {
	s.world.Model.Improvise(func(string) testkit.Reply { return testkit.Reply{Text: "ok"} })
	return nil
}

func (s *scene) heard(args []string) error {
	err := s.match(args[0], s.world.Model.Heard)
	s.printf("%s\n", s.compile(args[0]).FindString(s.world.Model.Heard()))
	return err
}

func (s *scene) drained([]string) error { return s.count("0", s.world.Model.Queued) }

func (s *scene) newPrefix([]string) error {
	s.world.Model.ExpectNewPrefix()
	return nil
}

func (s *scene) aside(args []string) error {
	if args[0] == "-hang" {
		s.world.Model.HangAside()
		return nil
	}
	return s.match(args[0], s.world.Model.Aside)
}

func (s *scene) contextSize(args []string) error {
	s.world.Model.SetWindow(s.number(args[0]))
	return nil
}

func (s *scene) meter(args []string) error {
	return s.match(args[0], func() string { return s.editor.Meter(s.session()) })
}

func (s *scene) unpause([]string) error {
	s.world.Model.Unpause()
	return nil
}
