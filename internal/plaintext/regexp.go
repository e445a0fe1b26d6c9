package plaintext

import (
	"regexp"
	"sync"
)

// LazyRegexp returns a function that compiles the expression on its first call.
// Compiling all of belay's expressions up front would slow every launch.
func LazyRegexp(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}
