package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/internal/mcp/dial"
	"github.com/belay/belay/internal/ui/view"
)

func mcpLogCommand() *cobra.Command {
	return &cobra.Command{
		Use: "log NAME", Short: "Show a server's stderr and log messages", Args: cobra.ExactArgs(1),
		Example:           "  belay mcp log builds\n  belay mcp log builds | tail",
		ValidArgsFunction: oneArg(completeServers),
		RunE:              func(_ *cobra.Command, args []string) error { return showServerLog(args[0]) },
	}
}

// showServerLog also serves a server that only an editor names, and one whose settings are broken.
func showServerLog(name string) error {
	dirs, err := config.DefaultDirs()
	if err != nil {
		return err
	}
	_, settings, settingsErr := loadSettingsHere() // which also makes their secrets known
	text, err := dial.ReadLog(dirs.State, name)
	_, named := settings.MCPServers[name]
	switch {
	case err != nil:
		return err
	case text != "":
		_, err = fmt.Print(text)
		return err
	case settingsErr != nil:
		return settingsErr
	case !named:
		return usageError{fmt.Errorf("there is no MCP server %q, and no log of one; `belay mcp list` names them", name)}
	}
	fmt.Fprintf(os.Stderr, "%[1]s has logged nothing. `belay mcp test %[1]s` connects to it.\n", view.Line(name))
	return nil
}
