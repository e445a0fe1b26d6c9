package environment_test

import (
	"errors"
	"os"
	"testing"

	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/internal/config/environment"
	"github.com/belay/belay/internal/fault"
)

func TestABrokenFileKeepsTheLastGoodSettingsAndIsReportedOnce(t *testing.T) {
	dirs, err := config.HomeDirs(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	env := environment.New(environment.Options{Dirs: dirs, Dir: t.TempDir(), Override: func(s config.Settings) config.Settings { return s }})
	defer env.Close()
	load := func(text string) []string {
		if err := os.WriteFile(dirs.File(), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		problems, _ := env.Load()
		return problems
	}
	load("limits: [")
	if !errors.Is(env.Current().Err, fault.ErrSettings) {
		t.Errorf("settings that were never good give %v", env.Current().Err)
	}
	load("limits: {steps: 1}")
	before := env.Current()
	load("limits: {steps: 2}")
	first, again := load("limits: {"), load("limits: {")
	now := env.Current()
	if before.Settings.Limits.Steps != 1 || now.Settings.Limits.Steps != 2 || now.Err != nil || now.Version == before.Version {
		t.Errorf("the snapshots are %+v and %+v", before, now)
	}
	if len(first) != 1 || len(again) != 0 {
		t.Errorf("the problems are %q, and then %q", first, again)
	}
}
