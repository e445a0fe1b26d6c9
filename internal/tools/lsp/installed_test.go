package lsp

import (
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/belay/belay/internal/config"
)

func TestWhatAProjectHasInstalledIsUsed(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("its programs have other names")
	}
	r := newRig(t, "push")
	top := r.spec.Root
	for _, name := range []string{"api/.venv/pyvenv.cfg", "tsconfig.json", "new/tsconfig.json", "old/tsconfig.json"} {
		r.put(name, "")
	}
	for app, version := range map[string]string{"new": "7.1.0", "old": "5.9.3"} {
		r.put(app+"/node_modules/typescript/package.json", `{"version": "`+version+`"}`)
		if err := os.Chmod(r.put(app+"/node_modules/.bin/tsc", "").Path, 0o700); err != nil {
			t.Fatal(err)
		}
	}
	python := r.spec.LanguageServer
	python.Extensions = []string{".py"}
	typescript := config.LanguageServer{Name: "typescript", Command: []string{"not-installed"}, Extensions: []string{".ts"}, Markers: []string{"tsconfig.json"}, Optional: true}

	got, err := r.pool.Assign(t.Context(), []config.LanguageServer{python, typescript}, []string{top}, []Change{
		r.put("api/src/a.py", "text"), r.put("tools/a.py", "text"), r.put("new/a.ts", "text"), r.put("old/a.ts", "text"),
	})
	if err != nil || len(got.Batches) != 3 {
		t.Fatalf("got %+v, %v", got, err)
	}
	api, tools, web := got.Batches[0].Spec, got.Batches[1].Spec, got.Batches[2].Spec
	if api.Root != filepath.Join(top, "api") || api.Env["VIRTUAL_ENV"] != filepath.Join(top, "api", ".venv") || tools.Root != top || tools.Env["VIRTUAL_ENV"] != "" {
		t.Errorf("Python's servers are %+v and %+v", api, tools)
	}
	if web.Program != filepath.Join(top, "new", "node_modules", ".bin", "tsc") {
		t.Errorf("TypeScript's is %s", web.Program)
	}
}
