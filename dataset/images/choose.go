package images

import (
	"cmp"
	"image/color"
	"regexp"
	"slices"

	"github.com/tensorbench/tensorbench/internal/data/source"
	"github.com/tensorbench/tensorbench/tensor"
)

var (
	maskName    = regexp.MustCompile(`(?i)mask|seg(m|_|$)|annot|label|trimap`)
	pictureName = regexp.MustCompile(`(?i)image|img|pic|photo|pixel|frame|icon|sprite|rgb|png|jpe?g`)
	maskedName  = regexp.MustCompile(`(?i)masked`)
)

// formats are what the options have asked for.
type formats struct {
	usual    Format
	byColumn map[string]Format
}

// evidence is what the headers of some images of a column show.
type evidence struct {
	first                  header
	all, deep, grey, coded int // images: in all, of 16 bits, without colour, and with a palette
	onePalette             bool
}

func gather(some [][]byte) (e evidence, firstErr error) {
	e.onePalette = true
	for _, data := range some {
		h, err := inspect(data)
		if err != nil {
			firstErr = cmp.Or(firstErr, err) // it may be a bad sample
			continue
		}
		if e.all++; e.all == 1 {
			e.first = h
		}
		if h.isDeep() {
			e.deep++
		}
		if palette, ok := h.ColorModel.(color.Palette); ok {
			first, _ := e.first.ColorModel.(color.Palette)
			e.coded, e.onePalette = e.coded+1, e.onePalette && slices.Equal(palette, first)
		} else if h.ColorModel == color.GrayModel || h.ColorModel == color.Gray16Model {
			e.grey++
		}
	}
	if e.all == 0 {
		return e, firstErr
	}
	return e, nil
}

// kind takes pictures for masks only in one channel and with one palette, where their indices lose nothing.
func (e evidence) kind(column string, channels int) Kind {
	switch {
	case maskName.MatchString(column) && !maskedName.MatchString(column):
		return Mask
	case e.coded < e.all:
		return Picture
	case !pictureName.MatchString(column), channels == 1 && e.onePalette && looksLikeLegend(e.first.ColorModel.(color.Palette)):
		return Mask
	}
	return Picture
}

// looksLikeLegend reports whether a palette starts as those of masks do: with a black background, and then a clear colour.
func looksLikeLegend(palette color.Palette) bool {
	if len(palette) < 2 {
		return false
	}
	background, first := color.NRGBAModel.Convert(palette[0]).(color.NRGBA), color.NRGBAModel.Convert(palette[1]).(color.NRGBA)
	return background == color.NRGBA{A: 255} && max(first.R, first.G, first.B)-min(first.R, first.G, first.B) >= 64
}

func (all *formats) decoding(column string, some [][]byte) (source.Decoding, error) {
	e, err := gather(some)
	if err != nil {
		return source.Decoding{}, err
	}
	own, usual := all.byColumn[column], all.usual
	height, width := e.first.upright()
	f := Format{
		Height: cmp.Or(own.Height, usual.Height, height), Width: cmp.Or(own.Width, usual.Width, width),
		Channels: cmp.Or(own.Channels, usual.Channels, 3), Bits: cmp.Or(own.Bits, usual.Bits),
		Kind: cmp.Or(own.Kind, usual.Kind), Filter: cmp.Or(own.Filter, usual.Filter, Bilinear), Fit: cmp.Or(own.Fit, usual.Fit, Stretch),
	}
	d := source.Decoding{DType: tensor.Uint8}
	if f.Kind == 0 {
		f.Kind = e.kind(column, f.Channels)
		switch {
		case f.Kind == Mask:
			d.Note = "is taken for masks, whose values are kept, and resized by the nearest pixel; images.DecodeAs can say otherwise"
		case e.coded == e.all:
			d.Note = "holds palette images, which are read as colours; if they are masks, say so with images.DecodeAs"
		}
	}
	if f.Kind == Mask {
		f.Filter, f.Bits = cmp.Or(own.Filter, Nearest), own.Bits
		if e.coded+e.grey == e.all {
			f.Channels = cmp.Or(own.Channels, 1)
		}
	}
	switch {
	case f.Bits != 0:
	case e.deep > 0 && (f.Kind == Mask || 2*e.deep >= e.all):
		f.Bits, d.Note = 16, cmp.Or(d.Note, "holds images of 16 bits, so it is uint16")
	case e.deep > 0:
		f.Bits, d.Note = 8, "holds a few images of 16 bits, which are scaled to 8 as the others have"
	}
	if f.Bits == 16 {
		d.DType = tensor.Uint16
	}
	d.Shape, d.Decode = []int{f.Height, f.Width, f.Channels}, f.decode
	return d, nil
}
