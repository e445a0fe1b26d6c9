package web

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/belay/belay/internal/plaintext"
	"github.com/belay/belay/internal/redact"
	"github.com/belay/belay/tool"
)

// A page stays below the size at which any tool's result is truncated.
const (
	pageBytes = 24 << 10
	pageLines = 1500
	// errorBytes is enough for an API's explanation.
	errorBytes = 2 << 10
)

// A document is the text at an address, in pages. It is never changed.
type document struct {
	// source is where the redirects from requested ended.
	requested, source *url.URL
	pages             []string
	cut               bool
}

func newDocument(ctx context.Context, requested, source *url.URL, got response) (*document, error) {
	text, isHTML, err := got.decode()
	if err == nil && isHTML {
		text, err = toMarkdown(ctx, text, source)
	}
	text = redact.Mask(redact.Terminal(text)) // before a page ends within a secret
	if got.status >= http.StatusMultipleChoices {
		status := strings.TrimSpace(fmt.Sprint(got.status, " ", http.StatusText(got.status)))
		return nil, fmt.Errorf("%s answered %s\n\n%s", source, status, plaintext.Head(text, errorBytes))
	}
	if err != nil {
		return nil, fmt.Errorf("could not read %s: %w", source, err)
	}
	if strings.TrimSpace(text) == "" {
		text = "[It has no text. It may need JavaScript, which fetch does not run.]"
	}
	return &document{requested: requested, source: source, pages: paginate(text), cut: got.cut}, nil
}

// paginate cuts at the ends of lines where it can, and loses nothing.
func paginate(text string) (pages []string) {
	for text != "" {
		page := plaintext.Head(text, pageBytes)
		if end := strings.LastIndexByte(page, '\n'); len(page) < len(text) && end > pageBytes/2 {
			page = page[:end+1]
		}
		if lines := strings.SplitAfterN(page, "\n", pageLines+1); len(lines) > pageLines {
			page = strings.TrimSuffix(page, lines[pageLines])
		}
		pages, text = append(pages, page), text[len(page):]
	}
	return pages
}

func (d *document) page(number int) (tool.Result, error) {
	last := len(d.pages)
	if number > last {
		return tool.Result{}, fmt.Errorf("there is no page %d; the last is %d", number, last)
	}
	text := d.pages[number-1]
	if *d.source != *d.requested {
		text = fmt.Sprintf("[Redirected to %s]\n\n%s", d.source, text)
	}
	switch {
	case number < last:
		text += fmt.Sprintf("\n[Page %d of %d. For the next, fetch the same url with page: %d.]", number, last, number+1)
	case last > 1:
		text += fmt.Sprintf("\n[Page %d of %d.]", number, last)
	}
	if d.cut {
		text += fmt.Sprintf("\n[Only the first %d MiB were fetched.]", maxBody>>20)
	}
	return tool.Text(text), nil
}

// recentDocuments caches the last few documents that have several pages. Their pages then stay consistent
// if the site changes, and cost one request and one question.
type recentDocuments struct {
	mu        sync.Mutex
	documents []*document
}

func (r *recentDocuments) keep(doc *document) {
	const most = 4
	r.mu.Lock()
	defer r.mu.Unlock()
	r.documents = slices.DeleteFunc(r.documents, func(old *document) bool { return *old.requested == *doc.requested })
	if len(doc.pages) > 1 {
		r.documents = append(r.documents, doc)
	}
	r.documents = slices.Delete(r.documents, 0, max(0, len(r.documents)-most))
}

func (r *recentDocuments) find(requested string) *document {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, doc := range r.documents {
		if doc.requested.String() == requested {
			return doc
		}
	}
	return nil
}
