// Package manual checks that what README.md and docs/ show of the Go API is true.
//
// Each Go block there must be a run of whole lines from a program that the tests run:
// an example_test.go whose Examples all have an "Output:" comment, or examples/embed.
// To add a block, write an Example, and paste the lines that the reader needs. Their
// indentation may differ by a constant.
//
// Each Go name in a table of docs/go-api.md must exist in a public package.
package manual
