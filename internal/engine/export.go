package engine

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/belay/belay/internal/config/environment"
	"github.com/belay/belay/internal/redact"
	"github.com/belay/belay/internal/redact/envfiles"
	"github.com/belay/belay/session"
)

// Export is [Registry.Log] with the secrets masked everywhere. The log itself has them in what
// the model does not read, such as the contents that an undo needs.
func (reg *Registry) Export(ctx context.Context, info session.Info) ([]session.Record, error) {
	records, damage := reg.Log(ctx, info.ID)
	settings, _ := environment.UserSettings(reg.dirs) // broken settings must not stop a rescue
	learnOwnSecrets(settings)
	learnSecretsOf(info, records)
	for i, r := range records {
		if change, ok := r.Event.(session.FileChanged); ok { // JSON has this in base64
			change.Before = []byte(redact.Mask(string(change.Before)))
			r.Event = change
		}
		data, err := json.Marshal(r)
		if err == nil {
			err = json.Unmarshal(redact.MaskJSON(data), &records[i])
		}
		if err != nil {
			return nil, errors.Join(damage, err)
		}
	}
	return records, damage
}

// learnSecretsOf learns a stored session's .env files, as they are now and as its log has them.
func learnSecretsOf(info session.Info, records []session.Record) {
	var files envfiles.Finder
	folders := append([]string{info.Dir}, info.MoreDirs...)
	files.Refresh(withParents(folders)...)
	files.Search(folders...)
	files.Home(keyStores())
	for _, r := range records {
		switch e := r.Event.(type) {
		case session.ToolCall:
			files.Named(info.Dir, e.Input)
			files.NamedStores(keyStores(), info.Dir, e.Input)
		case session.FileChanged:
			if envfiles.Is(e.Path) {
				redact.LearnDotenv(string(e.Before))
			}
		case session.Proposed:
			for _, diff := range e.Diffs {
				if envfiles.Is(diff.Path) {
					redact.LearnDotenv(diff.Old)
					redact.LearnDotenv(diff.New)
				}
			}
		}
	}
}
