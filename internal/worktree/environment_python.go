package worktree

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/belay/belay/internal/paths"
	"github.com/belay/belay/internal/plaintext"
)

// An editable install has Python import a package from the folder of its sources. PYTHONPATH comes before it.

// isPython reports whether a folder is a virtualenv or one of conda's environments.
func isPython(folder string) bool { return paths.HasEntry(folder, "pyvenv.cfg", "conda-meta") }

// redirectPython puts the worktree's folders for the origin's editable installs first on PYTHONPATH.
func (r *redirector) redirectPython() {
	var first []string
	for _, prefix := range r.pythonPrefixes() {
		for _, install := range editableInstalls(prefix) {
			moved := r.counterpart(install.folder)
			switch {
			case r.counterpart(install.source) == "", isPython(prefix) && paths.Within(paths.Resolve(prefix), paths.Resolve(install.source)):
			case !exists(moved):
				r.warn("The editable install " + quote(install.file) + " leads to " + quote(install.source) + ", and belay cannot redirect it")
			default:
				first = append(first, moved)
				r.checkModules(install)
			}
		}
	}
	rest := slices.DeleteFunc(r.lists["PYTHONPATH"], func(entry string) bool { return slices.Contains(first, entry) })
	r.lists["PYTHONPATH"] = append(withoutRepeats(first), rest...)
}

// checkModules names the top-level modules that the worktree lacks. Python goes on to find those in the origin.
func (r *redirector) checkModules(install editableInstall) {
	modules := []string{install.source, install.source + ".py"}
	if install.source == install.folder {
		modules = entriesOf(install.folder, "")
	}
	for _, file := range modules {
		if filepath.Ext(file) != ".py" {
			file = filepath.Join(file, "__init__.py")
		}
		if exists(file) && !exists(r.counterpart(file)) {
			r.warn("The editable install " + quote(install.file) + " leads to " + quote(file) + ", which this worktree lacks")
		}
	}
}

// pythonPrefixes returns the folders, such as a virtualenv, that may hold a Python which the command runs.
func (r *redirector) pythonPrefixes() (prefixes []string) {
	for _, programs := range r.lists["PATH"] {
		above := filepath.Dir(programs)
		switch filepath.Base(programs) {
		case "bin", "Scripts":
			prefixes = append(prefixes, above)
		case "shims": // pyenv's, or asdf's and mise's
			prefixes = slices.Concat(prefixes, entriesOf(filepath.Join(above, "versions"), ""), entriesOf(filepath.Join(above, "installs", "python"), ""))
		}
	}
	prefixes = slices.Concat(prefixes, r.lists["VIRTUAL_ENV"], r.lists["CONDA_PREFIX"], []string{paths.Home("~/.local")})
	// A command may name one of these without its being on the PATH.
	for _, folder := range []string{r.dir, r.root} {
		for _, name := range []string{".venv", "venv"} {
			prefix := filepath.Join(folder, name)
			if !exists(prefix) {
				prefix = filepath.Join(r.worktrees[0].Origin, paths.Short(r.root, prefix))
			}
			prefixes = append(prefixes, prefix)
		}
	}
	return slices.DeleteFunc(withoutRepeats(prefixes), func(prefix string) bool { return !filepath.IsAbs(prefix) })
}

func withoutRepeats(all []string) (kept []string) {
	for _, item := range all {
		if !slices.Contains(kept, item) {
			kept = append(kept, item)
		}
	}
	return kept
}

// entriesOf returns the paths in a folder whose names start so. A folder that cannot be read has none.
func entriesOf(folder, start string) (found []string) {
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), start) {
			found = append(found, filepath.Join(folder, entry.Name()))
		}
	}
	return found
}

// An editableInstall is a file among Python's packages that leads to a source file or folder.
type editableInstall struct {
	file, source string
	// folder is the entry of PYTHONPATH that has the same effect. It is empty if there can be none.
	folder string
}

func editableInstalls(prefix string) (installs []editableInstall) {
	sites := []string{filepath.Join(prefix, "Lib", "site-packages")}
	for _, version := range entriesOf(filepath.Join(prefix, "lib"), "py") {
		sites = append(sites, filepath.Join(version, "site-packages"), filepath.Join(version, "dist-packages"))
	}
	for _, site := range sites {
		for _, file := range entriesOf(site, "") {
			switch ending := filepath.Ext(file); {
			case ending == ".pth", ending == ".egg-link":
				installs = append(installs, readPathFile(file)...)
			case ending == ".py" && strings.Contains(filepath.Base(file), "editable"):
				installs = append(installs, readFinder(file, textOf(file))...)
			}
		}
	}
	return installs
}

// textOf returns nothing for a file that cannot be read, as Python would pass over it.
func textOf(file string) string {
	data, _ := paths.ReadRegular(file, 1<<20)
	return strings.TrimPrefix(string(data), plaintext.MarkUTF8)
}

// readPathFile reads a file whose lines are folders, or code that starts with "import".
func readPathFile(file string) (installs []editableInstall) {
	for line := range strings.Lines(textOf(file)) {
		switch line = strings.TrimSpace(line); {
		case line == "", line == ".", strings.HasPrefix(line, "#"):
		case strings.HasPrefix(line, "import ") || strings.HasPrefix(line, "import\t"):
			installs = append(installs, readFinder(file, line)...)
		default:
			folder := filepath.Clean(paths.From(filepath.Dir(file), line))
			installs = append(installs, editableInstall{file, folder, folder})
		}
		if filepath.Ext(file) == ".egg-link" { // its second line is the way to setup.py
			break
		}
	}
	return installs
}

// quotedPath matches an absolute path in Python's code, with the module that a mapping or a call pairs it with.
var quotedPath = plaintext.LazyRegexp(`(?:['"]([\w.]+)['"]\s*[:,]\s*\[?)?['"]((?:/|[A-Z]:\\)[^'"\n]+)['"]`)

// readFinder reads code that tells Python where each module is, as setuptools and hatch write it.
func readFinder(file, code string) (installs []editableInstall) {
	for _, match := range quotedPath().FindAllStringSubmatch(code, -1) {
		install := editableInstall{file: file, source: filepath.Clean(strings.ReplaceAll(match[2], `\\`, `\`))}
		module := strings.TrimSuffix(strings.TrimSuffix(filepath.ToSlash(install.source), "/__init__.py"), ".py")
		if folder, found := strings.CutSuffix(module, "/"+strings.ReplaceAll(match[1], ".", "/")); found {
			install.folder = filepath.FromSlash(folder)
		}
		installs = append(installs, install)
	}
	return installs
}
