// Command belay is a coding agent for editors and terminals, in which long work
// never blocks and is never lost.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/belay/belay/agent"
	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/internal/config/environment"
	"github.com/belay/belay/internal/config/project"
	"github.com/belay/belay/internal/engine"
	"github.com/belay/belay/internal/logging"
	"github.com/belay/belay/internal/ui/view"
	"github.com/belay/belay/jobs"
)

// An exitCode is an error that ends the program with that code, and prints nothing.
type exitCode int

const (
	exitFailed      exitCode = 1
	exitUsage       exitCode = 2 // or bad settings
	exitStopped     exitCode = 3 // or stuck
	exitInterrupted exitCode = 130
	exitTerminated  exitCode = 143
)

func (c exitCode) Error() string { return fmt.Sprintf("exit code %d", int(c)) }

// A usageError is one that the user can fix in the command line or the settings.
type usageError struct{ error }

func main() { os.Exit(int(execute())) }

func execute() exitCode {
	// Go would exit on the spot when stdout's reader goes, and leave servers behind.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	endings := []os.Signal{syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		endings = append(endings, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(context.Background(), endings...)
	defer stop()

	var parsed bool
	cmd, err := rootCommand(func() { parsed = true }).ExecuteContextC(ctx)
	if code, ok := errors.AsType[exitCode](err); ok || err == nil {
		return code
	}
	if isReaderGone(err) {
		return 0
	}
	fmt.Fprintln(os.Stderr, "belay:", view.Clean(err.Error()))
	_, misuse := errors.AsType[usageError](err)
	switch {
	case !parsed:
		fmt.Fprintf(os.Stderr, "See '%s --help'.\n", cmd.CommandPath())
		if !cmd.HasParent() || cmd.Name() == "chat" {
			fmt.Fprintln(os.Stderr, "`belay chat [PROMPT]` starts a conversation, `belay chat -c` continues one, and `belay run PROMPT` prints one answer.")
		}
		return exitUsage
	case misuse, errors.Is(err, agent.ErrSettings), errors.Is(err, agent.ErrInvalid), errors.Is(err, agent.ErrNoKey), errors.Is(err, jobs.ErrConfig):
		return exitUsage
	}
	return exitFailed
}

// isReaderGone reports whether all that is wrong is that stdout's reader has had enough, as in `belay sessions | head`.
func isReaderGone(err error) bool {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		return !slices.ContainsFunc(joined.Unwrap(), func(one error) bool { return !isReaderGone(one) })
	}
	const pipeIsClosing = syscall.Errno(232) // Windows' ERROR_NO_DATA
	write, ok := errors.AsType[*fs.PathError](err)
	return ok && write.Path == os.Stdout.Name() && (errors.Is(err, syscall.EPIPE) || errors.Is(err, pipeIsClosing))
}

// rootCommand calls parsed once the command line has proved well formed.
func rootCommand(parsed func()) *cobra.Command {
	var logLevel, logFile string
	root := &cobra.Command{
		Use:           "belay",
		Short:         "A coding agent in which long work never blocks and is never lost",
		Version:       config.BelayVersion(),
		SilenceErrors: true,
		SilenceUsage:  true,
		Example: `  belay login                     # store an API key
  belay login chatgpt             # or use a ChatGPT plan
  belay acp                       # what an editor launches
  belay chat                      # a conversation in the terminal
  belay run --until "make test" "fix the failing test"
  belay tasks watch               # follow background work
  belay doctor                    # if something is wrong`,
		PersistentPreRunE: func(*cobra.Command, []string) error {
			parsed()
			if dir, err := os.Getwd(); err == nil {
				environment.DistrustProjects(dir)
			}
			return startLog(logLevel, logFile)
		},
	}
	root.PersistentFlags().StringVar(&logLevel, "log-level", cmp.Or(os.Getenv("BELAY_LOG_LEVEL"), "warn"), "`level` of the log: error, warn, info, debug, or trace for each message")
	root.PersistentFlags().StringVar(&logFile, "log-file", "", "`path` of the log, in place of belay.log beside the sessions")
	root.AddCommand(acpCommand(), serveCommand(), hostCommand(), runCommand(), chatCommand(), tasksCommand(), jobsCommand(), mcpCommand(), sessionsCommand(), modelsCommand(), loginCommand(), logoutCommand(), doctorCommand())
	completeFlag(root, "log-level", completeWords("error", "warn", "info", "debug", "trace"))
	completeFlag(root, "log-file", completeFiles)
	addCompletion(root)
	root.InitDefaultHelpCmd()
	help, _, _ := root.Find([]string{"help"})
	help.Example = "  belay help tasks watch"
	return root
}

func startLog(level, path string) error {
	if path != "" {
		if err := logging.Check(path); err != nil {
			return usageError{err}
		}
	} else if dirs, err := config.DefaultDirs(); err == nil { // a command that needs them reports that
		path = filepath.Join(dirs.State, "belay.log")
	}
	if err := logging.Start(level, path, os.Stderr); err != nil {
		return usageError{err}
	}
	slog.Info("started", "version", config.BelayVersion(), "os", runtime.GOOS)
	return nil
}

func loadSettings() (config.Dirs, config.Settings, error) {
	dirs, err := config.DefaultDirs()
	if err != nil {
		return dirs, config.Settings{}, err
	}
	settings, err := config.Load(dirs)
	if err != nil {
		return dirs, settings, usageError{err}
	}
	return dirs, settings, nil
}

// loadSettingsHere adds the project's files, as a session in this folder would.
func loadSettingsHere() (config.Dirs, config.Settings, error) {
	dirs, settings, err := loadSettings()
	if err != nil {
		return dirs, settings, err
	}
	dir, err := os.Getwd()
	if err != nil {
		return dirs, settings, err
	}
	settings, untrusted, faults := new(config.Layers).Apply(settings, dirs, project.Folders(dir))
	environment.DistrustWritable(settings, dir)
	for _, f := range untrusted {
		fmt.Fprintf(os.Stderr, "belay: %s until you trust it; `belay run /mcp` asks\n", view.Line(f.WhatIsLeftOut()))
	}
	for _, notice := range settings.Notices {
		fmt.Fprintln(os.Stderr, "belay:", view.Line(notice))
	}
	for _, fault := range faults {
		fmt.Fprintln(os.Stderr, "belay:", view.Line(fault.Error()))
	}
	return dirs, settings, nil
}

func addModeFlag(cmd *cobra.Command) {
	cmd.Flags().String("mode", "", "start in this `mode`: plan, ask, edit, auto or full")
	completeFlag(cmd, "mode", completeWords("plan", "ask", "edit", "auto", "full"))
}

// withRegistry runs a command on the user's agent, and closes that afterwards.
func withRegistry(run func(cmd *cobra.Command, registry *engine.Registry, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		mode, _ := cmd.Flags().GetString("mode") // most commands have none
		registry, err := engine.Open(engine.Options{Mode: mode})
		if err != nil {
			return err
		}
		err = run(cmd, registry, args)
		if closeErr := registry.Close(context.WithoutCancel(cmd.Context())); err == nil {
			err = closeErr
		}
		return err
	}
}
