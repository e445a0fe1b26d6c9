package testkit

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"
)

// binaryDir holds the program under test while [Main] runs.
var binaryDir string

// Main runs a package's tests and cleans up after them. When belay has started
// the test binary as a stdio server, it runs the bridge or the language server instead.
func Main(m *testing.M) {
	if len(os.Args) == 3 && os.Args[1] == bridgeFlag {
		os.Exit(bridge(os.Args[2]))
	}
	if len(os.Args) == 3 && os.Args[1] == LanguageServerFlag {
		os.Exit(serveLanguage(os.Args[2]))
	}
	var err error
	if binaryDir, err = os.MkdirTemp("", "belay-test-"); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	code := m.Run()
	_ = os.RemoveAll(binaryDir)
	os.Exit(code)
}

// buildOnce builds belay, with the race detector if the tests have it. It leaves out
// the debugger's tables, which are slow to link.
var buildOnce = sync.OnceValues(func() (string, error) {
	if binaryDir == "" {
		return "", errors.New("call testkit.Main from TestMain")
	}
	root, err := moduleDir()
	if err != nil {
		return "", err
	}
	if err := touchSources(root); err != nil {
		return "", err
	}
	cmd := exec.Command("go", "build", fmt.Sprint("-race=", hasRaceDetector()), "-ldflags=-w", "-o", binaryDir, "./cmd/belay")
	cmd.Dir = root
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("build belay: %w\n%s", err, out)
	}
	return exec.LookPath(filepath.Join(binaryDir, "belay"))
})

func hasRaceDetector() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

// touchSources reads every source folder. The test cache knows only what this
// process opened, and would otherwise repeat a pass after belay has changed.
func touchSources(root string) error {
	return filepath.WalkDir(root, func(path string, d fs.DirEntry, err error) error {
		if err == nil && d.IsDir() && path != root && (d.Name()[0] == '.' || d.Name() == "node_modules") {
			return fs.SkipDir
		}
		return err
	})
}

// moduleDir returns the folder of the named module, or of belay's own.
func moduleDir(module ...string) (string, error) {
	out, err := exec.Command("go", append([]string{"list", "-m", "-f", "{{.Dir}}"}, module...)...).Output()
	if err != nil {
		return "", fmt.Errorf("find the folder of module %v: %w", module, err)
	}
	return strings.TrimSpace(string(out)), nil
}
