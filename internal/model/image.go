package model

import (
	"bytes"
	"errors"
	"fmt"
	"image"
	_ "image/gif" // for image.Decode
	"image/jpeg"
	"image/png"
	"net/http"
	"sync"
	"sync/atomic"

	"golang.org/x/image/draw"
	_ "golang.org/x/image/webp" // for image.Decode

	"github.com/belay/belay/internal/protocol/block"
	"github.com/belay/belay/session"
)

const (
	// maxEdge and maxImageBytes are the strictest provider's limits: 2,000 pixels in a request with many
	// images, and 5 MB in base64.
	maxEdge       = 2000
	maxImageBytes = 3_750_000
	// maxPixels bounds the memory for decoding one image.
	maxPixels = 100_000_000
)

// isImage accepts only the common formats. An image that a provider refuses would stay in the history and
// fail every later request.
func isImage(p session.Part) bool { return len(p.Data) > 0 && block.ModelsSee(mediaType(p)) }

// mediaType sniffs the bytes, as providers do: a declared type may be wrong.
func mediaType(p session.Part) string { return http.DetectContentType(p.Data) }

// An imageFitter scales images down to one model's limits.
type imageFitter struct {
	blind  atomic.Bool
	scaled sync.Map // the scaled parts, keyed by the address of the original's data
}

// fit returns the image, a smaller one, or a note in its place.
func (f *imageFitter) fit(p session.Part) session.Part {
	if !isImage(p) {
		return p
	}
	if f.blind.Load() {
		return session.Plain("(an image is left out, since this model cannot see it)")[0]
	}
	size, _, _ := image.DecodeConfig(bytes.NewReader(p.Data)) // if it is damaged, the provider says so
	if max(size.Width, size.Height) <= maxEdge && len(p.Data) <= maxImageBytes {
		return p
	}
	original := struct {
		start *byte
		size  int
	}{&p.Data[0], len(p.Data)}
	if made, ok := f.scaled.Load(original); ok {
		return made.(session.Part)
	}
	data, err := scaleDown(p.Data, size)
	made := session.Part{Type: session.ImagePart, Data: data}
	if err != nil {
		made = session.Plain(fmt.Sprintf("(an image is left out, since it is too large and cannot be scaled down: %v)", err))[0]
	}
	f.scaled.Store(original, made)
	return made
}

func scaleDown(data []byte, size image.Config) ([]byte, error) {
	if int64(size.Width)*int64(size.Height) > maxPixels {
		return nil, errors.New("it has over 100 million pixels")
	}
	picture, format, err := image.Decode(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	for edge := maxEdge; ; edge /= 2 {
		picture = shrink(picture, edge)
		var out bytes.Buffer
		if format != "jpeg" && png.Encode(&out, picture) == nil && out.Len() <= maxImageBytes {
			return out.Bytes(), nil
		}
		out.Reset()
		if err := jpeg.Encode(&out, picture, &jpeg.Options{Quality: 85}); err != nil || out.Len() <= maxImageBytes {
			return out.Bytes(), err
		}
	}
}

// shrink at most halves in one step, which keeps small text legible with a cheap filter.
func shrink(picture image.Image, edge int) image.Image {
	for {
		size := picture.Bounds().Size()
		longest := max(size.X, size.Y)
		if longest <= edge {
			return picture
		}
		scale := func(n int) int { return max(int(int64(n)*int64(max(edge, longest/2))/int64(longest)), 1) }
		smaller := image.NewRGBA(image.Rect(0, 0, scale(size.X), scale(size.Y)))
		draw.ApproxBiLinear.Scale(smaller, smaller.Bounds(), picture, picture.Bounds(), draw.Src, nil)
		picture = smaller
	}
}
