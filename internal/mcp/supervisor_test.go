package mcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/belay/belay/internal/lifetime"
	"github.com/belay/belay/internal/mcp/dial"
	"github.com/belay/belay/internal/protocol/jsonrpc"
)

// failing returns a supervisor whose every attempt fails after a second.
func failing(t *testing.T) (s *supervisor, tries *[]int, warnings *[]string) {
	work := lifetime.NewGroup(context.Background())
	t.Cleanup(work.Stop)
	tries, warnings = new([]int), new([]string)
	return newSupervisor(work, supervisorOptions{
		Warn: func(text string) { *warnings = append(*warnings, text) },
		Open: func(ctx context.Context, n int) (*dial.Conn, error) {
			*tries = append(*tries, n)
			lifetime.Sleep(ctx, time.Second)
			return nil, cmp.Or(ctx.Err(), errors.New("it is down"))
		},
	}), tries, warnings
}

func TestAnAttemptIsSharedAndOutlivesACaller(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, tries, warnings := failing(t)
		hasty, cancel := context.WithTimeout(t.Context(), time.Millisecond)
		defer cancel()
		if _, err := s.Connect(hasty); !errors.Is(err, context.DeadlineExceeded) || !s.State().Connecting {
			t.Fatalf("got %v in %+v", err, s.State())
		}
		for range 2 {
			if _, err := s.Connect(t.Context()); fmt.Sprint(err) != "it is down" {
				t.Fatal(err)
			}
		}
		if !slices.Equal(*tries, []int{firstTries, 1}) || len(*warnings) != 1 {
			t.Errorf("got the tries %v and the warnings %q", *tries, *warnings)
		}
	})
}

func TestStopAbortsAnAttemptWithoutAWarning(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, _, warnings := failing(t)
		s.Start()
		s.Stop()
		synctest.Wait()
		if _, err := s.Connect(t.Context()); !errors.Is(err, dial.ErrClosed) || s.State().Connecting || len(*warnings) > 0 {
			t.Errorf("got %v in %+v, and %q", err, s.State(), *warnings)
		}
	})
}

func TestOnlyTransportFailuresOpenTheBreaker(t *testing.T) {
	for outcome, opens := range map[error]bool{
		io.EOF: true, context.Canceled: false, dial.Permanent(io.EOF): false, jsonrpc.Errorf(jsonrpc.InvalidParams, "no"): false,
	} {
		s, _, _ := failing(t)
		for range breakerFailures {
			done, err := s.Admit()
			if err != nil {
				t.Fatal(err)
			}
			done(outcome)
		}
		if _, err := s.Admit(); (err != nil) != opens {
			t.Errorf("after %v: got %v", outcome, err)
		}
	}
}
