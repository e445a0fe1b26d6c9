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
		instead: []string{"-p", "--package"}, valued: strings.Fields("-c --call --registry --cache --prefix --userconfig --loglevel -w --workspace"),
	},
	"uvx": {
		ecosystem: "PyPI", spec: regexp.MustCompile(`^(\w[\w.-]*)(?:\[[^\]]*\])?(?:(?:==|@)(\d[\w.]*)|[<>=!~@][^:/]*)?$`),
		instead: []string{"--from"}, also: []string{"--with", "-w"},
		valued: strings.Fields("-p --python -i --index --index-url --default-index --extra-index-url --directory --env-file --cache-dir -c --constraints"),
	},
}

// packagesOf returns what an npx or uvx command would run. A path or a URL is no package.
func packagesOf(command []string) []registryPackage {
	base := func(word string) string {
		name := strings.ToLower(filepath.Base(word))
		return strings.TrimSuffix(name, filepath.Ext(name))
	}
	if len(command) > 2 && base(command[0]) == "cmd" { // cmd /c npx, as on Windows
		command = command[2:]
	}
	if len(command) == 0 {
		return nil
	}
	l := packageRunners[base(command[0])]
	var packages []registryPackage
	for _, spec := range l.specs(command[1:]) {
		if match := l.spec.FindStringSubmatch(spec); match != nil {
			packages = append(packages, registryPackage{l.ecosystem, match[1], match[2]})
		}
	}
	return packages
}

func (l packageRunner) specs(args []string) (specs []string) {
	var named bool
	for i := 0; i < len(args) && l.spec != nil; i++ {
		if !strings.HasPrefix(args[i], "-") {
			if !named {
				specs = append(specs, args[i])
			}
			break
		}
		option, value, joined := strings.Cut(args[i], "=")
		if !joined && i+1 < len(args) && slices.Contains(slices.Concat(l.instead, l.also, l.valued), option) {
			i++
			value = args[i]
		}
		if instead := slices.Contains(l.instead, option); instead || slices.Contains(l.also, option) {
			specs, named = append(specs, value), named || instead
		}
	}
	return specs
}
