package coding

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/belay/belay/internal/plaintext"
	"github.com/belay/belay/internal/protocol/block"
	"github.com/belay/belay/internal/redact"
	"github.com/belay/belay/internal/tools/textedit"
	"github.com/belay/belay/internal/tools/typed"
	"github.com/belay/belay/internal/undo"
	"github.com/belay/belay/session"
	"github.com/belay/belay/tool"
)

// maxImage is the most that every provider takes, before base64.
const maxImage = 3750 << 10

type readInput struct {
	Path                string
	Offset, Limit, Skip int
}

// withLines takes the lines from a file:// address, unless the model has chosen others.
func (in readInput) withLines() readInput {
	if file, _ := block.ParseFileURI(in.Path); file.First > 0 && in.Offset == 0 {
		in.Offset = file.First
		in.Limit = cmp.Or(in.Limit, file.Last-file.First+1)
	}
	return in
}

// A reader makes the tool that shows the model a file.
type reader struct {
	session Session
	names   locator
	docs    *undo.Documents
}

func (r reader) tool() tool.Tool {
	return typed.Tool[readInput]{
		Name: "read", Page: description("read"), Parallel: true,
		Display: func(in readInput) session.Display {
			return r.names.display("Read", session.Reading, in.Path, in.withLines().Offset)
		},
		Prepare: func(_ context.Context, in readInput) (tool.Action, error) {
			f := r.names.file(in.Path)
			return reading(f, func(ctx context.Context) (tool.Result, error) { return r.read(ctx, f, in.withLines()) }), nil
		},
	}.Build()
}

func readNeed(path string) tool.Need { return tool.Need{Access: tool.Read, Target: path} }

// reading returns the action of a call that only reads f.
func reading(f undo.File, run func(context.Context) (tool.Result, error)) tool.Action {
	return tool.Action{
		Needs: []tool.Need{readNeed(f.Path)},
		Run:   func(ctx context.Context, _ tool.Call) (tool.Result, error) { return run(ctx) },
	}
}

func (r reader) read(ctx context.Context, f undo.File, in readInput) (tool.Result, error) {
	if info, err := os.Stat(f.Real); err == nil && info.IsDir() {
		return listFolder(r.names, f)
	}
	doc, err := r.docs.Load(ctx, f)
	switch {
	case errors.Is(err, undo.ErrTooLarge), errors.Is(err, textedit.ErrBinary):
		return readRaw(ctx, f, in, err)
	case err != nil:
		return tool.Result{}, err
	case !doc.Exists:
		return tool.Result{}, fmt.Errorf("%s: %w%s", f.Path, fs.ErrNotExist, nearNames(ctx, r.names, f))
	}
	r.session.Record(session.FileSeen{Path: f.Real, Digest: undo.Digest(doc.Text)})
	text := "[The file is empty.]"
	if doc.Text != "" {
		learnSecrets(doc)
		text, err = readLines(ctx, strings.NewReader(redact.Mask(doc.Text)), in, strconv.Itoa(countLines(doc.Text)))
	}
	switch {
	case doc.Conflict:
		text += "\n[This is the file on disk. The editor has other, unsaved text for it.]"
	case doc.EditorErr != nil:
		text += "\n[This is the file on disk. The editor did not give its text, and may have unsaved changes.]"
	}
	return tool.Text(text), err
}

// listFolder spares the model a second call.
func listFolder(names locator, f undo.File) (tool.Result, error) {
	entries, err := os.ReadDir(f.Real)
	policy := names.policy()
	list := listing{lines: []string{names.listed(f.Path) + " is a folder. It holds:"}}
	for _, entry := range entries {
		path := filepath.Join(f.Path, entry.Name())
		if policy.Judge(readNeed(path)).Refusal != nil {
			continue
		}
		name := names.listed(path)
		if entry.IsDir() {
			name += string(filepath.Separator)
		}
		if !list.add(name) {
			break
		}
	}
	return list.result("", "use glob"), err
}

// readRaw reads what is no document, and why says so: an image, or a text too
// large to hold.
func readRaw(ctx context.Context, f undo.File, in readInput, why error) (tool.Result, error) {
	opened, info, err := f.Open()
	if err != nil {
		return tool.Result{}, err
	}
	defer opened.Close()
	source := bufio.NewReader(opened)
	start, _ := source.Peek(source.Size()) // a short file is no fault
	kind := http.DetectContentType(start)
	switch isImage := block.ModelsSee(kind); {
	case isImage && info.Size() > maxImage:
		return tool.Result{}, fmt.Errorf("%s is an image of %d KiB, and a model takes up to %d; make a smaller copy", f.Path, info.Size()>>10, maxImage>>10)
	case isImage:
		data, err := io.ReadAll(source)
		return tool.Result{Content: []session.Part{{Type: session.ImagePart, Data: data, MIME: kind}}}, err
	case errors.Is(why, textedit.ErrBinary) || plaintext.IsBinary(start):
		return tool.Result{}, fmt.Errorf("%s is a binary file (%s, %d bytes), so it is not shown", f.Path, kind, info.Size())
	}
	text, err := readLines(ctx, plaintext.NewDecodingReader(source, start), in, fmt.Sprintf("a file of %d MiB", info.Size()>>20))
	return tool.Text(text), err
}
