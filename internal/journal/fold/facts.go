package fold

import (
	"slices"

	"github.com/belay/belay/session"
)

// facts holds the newest [session.Fact] of each topic, oldest first.
type facts []fact

type fact struct {
	session.Fact
	// told is set once the fact is in a message.
	told bool
}

func (fs *facts) set(f session.Fact) {
	*fs = slices.DeleteFunc(*fs, func(old fact) bool { return old.Topic == f.Topic })
	*fs = append(*fs, fact{Fact: f})
}

func (fs *facts) text(topic string) string {
	for _, f := range *fs {
		if f.Topic == topic {
			return f.Text
		}
	}
	return ""
}

// tell returns the facts that are in no message yet, and counts them as told.
func (fs *facts) tell() (parts []session.Part) {
	for i, f := range *fs {
		if !f.told {
			parts = append(parts, session.Plain(stated(f.Fact))...)
			(*fs)[i].told = true
		}
	}
	return parts
}

// missingFrom returns the facts that would be lost if only these messages were kept.
func (fs *facts) missingFrom(kept []Message) (parts []session.Part) {
	for _, f := range *fs {
		text := stated(f.Fact)
		isKept := slices.ContainsFunc(kept, func(m Message) bool {
			return slices.ContainsFunc(m.User, func(p session.Part) bool { return p.Text == text })
		})
		if f.told && !isKept {
			parts = append(parts, session.Plain(text)...)
		}
	}
	return parts
}
