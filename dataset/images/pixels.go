package images

import (
	"image"
	"image/color"
	"image/draw"

	"github.com/tensorbench/tensorbench/internal/data/format"
)

// indicesOf returns a mask as an image whose values come through a change of depth as they are.
func (f Format) indicesOf(img image.Image) (image.Image, error) {
	var narrow *image.Gray
	switch img := img.(type) {
	case *image.Paletted:
		narrow = &image.Gray{Pix: img.Pix, Stride: img.Stride, Rect: img.Rect}
	case *image.Gray:
		narrow = img
	case *image.Gray16:
		if f.Bits != 16 {
			return nil, format.Unsupportedf("it is a mask of 16 bits among masks of 8; set Bits to 16 with images.DecodeAs")
		}
		return img, nil
	default:
		if f.Channels == 1 {
			return nil, format.Unsupportedf("it has colours, and its column is read as masks of indices; set the column's Kind or Channels with images.DecodeAs")
		}
		return img, nil
	}
	if f.Bits != 16 {
		return narrow, nil
	}
	wide := &image.Gray16{Pix: make([]byte, 2*len(narrow.Pix)), Stride: 2 * narrow.Stride, Rect: narrow.Rect}
	for i, value := range narrow.Pix {
		wide.Pix[2*i+1] = value
	}
	return wide, nil
}

// flatten lays a picture with transparency on a ground that it shows against.
func flatten(img image.Image, deep bool) image.Image {
	if opaque, ok := img.(interface{ Opaque() bool }); !ok || opaque.Opaque() {
		return img
	}
	var flat draw.Image
	if deep {
		flat = image.NewRGBA64(img.Bounds())
	} else {
		flat = image.NewRGBA(img.Bounds())
	}
	ground := color.White
	if isNearlyWhite(img) {
		ground = color.Black
	}
	draw.Draw(flat, flat.Bounds(), image.NewUniform(ground), image.Point{}, draw.Src)
	draw.Draw(flat, flat.Bounds(), img, image.Point{}, draw.Over)
	return flat
}

// isNearlyWhite reports whether something shows of an image, and all of that is at least seven eighths of white.
func isNearlyWhite(img image.Image) (shows bool) {
	for y := range img.Bounds().Dy() {
		for x := range img.Bounds().Dx() {
			red, green, blue, alpha := img.At(x, y).RGBA()
			if min(red, green, blue) < alpha-alpha/8 {
				return false
			}
			shows = shows || alpha > 0
		}
	}
	return shows
}
