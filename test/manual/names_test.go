package manual

import (
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	codeSpan = regexp.MustCompile("`([^`]*)`")
	// goName matches Name, package.Name, Type.Member and package.Type.Member, alone or called.
	goName = regexp.MustCompile(`^(?:([a-z]+)\.)?([A-Z][A-Za-z0-9]*)(?:\.([A-Z][A-Za-z0-9]*))?(?:$|[({])`)
	// listSeparator comes between the names of a list such as "`Agent.Tasks`, `Task` and `WatchTask`".
	listSeparator = regexp.MustCompile(`^(?: \([^()]*\))?(?:,| and| or) $`)
)

func TestGoNamesExist(t *testing.T) {
	public := loadAPI(t)
	for row := range strings.Lines(read(t, root+"/docs/go-api.md")) {
		if strings.HasPrefix(row, "|") {
			for _, name := range public.missing(row) {
				t.Errorf("docs/go-api.md names %s, which does not exist, in:\n%s", name, row)
			}
		}
	}

	const wrong = "| `agent.Open(opts)` `agent.Shut`; `Agent.Tasks`, `Task`, `Prompt`; `Session.Fly`; `Prepare`; `Fly`; `mcp.Agent.Tasks` |"
	if got, want := public.missing(wrong), []string{"agent.Shut", "Prompt", "Session.Fly", "Fly", "mcp.Agent.Tasks"}; !slices.Equal(got, want) {
		t.Errorf("the check finds %q, want %q", got, want)
	}
}

// An api is the public packages.
type api []*types.Package

// missing returns the names in a row of a table that do not exist. A bare name that goes on
// a list of members must be of the same type. Any other may be anything's.
func (a api) missing(row string) (names []string) {
	var listOf []types.Object // the types whose members are being listed
	end := 0
	for _, span := range codeSpan.FindAllStringSubmatchIndex(row, -1) {
		code, inList := row[span[2]:span[3]], listOf != nil && listSeparator.MatchString(row[end:span[0]])
		end = span[1]
		match := goName.FindStringSubmatch(code)
		if match == nil {
			listOf = nil
			continue
		}
		var exists bool
		switch pkg, name, member := match[1], match[2], match[3]; {
		case member != "":
			listOf = a.find(pkg, name)
			exists = hasMember(listOf, member)
		case pkg == "" && inList:
			exists = hasMember(listOf, name)
		default:
			listOf = nil
			exists = a.find(pkg, name) != nil || pkg == "" && hasMember(a.find("", ""), name)
		}
		if !exists {
			names = append(names, code)
		}
	}
	return names
}

// find returns the exported declarations of this package and name, either of which may be empty for any.
func (a api) find(pkg, name string) (found []types.Object) {
	for _, p := range a {
		for _, declared := range p.Scope().Names() {
			if (pkg == "" || pkg == p.Name()) && (name == "" || name == declared) && token.IsExported(declared) {
				found = append(found, p.Scope().Lookup(declared))
			}
		}
	}
	return found
}

func hasMember(owners []types.Object, name string) bool {
	return slices.ContainsFunc(owners, func(owner types.Object) bool {
		member, _, _ := types.LookupFieldOrMethod(owner.Type(), true, nil, name)
		return member != nil
	})
}

// packageRow matches a row of the page's table of packages.
var packageRow = regexp.MustCompile("(?m)^\\| `([a-z]+)` \\|")

// loadAPI reads the compiler's export data of the packages that docs/go-api.md lists.
func loadAPI(t *testing.T) api {
	args := []string{"list", "-export", "-f", "{{.ImportPath}} {{.Export}}"}
	for _, match := range packageRow.FindAllStringSubmatch(read(t, root+"/docs/go-api.md"), -1) {
		args = append(args, "./"+match[1])
		for _, source := range glob(t, match[1]+"/*.go") {
			read(t, source) // the test cache knows only what this process has opened
		}
	}
	list := exec.CommandContext(t.Context(), "go", args...)
	list.Dir, list.Env, list.Stderr = root, append(os.Environ(), "CGO_ENABLED=0"), t.Output()
	out, err := list.Output()
	if err != nil {
		t.Fatal(err)
	}
	var public api
	for line := range strings.Lines(string(out)) {
		importPath, file, _ := strings.Cut(strings.TrimSpace(line), " ")
		open := func(string) (io.ReadCloser, error) { return os.Open(file) }
		pkg, err := importer.ForCompiler(token.NewFileSet(), "gc", open).Import(importPath)
		if err != nil {
			t.Fatal(err)
		}
		public = append(public, pkg)
	}
	return public
}
