package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/internal/mcp"
	"github.com/belay/belay/internal/ui/view"
)

func mcpCommand() *cobra.Command {
	var asJSON bool
	list := &cobra.Command{
		Use: "list", Short: "Connect to the settings' servers, and show their state and tools", Args: cobra.NoArgs,
		Example: "  belay mcp list\n  belay mcp list --json",
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, err := showServers(cmd.Context(), nil, asJSON)
			return err
		},
	}
	test := &cobra.Command{
		Use: "test [NAME...]", Short: "Connect to these or all servers, and fail if one does not answer",
		Example:           "  belay mcp test\n  belay mcp test builds reports",
		ValidArgsFunction: eachArg(completeServers),
		RunE: func(cmd *cobra.Command, names []string) error {
			servers, err := showServers(cmd.Context(), names, asJSON)
			if err == nil && slices.ContainsFunc(servers, func(s view.Server) bool { return s.Error != "" }) {
				return exitFailed
			}
			return err
		},
	}
	cmd := &cobra.Command{Use: "mcp", Short: "List, add, remove, test and log in to MCP servers", Args: cobra.NoArgs, RunE: list.RunE}
	cmd.Example = "  belay mcp add builds -- build-server\n  belay mcp test builds\n  belay mcp login reports"
	for _, c := range []*cobra.Command{cmd, list, test} {
		c.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	}
	cmd.AddCommand(list, test, mcpAddCommand(), mcpRemoveCommand(), mcpLogCommand(), mcpLoginCommand(), mcpLogoutCommand())
	return cmd
}

func showServers(ctx context.Context, names []string, asJSON bool) ([]view.Server, error) {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt)
	defer stop()
	dirs, settings, err := loadSettingsHere()
	if err != nil {
		return nil, err
	}
	servers, err := probeServers(ctx, dirs, settings, names)
	switch {
	case err != nil:
	case ctx.Err() != nil:
		err = exitInterrupted
	case asJSON:
		err = printJSON(append([]view.Server{}, servers...))
	case len(servers) == 0:
		fmt.Println("No MCP servers. Add one with `belay mcp add`.")
	default:
		fmt.Print(view.ServerTable(servers))
	}
	return servers, err
}

// probeServers connects to the servers named, or to all for none.
func probeServers(ctx context.Context, dirs config.Dirs, settings config.Settings, names []string) ([]view.Server, error) {
	dir, err := os.Getwd()
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		if _, ok := settings.MCPServers[name]; !ok {
			return nil, usageError{fmt.Errorf("there is no MCP server %q in %s or in the project's trusted files", name, dirs.File())}
		}
	}
	var entries []mcp.Entry
	for name, server := range settings.MCPServers {
		if len(names) == 0 || slices.Contains(names, name) {
			entries = append(entries, mcp.Entry{Server: server.InFolder(dir), MalwareCheck: settings.MalwareCheck})
		}
	}
	set := mcp.NewSet(mcp.Options{Dir: dir, Dirs: dirs, SilentStart: true, Warn: func(text string) {
		fmt.Fprintln(os.Stderr, "belay:", view.Clean(text))
	}})
	defer set.Close(context.WithoutCancel(ctx))
	set.Use(entries)
	set.Probe(ctx)
	return set.Status(), nil
}

func mcpAddCommand() *cobra.Command {
	var (
		entry        config.NewServer
		env, headers []string
	)
	cmd := &cobra.Command{
		Use:   "add NAME (URL | -- COMMAND [ARG...])",
		Short: "Add a server to the settings",
		Example: `  belay mcp add builds --env CI=1 -- build-server --fast
  belay mcp add reports https://example.com/mcp --header 'Authorization: Bearer ${TOKEN}'`,
		Args:              cobra.MinimumNArgs(2),
		ValidArgsFunction: completeFiles, // for the command
		RunE: func(_ *cobra.Command, args []string) error {
			if len(args) == 2 && strings.Contains(args[1], "://") {
				entry.URL = args[1]
			} else {
				entry.Command = args[1:]
			}
			var envErr, headerErr error
			entry.Env, envErr = pairs(env, "=")
			entry.Headers, headerErr = pairs(headers, ":")
			dirs, err := config.DefaultDirs()
			if err = errors.Join(err, envErr, headerErr); err == nil {
				err = config.AddServer(dirs, args[0], entry)
			}
			if err != nil {
				return usageError{err}
			}
			fmt.Printf("Added %[1]s to %s. Try it with `belay mcp test %[1]s`.\n", view.Line(args[0]), dirs.File())
			return nil
		},
	}
	cmd.Flags().StringArrayVarP(&env, "env", "e", nil, "set `NAME=VALUE` for the command")
	cmd.Flags().StringArrayVarP(&headers, "header", "H", nil, "send `'Name: value'` with each request")
	cmd.Flags().StringVar(&entry.Type, "type", "", "sse, for a server on the old HTTP transport")
	completeFlag(cmd, "type", completeWords("sse"))
	return cmd
}

func mcpRemoveCommand() *cobra.Command {
	return &cobra.Command{
		Use: "remove NAME", Short: "Remove a server from the settings", Args: cobra.ExactArgs(1),
		Example:           "  belay mcp remove builds",
		ValidArgsFunction: oneArg(completeServers),
		RunE: func(_ *cobra.Command, args []string) error {
			dirs, err := config.DefaultDirs()
			if err == nil {
				err = config.RemoveServer(dirs, args[0])
			}
			if err != nil {
				return usageError{err}
			}
			fmt.Printf("Removed %s from %s.\n", view.Line(args[0]), dirs.File())
			return nil
		},
	}
}

func pairs(list []string, separator string) (map[string]string, error) {
	values := map[string]string{}
	for i, pair := range list {
		name, value, ok := strings.Cut(pair, separator)
		if !ok {
			return nil, fmt.Errorf("value %d has no %q between its name and its value", i+1, separator)
		}
		values[strings.TrimSpace(name)] = strings.TrimSpace(value)
	}
	return values, nil
}
