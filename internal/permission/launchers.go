package permission

import (
	"slices"
	"strings"
)

// A launcher runs another program from a package or in a project's environment.
// Unlike a wrapper it may fetch and run more than that program, so a grant names both.
type launcher struct {
	options wrapper
	// verbs are the subcommands that launch. It has none if the program does nothing else.
	verbs []string
}

var (
	npmOptions = wrapper{
		flags:  "-- -y --yes --no --no-install -q --quiet -s --silent --offline --prefer-offline --bun -r --recursive",
		valued: "-p --package -w --workspace -F --filter -C --dir --prefix --cwd --registry",
	}
	uvOptions = wrapper{
		flags: `-- -m --module -q --quiet --frozen --locked --offline --isolated --active --no-sync --no-project --no-cache
			--dev --no-dev --all-extras --all-groups --all-packages`,
		valued: "-p --python -w --with --with-editable --with-requirements --from --extra --group --package --project --directory --env-file",
	}
	noOptions = wrapper{flags: "--"}

	launchers = map[string]launcher{
		"npx":      {options: npmOptions},
		"pnpx":     {options: npmOptions},
		"bunx":     {options: npmOptions},
		"npm":      {npmOptions, []string{"exec", "x"}},
		"pnpm":     {npmOptions, []string{"exec", "dlx"}},
		"yarn":     {npmOptions, []string{"exec", "dlx"}},
		"bun":      {npmOptions, []string{"x"}},
		"uvx":      {options: uvOptions},
		"uv":       {uvOptions, []string{"run", "tool run"}},
		"pipx":     {wrapper{flags: "--", valued: "--spec --python"}, []string{"run"}},
		"poetry":   {wrapper{flags: "-- -q --quiet", valued: "-C --directory -P --project"}, []string{"run"}},
		"conda":    {wrapper{flags: "-- --no-capture-output", valued: "-n --name -p --prefix"}, []string{"run"}},
		"pdm":      {noOptions, []string{"run"}},
		"pipenv":   {noOptions, []string{"run"}},
		"hatch":    {noOptions, []string{"run"}},
		"rye":      {noOptions, []string{"run"}},
		"pixi":     {noOptions, []string{"run"}},
		"bundle":   {noOptions, []string{"exec"}},
		"composer": {noOptions, []string{"exec"}},
		"coverage": {wrapper{flags: "-m --module -a --append -p --branch", valued: "--source --rcfile"}, []string{"run"}},
	}

	// pythonOptions are those that may come before -m.
	pythonOptions = wrapper{flags: "-m -u -B -E -I -O -P -s", valued: "-W -X"}
)

// launcherArguments returns c from the word before the launcher's last options, if c is a launcher.
func (c command) launcherArguments() (rest command, options wrapper, ok bool) {
	l, known := launchers[toolName(c.argv[0])]
	if !known || l.verbs == nil {
		return c, l.options, known
	}
	for _, verb := range l.verbs {
		rest, ok = c, true
		for part := range strings.FieldsSeq(verb) {
			if rest, ok = l.options.unwrap("", rest); !ok || rest.argv[0] != (word{text: part}) {
				ok = false
				break
			}
		}
		if ok {
			return rest, l.options, true
		}
	}
	return c, l.options, false
}

// launches returns what a launcher or "python -m" runs, if it is sure which word starts that.
func (c command) launches() (inner command, sure bool) {
	if toolName(c.argv[0]) == "python" {
		inner, sure = pythonOptions.unwrap("", c)
		return inner, sure && c.argv[len(c.argv)-len(inner.argv)-1].text == "-m"
	}
	rest, options, ok := c.launcherArguments()
	if !ok {
		return inner, false
	}
	return options.unwrap("", rest)
}

// isLauncher reports whether c runs a program that its arguments name, even if it is not sure which.
func (c command) isLauncher() bool {
	_, _, ok := c.launcherArguments()
	return ok
}

// addLaunched lists what c has a launcher run, or all that this might be.
func (s *script) addLaunched(c command) {
	inner := script{depth: s.depth, foldsPrograms: s.foldsPrograms}
	if launched, sure := c.launches(); sure {
		inner.add(launched)
		if inner.opaque != "" {
			s.markOpaque(inner.opaque)
		}
		s.launched, s.files = slices.Concat(s.launched, inner.commands, inner.launched), append(s.files, inner.files...)
		s.wrappers = append(s.wrappers, inner.wrappers...)
	} else if c.isLauncher() || c.runsInEachSubmodule() {
		inner.addOpaque(c)
		s.wrappers = slices.Concat(s.wrappers, inner.wrappers, inner.commands, inner.launched) // guesses count only for deny rules
	}
}

func (c command) runsInEachSubmodule() bool {
	verb, _ := c.subcommand()
	return verb == "submodule" && slices.Contains(c.argv, word{text: "foreach"})
}
