package images

import (
	"bytes"
	"errors"
	"image"
	"image/color"
	"image/jpeg"
	"image/png"
	"io"
	"regexp"

	"github.com/tensorbench/tensorbench/internal/data/format"
)

// A decoder takes up to 8 bytes a pixel, whatever the file's size.
const maxPixels = 1 << 26

// header is what an image says of itself before its pixels.
type header struct {
	image.Config
	decode      func(io.Reader) (image.Image, error)
	orientation orientation
}

func (h header) isDeep() bool {
	return h.ColorModel == color.Gray16Model || h.ColorModel == color.RGBA64Model || h.ColorModel == color.NRGBA64Model
}

func (h header) upright() (height, width int) {
	if h.orientation.transposes() {
		return h.Width, h.Height
	}
	return h.Height, h.Width
}

// otherFormats matches the start of GIF, BMP, TIFF, WebP, AVIF, HEIC, JPEG 2000 and JPEG XL.
var otherFormats = regexp.MustCompile(`(?s)^(GIF8|BM|II\*\x00|MM\x00\*|RIFF.{1,4}WEBP|\x00\x00\x00.(ftyp|jP  |JXL ))`)

// inspect goes by the contents: many files named .jpg are PNG.
func inspect(data []byte) (h header, err error) {
	switch start := data[:min(len(data), 12)]; {
	case bytes.HasPrefix(data, []byte("\x89PNG")):
		h.decode, h.orientation = png.Decode, orientationOfPNG(data)
		h.Config, err = png.DecodeConfig(bytes.NewReader(data))
	case bytes.HasPrefix(data, []byte(jpegStart)):
		h.decode, h.orientation = jpeg.Decode, readSegments(data).orientation
		h.Config, err = jpeg.DecodeConfig(bytes.NewReader(data))
	case otherFormats.Match(start):
		return h, unsupported("it is an image, but neither PNG nor JPEG: it starts with %q", start)
	default:
		return h, format.Corruptf("it is neither PNG nor JPEG: it starts with %q", start)
	}
	switch pixels := float64(h.Width) * float64(h.Height); {
	case err != nil:
		err = diagnose(data, err)
	case pixels > maxPixels:
		err = unsupported("the image has %d x %d pixels, past the limit of %d", h.Width, h.Height, maxPixels)
	case pixels == 0:
		err = format.Corruptf("the image has no pixels")
	}
	return h, err
}

func unsupported(message string, args ...any) error {
	return format.Unsupportedf(message+"; convert such files, or leave them out with SkipBad and SkipUnsupported", args...)
}

// diagnose tells a sound image that Go cannot decode from a damaged one. Go's decoder calls some of the first invalid.
func diagnose(data []byte, err error) error {
	if !bytes.HasPrefix(data, []byte(jpegStart)) {
		return format.Corruptf("the image is damaged: %v", err)
	}
	s := readSegments(data)
	_, known := errors.AsType[jpeg.UnsupportedError](err)
	switch {
	case !s.isWhole:
	case s.progressive && s.restarts:
		return unsupported("progressive JPEG with restart markers is unsupported")
	case known:
		return unsupported("%v", err)
	}
	return format.Corruptf("the image is damaged: %v", err)
}

// decode needs a format with nothing left to choose.
func (f Format) decode(dst, data []byte) error {
	h, err := inspect(data)
	if err != nil {
		return err
	}
	img, err := h.decode(bytes.NewReader(data))
	if err != nil {
		return diagnose(data, err)
	}
	if f.Kind == Mask {
		img, err = f.indicesOf(img)
	} else {
		img = flatten(img, h.isDeep())
	}
	if err != nil {
		return err
	}
	if h.orientation <= upright {
		f.fit(dst, img)
		return nil
	}
	stored, lying := f, make([]byte, len(dst))
	if h.orientation.transposes() {
		stored.Height, stored.Width = f.Width, f.Height
	}
	stored.fit(lying, img)
	h.orientation.turn(dst, lying, f.Height, f.Width)
	return nil
}
