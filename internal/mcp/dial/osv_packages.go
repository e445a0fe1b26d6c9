package dial

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// A registryPackage is one that a command would download and run. Version may be empty.
type registryPackage struct{ Ecosystem, Name, Version string }

type packageRunner struct {
	ecosystem string
	// spec matches a package's name, and its version if that is exact.
	spec *regexp.Regexp
	// These are options with a value. One in instead names the package in place of the first operand. One
	// in also names an extra package. The value of one in valued is no package.
	instead, also, valued []string
}

var packageRunners = map[string]packageRunner{
	"npx": {
		ecosystem: "npm", spec: regexp.MustCompile(`^((?:@[\w.-]+/)?\w[\w.-]*)(?:@(?:(\d+\.\d+\.\d+\S*)|[^:/]*))?$`),
		instead: []string{"-p", "--package"}, valued: strings.Fields("-c --call --registry --cache --prefix --userconfig --globalconfig --loglevel -w --workspace"),
	},
	"uvx": {
		ecosystem: "PyPI", spec: regexp.MustCompile(`^(\w[\w.-]*)(?:\[[^\]]*\])?(?:(?:==|@)(\d[\w.]*)|[<>=!~@][^:/]*)?$`),
		instead: []string{"--from"}, also: []string{"--with", "-w"},
		valued: append(strings.Fields("-p --python --directory --env-file --cache-dir -c --constraints --config-file --index-strategy --keyring-provider"), indexOptions...),
	},
}

// runnerOf returns the zero runner for a command that is neither npx nor uvx.
func runnerOf(command []string) (_ packageRunner, args []string) {
	base := func(word string) string {
		name := strings.ToLower(filepath.Base(word))
		return strings.TrimSuffix(name, filepath.Ext(name))
	}
	if len(command) > 2 && base(command[0]) == "cmd" { // cmd /c npx, as on Windows
		command = command[2:]
	}
	if len(command) == 0 || packageRunners[base(command[0])].spec == nil {
		return packageRunner{}, nil
	}
	return packageRunners[base(command[0])], command[1:]
}

// packagesOf returns what an npx or uvx command would run. A path or a URL is no package.
func packagesOf(command []string) []registryPackage {
	l, args := runnerOf(command)
	var packages []registryPackage
	for _, spec := range l.specs(args) {
		if match := l.spec.FindStringSubmatch(spec); match != nil {
			packages = append(packages, registryPackage{l.ecosystem, match[1], match[2]})
		}
	}
	return packages
}

func (l packageRunner) specs(args []string) (specs []string) {
	options, operands := l.split(args)
	var named bool
	for _, o := range options {
		if instead := slices.Contains(l.instead, o.name); instead || slices.Contains(l.also, o.name) {
			specs, named = append(specs, o.value), named || instead
		}
	}
	if !named && len(operands) > 0 {
		specs = append(specs, operands[0])
	}
	return specs
}

// split returns the runner's own options, and the words after them.
func (l packageRunner) split(args []string) (options []option, operands []string) {
	for ; len(args) > 0 && strings.HasPrefix(args[0], "-"); args = args[1:] {
		name, value, joined := strings.Cut(args[0], "=")
		takesValue := slices.Contains(slices.Concat(l.instead, l.also, l.valued), name) || strings.HasSuffix(name, ":registry")
		if !joined && len(args) > 1 && takesValue {
			args = args[1:]
			value = args[0]
		}
		options = append(options, option{name, value})
	}
	return options, args
}
