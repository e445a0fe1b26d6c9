//go:build !linux && !darwin

package checkpoint

// birthTime is zero, since it is not known here.
func birthTime(string) int64 { return 0 }
