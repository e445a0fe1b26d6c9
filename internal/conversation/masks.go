package conversation

import (
	"slices"

	"github.com/belay/belay/internal/journal"
	"github.com/belay/belay/internal/model"
	"github.com/belay/belay/internal/redact"
)

// maskedTexts masks the parts of a request that are not in the log. A text is masked as it was in the
// last request, even if belay has learned a secret since, so that the provider's cache holds.
type maskedTexts struct {
	last journal.Guarded[map[string]string]
}

func (m *maskedTexts) mask(tx *journal.Tx, system string, tools []model.Tool) (string, []model.Tool) {
	last, now := *m.last.In(tx), make(map[string]string, len(tools)+1)
	mask := func(text string) string {
		masked, known := last[text]
		if !known {
			masked = redact.Mask(text)
		}
		now[text] = masked
		return masked
	}
	tools = slices.Clone(tools)
	for i := range tools {
		tools[i].Description = mask(tools[i].Description)
	}
	*m.last.In(tx) = now
	return mask(system), tools
}
