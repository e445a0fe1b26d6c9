// Package manual checks that what README.md and docs/ show of the Go API is true.
//
// Each Go block there must be a run of whole lines from a program that the tests run:
// an example_test.go whose Examples all have an "Output:" comment, or examples/embed.
// To add a block, write an Example, and paste the lines that the reader needs. Their
// indentation may differ by a constant.
//
// Each Go name in a table of docs/go-api.md must exist in a public package.
//
// Each row of docs/limits.md must be named by a test at that limit and past it: in a Go test's
// comment, or after "#" in a scenario. The line holds the row's first three cells:
//
//	Limit: Hook | each text that it gives; its stdout | 16 KiB; 4 MiB
//
// The test writes the figures out, and does not use the constants, so that it fails when one moves.
package manual
