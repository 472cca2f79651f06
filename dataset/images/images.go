// Package images lets [dataset.OpenSource] read PNG and JPEG: from folders,
// or from a column of Parquet. They are decoded and resized in the loader's workers.
//
// It is separate from package dataset so that other programs do not link the decoders.
package images

import (
	"cmp"
	"fmt"

	"github.com/tensorbench/tensorbench/dataset"
	"github.com/tensorbench/tensorbench/internal/data/source"
)

// Format says what a column's images become. A field that is zero is taken from the format
// for all columns, and if it is zero there too, from the images.
type Format struct {
	// Height and Width are by default those of the first image.
	Height, Width int
	// Channels is 3 for red, green and blue, which is the default, or 1 for grey. A mask of indices has 1.
	Channels int
	// Bits is 8 or 16, for uint8 or uint16. The default is what most of the images have.
	Bits   int
	Kind   Kind
	Filter Filter
	Fit    Fit
}

// Kind is what the pixels of an image mean.
type Kind int

// By default a column is a mask if its name says so, or if it holds only palette images and is not named as a picture.
const (
	Picture Kind = iota + 1 // colours
	Mask                    // class numbers: the indices of a palette, or grey values
)

// Filter is how an image is resized. Each agrees with Pillow's of that name.
type Filter int

// The default is Bilinear for a picture, and Nearest for a mask.
const (
	Bilinear Filter = iota + 1
	Nearest
	Bicubic
)

// Fit is how an image gets a size of another aspect.
type Fit int

// The default is Stretch. The others keep the aspect.
const (
	Stretch Fit = iota + 1
	Crop        // fills the size, and loses two edges
	Pad         // keeps the whole image, between bars of zeros
)

// Decode gives each image the shape [height, width, channels]. It is [DecodeAs] for all columns.
//
// A folder then gives the fields "image" and "label". Each folder in it is a class,
// unless a file metadata.csv or metadata.jsonl lists the images.
func Decode(height, width, channels int) dataset.SourceOption {
	return DecodeAs(Format{Height: height, Width: width, Channels: cmp.Or(channels, -1)})
}

// DecodeAs sets the format of some columns, or of all if it names none.
//
// An image is turned upright as its EXIF data says. A picture with transparency is laid
// on white, or on black if all that shows of it is nearly white.
func DecodeAs(f Format, columns ...string) dataset.SourceOption {
	return source.NewOption(func(o *source.Options) error {
		if err := f.check(); err != nil {
			return err
		}
		all, ok := o.Images.(*formats)
		if !ok {
			all = &formats{byColumn: map[string]Format{}}
			o.Images, o.Decoder = all, all.decoding
		}
		if len(columns) == 0 {
			all.usual = f
		}
		for _, column := range columns {
			all.byColumn[column], o.Decoded = f, append(o.Decoded, column)
		}
		return nil
	})
}

func (f Format) check() error {
	var wanted string
	switch {
	case f.Height < 0 || f.Width < 0 || (f.Height == 0) != (f.Width == 0) || float64(f.Height)*float64(f.Width) > maxPixels:
		wanted = fmt.Sprintf("a size of up to %d pixels", maxPixels)
	case f.Channels != 0 && f.Channels != 1 && f.Channels != 3:
		wanted = "1 or 3 channels"
	case f.Bits != 0 && f.Bits != 8 && f.Bits != 16:
		wanted = "8 or 16 bits"
	case min(int(f.Kind), int(f.Filter), int(f.Fit)) < 0 || f.Kind > Mask || f.Filter > Bicubic || f.Fit > Pad:
		wanted = "one of this package's constants for the kind, the filter and the fit"
	default:
		return nil
	}
	return fmt.Errorf("%w: images of %d x %d; give %s", dataset.ErrInvalid, f.Height, f.Width, wanted)
}
