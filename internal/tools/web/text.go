package web

import (
	"bytes"
	"fmt"
	"mime"
	"net/http"
	"slices"
	"strings"

	htmlcharset "golang.org/x/net/html/charset"

	"github.com/belay/belay/internal/plaintext"
)

// mediaType returns a Content-Type without its parameters, or "" if it is not valid.
func mediaType(contentType string) string {
	kind, _, _ := mime.ParseMediaType(contentType) // a bad parameter still gives the type
	return kind
}

// isBinaryType is true only for certain cases. Servers label much text application/octet-stream, and
// TypeScript video/mp2t, so for those the content decides.
func isBinaryType(kind string) bool {
	family, _, _ := strings.Cut(kind, "/")
	if strings.HasSuffix(kind, "+xml") || kind == "video/mp2t" {
		return false
	}
	return slices.Contains([]string{"image", "audio", "video", "font"}, family) ||
		slices.Contains([]string{"application/pdf", "application/zip", "application/gzip", "application/wasm"}, kind)
}

func binaryError(kind string) error {
	return fmt.Errorf("it is %s, not text; if you need it, download it with a command", plaintext.Line(kind, 100))
}

// decode returns the body in UTF-8, and whether it is HTML.
func (r response) decode() (text string, isHTML bool, err error) {
	kind, sniffed := mediaType(r.contentType), mediaType(http.DetectContentType(r.body))
	if kind == "" || kind == "application/octet-stream" {
		kind = sniffed
	}
	isHTML = kind == "text/html" || kind == "application/xhtml+xml"
	decoded := r.inUTF8(isHTML)
	if plaintext.IsBinary(decoded[:min(len(decoded), 8<<10)]) || sniffed == "application/pdf" {
		return "", false, binaryError(kind)
	}
	return strings.ToValidUTF8(string(decoded), "\uFFFD"), isHTML, nil
}

// inUTF8 decodes by a byte order mark, else the header, else a page's meta element, and last by the bytes.
func (r response) inUTF8(isHTML bool) []byte {
	encoding, name, certain := htmlcharset.DetermineEncoding(r.body, r.contentType)
	// The library also guesses these two, from the first KiB alone. That would garble a UTF-8 page whose
	// first KiB is ASCII.
	declaredInPage := isHTML && name != "windows-1252" && name != "utf-8"
	if certain || declaredInPage {
		if decoded, err := encoding.NewDecoder().Bytes(r.body); err == nil {
			return bytes.TrimPrefix(decoded, []byte(plaintext.MarkUTF8))
		}
	}
	return plaintext.Decode(r.body)
}
