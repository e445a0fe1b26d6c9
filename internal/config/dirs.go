package config

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"runtime"

	"github.com/belay/belay/internal/config/secrets"
	"github.com/belay/belay/internal/paths"
)

// Dirs are the folders that hold belay's settings and its sessions.
type Dirs struct{ Config, State string }

// File returns the path of the settings file.
func (d Dirs) File() string { return filepath.Join(d.Config, "config.yaml") }

func (d Dirs) catalogue() string { return filepath.Join(d.State, "catalogue") }

// DefaultDirs returns $BELAY_HOME for both folders, or else those of XDG.
func DefaultDirs() (Dirs, error) {
	if home := os.Getenv("BELAY_HOME"); home != "" {
		home, err := filepath.Abs(paths.Home(home))
		if err != nil {
			return Dirs{}, fmt.Errorf("resolve BELAY_HOME: %w", err)
		}
		return Dirs{Config: home, State: home}, nil
	}
	config, configErr := baseDir("XDG_CONFIG_HOME", "APPDATA", ".config")
	state, stateErr := baseDir("XDG_STATE_HOME", "LOCALAPPDATA", ".local/state")
	if err := cmp.Or(configErr, stateErr); err != nil {
		return Dirs{}, fmt.Errorf("find a folder for belay's files: %w; set BELAY_HOME", err)
	}
	return Dirs{Config: filepath.Join(config, "belay"), State: filepath.Join(state, "belay")}, nil
}

func baseDir(xdg, windows, underHome string) (string, error) {
	// A relative path would move with each project that the editor opens.
	if dir := os.Getenv(xdg); filepath.IsAbs(dir) {
		return dir, nil
	}
	if dir := os.Getenv(windows); runtime.GOOS == "windows" && dir != "" {
		return dir, nil
	}
	home, err := os.UserHomeDir()
	return filepath.Join(home, underHome), err
}

// HomeDirs returns home for both folders, or [DefaultDirs] if it is empty.
func HomeDirs(home string) (Dirs, error) {
	if home == "" {
		return DefaultDirs()
	}
	home, err := filepath.Abs(home)
	return Dirs{Config: home, State: home}, err
}

// Secrets returns the store of keys and tokens. With a custom home, they are kept in that folder and not
// in the user's keyring.
func (d Dirs) Secrets() secrets.Store {
	return secrets.Store{Dir: filepath.Join(d.State, "secrets"), FilesOnly: d.Config == d.State}
}
