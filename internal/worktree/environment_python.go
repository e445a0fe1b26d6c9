package worktree

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/belay/belay/internal/paths"
	"github.com/belay/belay/internal/plaintext"
)

// An editable install has Python import a package from the folder of its sources. An environment on the PATH
// that has one is replaced by a [virtualenv]. For any other Python, PYTHONPATH comes before the install.

// isPython reports whether a folder is a virtualenv or one of conda's environments.
func isPython(folder string) bool { return paths.HasEntry(folder, "pyvenv.cfg", "conda-meta") }

// redirectPython has Python find the worktree's sources in the place of the origin's editable installs.
func (r *redirector) redirectPython() {
	var first []string
	for _, prefix := range r.pythonPrefixes() {
		installs := slices.DeleteFunc(editableInstalls(prefix), func(i editableInstall) bool { return r.sourceFor(prefix, i.source) == "" })
		isReplaced := len(installs) > 0 && r.replaceEnvironment(prefix)
		for _, install := range installs {
			moved := r.counterpart(install.folder)
			switch {
			case exists(moved):
				first = append(first, moved)
				if !isReplaced {
					r.checkModules(install)
				}
			case !isReplaced || !exists(r.counterpart(install.source)):
				r.warn("The editable install " + quote(install.file) + " leads to " + quote(install.source) + ", and belay cannot redirect it")
			}
		}
	}
	rest := slices.DeleteFunc(r.lists["PYTHONPATH"], func(entry string) bool { return slices.Contains(first, entry) })
	r.lists["PYTHONPATH"] = append(withoutRepeats(first), rest...)
}

// sourceFor returns the worktree's place for a path in the origin, unless that is a part of the environment at prefix.
func (r *redirector) sourceFor(prefix, source string) string {
	if isPython(prefix) && paths.Within(paths.Resolve(prefix), paths.Resolve(source)) {
		return ""
	}
	return r.counterpart(source)
}

// replaceEnvironment puts a virtualenv of the worktree's own before an environment on the PATH, and reports whether it has.
func (r *redirector) replaceEnvironment(prefix string) bool {
	programs := filepath.Join(prefix, "bin")
	at := slices.IndexFunc(r.lists["PATH"], func(entry string) bool { return filepath.Clean(entry) == programs })
	if at < 0 || !isPython(prefix) || !exists(filepath.Join(programs, "python")) {
		return false
	}
	own := virtualenv{root: r.root, name: ".belay-" + paths.FlatName(prefix), base: prefix}
	own.move = func(source string) string {
		// One that is gone from a folder that is there was deleted. Otherwise git ignores it, and so the worktree never had it.
		if moved := r.sourceFor(prefix, source); exists(moved) || moved != "" && isModule(source) && exists(filepath.Dir(moved)) {
			return moved
		}
		return source
	}
	r.virtualenvs = append(r.virtualenvs, own)
	r.lists["PATH"] = slices.Insert(r.lists["PATH"], at, filepath.Join(own.folder(), "bin"))
	if slices.Contains(r.lists["VIRTUAL_ENV"], prefix) {
		r.lists["VIRTUAL_ENV"] = []string{own.folder()}
	}
	return true
}

func isModule(source string) bool {
	return filepath.Ext(source) == ".py" || exists(source+".py") || exists(filepath.Join(source, "__init__.py"))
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

// sitesOf returns the folders in which a Python may keep its packages.
func sitesOf(prefix string) []string {
	sites := []string{filepath.Join(prefix, "Lib", "site-packages")}
	for _, version := range entriesOf(filepath.Join(prefix, "lib"), "py") {
		sites = append(sites, filepath.Join(version, "site-packages"), filepath.Join(version, "dist-packages"))
	}
	return sites
}

func isFinder(file string) bool {
	return filepath.Ext(file) == ".py" && strings.Contains(filepath.Base(file), "editable")
}

func isImport(line string) bool {
	return strings.HasPrefix(line, "import ") || strings.HasPrefix(line, "import\t")
}

func editableInstalls(prefix string) (installs []editableInstall) {
	for _, site := range sitesOf(prefix) {
		for _, file := range entriesOf(site, "") {
			switch ending := filepath.Ext(file); {
			case ending == ".pth", ending == ".egg-link":
				installs = append(installs, readPathFile(file)...)
			case isFinder(file):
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
		case isImport(line):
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
