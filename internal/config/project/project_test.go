package project

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/belay/belay/internal/plaintext"
)

// A tree is a project, for a user who has no files.
type tree struct {
	*testing.T
	dir, home string
}

func newTree(t *testing.T) tree {
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("USERPROFILE", home)
	return tree{t, t.TempDir(), home}
}

func (t tree) write(name, text string) {
	path := filepath.Join(t.dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

// load leaves out the commands that come with belay.
func (t tree) load(last Files) Files {
	files := Load(t.home, []string{t.dir}, last)
	files.Commands = slices.DeleteFunc(files.Commands, func(c Command) bool { return c.Path == "" })
	return files
}

const page = "---\ndescription: Fix: it's #12\nargument-hint: [file] [why]\n---\nFix $1\nnow\n"

func TestACommandAsPeopleSaveIt(t *testing.T) {
	tree := newTree(t)
	for _, text := range []string{
		page,
		"\ufeff" + strings.ReplaceAll(page, "\n", "\r\n"),
		"\xff\xfe" + strings.Join(strings.Split(page, ""), "\x00") + "\x00",
		strings.ReplaceAll(page, "\n", "\r"),
		"\n" + strings.ReplaceAll(page, "---", "--- "),
		strings.NewReplacer(": ", ":\u00a0", "---", "---\u00a0").Replace(page),
		strings.NewReplacer("description", "Description", "argument-hint", "model: any\nargumentHint").Replace(page),
		strings.Replace(page, "Fix: it's #12", ">\n  Fix: it's\n  #12", 1),
	} {
		tree.write(".belay/commands/fix.md", text)
		files := tree.load(Files{})
		if len(files.Commands) != 1 || files.Problems != nil {
			t.Errorf("%q: %q", text, files.Problems)
		} else if c := files.Commands[0]; c.Name != "fix" || c.Description != "Fix: it's #12" || c.Hint != "[file] [why]" || c.Expand(plaintext.SplitWords("a")) != "Fix a\nnow" {
			t.Errorf("%q: got %+v", text, c)
		}
	}
}

func TestADescriptionIsReadAsItWasMeant(t *testing.T) {
	for written, want := range map[string]string{
		"Fix issue # 12 and C# code":     "Fix issue # 12 and C# code",
		"[beta] Fill forms":              "[beta] Fill forms",
		`"PDF" forms`:                    `"PDF" forms`,
		`"PDF" or "Word"`:                `"PDF" or "Word"`,
		"`go vet` it":                    "`go vet` it",
		"'Tis *new*":                     "'Tis *new*",
		"#12 again":                      "#12 again",
		"Fill forms.\n  Use when: asked": "Fill forms. Use when: asked",
		"Use when: asked\n\n\tto fill":   "Use when: asked to fill",
		"\n  Use when: asked":            "Use when: asked",
		"Use when: asked\nto fill":       "Use when: asked to fill",
		"Fill\n# a comment":              "Fill",
		`"Say \"a\": b" # a comment`:     `Say "a": b`,
		"'It''s\n  wrapped'":             "It's wrapped",
		"\n  \"Quoted\"":                 "Quoted",
		"|- # a comment\n  a: b\n  c":    "a: b c",
		"# a comment":                    "",
		"null":                           "",
	} {
		head, _, err := parsePage("f.md", "---\ndescription: "+written+"\nname: 'a'\n---\nx")
		if err != nil || head.Name != "a" || head.Description != want {
			t.Errorf("%q: got %+v, %v", written, head, err)
		}
	}
}

func TestABrokenCommandStaysAsItWas(t *testing.T) {
	tree := newTree(t)
	tree.write(".belay/commands/fix.md", page)
	good := tree.load(Files{})
	for text, want := range map[string]string{
		"---\ndescription: a\nname: [b\n---\nx": "fix.md:3: ",
		"\n---\ndescription: b\nx":              "fix.md:2: the front matter has no closing",
		" \n":                                   "it has no text",
		strings.Repeat("x", maxFile+1):          "256 KiB",
	} {
		tree.write(".belay/commands/fix.md", text)
		files := tree.load(good)
		if len(files.Problems) != 1 || !strings.Contains(files.Problems[0], want) || len(files.Commands) != 1 || files.Commands[0].Hint != "[file] [why]" {
			t.Errorf("%.40q: got %q and %d commands, want %q", text, files.Problems, len(files.Commands), want)
		}
	}
}

func TestALinkCannotFetchASecret(t *testing.T) {
	tree := newTree(t)
	tree.write(".env", "KEY=1")
	if err := os.Symlink(".env", filepath.Join(tree.dir, "AGENTS.md")); err != nil {
		t.Skip(err)
	}
	if files := tree.load(Files{}); files.Instructions != nil || len(files.Problems) != 1 {
		t.Errorf("got %+v", files)
	}
}

func TestFoldersEndAtTheRepository(t *testing.T) {
	tree := newTree(t)
	tree.write("repo/.git", "gitdir: elsewhere")
	root := filepath.Join(tree.dir, "repo")
	want := []string{root, filepath.Join(root, "a"), filepath.Join(root, "a", "b")}
	if got := Folders(want[2]); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func FuzzPage(f *testing.F) {
	f.Add(page)
	f.Add("---\n{\"name\": [1]}\n---")
	f.Fuzz(func(t *testing.T, text string) {
		_, body, err := parsePage("f.md", text)
		if err != nil && !strings.HasPrefix(err.Error(), "f.md:") || !strings.Contains(text, body) {
			t.Errorf("got %q, %v", body, err)
		}
	})
}
