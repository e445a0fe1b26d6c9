package project

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/belay/belay/internal/paths"
	"github.com/belay/belay/internal/permission"
	"github.com/belay/belay/internal/plaintext"
	"github.com/belay/belay/tool"
)

// These limit imports. The last two apply to all the instructions together.
const (
	maxImportDepth = 5
	maxImports     = 64
	maxImported    = 256 << 10
	// maxMentions bounds the disk lookups for one file.
	maxMentions = 256
)

var (
	mention     = plaintext.LazyRegexp(`(?:^|[\s\p{Zs}(*])@((?:\\ |[^\s\p{Zs}])+)`)
	htmlComment = plaintext.LazyRegexp(`(?s)<!--.*?-->`)
	// looksLikePath tells a missing file from a person's or a package's name.
	looksLikePath = plaintext.LazyRegexp(`(?i)^(\.\.?|~)/|\.md$`)
)

// WithImports returns the files with each "@path" in the instructions imported. It imports only what the
// policy lets a tool read without asking, whatever the mode, since no one sees an import happen.
// For the same reason it leaves out a project's file that is a link to a denied or protected one.
func (f Files) WithImports(policy permission.Policy) Files {
	policy.Mode = permission.ModeAsk
	f = f.withoutForbiddenLinks(policy)
	im := importer{loader: loader{Files: f}, policy: policy}
	im.Instructions = slices.Clone(f.Instructions)
	for _, file := range f.Instructions {
		im.seen = append(im.seen, paths.Resolve(file.Path))
	}
	for i, file := range f.Instructions {
		im.Instructions[i].Text = file.written + im.follow(file.Path, file.written, 1)
	}
	return im.Files
}

type importer struct {
	loader
	policy      permission.Policy
	seen        []string // by their real paths
	count, size int
}

// follow returns the files that a text imports, each followed by its own.
func (im *importer) follow(from, text string, depth int) string {
	var b strings.Builder
	for _, name := range mentions(text) {
		path := paths.From(filepath.Dir(from), name)
		info, err := os.Stat(path)
		if err != nil && !looksLikePath().MatchString(name) || err == nil && info.IsDir() {
			continue
		}
		target := paths.Resolve(path)
		if slices.Contains(im.seen, target) {
			continue
		}
		imported, err := im.open(path, depth)
		if err != nil {
			im.Problems = append(im.Problems, fmt.Sprintf("%s: @%s is not imported: %v", from, name, err))
			continue
		}
		im.seen = append(im.seen, target)
		fmt.Fprintf(&b, "\n\n<imported from=%q>\n%s\n</imported>", target, imported)
		b.WriteString(im.follow(target, imported, depth+1))
	}
	return b.String()
}

func (im *importer) open(path string, depth int) (string, error) {
	switch verdict := im.policy.Judge(tool.Need{Access: tool.Read, Target: path}); {
	case verdict.Refusal != nil:
		return "", errors.New("a deny rule covers it")
	case !verdict.Free():
		return "", fmt.Errorf("%s; a read: rule in permissions.allow lets it in", verdict.Reasons[0])
	case depth > maxImportDepth:
		return "", fmt.Errorf("imports go at most %d files deep", maxImportDepth)
	case im.count == maxImports:
		return "", fmt.Errorf("at most %d files are imported", maxImports)
	}
	text, err := im.read(path)
	switch {
	case errors.Is(err, os.ErrNotExist):
		return "", errors.New("there is no such file")
	case err != nil:
		return "", err
	case im.size+len(text) > maxImported:
		return "", fmt.Errorf("the imports would have more than %d KiB", maxImported>>10)
	}
	im.count++
	im.size += len(text)
	return strings.TrimSpace(text), nil
}

// mentions returns what follows each "@" outside code and comments.
func mentions(text string) (names []string) {
	if !strings.Contains(text, "@") {
		return nil
	}
	for _, s := range spans(htmlComment().ReplaceAllString(text, "")) {
		if s.code {
			continue
		}
		for _, match := range mention().FindAllStringSubmatch(s.text, maxMentions-len(names)) {
			name, _, _ := strings.Cut(match[1], "#")
			name = strings.TrimRight(name, `.,;:!?)*"'`) // the sentence's own punctuation
			names = append(names, strings.NewReplacer(`\ `, " ", `\`, "/").Replace(name))
		}
	}
	return names
}
