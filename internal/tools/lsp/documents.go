package lsp

import (
	"maps"
	"slices"

	"github.com/belay/belay/internal/protocol/jsonrpc"
)

// documents are the files whose text a server has from belay and not from the disk.
type documents struct {
	client *jsonrpc.Client
	spec   Spec
	open   map[string]string // the texts, by path
	// version is shared by all files, so that no number is reused after a file was closed.
	version int
}

func newDocuments(client *jsonrpc.Client, spec Spec) *documents {
	return &documents{client: client, spec: spec, open: map[string]string{}}
}

// show sends texts, by path, and returns their versions. A server that reports on
// one of those versions has seen all the texts.
func (d *documents) show(texts map[string]string) map[string]int {
	files, had := slices.Sorted(maps.Keys(texts)), maps.Clone(d.open)
	if len(files) > 1 {
		for _, path := range files {
			d.send(path, texts[path]+"\n\n")
		}
	}
	versions := map[string]int{}
	for _, path := range files {
		text := texts[path]
		if text == had[path] {
			text += "\n" // clangd sends no report for an unchanged text
		}
		versions[path] = d.send(path, text)
	}
	return versions
}

func (d *documents) send(path, text string) (version int) {
	d.version++
	id := documentID{URI: fileURI(path), Version: d.version}
	if _, isOpen := d.open[path]; isOpen {
		d.client.Notify("textDocument/didChange", changeParams{Document: id, Changes: []wholeText{{text}}})
	} else {
		d.client.Notify("textDocument/didOpen", openParams{openedDocument{documentID: id, Language: d.spec.languageOf(path), Text: text}})
	}
	d.open[path] = text
	return d.version
}

func (d *documents) closeUnless(keep func(path string) bool) {
	for path := range d.open {
		if !keep(path) {
			delete(d.open, path)
			d.client.Notify("textDocument/didClose", documentParams{documentID{URI: fileURI(path)}})
		}
	}
}

// announce tells the server which files have changed on disk.
func (d *documents) announce(events []fileEvent) {
	if len(events) > 0 {
		d.client.Notify("workspace/didChangeWatchedFiles", watchedParams{events})
	}
}
