package e2e

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/belay/belay/internal/testkit"
)

func (s *scene) serve(args []string) (err error) {
	options := testkit.ServerOptions{Name: args[0], Dialect: testkit.Dialect(args[1]), Poll: 50 * time.Millisecond}
	for _, arg := range args[2:] {
		switch name, value, _ := strings.Cut(arg, "="); name {
		case "stdio":
		case "http":
			options.HTTP = true
		case "discover":
			options.Discover = true
		case "curious":
			options.Curious = true
		case "mute":
			options.Mute = true
		case "push":
			options.Pushes = true
		case "fillers":
			options.Fillers = s.number(value)
		case "lag":
			options.Lag, err = time.ParseDuration(value)
			s.Check(err)
		case "poll":
			options.Poll, err = time.ParseDuration(value)
			s.Check(err)
		default:
			return fmt.Errorf("unknown option %q", arg)
		}
	}
	server, err := s.world.Serve(options)
	if err != nil {
		return err
	}
	s.servers[server.Name] = server

	entry := "url: " + s.flow(server.URL())
	typed := "type: remote, " + entry
	if command := server.Command(); command != nil {
		entry = "command: " + s.flow(command[0]) + ", args: " + s.flow(command[1:])
		typed = "type: local, command: " + s.flow(command)
	}
	s.Setenv(server.Name, entry)
	s.Setenv(server.Name+"_typed", typed)
	return nil
}

// flow writes a value as YAML on one line.
func (s *scene) flow(value any) string {
	data, err := json.Marshal(value)
	s.Check(err)
	return string(data)
}

func (s *scene) server(name string) *testkit.Server {
	if s.servers[name] == nil {
		s.Fatalf("no server is named %q", name)
	}
	return s.servers[name]
}

func (s *scene) script(args []string) error {
	var results []json.RawMessage
	for _, result := range args[2:] {
		if !strings.HasPrefix(result, "{") {
			result = s.ReadFile(result)
		}
		results = append(results, json.RawMessage(result))
	}
	s.server(args[0]).Script(args[1], results...)
	return nil
}

func (s *scene) notify(args []string) error {
	if !s.server(args[0]).Notify(args[1]) {
		return fmt.Errorf("%s has no client on stdio", args[0])
	}
	return nil
}

func (s *scene) got(args []string) error {
	log := s.server(args[0]).Log
	if len(args) == 2 {
		return s.match(args[1], log)
	}
	re := s.compile(args[2])
	return s.count(args[1], func() int { return len(re.FindAllString(log(), -1)) })
}

func (s *scene) processes(args []string) error { return s.count(args[1], s.server(args[0]).Processes) }

func (s *scene) outage(args []string) error {
	s.server(args[0]).SetDown(args[1] == "on")
	return nil
}

func (s *scene) moveJob(args []string) (err error) {
	switch args[0] {
	case "report":
		s.job.Report(args[1])
	case "ask":
		s.job.Ask(args[1], args[2:]...)
	case "visit":
		s.job.AskToVisit(args[1])
	case "claim":
		s.job.Claim(args[1])
	case "forget":
		s.job.Forget()
	case "pick":
		s.job = s.jobs[s.number(args[1])-1]
	case "finish":
		s.job.Finish(args[1])
	case "fail":
		s.job.Fail(args[1])
	case "progress":
		done, total := float64(s.number(args[1])), float64(s.number(args[2]))
		return testkit.Until("a way to send progress", func() bool { return s.job.Progress(done, total, args[3]) })
	case "is":
		return s.match("^"+args[1]+"$", s.job.State)
	default:
		s.job, err = s.server(args[0]).NextJob()
		s.Check(err)
		s.jobs = append(s.jobs, s.job)
		s.Setenv("TASK", s.job.ID())
		if s.job.IsTask() != (args[1] == "task") {
			return fmt.Errorf("the job is not a %s", args[1])
		}
	}
	return err
}
