// Package block owns the content block, the wire form that ACP and MCP share.
//
// It is a plain struct because the SDKs' union types decode a block several
// times over, which a 12 MB prompt and each streamed delta would pay for.
package block

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"

	"github.com/belay/belay/session"
)

// A Block is content of any type, or a resource's contents.
type Block struct {
	Type     string  `json:"type,omitempty"`
	Text     *string `json:"text,omitempty"`
	Data     string  `json:"data,omitempty"`
	Blob     string  `json:"blob,omitempty"`
	MIME     string  `json:"mimeType,omitempty"`
	URI      string  `json:"uri,omitempty"`
	Name     string  `json:"name,omitempty"`
	Resource *Block  `json:"resource,omitempty"`
}

var types = map[string]session.PartType{
	"text": session.TextPart, "image": session.ImagePart, "audio": session.AudioPart,
	"resource_link": session.LinkPart, "resource": session.ResourcePart,
}

// Text returns a text block.
func Text(text string) Block { return Block{Type: "text", Text: &text} }

// Part returns the block as belay stores it.
func (b Block) Part() (session.Part, error) {
	kind, ok := types[b.Type]
	if !ok {
		return session.Part{}, fmt.Errorf("content of the unknown type %q", b.Type)
	}
	if kind == session.ResourcePart {
		if b.Resource == nil {
			return session.Part{}, errors.New("a resource without contents")
		}
		b = *b.Resource
	}
	p := session.Part{Type: kind, MIME: b.MIME, URI: b.URI, Name: b.Name}
	if b.Text != nil {
		p.Text = *b.Text
	}
	if encoded := cmp.Or(b.Data, b.Blob); encoded != "" {
		var err error
		p.Data, err = base64.StdEncoding.DecodeString(encoded)
		if err != nil {
			return p, fmt.Errorf("%s data that is not base64", kind)
		}
	}
	if (kind == session.ImagePart || kind == session.AudioPart) && (p.Data == nil || p.MIME == "") {
		return p, fmt.Errorf("%s content without data or mimeType", kind)
	}
	return p, nil
}

// Of returns a part's wire form.
func Of(p session.Part) Block {
	data := base64.StdEncoding.EncodeToString(p.Data)
	switch p.Type {
	case session.ImagePart, session.AudioPart:
		return Block{Type: string(p.Type), Data: data, MIME: p.MIME, URI: p.URI}
	case session.LinkPart:
		return Block{Type: "resource_link", URI: cmp.Or(p.URI, "about:blank"), Name: cmp.Or(p.Name, p.URI, "link"), MIME: p.MIME}
	case session.ResourcePart:
		contents := Block{URI: cmp.Or(p.URI, "about:blank"), MIME: p.MIME, Blob: data}
		if data == "" {
			contents.Text = &p.Text
		}
		return Block{Type: "resource", Resource: &contents}
	default:
		return Text(p.Text)
	}
}

// ModelsSee reports whether every provider takes an image of this media type.
func ModelsSee(mime string) bool {
	return slices.Contains([]string{"image/png", "image/jpeg", "image/gif", "image/webp"}, mime)
}
