//go:build !unix

package search

import (
	"io"
	"os"
)

func open(path string) (io.ReadCloser, error) { return os.Open(path) }
