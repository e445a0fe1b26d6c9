package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/internal/engine"
	"github.com/belay/belay/internal/login"
	"github.com/belay/belay/internal/model"
	"github.com/belay/belay/internal/ui/view"
)

type loginFlags struct{ background, newAccount, browser bool }

func loginCommand() *cobra.Command {
	var f loginFlags
	cmd := &cobra.Command{
		Use: "login [PROVIDER]", Short: "Store a provider's API key, or log in with a browser", Args: cobra.MaximumNArgs(1),
		Long: `Store a provider's API key in the system's keyring, or else in a private file. The key is read from stdin.
For chatgpt, and at a terminal for openrouter, log in with a browser. $BROWSER is the command that opens the page.
If the browser is on another machine, paste the address that it ends at.`,
		Example: `  belay login
  belay login chatgpt
  pass show openai | belay login openai`,
		ValidArgsFunction: oneArg(completeProviders),
		RunE: func(cmd *cobra.Command, args []string) error {
			run := loginRun{loginFlags: f, isBackgroundGiven: cmd.Flags().Changed("background"), input: newLineReader()}
			return untilInterrupted(cmd.Context(), func(ctx context.Context) error { return run.pauseAfter(ctx, run.login(ctx, args)) })
		},
	}
	cmd.Flags().BoolVar(&f.background, "background", false, "for chatgpt: consent to the plan's use while no one watches, in place of the question")
	cmd.Flags().BoolVar(&f.newAccount, "new-account", false, "for chatgpt: use another account or workspace than last time")
	cmd.Flags().BoolVar(&f.browser, "browser", false, "for openrouter: use the browser although stdin is no terminal")
	return cmd
}

// A loginRun is one run of `belay login`.
type loginRun struct {
	loginFlags
	isBackgroundGiven bool
	input             *lineReader
}

func (r loginRun) login(ctx context.Context, args []string) error {
	_, settings, err := loadSettings()
	if err != nil {
		return err
	}
	names := model.Names(settings)
	if len(args) == 0 {
		name, err := askProvider(ctx, r.input.stdin, names)
		if err != nil {
			return err
		}
		args = []string{name}
	}
	name, key := args[0], ""
	if !slices.Contains(names, name) && slices.Contains(names, strings.ToLower(name)) {
		name = strings.ToLower(name)
	}
	switch {
	case !slices.Contains(names, name):
		return usageError{fmt.Errorf("there is no provider %q; use one of %s", name, strings.Join(names, ", "))}
	case model.IsPlan(settings, name):
		return r.loginToPlan(ctx, settings)
	case r.isBackgroundGiven || r.newAccount:
		return usageError{errors.New("--background and --new-account are only for a ChatGPT plan")}
	case name == config.OpenRouter && (r.browser || stdinIsTerminal()):
		key, err = r.keyFromOpenRouter(ctx, settings.Providers[name].BaseURL)
	case r.browser:
		return usageError{fmt.Errorf("%s has no login with a browser; only chatgpt and openrouter do", name)}
	default:
		key, err = readSecret(ctx, r.input.stdin, "API key for "+name+" (not shown): ")
	}
	if err != nil {
		return err
	}
	words := strings.Fields(key)
	if len(words) != 1 {
		return usageError{errors.New("a key is one word; nothing was stored")}
	}
	if err := settings.Secrets.Set(ctx, model.KeyName(name), words[0]); err != nil {
		return err
	}
	fmt.Printf("The key for %s is in %s.\n", name, settings.Secrets.Where(model.KeyName(name)))
	return nil
}

var errKeyPasted = errors.New("the user has a key already")

// keyFromOpenRouter gets a key in the browser, unless the user pastes one that they have.
func (r loginRun) keyFromOpenRouter(ctx context.Context, baseURL string) (string, error) {
	var made, pasted string
	paste := func(ctx context.Context) (line string, err error) {
		if !stdinIsTerminal() {
			return r.input.next(ctx)
		}
		line, err = readSecret(ctx, r.input.stdin, "That address, or an API key that you have already (not shown): ")
		if err != nil || !strings.HasPrefix(strings.TrimSpace(line), "sk-or-") { // a stray word must not replace a good key
			return line, err
		}
		pasted = line
		return "", errKeyPasted
	}
	err := inBrowser(ctx, paste, func(ctx context.Context, user login.User) (err error) {
		made, err = login.OpenRouter(ctx, user, baseURL)
		return err
	})
	if errors.Is(err, errKeyPasted) {
		return pasted, nil
	}
	return made, err
}

// pauseAfter keeps a failure on the screen of an editor that would close its terminal.
func (r loginRun) pauseAfter(ctx context.Context, err error) error {
	if err == nil || ctx.Err() != nil || os.Getenv(login.PauseVariable) == "" || !stdinIsTerminal() {
		return err
	}
	fmt.Fprintf(os.Stderr, "belay: %s\nPress Enter to close. ", view.Clean(err.Error()))
	_, _ = r.input.next(ctx) // any input will do
	return exitFailed
}

// askProvider asks again after a typo on a terminal, because an editor closes
// its terminal when belay exits, before an error can be read.
func askProvider(ctx context.Context, in *bufio.Reader, names []string) (string, error) {
	for {
		fmt.Fprintf(os.Stderr, "Provider (%s): ", strings.Join(names, ", "))
		line, err := readLine(ctx, in)
		name := strings.TrimSpace(line)
		if err != nil || name == "" || slices.Contains(names, name) || !stdinIsTerminal() {
			return name, err
		}
		fmt.Fprintf(os.Stderr, "There is no provider %q.\n", name)
	}
}

func logoutCommand() *cobra.Command {
	return &cobra.Command{
		Use: "logout [PROVIDER...]", Short: "Remove these or all stored API keys and logins",
		Example:           "  belay logout openai",
		ValidArgsFunction: eachArg(completeProviders),
		RunE: withRegistry(func(cmd *cobra.Command, registry *engine.Registry, providers []string) error {
			err := registry.Logout(cmd.Context(), providers...)
			if errors.Is(err, login.ErrNotRevoked) {
				fmt.Fprintln(os.Stderr, "belay:", view.Line(err.Error()))
				return nil
			}
			return err
		}),
	}
}
