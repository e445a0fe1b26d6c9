// Package plaintext owns the handling of text that comes from outside: decoding it,
// cutting it to a size, splitting it into words, and rendering a terminal's output.
package plaintext
