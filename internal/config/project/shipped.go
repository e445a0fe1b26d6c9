package project

import (
	"embed"
	"io/fs"
	"path"
	"strings"
)

//go:embed shipped
var shippedFiles embed.FS

// A builder makes a command or a subagent of a page.
type builder[T any] func(name, path string, head frontMatter, body string) (T, error)

// shipped returns the built-in files of one kind. They have no path, and a user's file of the same name
// replaces one without a notice.
func shipped[T any](kind string, build builder[T]) (all []T) {
	names, _ := fs.Glob(shippedFiles, "shipped/"+kind+"/*.md") // a test reads them all
	for _, name := range names {
		data, _ := shippedFiles.ReadFile(name)
		head, body, _ := parsePage(name, strings.ReplaceAll(string(data), "\r\n", "\n"))
		item, _ := build(strings.TrimSuffix(path.Base(name), ".md"), "", head, body)
		all = append(all, item)
	}
	return all
}
