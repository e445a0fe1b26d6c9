package consent

import (
	"context"
	"errors"
	"fmt"

	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/internal/engine/frontend"
	"github.com/belay/belay/internal/plaintext"
	"github.com/belay/belay/session"
)

var trustReason = session.Reason{
	Kind: session.ReasonRunsProjectCode,
	Text: "this file can start programs, grant permissions, and send your keys and prompts to other addresses",
}

// Trust asks whether a project's settings file may take effect, and stores a yes in dirs.
// It fails with [context.Canceled] if the request was withdrawn, and with [frontend.ErrUserWrote] if a message came first.
func (a *Asker) Trust(ctx context.Context, dirs config.Dirs, f config.ProjectFile) error {
	c := card{name: "trust", allowed: "Trusted, until the file changes."}
	c.display = session.Display{Title: "Trust " + f.Path + "?", Locations: []session.Location{{Path: f.Path}}}
	return a.showCard(ctx, c, func(ctx context.Context, call session.ToolCall) error {
		content := session.Diff{Path: f.Path, New: string(plaintext.Decode(f.Trusted())), Created: true}
		request := session.PermissionRequest{Kind: session.PermitTrust, Call: call, Diffs: []session.Diff{content}, Reasons: []session.Reason{trustReason}}
		waiting, stop := a.opts.Front.UntilUserWrites(ctx)
		defer stop()
		err := a.ask(waiting, request, "")
		switch {
		case ctx.Err() != nil:
			return context.Canceled
		case errors.Is(err, context.Canceled) && waiting.Err() != nil:
			return fmt.Errorf("it is not trusted for now, because %w", frontend.ErrUserWrote)
		}
		return storeTrust(dirs, f, err)
	})
}

// storeTrust acts on what [Asker.ask] has returned. Its error says why the file is not trusted.
func storeTrust(dirs config.Dirs, f config.ProjectFile, answer error) error {
	untrusted := errors.New("it is not trusted, so only what restricts belay applies")
	words, refused := errors.AsType[session.Refusal](answer)
	switch {
	case answer == nil:
		return dirs.Trust(f)
	case refused && f.Foreign(): // it is there for another program, so each session would ask
		if err := dirs.Refuse(f); err != nil {
			return err
		}
		return fmt.Errorf("it is not trusted; to be asked again, change it or remove %s", dirs.AnswerFile(f))
	case refused && words == "":
		return untrusted
	}
	return fmt.Errorf("%w: %w", untrusted, answer)
}
