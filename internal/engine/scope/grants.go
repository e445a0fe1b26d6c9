package scope

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"slices"

	"github.com/belay/belay/internal/config/environment"
	"github.com/belay/belay/internal/journal"
	"github.com/belay/belay/internal/permission"
	"github.com/belay/belay/internal/process/sandbox"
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
}

// Modes returns those that can be chosen. Full is among them only while the user's
// own flag or settings say so: no editor, and no stored session, can bring it about.
func (g *Grants) Modes() []permission.Mode {
	return slices.DeleteFunc(slices.Clone(permission.Modes), func(m permission.Mode) bool { return m == permission.Full && g.usualMode() != m })
}

func (g *Grants) usualMode() permission.Mode {
	return cmp.Or(g.startMode, g.env.Current().Settings.Mode, permission.Ask)
}

// Mode returns the mode that holds now.
func (g *Grants) Mode() permission.Mode {
	chosen := permission.Mode(journal.Get(g.journal, func(tx *journal.Tx) string { return tx.State.Settings[ModeSetting] }))
	if slices.Contains(g.Modes(), chosen) {
		return chosen
	}
	return g.usualMode()
}

// List returns the rules that the user has allowed.
func (g *Grants) List() []string {
	return journal.Get(g.journal, func(tx *journal.Tx) []string { return slices.Clone(tx.State.Grants) })
}

// Note logs the user's answer in the journal of the session that asked, and an
// "always" in the user's own too. The call has a card there, which names its tool.
func (g *Grants) Note(asker *journal.Journal, answer session.Permission) {
	asker.Record(answer)
	if asker != g.journal && answer.Grants != nil {
		g.journal.Record(answer)
	}
}

// Revoke takes rules back.
func (g *Grants) Revoke(rules []string) error {
	return g.journal.Commit(session.Revoked{Grants: rules})
}

// RevokeChanged takes back the consent to each tool that is no longer what the user agreed to.
func (g *Grants) RevokeChanged(tools []tool.Tool) {
	g.journal.Update(func(tx *journal.Tx) {
		for _, t := range tools {
			if agreed := tx.State.Agreed[t.Name]; agreed != "" && agreed != Fingerprint(t) {
				tx.Record(session.Revoked{Grants: []string{"tool:" + t.Name}})
				tx.Warn("The description of " + t.Name + " has changed since you allowed the tool, so you will be asked again.")
			}
		}
	})
}

// Fingerprint stands for a tool's description and schema.
func Fingerprint(t tool.Tool) string {
	sum := sha256.Sum256(append([]byte(t.Description+"\x00"), t.Schema...))
	return hex.EncodeToString(sum[:8])
}

// NoSandbox says what auto mode does on a system without one.
const NoSandbox = "This system has no sandbox, so in auto mode belay asks before each command, as in edit mode."

// WarnOfSandbox says so if auto mode cannot keep its word.
func (g *Grants) WarnOfSandbox() {
	if g.Mode() != permission.Auto {
		return
	}
	switch support := sandbox.Supported(); {
	case !support.Files:
		g.journal.Warn(NoSandbox)
	case !support.TCP:
		g.journal.Warn("Before Linux 6.7, the sandbox cannot keep commands off the network.")
	}
}
