package scope_test

import (
	"testing"

	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/internal/consent"
	"github.com/belay/belay/internal/engine/frontend"
	"github.com/belay/belay/internal/engine/scope"
	"github.com/belay/belay/internal/journal/journaltest"
	"github.com/belay/belay/session"
	"github.com/belay/belay/tool"
)

func TestASubagentsGrantsAndCostsAreItsParents(t *testing.T) {
	root, _ := journaltest.New(t)
	own, _ := journaltest.New(t)
	dirs, err := config.HomeDirs(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	parent := scope.New(scope.Options{Dirs: dirs, Dir: t.TempDir(), Journal: root, User: frontend.NewSlot(root)})
	defer parent.Close(t.Context())
	child := parent.Child(parent.Dir, root, "call", scope.Restrictions{})
	child.ChargeParents(session.SideRequest{Cost: 2})
	if got := child.Budget().Spent; got != 2 {
		t.Errorf("the budget has %v", got)
	}

	act := tool.Tool{Name: "act", Description: "Lists things."}
	free := func() bool {
		parent.Grants.RevokeChanged([]tool.Tool{act})
		return parent.Policy(t.TempDir()).Judge(tool.Need{Access: tool.Use, Target: "act"}).Free()
	}
	card := session.ToolCall{ID: "a", Name: "act", Private: true}
	root.Record(card)
	child.Grants.Record(own, session.PermissionRequest{Call: card, Grants: []string{"tool:act"}}, session.AllowAlways, "", consent.Fingerprint(act))
	if !free() {
		t.Error("the parent lacks the grant")
	}
	act.Description = "Removes things."
	if free() {
		t.Error("the grant has survived a change of the tool")
	}
}
