//go:build !unix

package sandbox

import (
	"errors"
	"time"
)

func changeTime(string) (time.Time, error) { return time.Time{}, errors.ErrUnsupported }
