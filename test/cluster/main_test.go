//go:build cluster && unix

// Package cluster tests job servers, each a process with a state folder of its own, on a
// real PostgreSQL. Run it with `make cluster-test`, and its benchmarks with `make cluster-bench`.
package cluster

import (
	"context"
	"fmt"
	"os"
	"testing"

	"github.com/belay/belay/internal/testkit"
	"github.com/belay/belay/internal/testkit/conformance"
	"github.com/belay/belay/jobs"
)

// withFunctions makes the test binary a server. Only a function can ask a question while
// it runs, and `belay jobs serve` has none.
const withFunctions = "serve-functions"

func TestMain(m *testing.M) {
	if len(os.Args) != 3 || os.Args[1] != withFunctions {
		testkit.Main(m)
	}
	fmt.Fprintln(os.Stderr, serveFunctions(context.Background(), os.Args[2]))
	os.Exit(1)
}

func serveFunctions(ctx context.Context, file string) error {
	server, err := jobs.Open(ctx, jobs.Options{File: file, Jobs: conformance.Jobs()})
	if err != nil {
		return err
	}
	l, err := server.Listen(ctx, "127.0.0.1:0")
	if err != nil {
		return err
	}
	fmt.Fprintf(os.Stderr, "serving jobs at http://%s/mcp\n", l.Addr())
	return server.ServeListener(ctx, l)
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func until(t testing.TB, what string, holds func() bool) {
	t.Helper()
	must(t, testkit.Until(what, holds))
}
