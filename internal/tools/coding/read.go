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
	"strings"

	"github.com/belay/belay/internal/paths"
	"github.com/belay/belay/internal/protocol/block"
	"github.com/belay/belay/internal/text/charset"
	"github.com/belay/belay/internal/text/shorten"
	"github.com/belay/belay/internal/tools/textedit"
	"github.com/belay/belay/internal/tools/typed"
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
	if file, _ := paths.ParseFileURI(in.Path); file.First > 0 && in.Offset == 0 {
		in.Offset = file.First
		in.Limit = cmp.Or(in.Limit, file.Last-file.First+1)
	}
	return in
}

func (w *Workspace) readTool() tool.Tool {
	return typed.Tool[readInput]{
		Name: "read", Page: page("read"), Parallel: true,
		Display: func(in readInput) session.Display {
			return w.display("Read", session.Reading, in.Path, in.withLines().Offset)
		},
		Prepare: func(_ context.Context, in readInput) (tool.Action, error) {
			f := w.file(in.Path)
			return reading(f, func(ctx context.Context) (tool.Result, error) { return w.read(ctx, f, in.withLines()) }), nil
		},
	}.Build()
}

func readNeed(path string) tool.Need { return tool.Need{Access: tool.Read, Target: path} }

// reading returns the action of a call that only reads f.
func reading(f file, run func(context.Context) (tool.Result, error)) tool.Action {
	return tool.Action{
		Needs: []tool.Need{readNeed(f.path)},
		Run:   func(ctx context.Context, _ tool.Call) (tool.Result, error) { return run(ctx) },
	}
}

func (w *Workspace) read(ctx context.Context, f file, in readInput) (tool.Result, error) {
	doc, err := w.load(ctx, f)
	switch {
	case errors.Is(err, errTooLarge), errors.Is(err, textedit.ErrBinary):
		return readRaw(ctx, f, in, err)
	case err != nil:
		return tool.Result{}, err
	case !doc.exists:
		return tool.Result{}, fmt.Errorf("%s: %w", f.path, fs.ErrNotExist)
	}
	w.Host.Record(session.FileSeen{Path: f.real, Digest: digest(doc.text)})
	text := "[The file is empty.]"
	if doc.text != "" {
		text, err = readLines(ctx, strings.NewReader(doc.text), in)
	}
	switch {
	case doc.conflict:
		text += "\n[This is the file on disk. The editor has other, unsaved text for it.]"
	case doc.editorErr != nil:
		text += "\n[This is the file on disk. The editor did not give its text, and may have unsaved changes.]"
	}
	return tool.Text(text), err
}

// readRaw reads what is no document, and why says so: an image, or a text too
// large to hold.
func readRaw(ctx context.Context, f file, in readInput, why error) (tool.Result, error) {
	opened, info, err := f.open()
	if err != nil {
		return tool.Result{}, err
	}
	defer opened.Close()
	source := bufio.NewReader(opened)
	start, _ := source.Peek(source.Size()) // a short file is no fault
	kind := http.DetectContentType(start)
	switch isImage := block.ModelsSee(kind); {
	case isImage && info.Size() > maxImage:
		return tool.Result{}, fmt.Errorf("%s is an image of %d KiB, and a model takes up to %d; make a smaller copy", f.path, info.Size()>>10, maxImage>>10)
	case isImage:
		data, err := io.ReadAll(source)
		return tool.Result{Content: []session.Part{{Type: session.ImagePart, Data: data, MIME: kind}}}, err
	case errors.Is(why, textedit.ErrBinary) || charset.IsBinary(start):
		return tool.Result{}, fmt.Errorf("%s is a binary file (%s, %d bytes), so it is not shown", f.path, kind, info.Size())
	}
	text, err := readLines(ctx, charset.NewReader(source, start), in)
	return tool.Text(text), err
}

// readLines holds no more than it returns, however long the file or its lines.
// It leaves room for its note, so that its result is not cut again.
func readLines(ctx context.Context, r io.Reader, in readInput) (string, error) {
	const most, room = maxLines - 4, maxBytes - 300
	first, limit := max(in.Offset, 1), min(cmp.Or(max(in.Limit, 0), most), most)
	source := bufio.NewReaderSize(r, 64<<10)
	var out []byte
	line, column, whole := 1, 0, 0 // whole is where out's last whole line ends
	for ctx.Err() == nil {
		chunk, err := source.ReadSlice('\n')
		if line == first+limit && len(chunk) > 0 {
			return fmt.Sprintf("%s\n[Lines %d to %d. For more, use offset %d.]", out, first, line-1, line), nil
		}
		if line == first {
			out = append(out, chunk[min(max(in.Skip-column, 0), len(chunk)):]...)
		} else if line > first {
			out = append(out, chunk...)
		}
		column += len(chunk)
		switch {
		case len(out) > room && whole > 0:
			return fmt.Sprintf("%s\n[Lines %d to %d. For more, use offset %d.]", out[:whole], first, line-1, line), nil
		case len(out) > room:
			out = out[:shorten.Boundary(out, room)]
			return fmt.Sprintf("%s\n[Line %d goes on. For more, use offset %[2]d and skip %d.]", out, line, max(in.Skip, 0)+len(out)), nil
		case err == nil:
			line, column, whole = line+1, 0, len(out)
		case errors.Is(err, io.EOF) && len(out) == 0:
			return "", fmt.Errorf("the file ends before that: it has %d lines", line-1+min(column, 1))
		case errors.Is(err, io.EOF):
			return string(out), nil
		case !errors.Is(err, bufio.ErrBufferFull):
			return "", err
		}
	}
	return "", ctx.Err()
}
