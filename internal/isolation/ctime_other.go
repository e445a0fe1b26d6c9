//go:build !unix

package isolation

import (
	"errors"
	"time"
)

func changeTime(string) (time.Time, error) { return time.Time{}, errors.ErrUnsupported }
