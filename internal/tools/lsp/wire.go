package lsp

import (
	"encoding/json"
	"net/url"
	"path/filepath"
	"strings"
)

// These are the error codes with which a server asks for a retry.
const (
	contentModified = -32801
	serverCancelled = -32802
)

// capabilities do not offer to watch files, so that a server which can do that
// itself does. All servers are told of changes anyway.
var capabilities = json.RawMessage(`{
	"general": {"positionEncodings": ["utf-16"]},
	"workspace": {"configuration": true},
	"textDocument": {"publishDiagnostics": {"versionSupport": true}, "diagnostic": {"dynamicRegistration": true}}
}`)

type initializeParams struct {
	ProcessID    int             `json:"processId"`
	RootURI      string          `json:"rootUri"`
	Folders      []folder        `json:"workspaceFolders"`
	Capabilities json.RawMessage `json:"capabilities"`
	Options      json.RawMessage `json:"initializationOptions,omitempty"`
}

type folder struct {
	URI  string `json:"uri"`
	Name string `json:"name"`
}

type initializeResult struct {
	Capabilities struct {
		Diagnostics json.RawMessage `json:"diagnosticProvider"`
	}
}

type registerParams struct{ Registrations []registration }

type registration struct{ Method string }

type configurationParams struct{ Items []struct{} }

type documentID struct {
	URI     string `json:"uri"`
	Version int    `json:"version,omitempty"`
}

type documentParams struct {
	Document documentID `json:"textDocument"`
}

type openParams struct {
	Document openedDocument `json:"textDocument"`
}

type openedDocument struct {
	documentID
	Language string `json:"languageId"`
	Text     string `json:"text"`
}

type changeParams struct {
	Document documentID  `json:"textDocument"`
	Changes  []wholeText `json:"contentChanges"`
}

type wholeText struct {
	Text string `json:"text"`
}

type watchedParams struct {
	Changes []fileEvent `json:"changes"`
}

type fileEvent struct {
	URI  string    `json:"uri"`
	Kind eventKind `json:"type"`
}

type eventKind int

const (
	created eventKind = iota + 1
	changed
	deleted
)

type push struct {
	URI         string
	Version     int
	Diagnostics []diagnostic
}

type pulled struct {
	Kind  string
	Items []diagnostic
}

type diagnostic struct {
	Range    struct{ Start position }
	Severity int
	Code     json.RawMessage // a number or a string
	Message  string
}

// isError treats a diagnostic without a severity as an error, as editors do.
func (d diagnostic) isError() bool { return d.Severity <= 1 }

// A position counts lines and UTF-16 units, both from 0.
type position struct{ Line, Character int }

func fileURI(path string) string {
	uri := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/")}
	return uri.String()
}
