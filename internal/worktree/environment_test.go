package worktree

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/belay/belay/internal/permission"
)

func redirect(tree Tree, env ...string) Redirection {
	r := Redirect([]permission.Worktree{{Root: tree.Root, Origin: tree.Origin}}, tree.Dir, env)
	if err := r.Prepare(); err != nil {
		r.Warnings = append(r.Warnings, err.Error())
	}
	return r
}

// withPython has the package shop, and defines "venv FOLDER", which sets $site.
const withPython = `mkdir -p src/shop; echo 'print("old")' > src/shop/__init__.py; echo .venv >> .gitignore; top=$(pwd -P)
	venv() { python3 -m venv --without-pip $1; site=$(echo $1/lib/python*/site-packages); }; `

// finder is how setuptools installs a package whose folder it cannot put on the path.
const finder = `echo 'import __editable___shop_finder' > $site/__editable__.shop.pth; cat > $site/__editable___shop_finder.py <<END
import sys, importlib.util
MAPPING: dict = {'shop': '$top/src/shop'}
class Finder:
    def find_spec(name, path=None, target=None):
        return importlib.util.spec_from_file_location(name, MAPPING[name] + '/__init__.py') if name in MAPPING else None
sys.meta_path.append(Finder)
END
`

func TestPythonImportsTheWorktreesCode(t *testing.T) {
	if _, err := exec.LookPath("python3"); err != nil {
		t.Skip(err)
	}
	const pth = "echo $top/src > $site/shop.pth"
	for name, c := range map[string]struct{ project, onPath, command string }{
		"a .pth file":             {project: "venv .venv; " + pth, onPath: ".venv/bin", command: "python"},
		"a relative one":          {project: "venv .venv; echo ../../../../src > $site/easy-install.pth", onPath: ".venv/bin", command: "python"},
		"a finder":                {project: "venv .venv; " + finder, onPath: ".venv/bin", command: "python"},
		"a Python elsewhere":      {project: "venv ../env; " + pth, onPath: "../env/bin", command: "python"},
		"a link to the project":   {project: "venv .venv; ln -s $top ../via; echo $top/../via/src > $site/shop.pth", onPath: "../via/.venv/bin", command: "python"},
		"a virtualenv copied in":  {project: "venv .venv; echo .venv > .worktreeinclude; " + pth, command: ".venv/bin/python"},
		"one that a command uses": {project: "venv .venv; " + pth, command: `ln -s "$ORIGIN/.venv" .; .venv/bin/python`},
	} {
		t.Run(name, func(t *testing.T) {
			tree := opened(t, withPython+c.project)
			sh(t, tree.Root, `echo 'print("new")' > src/shop/__init__.py`)
			env := []string{"ORIGIN=" + tree.Origin, "PATH=" + os.Getenv("PATH")}
			if c.onPath != "" {
				env[1] = "PATH=" + filepath.Join(tree.Origin, c.onPath) + ":" + os.Getenv("PATH")
			}
			r := redirect(tree, env...)
			for want, env := range map[string][]string{"old": env, "new": slices.Concat(env, r.Variables)} {
				cmd := exec.Command("sh", "-c", c.command+" -B -c 'import shop'")
				cmd.Dir, cmd.Env = tree.Root, env
				if out, err := cmd.Output(); strings.TrimSpace(string(out)) != want || r.Warnings != nil {
					t.Errorf("got %q, %v, %+v; want %s", out, err, r, want)
				}
			}
		})
	}
}

func TestNothingOfTheOriginIsLeftForAnActivePython(t *testing.T) {
	if _, err := exec.LookPath("python3"); err != nil {
		t.Skip(err)
	}
	const tools = `echo 'print("dependency")' > $site/dep.py; printf '#!%s -I\nimport dep, shop\n' $top/.venv/bin/python > .venv/bin/check; chmod +x .venv/bin/check; `
	for name, install := range map[string]string{"a .pth file": "echo $top/src > $site/shop.pth", "a finder": finder} {
		t.Run(name, func(t *testing.T) {
			tree := opened(t, withPython+"venv .venv; "+tools+install)
			env := []string{"PYTHONDONTWRITEBYTECODE=1", "PATH=" + filepath.Join(tree.Origin, ".venv", "bin") + ":" + os.Getenv("PATH")}
			run := func(script string) string {
				cmd := exec.Command("sh", "-c", script)
				cmd.Dir, cmd.Env = tree.Root, slices.Concat(env, redirect(tree, env...).Variables)
				out, _ := cmd.CombinedOutput()
				return string(out)
			}
			got := run(`echo 'print("new")' > src/shop/__init__.py; python -I -B -c 'import shop'; unset PYTHONPATH; check; git status --short`)
			if want := "new\ndependency\nnew\n M src/shop/__init__.py\n"; got != want {
				t.Errorf("got %q, want %q", got, want)
			}
			sh(t, tree.Origin, "rm .venv/bin/check")
			if got := run("command -v check"); got != "" {
				t.Errorf("a program that was uninstalled is still at %s", got)
			}
			run("rm -r src/shop")
			if got := run("python -c 'import shop'"); !strings.Contains(got, "Error") {
				t.Errorf("the package was deleted, and importing it gave %q", got)
			}
		})
	}
}

func TestVariablesMoveToTheWorktree(t *testing.T) {
	tree := opened(t, "mkdir built.log")
	in := strings.NewReplacer("ORIGIN", tree.Origin, "ROOT", tree.Root).Replace
	r := redirect(tree, in("PATH=ORIGIN/d:ORIGIN/built.log:/nowhere"), in("NODE_PATH=ORIGIN::rel"), in("OTHER=ORIGIN"), "RUBYLIB=/nowhere")
	if got, want := strings.Join(r.Variables, " "), in("PATH=ROOT/d:ROOT/built.log:ORIGIN/built.log:/nowhere NODE_PATH=ROOT::rel"); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	wantIn(t, strings.Join(r.Warnings, "\n"), in("PATH has ORIGIN/built.log, which this worktree lacks"))
}

func TestVariablesMoveThroughNestedWorktrees(t *testing.T) {
	outer := opened(t, "")
	inner, err := Prepare(t.Context(), outer.Root, t.TempDir(), "inner", isEnv)
	must(t, err)
	must(t, inner.Open(t.Context(), anyFile))
	both := []permission.Worktree{{Root: outer.Root, Origin: outer.Origin}, {Root: inner.Root, Origin: inner.Origin}}
	if r := Redirect(both, inner.Dir, []string{"PYTHONPATH=" + outer.Origin + "/d"}); !slices.Equal(r.Variables, []string{"PYTHONPATH=" + inner.Root + "/d"}) {
		t.Errorf("got %+v", r)
	}
}

func TestWhatCannotBeRedirectedIsNamed(t *testing.T) {
	const (
		site    = "echo .venv >> .gitignore; site=.venv/lib/python3.12/site-packages; mkdir -p $site; "
		modules = "echo node_modules >> .gitignore; mkdir -p node_modules/@shop node_modules/.pnpm/dep; ln -s .pnpm/dep node_modules/dep; "
		linkIn  = `ln -s "$origin/node_modules" .`
	)
	for name, c := range map[string]struct{ project, script, want string }{
		"a package under another name": {project: site + `echo "MAPPING = {'shop': '$(pwd -P)/d'}" > $site/__editable___shop_finder.py`, want: "cannot redirect"},
		"sources that git ignores":     {project: site + `mkdir gen.log; echo $(pwd -P)/gen.log > $site/shop.egg-link`, want: "cannot redirect"},
		"a deleted module":             {project: site + `touch d/old.py d/kept.py; echo $(pwd -P)/d > $site/shop.pth`, script: "rm d/old.py", want: "d/old.py, which this worktree lacks"},
		"a deleted package":            {project: site + `touch d/__init__.py; echo "MAPPING = {'d': '$(pwd -P)/d'}" > $site/__editable___d_finder.py`, script: "rm d/__init__.py", want: "d/__init__.py, which this worktree lacks"},
		"a workspace's link":           {project: modules + "ln -s ../../d node_modules/@shop/ui", script: linkIn, want: "node_modules/@shop/ui leads to"},
		"only dependencies":            {project: modules, script: linkIn},
		"a workspace that was copied":  {project: modules + "ln -s ../../d node_modules/@shop/ui; echo node_modules > .worktreeinclude"},
	} {
		t.Run(name, func(t *testing.T) {
			tree := opened(t, c.project)
			sh(t, tree.Root, "origin='"+tree.Origin+"'; "+c.script)
			got := strings.Join(redirect(tree).Warnings, "\n")
			if !strings.Contains(got, c.want) || c.want == "" && got != "" {
				t.Errorf("the warnings are %q", got)
			}
		})
	}
}
