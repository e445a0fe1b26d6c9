package main

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/belay/belay/internal/client"
	"github.com/belay/belay/internal/engine"
	"github.com/belay/belay/internal/protocol/extension"
	"github.com/belay/belay/internal/redact"
	"github.com/belay/belay/internal/ui/view"
	"github.com/belay/belay/session"
)

type showFlags struct {
	json   bool
	format string
	// withRequests adds what the session waits for from its user.
	withRequests bool
}

func showCommand() *cobra.Command {
	f := showFlags{format: "markdown", withRequests: true}
	cmd := &cobra.Command{
		Use: "show ID", Short: "Print a session's conversation, what runs and what is asked", Args: cobra.ExactArgs(1),
		Example:           "  belay sessions show ID | less",
		ValidArgsFunction: oneArg(completeSessions),
		RunE:              withRegistry(f.print),
	}
	cmd.Flags().BoolVar(&f.json, "json", false, "print JSON")
	return cmd
}

func exportCommand() *cobra.Command {
	var f showFlags
	cmd := &cobra.Command{
		Use: "export ID", Short: "Print a session as Markdown, or its whole log as JSON", Args: cobra.ExactArgs(1),
		Example:           "  belay sessions export ID > session.md\n  belay sessions export ID --format json > session.json",
		ValidArgsFunction: oneArg(completeSessions),
		RunE:              withRegistry(f.print),
	}
	cmd.Flags().BoolVar(&f.json, "json", false, "print JSON")
	cmd.Flags().StringVar(&f.format, "format", "markdown", "markdown or json")
	completeFlag(cmd, "format", completeWords("markdown", "json"))
	return cmd
}

func (f *showFlags) print(cmd *cobra.Command, registry *engine.Registry, args []string) error {
	ctx := cmd.Context()
	info, err := findSession(ctx, registry, args[0])
	if err != nil {
		return err
	}
	var requests []extension.Request
	if f.withRequests {
		if requests, err = (client.Client{Registry: registry}).Requests(ctx, info.ID); err != nil && !errors.Is(err, client.ErrNoHost) {
			fmt.Fprintln(cmd.ErrOrStderr(), "belay: the session's open requests are left out:", view.Line(err.Error()))
		}
	}
	records, damage := registry.Export(ctx, info)
	info.Title = redact.Mask(info.Title)
	switch {
	case damage != nil && records == nil:
		return damage
	case f.json || f.format == "json":
		return errors.Join(printSessionJSON(info, records, requests), damage)
	case f.format != "markdown" && f.format != "md":
		return usageError{fmt.Errorf("the formats are markdown and json, not %q", f.format)}
	}
	text := view.Markdown(info, records)
	for _, r := range requests {
		text += "\n" + describeRequest(r)
	}
	fmt.Print(redact.Mask(text)) // a reply is in the log in pieces
	return damage
}

func printSessionJSON(info session.Info, records []session.Record, requests []extension.Request) error {
	shown := struct {
		session.Info
		Log      []session.Record `json:"log"`
		Requests json.RawMessage  `json:"requests,omitempty"`
	}{Info: info, Log: records}
	if len(requests) > 0 {
		data, err := json.Marshal(requests)
		if err != nil {
			return err
		}
		shown.Requests = redact.MaskJSON(data)
	}
	return printJSON(shown)
}

// describeRequest returns a request as Markdown, with the command that answers it.
func describeRequest(r extension.Request) string {
	asked, answers := view.Clean(r.Title), "yes|no"
	switch {
	case r.Question != nil:
		asked, answers = view.Question(*r.Question), "ANSWER|no"
	case r.Permit != nil && r.Permit.Grants != nil:
		asked, answers = view.Permission(r.Permit.Request())+"\nAlways would allow: "+view.Grants(r.Permit.Grants), "yes|always|no|TEXT"
	case r.Permit != nil:
		asked, answers = view.Permission(r.Permit.Request()), "yes|no|TEXT"
	}
	return fmt.Sprintf("## Waiting for you\n\n%s\n\nTo answer: belay sessions answer %s %s\n", view.Fence(asked), view.Line(r.ID), answers)
}
