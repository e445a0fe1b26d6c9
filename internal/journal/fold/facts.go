package fold

import (
	"slices"

	"github.com/belay/belay/session"
)

// facts holds the newest [session.Fact] of each topic, oldest first.
type facts []fact

type fact struct {
	session.Fact
	// Sent is set once the fact is in a message. The tag is its name in a [snapshot].
	Sent bool `json:"Told"`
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

// takeUnsent returns the facts that are in no message yet, and marks them as sent.
func (fs *facts) takeUnsent() (parts []session.Part) {
	for i, f := range *fs {
		if !f.Sent {
			parts = append(parts, session.Plain(formatFact(f.Fact))...)
			(*fs)[i].Sent = true
		}
	}
	return parts
}

// missingFrom returns the facts that would be lost if only these messages were kept.
func (fs *facts) missingFrom(kept []Message) (parts []session.Part) {
	for _, f := range *fs {
		text := formatFact(f.Fact)
		isKept := slices.ContainsFunc(kept, func(m Message) bool {
			return slices.ContainsFunc(m.User, func(p session.Part) bool { return p.Text == text })
		})
		if f.Sent && !isKept {
			parts = append(parts, session.Plain(text)...)
		}
	}
	return parts
}
