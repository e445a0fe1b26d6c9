//go:build !linux && !darwin

package proc

// The process table is not read here, so a group can be ended only while its leader runs.

func now() instant { return 0 }

func systemID() string { return "" }

func processes() table { return nil }

func lookUp(int) (process, bool) { return process{}, false }
