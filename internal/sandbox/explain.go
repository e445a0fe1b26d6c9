package sandbox

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/internal/paths"
	"github.com/belay/belay/internal/permission"
	"github.com/belay/belay/internal/plaintext"
	"github.com/belay/belay/internal/sandbox/confine"
	"github.com/belay/belay/tool"
)

// This file has what the model is told of the sandbox.

// Describe says what the sandbox of the mode auto hides and closes on this system.
func (s *Session) Describe(ctx context.Context, policy permission.Policy) string {
	support := confine.Proven()
	lines := []string{"The sandbox:"}
	add := func(line string) { lines = append(lines, "- "+line) }
	if support.Namespaces {
		add("It writes only to the project, and to a /tmp and caches of its own. The user gets nothing that it writes or installs there.")
	} else {
		add("It writes only to the project, $TMPDIR and caches of its own. /tmp is closed.")
	}
	add("Of the home folder it shows only toolchains, caches, and the settings of git and package managers without their tokens. " +
		"Other files there look missing or unreadable.")
	if support.Masks {
		add("It hides .env files that are not committed, so a program that loads one finds no values. Do not mend code for that.")
	} else {
		add("It cannot hide .env files, so the user is asked about commands where there is one.")
	}
	if names := withheld(policy); len(names) > 0 {
		add("It unsets the variables " + listSome(names) + ".")
	}
	add("It protects denied paths, git's settings and hooks, .envrc, .belay, .mcp.json and editors' tasks. " +
		"git can change those that it tracks, in a call that runs nothing else.")
	add(describeNetwork(support, s.opts.Settings()))
	if s.facts.gitOf(policy.Roots[0]).readSettings(ctx).signs {
		add("The user signs commits, with a key that it hides: commit with outside_sandbox, and do not turn signing off.")
	}
	add(howToAsk)
	return strings.Join(lines, "\n")
}

const howToAsk = "To ask the user for more, name the files or variables in sandbox_access, or else set outside_sandbox."

func describeNetwork(support confine.Support, settings config.Sandbox) string {
	switch {
	case settings.Network == config.NetworkAll:
		return "The network is open."
	case support.Namespaces:
		return "It has a loopback of its own, without the user's services. It reaches other hosts only through $HTTPS_PROXY, " +
			"and the user is asked about each new one. SSH does not work."
	case support.Masks:
		return "It shares the user's loopback. It can listen there but not connect, not even to its own servers: tests that do so need outside_sandbox. " +
			"It reaches other hosts only through $HTTPS_PROXY, and the user is asked about each new one. SSH does not work."
	}
	return "It has no network, not even a loopback: installs and servers need outside_sandbox."
}

func (c Confinement) explainFailure() string {
	hides := "most of the home folder, secret variables"
	if missing := slices.Concat(c.unseen, c.secrets); len(missing) > 0 {
		hides = listPaths(c.command.Policy.Roots[0], missing) + ", " + hides
	}
	limits := "writes only to its own temp and caches and to the project, except for git's settings and hooks and other protected files"
	switch {
	case c.command.ReadOnly:
		limits = "is read-only and has no network"
	case c.Network == confine.Loopback && !confine.Proven().Namespaces:
		limits += ". It cannot connect to localhost, not even to its own servers"
	case c.Network == confine.Loopback:
		limits += ". It reaches no service of the user's"
	case c.Network == confine.NoNetwork:
		limits += ". It has no network"
	}
	text := fmt.Sprintf("It ran in the sandbox, which hides %s and denied paths, and %s.", hides, limits)
	if c.signs {
		return text + " The user signs commits, with a key that it hides: call it again with outside_sandbox, and do not turn signing off."
	}
	return text + " If that is why it failed, ask the user with sandbox_access or outside_sandbox."
}

// explainUnseen names what the command asks for and does not get, which its exit code may not show.
func (c Confinement) explainUnseen(withSecrets bool) string {
	missing := slices.Clone(c.unseen)
	for _, file := range c.secrets {
		if withSecrets || c.command.Script.Mentions(filepath.Base(file)) {
			missing = append(missing, file)
		}
	}
	for _, name := range withheld(c.command.Policy) {
		if c.command.Script.Mentions(name) && !slices.Contains(c.command.Consented, tool.Need{Access: permission.ReadVariable, Target: name}) {
			missing = append(missing, "$"+name)
		}
	}
	if len(missing) == 0 {
		return ""
	}
	return fmt.Sprintf("It ran in the sandbox, which neither sees nor changes the user's %s. %s", listPaths(c.command.Policy.Roots[0], missing), howToAsk)
}

func listPaths(dir string, all []string) string {
	var names []string
	for _, path := range all {
		if name := plaintext.Line(paths.Short(dir, path), 200); !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return listSome(names)
}

func listSome(names []string) string {
	const most = 8
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}
