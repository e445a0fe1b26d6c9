// Package coding owns the tools that work on the project's files.
package coding

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/belay/belay/session"
	"github.com/belay/belay/tool"
)

const maxRead = 50 << 10

type readInput struct {
	Path string `json:"path"`
}

// Read returns the tool that reads a text file. Relative paths start at dir.
func Read(dir string) tool.Tool {
	locate := func(input json.RawMessage) (string, error) {
		var in readInput
		if err := json.Unmarshal(input, &in); err != nil || in.Path == "" {
			return "", errors.New(`read needs a "path" that is a string`)
		}
		if filepath.IsAbs(in.Path) {
			return in.Path, nil
		}
		return filepath.Join(dir, in.Path), nil
	}
	return tool.Tool{
		Name:        "read",
		Description: "Read a text file. The path is absolute, or relative to the project's folder.",
		Schema:      json.RawMessage(`{"type":"object","properties":{"path":{"type":"string"}},"required":["path"]}`),
		Parallel:    true,
		Display: func(input json.RawMessage) session.Display {
			path, err := locate(input)
			if err != nil {
				return session.Display{Activity: session.Reading}
			}
			return session.Display{Title: "Read " + path, Activity: session.Reading, Locations: []session.Location{{Path: path}}}
		},
		Prepare: func(_ context.Context, input json.RawMessage) (tool.Action, error) {
			path, err := locate(input)
			if err == nil {
				path, err = filepath.EvalSymlinks(path)
			}
			return tool.Action{
				Needs: []tool.Need{{Access: tool.Read, Target: path}},
				Run:   func(context.Context, tool.Call) (tool.Result, error) { return readFile(path) },
			}, err
		},
	}
}

func readFile(path string) (tool.Result, error) {
	// Opening a named pipe or a device could block for ever.
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return tool.Result{}, fmt.Errorf("%s is not a regular file", path)
	}
	f, err := os.Open(path)
	if err != nil {
		return tool.Result{}, err
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, maxRead+1))
	switch {
	case err != nil:
		return tool.Result{}, err
	case bytes.IndexByte(data, 0) >= 0:
		return tool.Result{}, fmt.Errorf("%s is a binary file", path)
	case len(data) > maxRead:
		return tool.Text(string(data[:maxRead]) + "\n[The file goes on; these are its first 50 KiB.]"), nil
	}
	return tool.Text(string(data)), nil
}
