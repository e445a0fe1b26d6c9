package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/term"

	"github.com/belay/belay/internal/lifetime"
	"github.com/belay/belay/internal/protocol/jsonrpc"
)

// readUnlessTerminated returns early when belay gets SIGTERM or SIGHUP. Nothing can interrupt the
// read itself, so its goroutine ends with the process.
func readUnlessTerminated(ctx context.Context, read func() ([]byte, error)) (string, error) {
	data, err := lifetime.Await(ctx, read)
	if ctx.Err() != nil {
		return "", exitTerminated
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return "", fmt.Errorf("read stdin: %w", err)
	}
	return string(data), nil
}

// promptOf joins run's arguments, of which a last - stands for stdin.
func promptOf(ctx context.Context, args []string) (string, error) {
	last := len(args) - 1
	if args[last] != "-" {
		return strings.Join(args, " "), nil
	}
	input, err := readPrompt(ctx)
	if last == 0 || err != nil {
		return input, err
	}
	return strings.TrimSuffix(strings.Join(args[:last], " ")+"\n\n"+input, "\n\n"), nil
}

// hintAtUnreadInput warns of piped input that was not used. It must not read that: in a shell's
// loop, the input belongs to the next command.
func hintAtUnreadInput() {
	if hasUnreadInput(os.Stdin) {
		fmt.Fprintln(os.Stderr, "belay: the input on stdin was not read; to add it to the prompt, end the command with -")
	}
}

func hasUnreadInput(f *os.File) bool {
	info, err := f.Stat()
	if err != nil {
		return false
	}
	if info.Mode().IsRegular() {
		at, err := f.Seek(0, io.SeekCurrent)
		return err == nil && at < info.Size()
	}
	return info.Mode()&(os.ModeNamedPipe|os.ModeSocket) != 0 && pipeHasData(f)
}

func readPrompt(ctx context.Context) (string, error) {
	prompt, err := readUnlessTerminated(ctx, func() ([]byte, error) { return io.ReadAll(io.LimitReader(os.Stdin, jsonrpc.MaxLine+1)) })
	if len(prompt) > jsonrpc.MaxLine {
		return "", usageError{fmt.Errorf("the prompt is longer than the limit of %d MiB; name a file in it instead", jsonrpc.MaxLine>>20)}
	}
	return prompt, err
}

func readLine(ctx context.Context, stdin *bufio.Reader) (string, error) {
	return readUnlessTerminated(ctx, func() ([]byte, error) { return stdin.ReadBytes('\n') })
}

// readSecret is readLine, but on a terminal it asks and shows no answer.
func readSecret(ctx context.Context, stdin *bufio.Reader, question string) (string, error) {
	fd := int(os.Stdin.Fd())
	state, err := term.GetState(fd)
	if err != nil {
		return readLine(ctx, stdin)
	}
	defer func() { _ = term.Restore(fd, state) }() // a read that was given up leaves the echo off
	fmt.Fprint(os.Stderr, question)
	defer fmt.Fprintln(os.Stderr)
	return readUnlessTerminated(ctx, func() ([]byte, error) { return term.ReadPassword(fd) })
}
