package permission

import (
	"path"
	"strings"

	"github.com/belay/belay/internal/plaintext"
)

// These are the kinds of program that belay knows. How much of a command an "always" grants depends on them.
var (
	// No argument makes these run anything, so the program alone is granted.
	readers  = strings.Fields("cat head tail wc ls stat file du df diff cmp grep cut nl od realpath readlink sha256sum md5sum")
	writers  = strings.Fields("mkdir touch cp mv tee ln")
	wordOnly = strings.Fields("echo printf true false : test [ pwd sleep seq which type whereis whoami uname basename dirname tr exit set")
	// These are granted with their subcommand, as in "git status".
	suites = strings.Fields(`git go cargo npm pnpm yarn bun uv poetry pdm pipenv pip docker podman kubectl helm gh make just mvn gradle dotnet
		terraform tofu bundle rake composer mix swift playwright cypress vite next pre-commit coverage golangci-lint`)
	// These run or check the project's code, whichever part of it their arguments name.
	testers = strings.Fields(`pytest unittest mypy pyright ruff black isort flake8 pylint jest vitest mocha ava tsc vue-tsc eslint prettier
		biome stylelint oxlint rspec rubocop phpunit phpstan ctest staticcheck shellcheck`)
	// After these subcommands, the next word says what is really done.
	groups = strings.Fields("run exec x dlx tool compose stash remote submodule bisect pr issue repo")
	// These run any code that they are given, so just the one command is granted.
	interpreters = strings.Fields("python pypy ipython node nodejs deno tsx ts-node perl ruby irb php lua Rscript pwsh sh bash dash zsh fish")
	// One more argument can change all that these do, so the same holds.
	exactOnly = strings.Fields("date rm rmdir chmod chown dd kill sed awk gawk curl wget tar rsync sort rg env find")
	// Of these, belay knows only that --version does no more than it says.
	otherTools = strings.Fields(`java javac kotlinc scala rustc rustup cc c++ gcc g++ clang clang++ ld cmake ninja meson bazel zig gem rails elixir
		dart flutter corepack direnv tox nox psql sqlite3 mysql redis-cli aws gcloud az protoc chromium google-chrome`)

	// These options give a command another program to run, or a file to write.
	hazards = map[string][]string{
		"go":     strings.Fields("-exec -toolexec -vettool --exec --toolexec --vettool"),
		"git":    strings.Fields("--upload-pack --receive-pack --exec --extcmd --open-files-in-pager --output"),
		"npm":    strings.Fields("--package --call --script-shell --node-options"),
		"gradle": strings.Fields("-I --init-script"),
	}

	// buildScripts are the scripts with which a project starts its own copy of a tool.
	buildScripts = map[string]string{"gradlew": "gradle", "mvnw": "mvn"}

	subcommand = plaintext.LazyRegexp(`^[a-z][\w:-]*$`)
	versioned  = plaintext.LazyRegexp(`^(python|pypy|pip|ruby|perl|php|lua|gcc|g\+\+|clang)-?\d[\d.]*t?$`)
)

// fileName returns a program's name without its folder, its ending on Windows, or the version in "vitest@3".
func fileName(w word) string {
	name := path.Base(w.text)
	if at := strings.IndexByte(name, '@'); at > 0 {
		name = name[:at]
	}
	for _, ending := range []string{".exe", ".cmd", ".bat"} {
		name = strings.TrimSuffix(name, ending)
	}
	return name
}

// withoutVersion turns python3.12 into python.
func withoutVersion(name string) string { return versioned().ReplaceAllString(name, "$1") }

// toolName returns the tool whose arguments a program takes, wherever that lies.
// Unlike [program], it says nothing of what the file really does.
func toolName(w word) string {
	name := withoutVersion(fileName(w))
	if tool, ok := buildScripts[name]; ok {
		return tool
	}
	return name
}
