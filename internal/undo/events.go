package undo

import "github.com/belay/belay/session"

// ChangesOf returns the events that say how to undo what the model's calls have changed, and the
// diffs that the user was shown.
func ChangesOf(events []session.Event) (changes []session.Event) {
	isModels := map[string]bool{}
	for _, event := range events {
		switch e := event.(type) {
		case session.ToolCall:
			isModels[e.ID] = !e.Direct
		case session.Proposed:
			changes = append(changes, e)
		case session.FileChanged:
			if isModels[e.Call] {
				changes = append(changes, e)
			}
		case session.Checkpoint:
			if isModels[e.Call] {
				changes = append(changes, e)
			} else if e.Name != "" {
				changes = append(changes, otherCheckpoint{e})
			}
		}
	}
	return changes
}
