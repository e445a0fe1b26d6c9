package front

import (
	"context"
	"errors"
	"io"
	"net/http"
)

// Serve serves one client on stdio.
func Serve(ctx context.Context, b Backend, in io.Reader, out io.Writer) error { return errors.ErrUnsupported }

// Handler serves streamable HTTP.
func Handler(b Backend, tokens map[string]string) http.Handler { return http.NotFoundHandler() }
