package proc

import (
	"io"
	"maps"
	"slices"
)

// RecordedMembers returns the IDs of a group's living processes, from what [StartRecorded] wrote.
// It finds them only on Linux.
func RecordedMembers(record io.Reader) []int {
	id, ok := readIdentity(record)
	if !ok {
		return nil
	}
	return slices.Collect(maps.Keys(id.members()))
}
