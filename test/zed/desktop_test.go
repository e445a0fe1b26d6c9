//go:build zed && linux

package zed

import (
	"context"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/belay/belay/internal/testkit"
)

// A desktop is an X server without a monitor, with its keyboard and mouse.
type desktop struct {
	t   *testing.T
	env []string // all of the environment of its programs
	log string   // the file that takes their output
}

const display = ":77"

func newDesktop(t *testing.T, env []string) *desktop {
	requireIsolation(t)
	requirePrograms(t)
	d := &desktop{t: t, log: artifact(t, "desktop.log")}
	d.env = slices.Concat(env, []string{"DISPLAY=" + display, "XDG_RUNTIME_DIR=" + t.TempDir(), "LANG=C.UTF-8"})

	// With Composite, Zed's window stays black. Without a socket file or a lock,
	// the server cannot collide with one outside the network namespace.
	d.start("Xvfb", display, "-screen", "0", "1280x800x24", "-extension", "Composite",
		"-nolisten", "tcp", "-nolisten", "unix", "-nolock", "-noreset")
	d.await("the X server", "xrandr")

	// 1000x750 at 2 Hz. At the usual rate, drawing spinners in software starves Zed.
	d.run("xrandr", "--newmode", "slow", "1.5", "1000", "1000", "1000", "1000", "750", "750", "750", "750")
	d.run("xrandr", "--addmode", "screen", "slow")
	d.run("xrandr", "--output", "screen", "--mode", "slow")

	d.start("openbox")
	d.await("the window manager", "xdotool", "get_num_desktops")
	return d
}

func requireIsolation(t *testing.T) {
	interfaces, err := net.Interfaces()
	must(t, err)
	for _, i := range interfaces {
		// Some kernels put unconfigured tunnel devices in every namespace.
		if i.Flags&net.FlagUp != 0 && i.Flags&net.FlagLoopback == 0 {
			t.Fatalf("Zed could reach the internet through %s; run `make zed`, which leaves only loopback", i.Name)
		}
	}
}

func requirePrograms(t *testing.T) {
	const install = "on Debian: apt-get install xvfb xdotool openbox x11-xserver-utils imagemagick " +
		"mesa-vulkan-drivers libvulkan1 fonts-dejavu-core tesseract-ocr"
	for _, name := range []string{"Xvfb", "xdotool", "openbox", "xrandr", "import", "convert", "tesseract"} {
		if _, err := exec.LookPath(name); err != nil {
			t.Fatalf("%v; %s", err, install)
		}
	}
	if softwareVulkan() == "" {
		t.Fatalf("Mesa's software driver for Vulkan is missing; %s", install)
	}
}

func softwareVulkan() string {
	drivers, _ := filepath.Glob("/usr/share/vulkan/icd.d/lvp_icd*.json") // the pattern is valid
	return strings.Join(drivers, ":")
}

func (d *desktop) command(ctx context.Context, name string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Env = d.env
	return cmd
}

// start runs a program until the test ends. The channel is closed when it exits.
func (d *desktop) start(name string, args ...string) <-chan struct{} {
	log, err := os.OpenFile(d.log, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	must(d.t, err)
	defer log.Close()
	// Not the test's context, which ends before the picture of a failure is taken.
	ctx, kill := context.WithCancel(context.Background())
	cmd := d.command(ctx, name, args...)
	cmd.Stdout, cmd.Stderr = log, log
	d.t.Cleanup(kill)
	must(d.t, cmd.Start())
	exited := make(chan struct{})
	go func() {
		defer close(exited)
		_ = cmd.Wait() // most are killed
	}()
	d.t.Cleanup(func() {
		kill()
		<-exited
	})
	return exited
}

// output runs a short command.
func (d *desktop) output(name string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	out, err := d.command(ctx, name, args...).Output()
	return string(out), err
}

func (d *desktop) run(name string, args ...string) string {
	d.t.Helper()
	out, err := d.output(name, args...)
	if err != nil {
		d.t.Fatalf("%s %q: %v", name, args, err)
	}
	return out
}

// await repeats a command until it succeeds.
func (d *desktop) await(what, name string, args ...string) {
	d.t.Helper()
	must(d.t, testkit.Until(what, func() bool {
		_, err := d.output(name, args...)
		return err == nil
	}))
}

func (d *desktop) press(keys ...string) {
	d.t.Helper()
	d.run("xdotool", append([]string{"key"}, keys...)...)
}

func (d *desktop) typeLine(text string) {
	d.t.Helper()
	d.run("xdotool", "type", "--", text)
	d.press("Return")
}

func (d *desktop) clickAt(x, y int) {
	d.t.Helper()
	d.run("xdotool", "mousemove", strconv.Itoa(x), strconv.Itoa(y), "click", "1")
}
