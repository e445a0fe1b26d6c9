package subagent

import (
	"fmt"
	"slices"
	"strings"

	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/internal/config/project"
	"github.com/belay/belay/internal/engine/scope"
	"github.com/belay/belay/internal/model"
	"github.com/belay/belay/internal/plaintext"
	"github.com/belay/belay/internal/redact"
)

// Limits of the list of named subagents that the model gets.
const (
	maxListedAgents     = 40
	maxAgentDescription = 300
)

// A role is a named subagent as its file was when it started.
type role struct {
	Prompt string `json:"prompt,omitempty"`
	// Model is empty for the parent's.
	Model string             `json:"model,omitempty"`
	Tools project.ToolFilter `json:"tools,omitzero"`
	// ReadOnly is set if it may change nothing.
	ReadOnly bool `json:"readOnly,omitempty"`

	// inWorktree is set if it must have a worktree. The assignment stores that.
	inWorktree bool
}

// findRole returns the zero role for no name.
func findRole(within *scope.Scope, name, parentModel string) (role, error) {
	if name == "" {
		return role{}, nil
	}
	env := within.Env.Current()
	i := slices.IndexFunc(env.Files.Agents, func(a project.Agent) bool { return a.Name == name })
	if i < 0 {
		known := listAgents(env.Files.Agents, func(a project.Agent) string { return redact.QuoteIfUnsafe(a.Name) })
		return role{}, fmt.Errorf("there is no agent %q; leave agent out, or use one of: %s", plaintext.Line(name, 100), strings.Join(known, ", "))
	}
	agent := env.Files.Agents[i]
	ref, err := agentModel(env.Settings, agent, parentModel)
	if err != nil {
		within.WarnOnce(fmt.Sprintf("The subagent %s uses its parent's model, and not the one in %s: %v.", agent.Name, agent.Path, err))
	}
	return role{Prompt: agent.Prompt, Model: ref, Tools: agent.Tools, ReadOnly: agent.ReadOnly, inWorktree: agent.InWorktree}, nil
}

// agentModel returns nothing for a name without a provider, such as "inherit" or another
// tool's alias. A file cannot send the user's code to a provider that they do not use.
// A project's file needs no trust, so it cannot choose a provider at all.
func agentModel(settings config.Settings, agent project.Agent, parentModel string) (string, error) {
	ref := agent.Model
	if !strings.Contains(ref, "/") {
		return "", nil
	}
	choice, err := model.Describe(settings, ref)
	if err != nil {
		return "", err
	}
	if agent.InProject {
		if parent, err := model.Describe(settings, parentModel); err != nil || parent.Provider != choice.Provider {
			return "", fmt.Errorf("a project's file cannot choose another provider; to use %s, copy the file to agents/ beside your config.yaml under a name of its own", choice.Provider)
		}
		return ref, nil
	}
	_, configured := settings.Providers[choice.Provider]
	if !configured && !slices.ContainsFunc(model.Choices(settings), func(c model.Choice) bool { return c.Provider == choice.Provider }) {
		return "", fmt.Errorf("the provider %s is not set up; add it to providers in config.yaml", choice.Provider)
	}
	return ref, nil
}

// describeAgents returns nothing if there are none.
func describeAgents(agents []project.Agent) string {
	if len(agents) == 0 {
		return ""
	}
	lines := listAgents(agents, func(a project.Agent) string {
		return "- " + redact.QuoteIfUnsafe(a.Name) + ": " + redact.QuoteIfUnsafe(plaintext.Line(a.Description, maxAgentDescription))
	})
	return "The agents that subagent can name:\n" + strings.Join(lines, "\n")
}

func listAgents(agents []project.Agent, describe func(project.Agent) string) (entries []string) {
	for _, agent := range agents[:min(len(agents), maxListedAgents)] {
		entries = append(entries, describe(agent))
	}
	if len(agents) > maxListedAgents {
		entries = append(entries, fmt.Sprintf("and %d more, which the user can name", len(agents)-maxListedAgents))
	}
	return entries
}
