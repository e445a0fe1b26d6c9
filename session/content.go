package session

import "strings"

// A Part is a piece of a prompt or of a tool's result.
type Part struct {
	Type PartType `json:"type"`
	Text string   `json:"text,omitempty"`
	Data []byte   `json:"data,omitempty"`
	MIME string   `json:"mime,omitempty"`
	URI  string   `json:"uri,omitempty"`
	Name string   `json:"name,omitempty"`
}

// A PartType says which of a part's fields are set.
type PartType string

// The types of part.
const (
	TextPart     PartType = "text"     // Text
	ImagePart    PartType = "image"    // Data, MIME
	AudioPart    PartType = "audio"    // Data, MIME
	LinkPart     PartType = "link"     // URI, Name
	ResourcePart PartType = "resource" // URI, and Text or else Data and MIME
)

// Plain returns content that is just this text.
func Plain(text string) []Part { return []Part{{Type: TextPart, Text: text}} }

// TextOf joins the text parts of content, a line each.
func TextOf(content []Part) string {
	var texts []string
	for _, p := range content {
		if p.Type == TextPart {
			texts = append(texts, p.Text)
		}
	}
	return strings.Join(texts, "\n")
}
