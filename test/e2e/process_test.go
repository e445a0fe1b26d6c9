package e2e

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"syscall"

	"github.com/belay/belay/internal/testkit"
)

// expand replaces the scenario's variables, and leaves others for belay to read.
func (s *scene) expand(text string) string {
	return os.Expand(text, func(name string) string {
		if value := s.Getenv(name); value != "" {
			return value
		}
		return "${" + name + "}"
	})
}

func (s *scene) settings(args []string) error {
	s.Setenv("MODEL_URL", s.world.Model.URL())
	s.Setenv("MODEL_KEY", testkit.ModelKey)
	text := s.expand(s.ReadFile(args[len(args)-1]))
	if args[0] != "-only" {
		text += s.world.ModelSettings()
	}
	return s.world.WriteSettings(text)
}

func (s *scene) export(pairs []string) error {
	s.world.Env = append(s.world.Env, pairs...)
	return nil
}

func (s *scene) private([]string) error {
	files := 0
	err := filepath.WalkDir(s.world.Home, func(path string, d fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := d.Info()
		if err != nil {
			return err
		}
		if info.Mode().Perm()&0o077 != 0 {
			return fmt.Errorf("%s has mode %v", path, info.Mode())
		}
		if !d.IsDir() && d.Name() != "config.yaml" {
			files++
		}
		return nil
	})
	if err == nil && files == 0 {
		return fmt.Errorf("belay stored nothing in %s", s.world.Home)
	}
	return err
}

func (s *scene) focus(p *testkit.Process) {
	s.process = p
	s.Setenv("PID", strconv.Itoa(p.PID()))
}

func (s *scene) belay(args []string) error {
	p, err := s.world.Start(s.MkAbs("."), args...)
	if err == nil {
		s.focus(p)
	}
	return err
}

func (s *scene) prints(args []string) error { return s.match(args[0], s.process.Stderr) }

func (s *scene) writes(args []string) error { return s.match(args[0], s.process.Stdout) }

func (s *scene) crash([]string) error { return s.process.Kill() }

func (s *scene) signal(args []string) error {
	sig, ok := map[string]os.Signal{"INT": os.Interrupt, "TERM": syscall.SIGTERM, "HUP": syscall.SIGHUP}[args[0]]
	if !ok {
		return fmt.Errorf("unknown signal %q", args[0])
	}
	return s.process.Signal(sig)
}

func (s *scene) exits(args []string) error {
	code, err := s.process.Wait()
	s.printf("%s", s.process.Stdout())
	_, _ = io.WriteString(s.Stderr(), s.process.Stderr())
	if err == nil && len(args) > 0 && code != s.number(args[0]) {
		return fmt.Errorf("the exit code is %d", code)
	}
	return err
}

func (s *scene) capture(args []string) error {
	match := s.compile(args[1]).FindStringSubmatch(s.ReadFile("stdout"))
	if len(match) < 2 {
		return fmt.Errorf("%#q captures nothing in stdout", args[1])
	}
	s.Setenv(args[0], match[1])
	return nil
}
