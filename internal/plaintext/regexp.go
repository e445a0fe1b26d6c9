package plaintext

import (
	"regexp"
	"sync"
)

// LazyRegexp returns a function that compiles the expression on its first call.
// Compiling all of belay's expressions up front would add 2 ms to a launch, and 4 ms with a host.
func LazyRegexp(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}
