package permission

import (
	"maps"
	"slices"
	"strings"

	"github.com/belay/belay/internal/plaintext"
)

// A flagGrammar says how a program's flags can be spelled.
type flagGrammar struct {
	// oneDash is set if a word such as -race is one flag, and not a bundle of letters.
	oneDash bool
	// short gives the long flags that each letter stands for.
	short map[string][]string
	// plusForces is set if an operand such as +main means --force.
	plusForces bool
}

var (
	oneDashPrograms = strings.Fields("go gofmt find java javac mvn terraform tofu gcc g++ cc clang swift xcodebuild ffmpeg openssl")

	// shortFlags are those of the commands that people deny, by the program or by the program and its subcommand.
	shortFlags = map[string]string{
		"rm":                  "r=recursive R=recursive f=force d=dir v=verbose",
		"cp":                  "r=recursive R=recursive f=force a=archive",
		"mv":                  "f=force",
		"ln":                  "f=force s=symbolic",
		"chmod":               "R=recursive",
		"chown":               "R=recursive",
		"chgrp":               "R=recursive",
		"sed":                 "i=in-place",
		"curl":                "X=request d=data F=form T=upload-file k=insecure o=output",
		"git push":            "f=force d=delete u=set-upstream n=dry-run",
		"git clean":           "f=force n=dry-run",
		"git commit":          "n=no-verify a=all m=message",
		"git add":             "f=force A=all u=update",
		"git branch":          "d=delete f=force D=delete,force m=move M=move,force",
		"git tag":             "d=delete f=force",
		"git checkout":        "f=force",
		"git switch":          "f=force",
		"git rm":              "f=force",
		"git rebase":          "i=interactive",
		"git worktree":        "f=force",
		"npm":                 "g=global f=force",
		"pnpm":                "g=global r=recursive",
		"pip":                 "U=upgrade r=requirement e=editable",
		"docker":              "f=force a=all",
		"docker run":          "v=volume p=publish",
		"docker compose":      "f=file v=volumes",
		"docker-compose down": "v=volumes",
		"kubectl":             "n=namespace A=all-namespaces f=filename",
	}

	bundle = plaintext.LazyRegexp(`^-[A-Za-z0-9]+`)
)

func grammarOf(c command) flagGrammar {
	name := toolName(c.argv[0])
	key := name
	if verbs := c.verbs(); len(verbs) > 0 && shortFlags[name+" "+verbs[0]] != "" {
		key += " " + verbs[0]
	}
	g := flagGrammar{oneDash: slices.Contains(oneDashPrograms, name), short: map[string][]string{}, plusForces: key == "git push"}
	for entry := range strings.FieldsSeq(shortFlags[key]) {
		letter, long, _ := strings.Cut(entry, "=")
		g.short[letter] = strings.Split(long, ",")
	}
	return g
}

// arguments are a command's words, each in one spelling. A flag has two dashes, also if it is one letter.
type arguments []string

func (a arguments) include(others arguments) bool {
	return !slices.ContainsFunc(others, func(other string) bool { return !slices.Contains(a, other) })
}

func (g flagGrammar) read(words []word) (all arguments) {
	for _, w := range words {
		flag, value, hasValue := strings.Cut(w.text, "=")
		switch letters := bundle().FindString(flag); {
		case letters != "" && !g.oneDash:
			all = append(all, g.unbundle(letters[1:])...)
			if len(letters) < len(flag) { // as in -o/tmp/out
				all = append(all, w.text)
			}
		case letters != "", strings.HasPrefix(flag, "--") && flag != "--":
			all = append(all, "--"+g.complete(strings.TrimLeft(flag, "-")))
		case g.plusForces && strings.HasPrefix(w.text, "+"):
			all, hasValue = append(all, "--force", w.text[1:]), false
		case strings.HasPrefix(w.text, "alias."): // git -c alias.p=push
			all, hasValue = slices.Concat(all, []string{w.text}, strings.Fields(value)), false
		default:
			all, hasValue = append(all, w.text), false
		}
		if hasValue {
			all = append(all, value)
		}
	}
	return all
}

func (g flagGrammar) unbundle(letters string) (flags []string) {
	for letter := range strings.SplitSeq(letters, "") {
		names, known := g.short[letter]
		if !known {
			names = []string{letter}
		}
		for _, name := range names {
			flags = append(flags, "--"+name)
		}
	}
	return flags
}

// complete returns the known flag that a name abbreviates, or else the name.
func (g flagGrammar) complete(name string) string {
	known := slices.Concat(slices.Collect(maps.Values(g.short))...)
	slices.Sort(known)
	known = slices.DeleteFunc(slices.Compact(known), func(long string) bool {
		// --all is a flag of its own beside --all-namespaces.
		return !strings.HasPrefix(long, name) || strings.HasPrefix(long, name+"-")
	})
	if len(known) == 1 {
		return known[0]
	}
	return name
}
