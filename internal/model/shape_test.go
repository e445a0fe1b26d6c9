package model

import (
	"flag"
	"fmt"
	"reflect"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/belay/belay/internal/journal/fold"
	"github.com/belay/belay/internal/journal/journaltest"
	"github.com/belay/belay/session"
)

// TestAnyLogCutAnywhereMeetsEachProvidersRules reopens each prefix of a log as after a crash.
func TestAnyLogCutAnywhereMeetsEachProvidersRules(t *testing.T) {
	if flag.Lookup("rapid.seed").Value.String() == "0" {
		_ = flag.Set("rapid.seed", "1")
	}
	_ = flag.Set("rapid.nofailfile", "true")
	rapid.Check(t, func(t *rapid.T) {
		log := journaltest.Draw(t, true).Log
		for cut := range len(log) + 1 {
			var history fold.History
			for _, e := range journaltest.Reopened(log[:cut]) {
				history.Apply(e)
			}
			for _, name := range []string{"a", "b"} {
				for _, repairs := range [][]string{nil, {replyAfterResults}, {alternateRoles}} {
					m := &Model{provider: provider{name: name}, id: "m"}
					req := Request{Messages: history.Messages(), Repairs: repairs}
					shaped := m.shape(req)
					if err := checkOrder(name, req, shaped); err != nil {
						t.Fatalf("cut at %d, for %s with %v: %v", cut, name, repairs, err)
					}
					req.Messages = req.Messages[:len(req.Messages)-1]
					if shorter := m.shape(req); len(shorter) > 0 && !reflect.DeepEqual(shorter, shaped[:len(shorter)]) {
						t.Fatalf("cut at %d: a later message changes those before it", cut)
					}
				}
			}
		}
	})
}

// checkOrder applies the rules that all providers have, and those of Mistral and
// of strict templates once they have asked for them.
func checkOrder(provider string, req Request, messages []fold.Message) error {
	if messages[0].User == nil || messages[len(messages)-1].Assistant != nil {
		return fmt.Errorf("it does not start with the user, or ends with the model: %+v", messages)
	}
	var (
		before     fold.Message
		asked, ids []string
	)
	for i, m := range messages {
		switch {
		case !slices.EqualFunc(asked, m.Results, func(id string, r fold.Result) bool { return id == r.ID }):
			return fmt.Errorf("the calls %q get the results %+v", asked, m.Results)
		case m.Assistant != nil && before.Assistant != nil:
			return fmt.Errorf("message %d is the model's second in a row", i)
		case m.Assistant != nil && !slices.ContainsFunc(m.Assistant, func(b fold.Block) bool { return b.Reasoning == nil }):
			return fmt.Errorf("message %d has only thoughts", i)
		case m.User != nil && before.Results != nil && req.Repairs != nil:
			return fmt.Errorf("message %d is the user's, after results", i)
		case m.User != nil && before.User != nil && req.has(alternateRoles):
			return fmt.Errorf("message %d is the user's second in a row", i)
		}
		before, asked = m, nil
		for _, b := range m.Assistant {
			if b.Call != nil {
				if b.Call.ID == "" || slices.Contains(ids, b.Call.ID) {
					return fmt.Errorf("the ID %q is empty or comes twice", b.Call.ID)
				}
				asked, ids = append(asked, b.Call.ID), append(ids, b.Call.ID)
			}
			if r := b.Reasoning; r != nil && (r.Seal == nil || !reflect.DeepEqual(*r.Seal, session.Seal{ID: provider + "/m"})) {
				return fmt.Errorf("the thought %+v is not this model's", r)
			}
		}
	}
	return nil
}
