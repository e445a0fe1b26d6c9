package conversation

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/internal/config/environment"
	"github.com/belay/belay/internal/journal"
	"github.com/belay/belay/internal/journal/fold"
	"github.com/belay/belay/internal/journal/journaltest"
	"github.com/belay/belay/internal/model"
	"github.com/belay/belay/session"
)

func TestAStepIsRetriedAndOnlyItsWholeReplyEntersTheHistory(t *testing.T) {
	var requests atomic.Int32
	provider := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, "data: {\"choices\":[{\"delta\":{\"content\":\"try %d\"}}]}\n\n", requests.Add(1))
		if requests.Load() > 1 {
			fmt.Fprint(w, "data: [DONE]\n\n")
		}
	}))
	defer provider.Close()
	dirs, err := config.HomeDirs(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	env := environment.New(environment.Options{Dirs: dirs, Dir: t.TempDir(), Override: func(s config.Settings) config.Settings {
		s.Model, s.Providers = "local/m", map[string]config.Provider{"local": {BaseURL: provider.URL, APIKey: "key-of-the-test", Models: map[string]config.Model{"m": {}}}}
		return s
	}})
	defer env.Close()
	env.Load()
	j, _ := journaltest.New(t)
	c := New(Options{
		Journal: j, Env: env, Folder: t.TempDir(), Workspace: func() Workspace { return Workspace{} },
		HasUnread: func(*journal.Tx) bool { return false }, Spent: func(session.SideRequest) {}, IsUnwatched: func() bool { return false },
	})
	defer c.Models.Close()

	j.Record(session.Prompt{Content: session.Plain("go")})
	if _, err := c.Step(t.Context(), func(*model.Model) []model.Tool { return nil }); err != nil {
		t.Fatal(err)
	}
	j.Record(session.StepStart{})
	messages := journal.Get(j, func(tx *journal.Tx) []fold.Message { return tx.History.Messages() })
	if len(messages) != 2 || messages[1].Assistant[0].Text != "try 2" || messages[1].Model != "local/m" {
		t.Errorf("the history is %+v", messages)
	}
}
