package manual

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"testing"

	mcpgo "github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/belay/belay/mcp"
	"github.com/belay/belay/session"
)

func Example_mcpClient() {
	ctx := context.Background()
	defer installBuildServer()()

	client := must(mcp.Connect(ctx, mcp.Server{Command: []string{"build-server", "--fast"}}))
	defer client.Close(ctx)
	result := must(client.Call(ctx, "build", json.RawMessage(`{"target":"all"}`), mcp.CallOptions{
		Progress: func(taskID string, p session.Progress) { log.Println(taskID, p.State, p.Message) },
	}))
	fmt.Println(session.TextOf(result.Content))
	// Output: built all
}

// installBuildServer puts a copy of the test binary on PATH, as build-server.
func installBuildServer() (remove func()) {
	dir, self, path := must(os.MkdirTemp("", "belay-manual-")), must(os.Executable()), os.Getenv("PATH")
	check(os.WriteFile(filepath.Join(dir, "build-server"+executableSuffix()), must(os.ReadFile(self)), 0o700))
	check(os.Setenv("PATH", dir+string(os.PathListSeparator)+path))
	return func() {
		check(os.Setenv("PATH", path))
		check(os.RemoveAll(dir))
	}
}

func executableSuffix() string {
	if runtime.GOOS == "windows" {
		return ".exe"
	}
	return ""
}

// TestMain is build-server when it is run with that one's flag.
func TestMain(m *testing.M) {
	if !slices.Contains(os.Args, "--fast") {
		m.Run()
		return
	}
	builds := server.NewMCPServer("builds", "1.0.0")
	builds.AddTool(mcpgo.NewTool("build"), func(_ context.Context, r mcpgo.CallToolRequest) (*mcpgo.CallToolResult, error) {
		return mcpgo.NewToolResultText("built " + r.GetString("target", "")), nil
	})
	_ = server.ServeStdio(builds) // it ends with its client
}

func must[T any](v T, err error) T {
	check(err)
	return v
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}
