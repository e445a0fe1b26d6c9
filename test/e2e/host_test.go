package e2e

import (
	"os"
	"slices"

	"github.com/belay/belay/internal/testkit"
)

func (s *scene) quit([]string) error { return s.world.Quit(s.editor) }

func (s *scene) deaf([]string) error {
	s.editor.StopReading()
	return nil
}

func (s *scene) listen([]string) error {
	s.editor.ReadOn()
	return nil
}

func (s *scene) host() testkit.HostInfo { return s.world.HostOf(s.session().ID) }

func (s *scene) killHost([]string) error { return s.host().Kill() }

func (s *scene) hosted(args []string) error {
	return s.match(args[0], func() string { return s.host().Activity })
}

func (s *scene) powerCut([]string) error { return s.world.PowerCut() }

func (s *scene) hostGone([]string) error {
	return testkit.Until("the hosts to exit", func() bool { return !slices.ContainsFunc(s.world.Running(), testkit.Running.IsHost) })
}

func (s *scene) gone([]string) error { return s.world.AwaitNoProcess() }

func (s *scene) appears(args []string) error {
	return s.match(args[1], func() string {
		text, _ := os.ReadFile(s.MkAbs(args[0])) // it may not be there yet
		return string(text)
	})
}
