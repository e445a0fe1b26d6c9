package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/internal/mcp/dial"
	"github.com/belay/belay/internal/mcp/oauth"
)

func mcpLoginCommand() *cobra.Command {
	return &cobra.Command{
		Use: "login NAME|URL", Short: "Log in to a server in the browser", Args: cobra.ExactArgs(1),
		Long:              "Log in to a server in the browser. Give a URL for a server that only your editor names.\n$BROWSER is the command that opens the page.",
		Example:           "  belay mcp login reports\n  belay mcp login https://example.com/mcp",
		ValidArgsFunction: oneArg(completeHTTPServers),
		RunE: withOAuth(func(ctx context.Context, client oauth.Client) error {
			err := untilInterrupted(ctx, func(ctx context.Context) error {
				if !stdinIsTerminal() { // in a script, the input belongs to the next command
					return inBrowser(ctx, nil, client.Login)
				}
				return inBrowser(ctx, newLineReader().next, client.Login)
			})
			if err != nil {
				return err
			}
			fmt.Println("Logged in. Open sessions connect at their next prompt.")
			return nil
		}),
	}
}

func mcpLogoutCommand() *cobra.Command {
	return &cobra.Command{
		Use: "logout NAME|URL", Short: "Forget a server's tokens", Args: cobra.ExactArgs(1),
		Example:           "  belay mcp logout reports",
		ValidArgsFunction: oneArg(completeHTTPServers),
		RunE:              withOAuth(func(ctx context.Context, client oauth.Client) error { return client.Logout(ctx) }),
	}
}

func withOAuth(run func(context.Context, oauth.Client) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		dirs, settings, err := loadSettingsHere()
		if err != nil {
			return err
		}
		server, named := settings.MCPServers[args[0]]
		if !named && strings.Contains(args[0], "://") {
			server = config.Server{URL: args[0]}
		}
		switch {
		case server.Err != nil:
			return usageError{server.Err}
		case server.URL == "" || server.OAuth.Disabled:
			return usageError{fmt.Errorf("%s has no HTTP server %q that uses OAuth", dirs.File(), args[0])}
		}
		pool, err := dial.NewPool(server)
		if err != nil {
			return err
		}
		defer pool.CloseIdleConnections()
		return run(cmd.Context(), oauth.Client{Server: server, Secrets: dirs.Secrets(), Base: pool})
	}
}
