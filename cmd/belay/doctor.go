package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/internal/engine"
	"github.com/belay/belay/internal/host"
	jobstore "github.com/belay/belay/internal/job/store"
	"github.com/belay/belay/internal/journal/store"
	"github.com/belay/belay/internal/model"
	"github.com/belay/belay/internal/paths"
	"github.com/belay/belay/internal/process/loginpath"
	"github.com/belay/belay/internal/sandbox/confine"
	"github.com/belay/belay/internal/ui/view"
)

func doctorCommand() *cobra.Command {
	return &cobra.Command{
		Use: "doctor", Short: "Check the settings, keys, servers, sandbox and store", Args: cobra.NoArgs,
		Long: "Check the settings, keys, servers, sandbox and store, and say how to mend what is wrong.\n" +
			"It lists the instructions, rules and hooks that are in use here, and what belay cannot honour of other agents' files.\n" +
			"It starts your MCP servers, and asks no model anything. The exit code is 1 if a check fails.",
		Example: "  cd my-project && belay doctor",
		RunE: withRegistry(func(cmd *cobra.Command, registry *engine.Registry, _ []string) error {
			dirs, err := config.DefaultDirs()
			if err != nil {
				return err
			}
			fmt.Printf("belay %s on %s/%s\n", config.BelayVersion(), runtime.GOOS, runtime.GOARCH)
			d := doctor{dirs: dirs}
			if d.dir, err = os.Getwd(); err != nil {
				return err
			}
			if settings, ok := d.settings(); ok {
				d.model(cmd.Context(), registry, settings)
				settings = d.project(cmd.Context(), settings)
				d.programs(settings)
				d.servers(cmd.Context(), settings)
			}
			d.sandbox()
			d.host(cmd.Context())
			d.store(cmd.Context())
			if d.failed {
				return exitFailed
			}
			return nil
		}),
	}
}

type doctor struct {
	dirs   config.Dirs
	dir    string
	failed bool
}

func report(verdict, subject, text string) {
	const indent = "\n               "
	fmt.Printf("%-4s %-9s %s\n", verdict, subject, strings.ReplaceAll(strings.TrimSpace(view.Clean(text)), "\n", indent))
}

func (d *doctor) fail(subject string, err error, remedy string) {
	d.failed = true
	report("FAIL", subject, err.Error()+"\n"+remedy)
}

func (d *doctor) settings() (config.Settings, bool) {
	settings, err := config.Load(d.dirs)
	_, missing := os.Stat(d.dirs.File())
	switch {
	case err != nil:
		d.fail("settings", err, "Mend the file. Until then, keys and servers cannot be checked.")
	case missing != nil:
		report("ok", "settings", "the defaults; there is no "+d.dirs.File())
	default:
		report("ok", "settings", d.dirs.File())
	}
	return settings, err == nil
}

// programs looks for what hooks and jobs would run, and runs none of it.
func (d *doctor) programs(settings config.Settings) {
	look := func(subject string, find func(name, dir, ownPath string) (string, error), ownPath, dir, program string) {
		if _, err := find(program, dir, ownPath); err != nil {
			d.fail(subject, fmt.Errorf("%s was not found, or cannot be run", program), err.Error())
		}
	}
	for _, h := range settings.Hooks.All() {
		if h.Claude == nil {
			look("hook", loginpath.FindTrusted, "", cmp.Or(h.Dir, d.dir), h.Argv()[0])
		}
	}
	for _, name := range slices.Sorted(maps.Keys(settings.Jobs)) {
		if j := settings.Jobs[name]; !strings.Contains(j.Argv()[0], "{{") {
			look("job", loginpath.Find, j.Env["PATH"], paths.From(d.dir, j.Dir), j.Argv()[0])
		}
	}
}

func (d *doctor) model(ctx context.Context, registry *engine.Registry, settings config.Settings) {
	if err := registry.Ready(ctx); err != nil {
		d.fail("model", err, "`belay login` stores a key, and `belay models` lists what can be used.")
		return
	}
	ref, _ := model.Default(model.Discover(ctx, settings, model.Discoverable(settings, false))) // Ready has checked it
	report("ok", "model", ref+" has the key that it needs; `belay run hello` tries it")
}

func (d *doctor) servers(ctx context.Context, settings config.Settings) {
	slow := time.AfterFunc(3*time.Second, func() { fmt.Fprintln(os.Stderr, "Waiting for MCP servers…") })
	servers, err := probeServers(ctx, d.dirs, settings, nil)
	slow.Stop()
	if err != nil {
		d.fail("servers", err, "")
	} else if len(servers) == 0 {
		report("ok", "servers", "none; `belay mcp add` adds one")
	}
	for _, s := range servers {
		if s.Error != "" {
			d.fail("server", errors.New(s.Name+": "+s.Error), fmt.Sprintf("Mend or disable its entry, and try it with `belay mcp test %s`.", s.Name))
		} else {
			report("ok", "server", fmt.Sprintf("%s: %s, %d tools", s.Name, s.State, len(s.Tools)))
		}
	}
}

func (d *doctor) sandbox() {
	switch support := confine.Proven(); {
	case !support.Files:
		report("warn", "sandbox", fmt.Sprintf("none, so belay asks before each command: %v", support.Missing))
	case support.Masks:
		report("ok", "sandbox", "it has stopped a write, a read and a connection")
	default:
		report("warn", "sandbox", fmt.Sprintf("it confines reads and writes, but commands have no network, and are asked about where there is a .env file.\n"+
			"The full sandbox needs user namespaces: %v\n%s", support.Missing, howToAllowNamespaces()))
	}
}

func (d *doctor) host(ctx context.Context) {
	if risk := host.ShutdownRisk(ctx); risk != "" {
		report("warn", "host", risk)
	} else {
		report("ok", "host", "nothing is known here that would end a turn with its editor or at logout")
	}
}

func (d *doctor) store(ctx context.Context) {
	db, err := store.Open(ctx, d.dirs.State)
	if err == nil {
		err = errors.Join(db.Check(ctx), db.Close())
	}
	if err != nil {
		d.fail("store", err, "belay never overwrites a store that it cannot read. `belay sessions export` saves what can still be read.")
	} else {
		report("ok", "store", d.dirs.State)
	}
	if err := jobstore.CheckSQLite(ctx, d.dirs.State); err != nil {
		d.fail("jobs", err, "")
	}
}
