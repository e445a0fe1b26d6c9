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
	"golang.org/x/term"

	"github.com/belay/belay/internal/engine"
	"github.com/belay/belay/internal/model"
)

func loginCommand() *cobra.Command {
	return &cobra.Command{
		Use: "login [PROVIDER]", Short: "Store a provider's API key", Args: cobra.MaximumNArgs(1),
		Long: "Store a provider's API key in the system's keyring, or else in a private file.\nThe key is read from stdin.",
		Example: `  belay login
  pass show openai | belay login openai`,
		ValidArgsFunction: oneArg(completeProviders),
		RunE:              login,
	}
}

func login(cmd *cobra.Command, args []string) error {
	dirs, settings, err := loadSettings()
	if err != nil {
		return err
	}
	in, names := bufio.NewReader(os.Stdin), model.Names(settings)
	if len(args) == 0 {
		name, err := askProvider(cmd.Context(), in, names)
		if err != nil {
			return err
		}
		args = []string{name}
	}
	if !slices.Contains(names, args[0]) {
		return usageError{fmt.Errorf("there is no provider %q; use one of %s", args[0], strings.Join(names, ", "))}
	}
	key, err := readSecret(cmd.Context(), in, "API key for "+args[0]+" (not shown): ")
	if err != nil {
		return err
	}
	words := strings.Fields(key)
	if len(words) != 1 {
		return usageError{errors.New("a key is one word; nothing was stored")}
	}
	name := model.KeyName(args[0])
	if err := dirs.Secrets().Set(cmd.Context(), name, words[0]); err != nil {
		return err
	}
	fmt.Printf("The key for %s is in %s.\n", args[0], dirs.Secrets().Where(name))
	return nil
}

// askProvider asks again after a typo on a terminal, because an editor closes
// its terminal when belay exits, before an error can be read.
func askProvider(ctx context.Context, in *bufio.Reader, names []string) (string, error) {
	for {
		fmt.Fprintf(os.Stderr, "Provider (%s): ", strings.Join(names, ", "))
		line, err := readLine(ctx, in)
		name := strings.TrimSpace(line)
		if err != nil || name == "" || slices.Contains(names, name) || !term.IsTerminal(int(os.Stdin.Fd())) {
			return name, err
		}
		fmt.Fprintf(os.Stderr, "There is no provider %q.\n", name)
	}
}

func logoutCommand() *cobra.Command {
	return &cobra.Command{
		Use: "logout [PROVIDER...]", Short: "Remove these or all stored API keys",
		Example:           "  belay logout openai",
		ValidArgsFunction: eachArg(completeProviders),
		RunE: withRegistry(func(cmd *cobra.Command, registry *engine.Registry, providers []string) error {
			return registry.Logout(cmd.Context(), providers...)
		}),
	}
}
