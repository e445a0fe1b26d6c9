package e2e

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/belay/belay/internal/testkit"
)

func (s *scene) launch(args []string) error {
	s.world.V2 = (s.Getenv("ACP") == "2") != slices.Contains(args, "-other")
	flags := slices.DeleteFunc(slices.Clone(args), func(arg string) bool { return !strings.HasPrefix(arg, "--") })
	editor, err := s.world.Launch(s.MkAbs("."), flags...)
	if err != nil {
		return err
	}
	s.windows = append(s.windows, editor)
	s.editor = editor
	s.focus(editor.Process)
	if slices.Contains(args, "-raw") {
		return nil
	}
	if slices.Contains(args, "-forms") {
		return editor.InitializeWithForms()
	}
	if slices.Contains(args, "-zed") {
		return editor.InitializeAsZed()
	}
	if slices.Contains(args, "-files") {
		return editor.InitializeWithFiles()
	}
	return editor.Initialize()
}

func (s *scene) unsaved(args []string) error {
	text := args[1]
	if len(args) > 2 {
		text = strings.Repeat(text, s.number(args[2]))
	}
	s.editor.Files.Type(s.MkAbs(args[0]), text)
	return nil
}

func (s *scene) onSave(args []string) error {
	s.editor.Files.FormatOnSave(args[0])
	return nil
}

func (s *scene) respond(args []string) error {
	s.editor.User.Fill(json.RawMessage(args[0]))
	return nil
}

func (s *scene) window(args []string) error {
	s.editor = s.windows[s.number(args[0])-1]
	s.focus(s.editor.Process)
	return nil
}

// session returns $SESSION, which a scenario may have made up or got from `belay run`.
func (s *scene) session() testkit.Session {
	id := s.Getenv("SESSION")
	if known, ok := s.sessions[id]; ok {
		return known
	}
	return testkit.Session{ID: id, Dir: s.MkAbs(".")}
}

func (s *scene) forget([]string) error {
	delete(s.sessions, s.Getenv("SESSION"))
	return nil
}

func onSession(do func(*testkit.Editor, testkit.Session) error) func(*scene, []string) error {
	return func(s *scene, _ []string) error { return do(s.editor, s.session()) }
}

func (s *scene) newSession(names []string) error {
	var servers []*testkit.Server
	for _, name := range names {
		servers = append(servers, s.server(name))
	}
	session, err := s.editor.New(s.MkAbs("."), servers...)
	s.sessions[session.ID] = session
	s.Setenv("SESSION", session.ID)
	return err
}

func (s *scene) list(args []string) error {
	pages, err := s.editor.List(strings.Join(args, ""))
	for _, l := range slices.Concat(pages...) {
		s.printf("%s %s %s\n", l.SessionID, l.Cwd, l.Title)
	}
	s.printf("%d pages\n", len(pages))
	return err
}

func (s *scene) fill(args []string) error {
	for i := range s.number(args[0]) {
		s.world.Model.Queue(testkit.Reply{Text: "ok"})
		s.Check(s.newSession(nil))
		s.Check(s.turn([]string{fmt.Sprint("filler ", i+1)}))
		s.Check(s.editor.Close(s.session()))
	}
	return nil
}

func (s *scene) set(args []string) error {
	value, err := s.editor.SetOption(s.session(), args[0], args[1])
	s.printf("%s\n", value)
	return err
}

func (s *scene) prompt(args []string) error {
	text := args[0]
	var blocks []json.RawMessage
	if text == "-bytes" {
		text = strings.Repeat("x", s.number(args[1])-len("END")) + "END"
	} else if len(args) > 1 {
		s.Check(json.Unmarshal([]byte(s.ReadFile(args[1])), &blocks))
	}
	s.turns[s.session().ID] = s.editor.Prompt(s.session(), text, blocks...)
	return nil
}

func (s *scene) ends(args []string) error {
	reason, err := s.turns[s.session().ID].Wait()
	if err == nil && !slices.Contains(args, reason) {
		return fmt.Errorf("the turn ended with %s:\n%.4000s", reason, s.editor.Screen(s.session()))
	}
	return err
}

func (s *scene) turn(args []string) error {
	s.Check(s.prompt(args))
	return s.ends([]string{"end_turn"})
}

func (s *scene) permit(args []string) error {
	choice, ok := map[string]testkit.Choice{
		"once": testkit.AllowOnce, "always": testkit.AllowAlways, "no": testkit.Reject, "open": testkit.LeaveOpen,
		"project": testkit.AllowInProject, "dismiss": testkit.Dismiss,
	}[args[0]]
	if !ok {
		return fmt.Errorf("unknown answer %q", args[0])
	}
	s.editor.User.Choose(choice)
	return nil
}

func (s *scene) press(args []string) error {
	return s.editor.PressAllow(s.session(), s.compile(args[0]))
}

func (s *scene) asked(args []string) error { return s.count(args[0], s.editor.User.Questions) }

func (s *scene) shows(args []string) error {
	return s.match(args[0], func() string { return s.editor.Screen(s.session()) })
}

func (s *scene) showed(args []string) error {
	return s.match(args[0], func() string { return s.editor.Titles(s.session()) })
}

func (s *scene) state(args []string) error {
	return s.match(args[0], func() string { return s.editor.States(s.session()) })
}

func (s *scene) sent(args []string) error {
	err := s.match(args[0], s.editor.Wire)
	s.printf("%s\n", s.compile(args[0]).FindString(s.editor.Wire()))
	return err
}

func (s *scene) steer(args []string) error {
	outcome, err := s.editor.Steer(s.session(), args[0])
	s.printf("%s\n", outcome)
	return err
}

func (s *scene) screen([]string) error {
	s.printf("%s", s.editor.Screen(s.session()))
	return nil
}

func (s *scene) request(args []string) error {
	var params, result json.RawMessage
	s.Check(json.Unmarshal([]byte(s.expand(args[1])), &params))
	err := s.editor.Send(args[0], params).Wait(&result)
	s.printf("%s\n", result)
	return err
}

func (s *scene) send(args []string) error {
	line := strings.ReplaceAll(args[0], "$SESSION", s.Getenv("SESSION"))
	if line == "-bytes" {
		padding := strings.Repeat("x", s.number(args[1]))
		line = `{"jsonrpc":"2.0","id":"long","method":"session/list","params":{"cursor":"` + padding + `"}}`
	}
	return s.editor.SendRaw([]byte(line + "\n"))
}

func (s *scene) answered([]string) error { return s.editor.NextStray() }

func (s *scene) hangUp([]string) error { return s.editor.HangUp() }
