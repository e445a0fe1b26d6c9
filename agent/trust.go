package agent

import (
	"context"
	"errors"
	"slices"

	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/internal/tools/textedit"
	"github.com/belay/belay/session"
	"github.com/belay/belay/tool"
)

// askForTrust shows the user each project file that wants to start, grant or
// redirect something. It runs in a turn, where every editor shows a request.
func (s *Session) askForTrust(t *Turn) {
	var (
		files []config.ProjectFile
		front *attachment
	)
	s.locked(func() {
		if s.turn == nil || s.turn == t { // a command leaves the asking to the open turn
			files, front = slices.Clone(s.sources.untrusted), s.front
		}
	})
	for _, f := range files {
		if s.agent.dirs.Trusts(f) {
			continue // in another session, meanwhile
		}
		text, _, _ := textedit.Decode(f.Data) // it has been parsed
		call := session.ToolCall{ID: newCallID(), Name: "trust", Input: "{}", Direct: true, Private: true}
		call.Title, call.Locations = "Trust "+f.Path+"?", []session.Location{{Path: f.Path}}
		s.locked(func() {
			t.calls = append(t.calls, call.ID)
			s.record(call)
		})
		decision, err := Reject, error(nil)
		if front != nil && front.Permit != nil {
			decision, err = front.Permit(t.ctx, PermissionRequest{
				Call: call, Trust: true, Diffs: []session.Diff{{Path: f.Path, New: text, Created: true}},
				Reasons: []string{"this file of the project can start programs, grant permissions, and send your keys and prompts to other addresses"},
			})
		}
		if t.ctx.Err() != nil || errors.Is(err, context.Canceled) {
			t.cancel()
			return
		}
		if err == nil && decision == Reject {
			err = errors.New("it is not trusted, so only what restricts belay applies")
		} else if err == nil {
			err = s.agent.dirs.Trust(f)
		}
		s.locked(func() {
			result := tool.Text("Trusted, until the file changes.")
			if err != nil {
				result, s.sources.declined = failure(err), append(s.sources.declined, f.Digest())
				s.sources.layers.Refuse(f)
			}
			s.conclude(call.ID, result)
		})
	}
	if len(files) > 0 {
		s.refresh()
	}
}
