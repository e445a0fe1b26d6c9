package consent

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"slices"

	"github.com/belay/belay/internal/config/environment"
	"github.com/belay/belay/internal/journal"
	"github.com/belay/belay/internal/permission"
	"github.com/belay/belay/internal/redact"
	"github.com/belay/belay/internal/sandbox/confine"
	"github.com/belay/belay/session"
	"github.com/belay/belay/tool"
)

// ModeSetting is the name under which a session stores its mode.
const ModeSetting = "mode"

// Grants are the mode and what the user has allowed for always. They are kept in
// the user's session, also when a subagent asked.
type Grants struct {
	journal   *journal.Journal
	env       *environment.Environment
	startMode permission.Mode
	project   projectGrants
}

// NewGrants returns those of a user's session in dir. startMode, if set, replaces the settings' mode.
func NewGrants(j *journal.Journal, env *environment.Environment, startMode permission.Mode, stateDir, dir string) *Grants {
	return &Grants{journal: j, env: env, startMode: startMode, project: newProjectGrants(stateDir, dir)}
}

// Modes returns those that can be chosen. Full is among them only while the user's
// own flag or settings say so: no editor, and no stored session, can turn it on.
func (g *Grants) Modes() []permission.Mode {
	return slices.DeleteFunc(slices.Clone(permission.Modes), func(m permission.Mode) bool { return m == permission.ModeFull && g.usualMode() != m })
}

func (g *Grants) usualMode() permission.Mode {
	return cmp.Or(g.startMode, g.env.Current().Settings.Mode, permission.ModeAsk)
}

// Mode returns the mode that holds now.
func (g *Grants) Mode() permission.Mode {
	chosen := permission.Mode(journal.Get(g.journal, func(tx *journal.Tx) string { return tx.State.Settings[ModeSetting] }))
	if slices.Contains(g.Modes(), chosen) {
		return chosen
	}
	return g.usualMode()
}

// AfterPlan returns the mode that an approved plan is carried out in: the one before
// plan, or else the usual one.
func (g *Grants) AfterPlan() permission.Mode {
	before := permission.Mode(journal.Get(g.journal, func(tx *journal.Tx) string { return tx.State.PreviousSettings[ModeSetting] }))
	for _, mode := range []permission.Mode{before, g.usualMode()} {
		if mode != permission.ModePlan && slices.Contains(g.Modes(), mode) {
			return mode
		}
	}
	return permission.ModeAsk
}

// List returns the rules that the user has allowed in this session.
func (g *Grants) List() []string {
	return journal.Get(g.journal, func(tx *journal.Tx) []string { return slices.Clone(tx.State.Grants) })
}

// InProject returns those that the user has allowed for every session in this folder.
func (g *Grants) InProject() (rules []string) {
	grants, refused := g.project.list()
	for _, err := range refused {
		g.journal.WarnOnce("A grant for this project is not used, since " + err.Error() + ".")
	}
	for _, grant := range grants {
		rules = append(rules, grant.Rule)
	}
	return rules
}

// keepInProject stores rules for every session in this folder. They were asked for by a tool
// with this name and fingerprint.
func (g *Grants) keepInProject(rules []string, toolName, fingerprint string) (err error) {
	for _, rule := range rules {
		grant := projectGrant{Rule: rule}
		if rule == "tool:"+toolName {
			grant.Fingerprint = fingerprint
		}
		err = errors.Join(err, g.project.add(grant))
	}
	return err
}

// Record logs the user's decision in the journal of the session that asked, and an
// "always" in the user's own too. The call has a card there, which names its tool.
func (g *Grants) Record(asker *journal.Journal, request session.PermissionRequest, decision session.Decision, words session.Refusal, fingerprint string) {
	answer := session.Permission{Call: request.Call.ID, Allowed: decision != session.Reject, Fingerprint: fingerprint, Words: redact.Mask(string(words))}
	if decision == session.AllowAlways {
		answer.Grants = request.Grants
	}
	if decision == session.AllowInProject {
		if err := g.keepInProject(request.Grants, request.Call.Name, fingerprint); err != nil {
			asker.Warn("The grant holds only for this session, since it could not be stored: " + err.Error())
			answer.Grants = request.Grants
		}
	}
	asker.Record(answer)
	if asker != g.journal && answer.Grants != nil {
		g.journal.Record(answer)
	}
}

// Revoke takes rules back.
func (g *Grants) Revoke(rules []string) error {
	return errors.Join(g.project.remove(rules...), g.journal.Commit(session.Revoked{Grants: rules}))
}

// RevokeChanged takes back the consent to each tool that is no longer what the user agreed to.
func (g *Grants) RevokeChanged(tools []tool.Tool) {
	kept, _ := g.project.list() // InProject warns of the rest
	for _, t := range tools {
		rule := "tool:" + t.Name
		outdated := func(agreed string) bool { return agreed != "" && agreed != Fingerprint(t) }
		if outdated(journal.Get(g.journal, func(tx *journal.Tx) string { return tx.State.AllowedFingerprints[t.Name] })) ||
			slices.ContainsFunc(kept, func(k projectGrant) bool { return k.Rule == rule && outdated(k.Fingerprint) }) {
			_ = g.Revoke([]string{rule}) // the next step tries again
			g.journal.Warn("The description of " + t.Name + " has changed since you allowed the tool, so you will be asked again.")
		}
	}
}

// Fingerprint stands for a tool's description and schema.
func Fingerprint(t tool.Tool) string {
	sum := sha256.Sum256(append([]byte(t.Description+"\x00"), t.Schema...))
	return hex.EncodeToString(sum[:8])
}

// NoSandbox says what auto mode does on a system without one.
const NoSandbox = "This system has no sandbox, so in auto mode belay asks before each command, as in edit mode."

// WarnOfSandbox warns in auto mode of what this system's sandbox cannot do.
func (g *Grants) WarnOfSandbox() {
	if g.Mode() != permission.ModeAuto {
		return
	}
	switch support := confine.Proven(); {
	case !support.Files:
		g.journal.Warn(NoSandbox)
	case !support.TCP:
		g.journal.Warn("Before Linux 6.7, the sandbox cannot keep commands off the network.")
	case !support.Masks:
		g.journal.Warn("This system's sandbox gives commands no network, and cannot hide a project's .env files. `belay doctor` says how to get the full one.")
	}
}
