package permission

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/belay/belay/internal/paths"
	"github.com/belay/belay/tool"
)

// A fileCheck judges the files that a script names.
type fileCheck struct {
	ctx      context.Context
	policy   Policy
	verdict  *Verdict
	confined bool
	// dirs holds every folder that the script may be in.
	dirs []string
	// outside collects the paths outside the session's folders.
	outside []tool.Need
	// inside collects the others.
	inside []string
}

func (f *fileCheck) script(s script) {
	whole, forPrograms := f.policy, f.policy.forPrograms()
	f.policy = forPrograms
	f.followCd(s.commands)
	for _, c := range s.commands {
		f.policy = forPrograms
		if c.showsOrEdits() {
			f.policy = whole
		}
		f.arguments(c)
	}
	f.policy = whole
	for _, r := range s.files {
		for _, dir := range f.dirs {
			f.check(r.access, paths.From(dir, r.target.text))
		}
	}
}

func (f *fileCheck) followCd(commands []command) {
	const most = 64
	for _, c := range commands {
		if c.argv[0].text != "cd" {
			continue
		}
		// In a loop, "cd .." goes on climbing.
		if len(c.argv) != 2 || c.argv[1].unknown || strings.HasPrefix(c.argv[1].text, "-") || strings.Contains(c.argv[1].text, "..") || len(f.dirs) > most {
			f.unknown("it changes to a folder that is only known when it runs")
			continue
		}
		for _, dir := range f.dirs {
			to := paths.From(dir, c.argv[1].text)
			f.check(tool.Read, to)
			f.dirs = append(f.dirs, to)
		}
	}
}

// arguments judges the arguments that name files. It guards only against mistakes:
// a granted program can open what it likes.
func (f *fileCheck) arguments(c command) {
	name := program(c.argv[0])
	for _, o := range c.operands() {
		if o.unknown && !o.glob {
			if o.access == tool.Write || slices.Contains(readers, name) || slices.Contains(lookers, name) {
				f.unknown("it runs " + name + " on files that are only known when it runs")
			}
			continue
		}
		for _, dir := range f.dirs {
			f.argument(o, paths.From(dir, o.text))
		}
	}
}

func (f *fileCheck) argument(o operand, path string) {
	named := []string{path}
	if o.glob {
		matches := expand(f.ctx, strings.ReplaceAll(path, "[!", "[^"))
		addOpaque := strings.HasPrefix(filepath.Base(path), ".")
		named = append(named, slices.DeleteFunc(matches, func(m string) bool { return !addOpaque && strings.HasPrefix(filepath.Base(m), ".") })...)
	}
	for _, path := range named {
		if f.stopped() {
			return
		}
		// What does not exist cannot be read, and is likelier a pattern or a URL.
		if _, err := os.Lstat(path); err != nil && !o.creates || slices.Contains(devices, path) {
			continue
		}
		// To grant a program is to grant what it does inside the project.
		at := resolvedPath{filepath.Clean(path), paths.Resolve(path)}
		_, inside := paths.Containing(f.policy.Roots, at.real)
		f.checkResolved(o.access, at, f.confined || inside)
	}
}

// expand is [filepath.Glob], but reads no further folder once ctx has ended.
// A bad pattern matches nothing, and so stays as it is, as in the shell.
func expand(ctx context.Context, pattern string) (matches []string) {
	above, name := filepath.Split(pattern)
	if !strings.ContainsAny(above, "*?[") || len(above) <= len(filepath.VolumeName(above))+1 {
		matches, _ = filepath.Glob(pattern)
		return matches
	}
	for _, dir := range expand(ctx, above[:len(above)-1]) {
		if ctx.Err() != nil {
			return nil
		}
		entries, _ := os.ReadDir(dir) // then nothing in it matches
		if name == "" && entries != nil {
			matches = append(matches, dir)
		}
		for _, entry := range entries {
			if ok, _ := filepath.Match(name, entry.Name()); ok {
				matches = append(matches, filepath.Join(dir, entry.Name()))
			}
		}
	}
	return matches
}

// stopped reports whether the verdict is settled, or no longer wanted.
func (f *fileCheck) stopped() bool {
	if err := f.ctx.Err(); err != nil {
		f.verdict.Refusal = err
	}
	return f.verdict.Refusal != nil
}

func (f *fileCheck) check(access tool.Access, path string) {
	f.checkResolved(access, resolvedPath{filepath.Clean(path), paths.Resolve(path)}, f.confined)
}

func (f *fileCheck) checkResolved(access tool.Access, at resolvedPath, confined bool) {
	_, inside := paths.Containing(f.policy.Roots, at.real)
	if !inside {
		f.outside = append(f.outside, tool.Need{Access: access, Target: at.real})
	} else {
		f.inside = append(f.inside, at.real)
	}
	switch {
	case !confined:
		f.policy.judgeResolved(f.verdict, access, at, oneFile)
	case f.confined && !inside && f.policy.inKeyStore(at.real): // the sandbox hides it, or shows it without its secrets
		f.policy.deniesPath(f.verdict, access, at)
	default:
		f.policy.judgeProtected(f.verdict, access, at)
	}
}

func (f *fileCheck) unknown(reason string) {
	if !f.confined {
		f.verdict.ask(unpredictable(reason), Rule{})
	}
}
