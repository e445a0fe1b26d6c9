package model

import (
	"encoding/json"

	"github.com/belay/belay/internal/fold"
	"github.com/belay/belay/session"
)

// An object is a piece of a request's JSON, for what fantasy has no way to send.
type object map[string]json.RawMessage

func (o object) set(key string, value any) {
	o[key], _ = json.Marshal(value) // belay's own values cannot fail
}

// list returns a member that is a list of objects.
func (o object) list(key string) (items []object) {
	_ = json.Unmarshal(o[key], &items) // else there are none
	return items
}

func (o object) is(key, text string) bool { return string(o[key]) == `"`+text+`"` }

// ownSeals returns, for each of the model's replies in order, the seals that this
// very model made. found is false if there is none at all.
func (m *Model) ownSeals(messages []fold.Message) (seals [][]*session.Seal, found bool) {
	for _, message := range messages {
		if len(m.assistantParts(message.Assistant)) == 0 {
			continue
		}
		var own []*session.Seal
		for _, b := range message.Assistant {
			if r := b.Reasoning; r != nil && r.Seal != nil && r.Seal.Provider == m.provider.Type && r.Seal.ID == m.id {
				own = append(own, r.Seal)
			}
		}
		seals, found = append(seals, own), found || own != nil
	}
	return seals, found
}
