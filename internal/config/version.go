package config

import (
	"runtime/debug"
	"sync"
)

// release is set by the linker in release builds.
var release string

// BelayVersion returns the release, else the module's version, else "devel".
var BelayVersion = sync.OnceValue(func() string {
	if release != "" {
		return release
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "devel"
})
