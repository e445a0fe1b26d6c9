package mcp

import (
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"path/filepath"
	"strings"

	mcpgo "github.com/mark3labs/mcp-go/mcp"

	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/internal/mcp/dial"
)

// A Host is what servers need of the session that uses them.
type Host struct {
	// Dir is the session's folder, where stdio servers run. MoreDirs, if set,
	// returns its other roots.
	Dir      string
	MoreDirs func() []string
	Dirs     config.Dirs
	// Changed, if set, is called when tools or prompts may have.
	Changed func()
	// Sample, if set, gets the user's consent and asks the model.
	Sample func(context.Context, Sample) (Sampled, error)
	// Warn tells the user. It may block, and is not called on a read loop.
	Warn func(text string)
	// Timing returns the current settings for tasks.
	Timing func() config.Tasks
	// Onlooker is set if the tasks belong to a session that will come for their results.
	Onlooker bool
}

func (h Host) changed() {
	if h.Changed != nil {
		h.Changed()
	}
}

func (h Host) roots() (json.RawMessage, error) {
	result := mcpgo.ListRootsResult{Roots: []mcpgo.Root{}}
	var dirs []string
	if h.Dir != "" {
		dirs = append(dirs, h.Dir)
	}
	if more := h.MoreDirs; more != nil {
		dirs = append(dirs, more()...)
	}
	for _, dir := range dirs {
		uri := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(dir), "/")}
		result.Roots = append(result.Roots, mcpgo.Root{URI: uri.String(), Name: filepath.Base(dir)})
	}
	return json.Marshal(result)
}

// An Entry is a server and where it was named.
type Entry = dial.Entry

// A Local is a server inside this process.
type Local = dial.Local

// NewPool returns HTTP connections of their own, which trust what the entry says.
func NewPool(entry config.Server) (*http.Transport, error) { return dial.NewPool(entry) }
