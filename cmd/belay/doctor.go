package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"strings"

	"github.com/spf13/cobra"

	"github.com/belay/belay/agent"
	"github.com/belay/belay/internal/buildinfo"
	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/internal/model"
	"github.com/belay/belay/internal/project"
	"github.com/belay/belay/internal/sandbox"
	"github.com/belay/belay/internal/store"
	"github.com/belay/belay/internal/view"
)

func doctorCommand() *cobra.Command {
	return &cobra.Command{
		Use: "doctor", Short: "Check the settings, keys, servers, sandbox and store", Args: cobra.NoArgs,
		Long: "Check the settings, keys, servers, sandbox and store, and say how to mend what is wrong.\n" +
			"It starts your MCP servers, and asks no model anything. The exit code is 1 if a check fails.",
		RunE: withAgent(func(cmd *cobra.Command, a *agent.Agent, _ []string) error {
			dirs, err := config.DefaultDirs()
			if err != nil {
				return err
			}
			fmt.Printf("belay %s on %s/%s\n", buildinfo.Version(), runtime.GOOS, runtime.GOARCH)
			d := doctor{dirs: dirs}
			if settings, ok := d.settings(); ok {
				d.model(cmd.Context(), a, settings)
				d.servers(cmd.Context(), d.project(settings))
			}
			d.sandbox()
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

// project adds the files of the project in this folder, as a session would.
func (d *doctor) project(settings config.Settings) config.Settings {
	dir, err := os.Getwd()
	if err != nil {
		return settings // the check of the servers reports it
	}
	settings, untrusted, faults := new(config.Layers).Apply(settings, d.dirs, project.Folders(dir))
	for _, f := range untrusted {
		report("warn", "project", f.Path+" is left out until you trust it.\n`belay run /mcp` asks.")
	}
	for _, fault := range faults {
		d.fail("project", fault, "Mend the file.")
	}
	return settings
}

func (d *doctor) model(ctx context.Context, a *agent.Agent, settings config.Settings) {
	if err := a.Ready(ctx); err != nil {
		d.fail("model", err, "`belay login` stores a key, and `belay models` lists what can be used.")
		return
	}
	ref, _ := model.Default(model.Discover(ctx, settings, model.Discoverable(settings, false))) // Ready has seen to it
	report("ok", "model", ref+" has the key that it needs; `belay run hello` tries it")
}

func (d *doctor) servers(ctx context.Context, settings config.Settings) {
	servers, err := probeServers(ctx, d.dirs, settings, nil)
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
	switch support := sandbox.Supported(); {
	case !support.Files:
		report("warn", "sandbox", "none, so auto mode asks before each command.\nIt needs Linux 6.2 or later with Landlock enabled.")
	case !support.TCP:
		report("warn", "sandbox", "it confines files, but not the network.\nThat needs Linux 6.7 or later.")
	default:
		report("ok", "sandbox", "it confines files and TCP")
	}
}

func (d *doctor) store(ctx context.Context) {
	db, err := store.Open(ctx, d.dirs.State)
	if err == nil {
		err = errors.Join(db.Check(ctx), db.Close())
	}
	if err != nil {
		d.fail("store", err, "Check the folder's permissions and free space. belay never overwrites a store that it cannot read.")
	} else {
		report("ok", "store", d.dirs.State)
	}
}
