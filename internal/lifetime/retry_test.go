package lifetime

import (
	"context"
	"errors"
	"io"
	"testing"
	"testing/synctest"
	"time"
)

func TestRetryEndsOnlyWithAFinalErrorOrItsContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start, final := time.Now(), errors.New("final")
		err := Retry(t.Context(), time.Minute, func(err error) bool { return errors.Is(err, io.EOF) }, func() error {
			if time.Since(start) < 24*time.Hour {
				return io.EOF
			}
			return final
		})
		if !errors.Is(err, final) {
			t.Errorf("after a day of failures: %v", err)
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		if err := Retry(ctx, time.Minute, AnyError, func() error { return io.EOF }); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("after its context: %v", err)
		}
	})
}
