package fault

import (
	"encoding/json"
	"errors"
	"fmt"
)

// ErrNewer is the kind of the errors of [CheckVersion].
var ErrNewer = errors.New("written by a newer belay")

// CheckVersion fails if a JSON object from the file at path has a "version" above known.
// It reads no other field, since a newer belay may have changed any of them.
func CheckVersion(path string, object []byte, known int) error {
	var header struct {
		Version int `json:"version"`
	}
	if json.Unmarshal(object, &header) == nil && header.Version > known {
		return Of(ErrNewer, fmt.Errorf("a newer belay wrote %s (version %d; this one reads up to %d): upgrade belay", path, header.Version, known))
	}
	return nil
}
