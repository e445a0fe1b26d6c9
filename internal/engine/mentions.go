package engine

import (
	"slices"
	"unicode/utf8"

	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/internal/paths"
	"github.com/belay/belay/internal/permission"
	"github.com/belay/belay/internal/protocol/block"
	"github.com/belay/belay/session"
	"github.com/belay/belay/tool"
)

// maxEmbedded is how many bytes of files one message gets.
const maxEmbedded = 100 << 10

// embedMentions gives each link to a file that file's text, as an editor does. A file that is large, that is no
// text, or that the model could not read unasked stays a link, so the usual rules and hooks decide whether it is read.
func (e *engine) embedMentions(content []session.Part) []session.Part {
	content, policy, room := slices.Clone(content), e.policy(), maxEmbedded
	for i, part := range content {
		file, isFile := block.ParseFileURI(part.URI)
		if !isFile || part.Type != session.LinkPart {
			continue
		}
		isGuarded := slices.ContainsFunc(e.scope.Hooks().BeforeTool, func(h config.Hook) bool { return h.Matches("read") })
		if isGuarded || !policy.Judge(tool.Need{Access: tool.Read, Target: file.Path}, tool.Need{Access: permission.Call, Target: "read"}).Free() {
			continue
		}
		if data, err := paths.ReadRegular(file.Path, int64(room)); err == nil && len(data) > 0 && utf8.Valid(data) && !slices.Contains(data, 0) {
			content[i], room = session.Part{Type: session.ResourcePart, URI: part.URI, Text: string(data)}, room-len(data)
		}
	}
	return content
}
