package mcp

import (
	"context"
	"encoding/json"
	"net/url"
	"path/filepath"
	"strings"

	mcpgo "github.com/mark3labs/mcp-go/mcp"

	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/internal/mcp/dial"
)

// Options are what the servers need from the session that uses them.
type Options struct {
	// Dir is the session's folder, where stdio servers run. MoreDirs, if set,
	// returns its other roots.
	Dir      string
	MoreDirs func() []string
	Dirs     config.Dirs
	// Changed, if set, is called when the tools or prompts may have changed.
	Changed func()
	// Sample, if set, gets the user's consent and asks the model.
	Sample func(context.Context, Sample) (Sampled, error)
	// Warn tells the user. It may block, and is not called on a read loop.
	Warn func(text string)
	// SilentStart keeps a server's failure to start from Warn, for a caller that shows [Set.Status].
	SilentStart bool
	// Timing returns the current settings for tasks.
	Timing func() config.Tasks
	// LeaveResults is set for a viewer of another session's tasks. It leaves their results and HTTP
	// sessions on the server, for that session to fetch.
	LeaveResults bool
}

func (o Options) changed() {
	if o.Changed != nil {
		o.Changed()
	}
}

func (o Options) roots() (json.RawMessage, error) {
	result := mcpgo.ListRootsResult{Roots: []mcpgo.Root{}}
	var dirs []string
	if o.Dir != "" {
		dirs = append(dirs, o.Dir)
	}
	if more := o.MoreDirs; more != nil {
		dirs = append(dirs, more()...)
	}
	for _, dir := range dirs {
		uri := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(dir), "/")}
		result.Roots = append(result.Roots, mcpgo.Root{URI: uri.String(), Name: filepath.Base(dir)})
	}
	return json.Marshal(result)
}

// An Entry is a server's settings, and where they came from.
type Entry = dial.Entry
