// Demoserver is the MCP server of `make demo`. Its one tool counts primes, as a
// task that reports its progress.
package main

import (
	"context"
	"fmt"
	"log"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
)

func main() {
	s := server.NewMCPServer("demo", "1", server.WithTaskCapabilities(true, true, true))
	s.AddTool(mcp.NewTool("count_primes",
		mcp.WithDescription("Count the primes below a number, by trial division."),
		mcp.WithNumber("below", mcp.Required()),
		mcp.WithReadOnlyHintAnnotation(true),
		mcp.WithTaskSupport(mcp.TaskSupportRequired),
	), countPrimes)
	if err := server.ServeStdio(s); err != nil {
		log.Fatal(err)
	}
}

func countPrimes(ctx context.Context, call mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	below, err := call.RequireInt("below")
	if err != nil {
		return nil, err
	}
	primes, stride := 0, max(below/10, 1)
	for n := range below {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if isPrime(n) {
			primes++
		}
		if n%stride == 0 && call.Params.Meta != nil && call.Params.Meta.ProgressToken != nil {
			// A lost report is no reason to stop counting.
			_ = server.ServerFromContext(ctx).SendNotificationToClient(ctx, "notifications/progress", map[string]any{
				"progressToken": call.Params.Meta.ProgressToken,
				"progress":      n,
				"total":         below,
				"message":       fmt.Sprintf("%d primes so far", primes),
			})
		}
	}
	return mcp.NewToolResultText(fmt.Sprintf("There are %d primes below %d.", primes, below)), nil
}

func isPrime(n int) bool {
	for d := 2; d*d <= n; d++ {
		if n%d == 0 {
			return false
		}
	}
	return n >= 2
}
