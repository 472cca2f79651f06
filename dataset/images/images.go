// Package images lets [dataset.OpenSource] read PNG and JPEG: from a folder for
// each class, or from a column of Parquet. They are decoded and resized in the loader's workers.
//
// It is separate from package dataset so that other programs do not link the decoders.
package images

import (
	"bytes"
	"fmt"
	"image"
	"image/jpeg"
	"image/png"
	"io"

	"github.com/tensorbench/tensorbench/dataset"
	"github.com/tensorbench/tensorbench/internal/data/format"
	"github.com/tensorbench/tensorbench/internal/data/source"
	"github.com/tensorbench/tensorbench/tensor"
)

// A decoder takes up to 8 bytes a pixel, whatever the file's size.
const (
	maxPixels    = 1 << 26
	maxFileBytes = 256 << 20
)

// Decode gives each image as uint8 of shape [height, width, channels]. It is stretched to that size,
// by a bilinear filter that is widened when it shrinks. channels is 3 for red, green and blue, or
// 1 for grey; transparency is dropped. A height and width of 0 take those of the first image.
//
// A folder then gives the fields "image" and "label". Each folder in it is a class.
func Decode(height, width, channels int) dataset.SourceOption {
	return source.NewOption(func(o *source.Options) error {
		if channels != 1 && channels != 3 || height < 0 || width < 0 || (height == 0) != (width == 0) || float64(height)*float64(width) > maxPixels {
			return fmt.Errorf("%w: images of %d x %d with %d channels; give a size of up to %d pixels, and 1 or 3 channels", dataset.ErrInvalid, height, width, channels, maxPixels)
		}
		wanted := size{height, width, channels}
		o.Decoder = wanted.decoder
		o.Folder = folderOf(o, wanted)
		return nil
	})
}

type size struct{ height, width, channels int }

func (s size) decoder(first []byte) (source.Field, func(dst, data []byte) error, error) {
	config, _, err := inspect(first)
	if s.height == 0 {
		s.height, s.width = config.Height, config.Width
	}
	return source.Field{DType: tensor.Uint8, Shape: []int{s.height, s.width, s.channels}}, s.decode, err
}

// inspect reads only the header, and goes by the contents: many files named .jpg are PNG.
func inspect(data []byte) (config image.Config, decode func(io.Reader) (image.Image, error), err error) {
	switch {
	case bytes.HasPrefix(data, []byte("\x89PNG")):
		decode = png.Decode
		config, err = png.DecodeConfig(bytes.NewReader(data))
	case bytes.HasPrefix(data, []byte("\xff\xd8")):
		decode = jpeg.Decode
		config, err = jpeg.DecodeConfig(bytes.NewReader(data))
	default:
		return config, nil, format.Unsupportedf("it is neither PNG nor JPEG: it starts with %q", data[:min(len(data), 8)])
	}
	switch pixels := float64(config.Width) * float64(config.Height); {
	case err != nil:
		err = format.Corruptf("the image is damaged: %v", err)
	case pixels > maxPixels:
		err = format.Unsupportedf("the image has %d x %d pixels, past the limit of %d", config.Width, config.Height, maxPixels)
	case pixels == 0:
		err = format.Corruptf("the image has no pixels")
	}
	return config, decode, err
}

func (s size) decode(dst, data []byte) error {
	_, decode, err := inspect(data)
	if err != nil {
		return err
	}
	img, err := decode(bytes.NewReader(data))
	if err != nil {
		return format.Corruptf("the image is damaged: %v", err)
	}
	s.resize(dst, img)
	return nil
}
