package dial

import (
	"cmp"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/belay/belay/internal/paths"
)

// An installation is how a server's command will fetch its packages.
type installation struct {
	// options are those of npx or uvx itself.
	options      []option
	program, dir string
	// env has the server's variables, by their names in upper case.
	env map[string]string
}

type option struct{ name, value string }

func newInstallation(command []string, program, dir string, environ []string) installation {
	in := installation{program: program, dir: dir, env: map[string]string{}}
	runner, args := runnerOf(command)
	in.options, _ = runner.split(args)
	for _, pair := range environ {
		name, value, _ := strings.Cut(pair, "=")
		in.env[strings.ToUpper(name)] = value
	}
	return in
}

var publicRegistries = []string{"registry.npmjs.org", "registry.npmjs.com", "registry.yarnpkg.com", "pypi.org", "pypi.python.org"}

// isPublic reports whether a package comes from npm's or PyPI's own registry. Any other's names may be private.
func (in installation) isPublic(p registryPackage) bool {
	registries := in.pythonIndexes
	if p.Ecosystem == "npm" {
		registries = func() []string { return []string{in.npmRegistry(p.Name)} }
	}
	return !slices.ContainsFunc(registries(), func(address string) bool {
		u, err := url.Parse(address)
		return address != "" && (err != nil || !slices.Contains(publicRegistries, strings.ToLower(u.Hostname())))
	})
}

func (in installation) option(name string) (value string) {
	for _, o := range in.options {
		if o.name == name {
			value = o.value
		}
	}
	return value
}

// read returns nothing for a file that is missing.
func (in installation) read(path string) string {
	data, _ := paths.ReadRegular(paths.From(in.dir, path), 1<<20)
	return string(data)
}

func (in installation) home() string {
	return cmp.Or(in.env["HOME"], in.env["USERPROFILE"], paths.Home("~"))
}

// npmRegistry returns "" for npm's default.
func (in installation) npmRegistry(name string) string {
	if scope, _, scoped := strings.Cut(name, "/"); scoped {
		if registry := in.npmSetting(scope + ":registry"); registry != "" {
			return registry
		}
	}
	return in.npmSetting("registry")
}

// npmSetting looks where npm does, in its order.
func (in installation) npmSetting(key string) string {
	given := func(key string) string {
		return cmp.Or(in.option("--"+key), in.env["NPM_CONFIG_"+strings.ToUpper(key)])
	}
	prefix := filepath.Dir(filepath.Dir(in.program))
	files := []string{
		filepath.Join(cmp.Or(in.option("--prefix"), in.npmProject()), ".npmrc"),
		cmp.Or(given("userconfig"), filepath.Join(in.home(), ".npmrc")),
		cmp.Or(given("globalconfig"), filepath.Join(prefix, "etc", "npmrc")),
	}
	if prefix == "/usr" || prefix == "/" { // a distribution's npm
		files = append(files, "/etc/npmrc")
	}
	value := given(key)
	for _, file := range files {
		value = cmp.Or(value, iniValue(in.read(file), key))
	}
	return value
}

// npmProject returns the nearest folder with an .npmrc. A workspace's member takes that of its root.
func (in installation) npmProject() string {
	for dir := in.dir; dir != filepath.Dir(dir) && dir != in.home(); dir = filepath.Dir(dir) {
		if paths.HasEntry(dir, ".npmrc") {
			return dir
		}
	}
	return in.dir
}

func iniValue(text, key string) (value string) {
	for line := range strings.Lines(text) {
		if name, rest, ok := strings.Cut(line, "="); ok && strings.Trim(name, " \t\"'\ufeff") == key {
			value = strings.Trim(rest, " \t\r\n\"'")
		}
	}
	return value
}

var (
	indexOptions   = strings.Fields("-i --index --index-url --default-index --extra-index-url -f --find-links")
	indexVariables = strings.Fields("UV_INDEX UV_DEFAULT_INDEX UV_INDEX_URL UV_EXTRA_INDEX_URL UV_FIND_LINKS")
	// indexKey is a key of uv.toml that holds one index or a list of them.
	indexKey   = regexp.MustCompile(`(?m)^(?:[^#\n]*[\s{,.])?(?:url|index-url|extra-index-url|find-links)\s*=\s*(\[[^\]]*\]|"[^"]*"|'[^']*')`)
	tomlString = regexp.MustCompile(`["']([^"']*)["']`)
	// indexName starts an index that is given as NAME=URL.
	indexName = regexp.MustCompile(`^[\w.-]+=`)
)

// pythonIndexes returns each place in which uvx may look, beside its default.
func (in installation) pythonIndexes() (indexes []string) {
	for _, o := range in.options {
		if slices.Contains(indexOptions, o.name) {
			indexes = append(indexes, o.value)
		}
	}
	for _, name := range indexVariables {
		indexes = append(indexes, strings.Fields(in.env[name])...)
	}
	for i, index := range indexes {
		indexes[i] = indexName.ReplaceAllString(index, "")
	}
	for _, file := range in.uvFiles() {
		for _, key := range indexKey.FindAllStringSubmatch(in.read(file), -1) {
			for _, quoted := range tomlString.FindAllStringSubmatch(key[1], -1) {
				indexes = append(indexes, quoted[1])
			}
		}
	}
	return indexes
}

// uvFiles returns the user's and the system's settings. uvx reads no project's.
func (in installation) uvFiles() (files []string) {
	if file := cmp.Or(in.option("--config-file"), in.env["UV_CONFIG_FILE"]); file != "" {
		return []string{file}
	}
	folders := []string{cmp.Or(in.env["XDG_CONFIG_HOME"], filepath.Join(in.home(), ".config")), in.env["APPDATA"], in.env["PROGRAMDATA"], "/etc"}
	for _, folder := range append(folders, strings.Split(cmp.Or(in.env["XDG_CONFIG_DIRS"], "/etc/xdg"), string(os.PathListSeparator))...) {
		if folder != "" {
			files = append(files, filepath.Join(folder, "uv", "uv.toml"))
		}
	}
	return files
}
