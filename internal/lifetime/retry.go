package lifetime

import (
	"context"
	"time"

	"github.com/cenkalti/backoff/v5"
)

// Retry calls try at least once, and again after each pause while retryable accepts its
// error. It returns try's last error, or that of ctx if ctx ends first.
func Retry(ctx context.Context, pause time.Duration, retryable func(error) bool, try func() error) error {
	var last error
	_, interrupted := backoff.Retry(ctx, func() (struct{}, error) {
		last = try()
		if last != nil && retryable(last) {
			return struct{}{}, last
		}
		return struct{}{}, nil
	}, backoff.WithBackOff(backoff.NewConstantBackOff(pause)), backoff.WithMaxElapsedTime(0))
	if interrupted != nil {
		return ctx.Err()
	}
	return last
}

// AnyError makes [Retry] try again after every error.
func AnyError(error) bool { return true }
