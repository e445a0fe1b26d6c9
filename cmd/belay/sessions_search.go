package main

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/belay/belay/internal/engine"
	"github.com/belay/belay/internal/journal/find"
	"github.com/belay/belay/internal/ui/view"
)

type searchFlags struct {
	sessionsFlags
	limit int
}

func searchCommand() *cobra.Command {
	var f searchFlags
	cmd := &cobra.Command{
		Use: "search WORDS...", Short: "Find sessions by what was said in them", Args: cobra.MinimumNArgs(1),
		Long: `Find the sessions that have all the words in your messages, the model's or the title, newest first.
Case and accents do not count, and nothing in the words is syntax.`,
		Example:           "  belay sessions search stale cache\n  belay sessions search --dir . internal/store.go\n  belay sessions search -- --no-verify",
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              withRegistry(f.search),
	}
	f.add(cmd)
	cmd.Flags().IntVar(&f.limit, "limit", 50, "show at most this `number` of sessions")
	completeFlag(cmd, "limit", cobra.NoFileCompletions)
	return cmd
}

func (f *searchFlags) search(cmd *cobra.Command, registry *engine.Registry, words []string) error {
	if f.limit < 1 {
		return usageError{errors.New("--limit must be at least 1")}
	}
	dir, err := f.folder()
	if err != nil {
		return err
	}
	overview, err := registry.Overview(cmd.Context())
	if err != nil {
		return err
	}
	slow := time.AfterFunc(2*time.Second, func() { fmt.Fprintln(os.Stderr, "belay: reading the sessions that are not in the index yet") })
	hits, more, err := overview.Search(cmd.Context(), find.Query{Text: strings.Join(words, " "), Dir: dir, Limit: f.limit})
	slow.Stop()
	if err != nil {
		return err
	}
	if more {
		defer fmt.Fprintf(os.Stderr, "belay: these are the newest %d; add a word, or raise --limit\n", len(hits))
	}
	if f.json {
		return printJSON(hits)
	}
	if len(hits) == 0 {
		fmt.Fprintln(os.Stderr, "belay: no session has all these words; only whole words match")
	}
	for _, hit := range hits {
		fmt.Printf("%s  %s  %s  %s\n    %s\n", hit.ID, hit.Updated.Format(time.DateTime), view.Line(hit.Dir), view.Line(hit.Title), view.Clean(hit.Snippet))
	}
	return nil
}
