package worktree

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"

	"github.com/belay/belay/internal/paths"
	"github.com/belay/belay/internal/plaintext"
)

// A virtualenv is a worktree's stand-in for a Python environment that has an editable install of the origin.
// It has that environment's packages and programs, but its editable installs lead into the worktree.
// So nothing of the origin is left for Python to fall back on, and what a command installs stays in the worktree.
type virtualenv struct {
	// root is the worktree's top, and name the folder there. base is the environment that it stands for.
	root, name, base string
	// move returns the worktree's place for a source, or the same path.
	move func(source string) string
}

func (v virtualenv) folder() string { return filepath.Join(v.root, v.name) }

// An envFile is a file of a virtualenv, or a link if target is set.
type envFile struct{ name, text, target string }

// makingVirtualenv keeps a command from starting in one that is half made.
var makingVirtualenv sync.Mutex

// update makes the virtualenv, unless it is there and its base has not changed.
func (v virtualenv) update() error {
	files := append(v.programs(), v.packages()...)
	settings := textOf(filepath.Join(v.base, "pyvenv.cfg"))
	if settings == "" { // one of conda's
		settings = "home = " + filepath.Join(v.base, "bin") + "\ninclude-system-site-packages = false\n"
	}
	// The stamp comes last, so that one that was cut off is made again.
	// It names the files, so that those which the base has lost can be removed.
	stamp := envFile{name: "belay-stamp", text: fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, files, settings)))}
	for _, f := range files {
		stamp.text += "\n" + f.name
	}
	files = append([]envFile{{name: ".gitignore", text: "*\n"}, {name: "pyvenv.cfg", text: settings}}, append(files, stamp)...)

	makingVirtualenv.Lock()
	defer makingVirtualenv.Unlock()
	last := textOf(filepath.Join(v.folder(), stamp.name))
	if last == stamp.text {
		return nil
	}
	root, err := v.open()
	if err != nil {
		return err
	}
	defer root.Close()
	for _, name := range strings.Split(last, "\n")[1:] {
		_ = root.Remove(name) // a command may have done so
	}
	for _, f := range files {
		if err := f.write(root, f.name); err != nil {
			return err
		}
	}
	return nil
}

// open returns the folder, out of which no link that a sandboxed command has left there can lead.
func (v virtualenv) open() (*os.Root, error) {
	if info, err := os.Lstat(v.folder()); err == nil && !info.IsDir() {
		return nil, fmt.Errorf("%s is not a folder", v.folder())
	}
	top, err := os.OpenRoot(v.root)
	if err != nil {
		return nil, err
	}
	defer top.Close()
	if err := top.MkdirAll(v.name, 0o755); err != nil {
		return nil, err
	}
	return top.OpenRoot(v.name)
}

func (f envFile) write(root *os.Root, path string) error {
	if err := root.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	if err := root.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if f.target != "" {
		return root.Symlink(f.target, path)
	}
	return root.WriteFile(path, []byte(f.text), 0o755)
}

// pythonScript matches the start of a script that names its interpreter, in one line or through sh as pip does for a long path.
var pythonScript = plaintext.LazyRegexp(`^#!(?:/bin/sh\n'''exec' .*|.*)/(?:python|pypy)[\d.]*t?\b`)

// programs links to the base's, but has its scripts run by the worktree's Python.
func (v virtualenv) programs() (files []envFile) {
	quoted := func(path string) string { return "'" + strings.ReplaceAll(path, "'", `'\''`) + "'" }
	for _, program := range entriesOf(filepath.Join(v.base, "bin"), "") {
		file := envFile{name: filepath.Join("bin", filepath.Base(program)), target: program}
		switch start := startOf(program); {
		case strings.HasPrefix(strings.ToLower(filepath.Base(program)), "activate"): // it would lead back to the base
			continue
		case pythonScript().MatchString(start):
			file.target = ""
			file.text = fmt.Sprintf("#!/bin/sh\nexec %s %s \"$@\"\n", quoted(filepath.Join(v.folder(), "bin", "python")), quoted(program))
		}
		files = append(files, file)
	}
	return files
}

// startOf returns the first bytes of a regular file.
func startOf(path string) string {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	start, _ := io.ReadAll(io.LimitReader(file, 1024)) // then it is no script
	return string(start)
}

// packages puts the base's on Python's path, and copies the files that lead to editable installs.
// Python reads no .pth file in a folder that another one names, so the base's own have no effect.
func (v virtualenv) packages() (files []envFile) {
	for _, site := range sitesOf(v.base) {
		if !exists(site) {
			continue
		}
		own := paths.Short(v.base, site)
		files = append(files, envFile{name: filepath.Join(own, "00-base.pth"), text: site + "\n"})
		for _, file := range entriesOf(site, "") {
			copied := envFile{name: filepath.Join(own, filepath.Base(file))}
			switch {
			case strings.HasSuffix(file, "-nspkg.pth"): // it looks for its packages beside itself
			case filepath.Ext(file) == ".pth":
				copied.text = v.movePathFile(file)
			case isFinder(file):
				copied.text = v.moveCode(textOf(file))
			}
			if copied.text != "" {
				files = append(files, copied)
			}
		}
	}
	return files
}

func (v virtualenv) movePathFile(file string) string {
	var b strings.Builder
	for line := range strings.Lines(textOf(file)) {
		switch line = strings.TrimSpace(line); {
		case line == "", strings.HasPrefix(line, "#"):
		case isImport(line):
			b.WriteString(v.moveCode(line) + "\n")
		default:
			b.WriteString(v.move(filepath.Clean(paths.From(filepath.Dir(file), line))) + "\n")
		}
	}
	return b.String()
}

var pathLiteral = plaintext.LazyRegexp(`'/[^'"\n\\]+'|"/[^'"\n\\]+"`)

func (v virtualenv) moveCode(code string) string {
	return pathLiteral().ReplaceAllStringFunc(code, func(literal string) string {
		source := literal[1 : len(literal)-1]
		if moved := v.move(source); moved != source {
			return strconv.Quote(moved)
		}
		return literal
	})
}
