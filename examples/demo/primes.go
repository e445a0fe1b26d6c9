// Command primes is the slow job of `make demo`. It knows nothing of belay: it
// counts primes for some seconds, and prints how far it is.
package main

import (
	"flag"
	"fmt"
	"math/big"
	"time"
)

func main() {
	seconds := flag.Int("seconds", 8, "how long to count")
	flag.Parse()
	var n, primes int64
	for second := 1; second <= *seconds; second++ {
		for end := time.Now().Add(time.Second); time.Now().Before(end); n++ {
			if big.NewInt(n).ProbablyPrime(0) { // exact below 2^64
				primes++
			}
		}
		fmt.Printf("second %d of %d: %d primes below %d\n", second, *seconds, primes, n)
	}
}
