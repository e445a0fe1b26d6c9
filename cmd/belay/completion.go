package main

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/internal/journal/store"
	"github.com/belay/belay/internal/model"
	"github.com/belay/belay/internal/ui/view"
	"github.com/belay/belay/session"
)

// Completions run at a key press, so they read only the settings and the store.
// Where those fail, there is nothing to offer.

// addCompletion adds cobra's command, which would let a mistyped shell succeed.
func addCompletion(root *cobra.Command) {
	root.CompletionOptions.SetDefaultShellCompDirective(cobra.ShellCompDirectiveNoFileComp)
	root.InitDefaultCompletionCmd()
	cmd, _, _ := root.Find([]string{"completion"})
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
	examples := map[string]string{
		"bash":       "  source <(belay completion bash)",
		"zsh":        "  source <(belay completion zsh)",
		"fish":       "  belay completion fish | source",
		"powershell": "  belay completion powershell | Out-String | Invoke-Expression",
	}
	cmd.Example = examples["bash"]
	for _, shell := range cmd.Commands() {
		shell.Example = examples[shell.Name()]
	}
}

func completeFlag(cmd *cobra.Command, name string, complete cobra.CompletionFunc) {
	_ = cmd.RegisterFlagCompletionFunc(name, complete) // it fails only for a flag that is not there
}

var completeFiles = cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault)

func completeWords(words ...string) cobra.CompletionFunc {
	return func(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
		return startingWith(typed, words), cobra.ShellCompDirectiveNoFileComp
	}
}

func startingWith(typed string, choices []string) []string {
	return slices.DeleteFunc(slices.Clone(choices), func(choice string) bool { return !strings.HasPrefix(choice, typed) })
}

// oneArg completes the only argument of a command.
func oneArg(complete cobra.CompletionFunc) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		if len(args) > 0 {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return complete(cmd, args, typed)
	}
}

// eachArg completes a list of arguments, without those that it has.
func eachArg(complete cobra.CompletionFunc) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		choices, directive := complete(cmd, args, typed)
		return slices.DeleteFunc(choices, func(choice string) bool {
			name, _, _ := strings.Cut(choice, "\t")
			return slices.Contains(args, name)
		}), directive
	}
}

func fromSettings(list func(config.Settings) []string) cobra.CompletionFunc {
	return func(_ *cobra.Command, _ []string, typed string) (choices []string, _ cobra.ShellCompDirective) {
		if _, settings, err := loadSettingsHere(); err == nil {
			for _, name := range list(settings) {
				choices = append(choices, view.Line(name))
			}
		}
		return startingWith(typed, choices), cobra.ShellCompDirectiveNoFileComp
	}
}

var (
	completeProviders = fromSettings(model.Names)
	completeModels    = fromSettings(func(s config.Settings) (refs []string) {
		for _, c := range model.Choices(s) {
			refs = append(refs, c.Ref)
		}
		return refs
	})
	completeServers     = fromSettings(serverNames)
	completeHTTPServers = fromSettings(func(s config.Settings) []string {
		return slices.DeleteFunc(serverNames(s), func(name string) bool { return s.MCPServers[name].URL == "" })
	})
)

func serverNames(s config.Settings) []string { return slices.Sorted(maps.Keys(s.MCPServers)) }

// fromStore keeps the store's order, which is newest first.
func fromStore(list func(*cobra.Command, *store.Store) []string) cobra.CompletionFunc {
	return func(cmd *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
		if db, err := existingStore(cmd.Context()); err == nil {
			defer db.Close()
			return startingWith(typed, list(cmd, db)), cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
		}
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
}

func existingStore(ctx context.Context) (*store.Store, error) {
	dirs, err := config.DefaultDirs()
	if err != nil {
		return nil, err
	}
	if _, err := os.Stat(filepath.Join(dirs.State, "sessions.db")); err != nil {
		return nil, err
	}
	return store.Open(ctx, dirs.State)
}

// completeSessions offers the newest few pages.
var completeSessions = fromStore(func(cmd *cobra.Command, db *store.Store) (choices []string) {
	const enough = 200
	for cursor, more := "", true; more; more = cursor != "" && len(choices) < enough {
		var page []session.Info
		page, cursor, _ = db.List(cmd.Context(), "", cursor)
		for _, info := range page {
			choices = append(choices, cobra.CompletionWithDesc(info.ID, view.Line(info.Title)))
		}
	}
	return choices
})

// completeTasks offers the running tasks, with ended also the newest of the
// others, and then the words given.
func completeTasks(ended bool, words ...string) cobra.CompletionFunc {
	return fromStore(func(cmd *cobra.Command, db *store.Store) (choices []string) {
		if server, _ := cmd.Flags().GetString("server"); server != "" {
			return nil // only the server knows its tasks
		}
		tasks, _ := db.Tasks(cmd.Context(), "")
		for _, t := range tasks {
			if ended || !t.State.Ended() {
				choices = append(choices, cobra.CompletionWithDesc(t.ID, view.Line(t.Title)))
			}
		}
		return append(choices, words...)
	})
}
