package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"golang.org/x/term"

	"github.com/belay/belay/internal/protocol/jsonrpc"
)

// await gives up on a read when belay is told to end. Nothing can interrupt the
// read itself, so it ends with the process.
func await(ctx context.Context, read func() ([]byte, error)) (string, error) {
	var (
		data []byte
		err  error
		done = make(chan struct{})
	)
	go func() {
		defer close(done)
		data, err = read()
	}()
	select {
	case <-ctx.Done():
		return "", exitTerminated
	case <-done:
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return "", fmt.Errorf("read stdin: %w", err)
	}
	return string(data), nil
}

func readPrompt(ctx context.Context) (string, error) {
	prompt, err := await(ctx, func() ([]byte, error) { return io.ReadAll(io.LimitReader(os.Stdin, jsonrpc.MaxLine+1)) })
	if len(prompt) > jsonrpc.MaxLine {
		return "", usageError{fmt.Errorf("the prompt is longer than the limit of %d MiB; name a file in it instead", jsonrpc.MaxLine>>20)}
	}
	return prompt, err
}

func readLine(ctx context.Context, stdin *bufio.Reader) (string, error) {
	return await(ctx, func() ([]byte, error) { return stdin.ReadBytes('\n') })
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
	return await(ctx, func() ([]byte, error) { return term.ReadPassword(fd) })
}
