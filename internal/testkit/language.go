package testkit

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net/textproto"
	"net/url"
	"os"
	ossignal "os/signal"
	"path"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"time"
	"unicode/utf16"
)

// LanguageServerFlag, followed by a kind, makes the test binary a language server.
//
// In its language, "bad WORD" is an error and "odd WORD" a warning. "needs FILE" is
// an error unless FILE, in the project's root, has the word "fine". Like a real
// server, it reads a file once, unless it is told of a change. It adds a line to
// server.log in the project when it starts, with its environment's
// OPENAI_API_KEY, and when it goes deaf or has sent a report with no version.
//
//	push          sends reports, each after a wrong one for the version before
//	pull          offers them at its start, and is busy at each first request
//	register      offers them after its start
//	unversioned   sends them without a version
//	deaf          stops reading after its start, and ignores SIGTERM
//	dying         exits at the first file
//	garbled       announces a message of a terabyte
const LanguageServerFlag = "-language-server"

// LanguageServerProgram returns the program that takes [LanguageServerFlag].
func LanguageServerProgram() string {
	program, _ := os.Executable() // then the server is not found, which a test shows
	return program
}

type languageServer struct {
	kind string
	open map[string]string // by address
	read map[string]string // by the file's name
	busy bool
}

type languageMessage struct {
	ID     json.RawMessage
	Method string
	Params struct {
		TextDocument struct {
			URI, Text string
			Version   int
		}
		ContentChanges []struct{ Text string }
		Changes        []struct{ URI string }
	}
}

func serveLanguage(kind string) int {
	s := &languageServer{kind: kind, open: map[string]string{}, read: map[string]string{}}
	s.log("started with [" + os.Getenv("OPENAI_API_KEY") + "]")
	in := bufio.NewReader(os.Stdin)
	for {
		header, err := textproto.NewReader(in).ReadMIMEHeader()
		if err != nil {
			return 0
		}
		length, _ := strconv.Atoi(header.Get("Content-Length")) // then the body is not JSON
		body := make([]byte, length)
		var m languageMessage
		if _, err := io.ReadFull(in, body); err != nil || json.Unmarshal(body, &m) != nil {
			return 1
		}
		s.handle(m)
	}
}

func (s *languageServer) log(line string) {
	if f, err := os.OpenFile("server.log", os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600); err == nil {
		fmt.Fprintln(f, line)
		f.Close()
	}
}

func (s *languageServer) send(m object) {
	m["jsonrpc"] = "2.0"
	body, _ := json.MarshalIndent(m, "", " ") // it has only plain values
	fmt.Printf("Content-Length: %d\r\nContent-Type: application/vscode-jsonrpc\r\n\r\n%s", len(body), body)
}

func (s *languageServer) handle(m languageMessage) {
	document := m.Params.TextDocument
	switch m.Method {
	case "initialize":
		s.send(object{"id": m.ID, "result": object{"capabilities": object{"diagnosticProvider": s.kind == "pull"}}})
	case "initialized":
		s.begin()
	case "textDocument/didOpen":
		s.change(document.URI, document.Version, document.Text)
	case "textDocument/didChange":
		s.change(document.URI, document.Version, m.Params.ContentChanges[0].Text)
	case "textDocument/didClose":
		delete(s.open, document.URI)
	case "workspace/didChangeWatchedFiles":
		for _, c := range m.Params.Changes {
			delete(s.read, nameIn(c.URI))
		}
	case "textDocument/diagnostic":
		s.busy = !s.busy
		if s.busy {
			s.send(object{"id": m.ID, "error": object{"code": -32802, "message": "busy"}})
		} else {
			s.send(object{"id": m.ID, "result": object{"kind": "full", "items": s.diagnose(s.open[document.URI])}})
		}
	}
}

func (s *languageServer) begin() {
	switch s.kind {
	case "register":
		s.send(object{"id": "r", "method": "client/registerCapability", "params": object{
			"registrations": []object{{"id": "d", "method": "textDocument/diagnostic"}},
		}})
	case "garbled":
		fmt.Print("Content-Length: 1000000000000\r\n\r\n")
	case "deaf":
		ossignal.Ignore(syscall.SIGTERM)
		s.log("deaf")
		<-time.After(time.Hour)
	}
}

func (s *languageServer) change(uri string, version int, text string) {
	s.open[uri] = text
	publish := func(params object) {
		params["uri"] = uri
		s.send(object{"method": "textDocument/publishDiagnostics", "params": params})
	}
	switch s.kind {
	case "dying":
		fmt.Fprintln(os.Stderr, "out of rope")
		os.Exit(3)
	case "push":
		publish(object{"version": version - 1, "diagnostics": s.diagnose(fmt.Sprint("bad stale", version))})
		publish(object{"version": version, "diagnostics": s.diagnose(text)})
	case "unversioned":
		publish(object{"diagnostics": s.diagnose(text)})
		s.log("reported")
	}
}

var languageWords = regexp.MustCompile(`(bad|odd|needs) (\S+)`)

func (s *languageServer) diagnose(text string) []object {
	found := []object{}
	for n, line := range strings.Split(text, "\n") {
		for _, at := range languageWords.FindAllStringSubmatchIndex(line, -1) {
			verb, word, severity := line[at[2]:at[3]], line[at[4]:at[5]], 1
			if verb == "needs" && strings.Contains(s.text(word), "fine") {
				continue
			}
			if verb == "odd" {
				severity = 2
			}
			start := object{"line": n, "character": len(utf16.Encode([]rune(line[:at[0]])))}
			found = append(found, object{"range": object{"start": start, "end": start}, "severity": severity, "message": verb + ": " + word})
		}
	}
	return found
}

func (s *languageServer) text(name string) string {
	for uri, text := range s.open {
		if nameIn(uri) == name {
			return text
		}
	}
	if _, known := s.read[name]; !known {
		data, _ := os.ReadFile(filepath.FromSlash(name)) // a missing file is not fine either
		s.read[name] = string(data)
	}
	return s.read[name]
}

func nameIn(uri string) string {
	name, _ := url.PathUnescape(path.Base(uri)) // then no file has the name
	return name
}
