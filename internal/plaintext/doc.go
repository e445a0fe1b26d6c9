// Package plaintext handles text that comes from outside: it decodes it, truncates it, splits it into
// words, and renders a terminal's output.
package plaintext
