package project

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/belay/belay/internal/paths"
	"github.com/belay/belay/internal/permission"
	"github.com/belay/belay/internal/plaintext"
	"github.com/belay/belay/session"
	"github.com/belay/belay/tool"
)

// These limit imports. The last two apply to all the instructions together.
const (
	maxImportDepth = 5
	maxImports     = 64
	maxImported    = 256 << 10
	// maxInstructions is for the files themselves too.
	maxInstructions = 1 << 20
	// maxMentions bounds the disk lookups for one file.
	maxMentions = 256
)

var (
	mention     = plaintext.LazyRegexp(`(?:^|[\s\p{Zs}(*])@((?:\\ |[^\s\p{Zs}])+)`)
	htmlComment = plaintext.LazyRegexp(`(?s)<!--.*?-->`)
	// looksLikePath tells a missing file from a person's or a package's name.
	looksLikePath = plaintext.LazyRegexp(`(?i)^(\.\.?|~)/|\.md$`)
)

// WithImports returns the files with each "@path" in the instructions imported, and without repeats. It imports only what the
// policy lets a tool read without asking, whatever the mode, since no one sees an import happen.
// For the same reason it leaves out a project's file that is a link to a denied or protected one.
func (f Files) WithImports(policy permission.Policy) Files {
	return f.withoutForbiddenLinks(policy).imported(policy, Files{})
}

// imported fills in the text of the instructions. It leaves out what the model always gets from above.
func (f Files) imported(policy permission.Policy, above Files) Files {
	policy.Mode = permission.ModeAsk
	im := importer{loader: loader{Files: f}, policy: policy}
	im.top = cmp.Or(f.top, above.top)
	im.Instructions = slices.Clone(f.Instructions)
	im.given = above.given.fork()
	for _, file := range f.Instructions {
		if file.Timing == Always {
			im.given.files = append(im.given.files, paths.Resolve(file.Path))
		}
	}
	// Those that hold everywhere go first, since only they can stand in for others.
	holdsEverywhere := func(file Instructions) bool { return file.Timing == Always && above.dir == "" }
	for i, file := range f.Instructions {
		if holdsEverywhere(file) {
			im.Instructions[i] = im.complete(file, &im.given)
		}
	}
	bySubject := map[string]*given{}
	for i, file := range f.Instructions {
		if holdsEverywhere(file) || file.Timing == OnRequest || file.Timing == OnMention {
			continue
		}
		if bySubject[file.Files()] == nil {
			bySubject[file.Files()] = new(im.given.fork())
		}
		im.Instructions[i] = im.complete(file, bySubject[file.Files()])
	}
	return im.Files
}

// given is what the model has got.
type given struct {
	files []string // by their real paths
	said  said
}

func (g given) fork() given { return given{slices.Clip(g.files), g.said.fork()} }

type importer struct {
	loader
	policy permission.Policy
	// count and size are those of the imports, and total is the size of all texts.
	count, size, total int
}

// complete returns the file with what it and its imports add to what was given.
func (im *importer) complete(file Instructions, g *given) Instructions {
	if im.total+len(file.written) > maxInstructions {
		im.Problems = append(im.Problems, fmt.Sprintf("%s is left out: the instructions would have more than %d KiB", file.Path, maxInstructions>>10))
		file.Text = ""
		return file
	}
	before := len(g.files)
	file.Text = strings.TrimSpace(g.said.add(file.written, source{file.Path, file.level()}) + im.follow(file, g, 1))
	file.Imports = slices.Clone(g.files[before:])
	im.total += len(file.Text)
	return file
}

// follow returns the files that one imports, each followed by its own.
func (im *importer) follow(from Instructions, g *given, depth int) string {
	var b strings.Builder
	for _, name := range mentions(from.written) {
		path := paths.From(filepath.Dir(from.Path), name)
		if !paths.Exists(path) && from.Folder != "" && !from.isUsers { // Cursor's rules start from the project's folder
			path = paths.From(from.Folder, name)
		}
		info, err := os.Stat(path)
		if err != nil && !looksLikePath().MatchString(name) || err == nil && info.IsDir() {
			continue
		}
		target := paths.Resolve(path)
		if slices.Contains(g.files, target) {
			continue
		}
		text, err := im.open(path, from, depth)
		if err != nil {
			im.Problems = append(im.Problems, fmt.Sprintf("%s: @%s is not imported: %v", from.Path, name, err))
			continue
		}
		g.files = append(g.files, target)
		if news := g.said.add(text, source{target, from.level()}); news != "" {
			fmt.Fprintf(&b, "\n\n<imported from=%q>\n%s\n</imported>", target, news)
		}
		isUsers := from.isUsers && !paths.Within(paths.Resolve(im.top), target)
		b.WriteString(im.follow(Instructions{Path: target, written: text, isUsers: isUsers}, g, depth+1))
	}
	return b.String()
}

// isBeside reports whether a path is Markdown that belongs with the file which imports it,
// though it may lie outside the session's folder.
func (im *importer) isBeside(path string, from Instructions) bool {
	home := im.top
	if from.isUsers {
		home = filepath.Dir(from.Path)
	}
	return isMarkdown(paths.Resolve(path)) && home != "" && paths.Within(paths.Resolve(home), paths.Resolve(path))
}

func (im *importer) open(path string, from Instructions, depth int) (string, error) {
	verdict := im.policy.Judge(tool.Need{Access: tool.Read, Target: path})
	if im.isBeside(path, from) {
		verdict.Reasons = slices.DeleteFunc(verdict.Reasons, func(r session.Reason) bool {
			return r.Kind == session.ReasonOutsideProject || r.Kind == session.ReasonProtectedPath && from.isUsers // as in belay's own folder
		})
	}
	switch {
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
