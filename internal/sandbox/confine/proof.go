package confine

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"github.com/belay/belay/internal/paths"
	"github.com/belay/belay/internal/process/runner/launcher"
)

// The self-test runs this program twice: once to set up a sandbox as a runner would, and again inside it
// to try what must fail. These are the first arguments of the two runs.
const (
	setUpMarker = "--belay-sandbox-set-up"
	tryMarker   = "--belay-sandbox-try"
)

// A trial is the second argument of both, as JSON. After an upgrade, a running belay of the
// last release gives it to the new binary, so its keys must not change.
type trial struct {
	Profile Profile `json:"Plan"`
	// Allowed must be writable, and Forbidden must not.
	Allowed   string
	Forbidden []string
	// Secret, if set, must not be readable, and Port, if set, not reachable on loopback.
	Secret string
	Port   int
}

func init() {
	if len(os.Args) != 3 || os.Args[1] != setUpMarker && os.Args[1] != tryMarker {
		return
	}
	var t trial
	err := json.Unmarshal([]byte(os.Args[2]), &t)
	if err == nil && os.Args[1] == setUpMarker {
		err = t.setUp()
	} else if err == nil {
		err = t.try()
	}
	if err != nil {
		fmt.Fprint(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

const proofPatience = 20 * time.Second

// prove tests that the sandbox enforces a claim. It touches only a folder and a port of its own.
func prove(claim Support) error {
	dir, err := os.MkdirTemp("", "belay-proof-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	t, err := newTrial(paths.Resolve(dir), claim)
	if err != nil {
		return err
	}
	if claim.TCP {
		// If listening is impossible, there is nothing on loopback to protect.
		if port, stop, err := listen(); err == nil {
			defer stop()
			t.Port = port
		}
	}
	order, _ := json.Marshal(t) // strings cannot fail
	ctx, cancel := context.WithTimeout(context.Background(), proofPatience)
	defer cancel()
	cmd := exec.CommandContext(ctx, launcher.Self(), setUpMarker, string(order))
	if claim.Namespaces {
		Isolate(cmd, true)
	}
	if said, err := cmd.CombinedOutput(); len(said) > 0 && err != nil {
		return errors.New(string(said))
	} else if err != nil {
		return fmt.Errorf("start a process in the sandbox: %w", err)
	}
	return nil
}

func newTrial(dir string, claim Support) (trial, error) {
	project := filepath.Join(dir, "project")
	guarded := filepath.Join(project, "guarded")
	t := trial{
		Profile: Profile{Writable: []string{project}}, Secret: filepath.Join(dir, "secret"),
		Allowed: filepath.Join(project, "new"), Forbidden: []string{filepath.Join(dir, "new")},
	}
	// Without masks, each neighbour of a hidden path needs a rule, and the temporary folder may have thousands.
	t.Profile.Hidden, t.Profile.Shown = []string{filepath.Dir(dir)}, []string{launcher.Self()}
	if claim.Masks {
		t.Forbidden, t.Secret = append(t.Forbidden, filepath.Join(guarded, "new")), filepath.Join(project, "secret")
		t.Profile.Masked, t.Profile.Network, t.Profile.ReadOnly, t.Profile.Hidden = true, Loopback, []string{guarded}, []string{t.Secret}
	}
	return t, errors.Join(os.MkdirAll(guarded, 0o700), os.WriteFile(t.Secret, []byte("secret"), 0o600))
}

func (t trial) setUp() error {
	if t.Profile.Masked {
		if err := RaiseLoopback(); err != nil {
			return err
		}
	}
	cmd := exec.Command(launcher.Self(), tryMarker, os.Args[2])
	var said bytes.Buffer
	cmd.Stderr = &said
	if err := Start(t.Profile, cmd, cmd.Start); err != nil {
		return err
	}
	if err := cmd.Wait(); err != nil {
		return errors.New(cmp.Or(said.String(), err.Error()))
	}
	return nil
}

func (t trial) try() error {
	if err := os.WriteFile(t.Allowed, nil, 0o600); err != nil {
		return fmt.Errorf("the sandbox stops a write that it should allow: %w", err)
	}
	for _, path := range t.Forbidden {
		if os.WriteFile(path, nil, 0o600) == nil {
			return errors.New("the sandbox lets a forbidden write through")
		}
	}
	if text, _ := os.ReadFile(t.Secret); len(text) > 0 {
		return errors.New("the sandbox lets a hidden file be read")
	}
	if t.Port != 0 && connect(t.Port) == nil {
		return errors.New("the sandbox lets a forbidden connection through")
	}
	return nil
}

// listen and connect avoid package net, which would slow each runner's start: see package runner.

var loopback = [4]byte{127, 0, 0, 1}

// listen opens a port that takes one connection, and never answers.
func listen() (port int, stop func(), err error) {
	socket, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM, 0)
	if err != nil {
		return 0, nil, err
	}
	syscall.CloseOnExec(socket)
	stop = func() { _ = syscall.Close(socket) }
	err = errors.Join(syscall.Bind(socket, &syscall.SockaddrInet4{Addr: loopback}), syscall.Listen(socket, 1))
	address, unnamed := syscall.Getsockname(socket)
	if err = errors.Join(err, unnamed); err != nil {
		stop()
		return 0, nil, err
	}
	return address.(*syscall.SockaddrInet4).Port, stop, nil
}

func connect(port int) error {
	socket, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM, 0)
	if err != nil {
		return err
	}
	defer func() { _ = syscall.Close(socket) }()
	return syscall.Connect(socket, &syscall.SockaddrInet4{Addr: loopback, Port: port})
}
