package coding

import (
	"cmp"
	"fmt"

	"github.com/belay/belay/internal/redact"
	"github.com/belay/belay/internal/redact/envfiles"
	"github.com/belay/belay/internal/undo"
)

// RestoresMasks reports whether a tool takes masks in its arguments, and keeps the secrets behind them.
func RestoresMasks(name string) bool {
	return name == EditTool || name == PatchTool || name == writeTool
}

// learnSecrets is for a .env file, whose text may be the editor's and not yet on disk.
func learnSecrets(doc undo.Document) {
	if envfiles.Is(doc.Path) {
		redact.LearnDotenv(doc.Text)
	}
}

// editBehindMasks changes a part of a file that the model has read with masks in the place of its
// secrets. written is all the text that the model has given for this edit.
func (c *change) editBehindMasks(written string, edit func(text string) (string, error)) error {
	if !redact.HasMask(written) {
		// The real text comes first, so that replacing a variable's name does not touch the name in its mask.
		text, err := edit(c.Text)
		if err == nil {
			return c.setUnmasked(c.Text, text, written)
		}
		if shown := redact.Mask(c.Text); shown != c.Text {
			_, maskedErr := edit(shown) // an error quotes lines, and may cut them within a secret
			err = cmp.Or(maskedErr, err)
		}
		return err
	}
	text, err := edit(redact.Mask(c.Text))
	if err != nil {
		return err
	}
	return c.setUnmasked(c.Text, text, written)
}

// setUnmasked sets the file's text, with the secrets of old in the place of their masks.
func (c *change) setUnmasked(old, text, written string) (err error) {
	if redact.MayHaveMask(written) {
		if text, err = redact.Unmask(old, text); err != nil {
			return fmt.Errorf("%s was not changed: %w", c.Doc.Path, err)
		}
	}
	c.Text = text
	return nil
}
