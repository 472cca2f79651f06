package census

import (
	"context"
	"image"
	"image/color"
	"image/color/palette"
	"math"
	"slices"

	"github.com/tensorbench/tensorbench/dataset"
	"github.com/tensorbench/tensorbench/tensor"
)

const (
	sheetSamples = 64
	longestSide  = 128
	// An image of one channel whose values all stay below this is a mask, which would look black.
	mostMaskClasses = 64
)

// Sample is one of a sheet: its images and its labels, in the order of the fields.
type Sample struct {
	Index  int
	Images []image.Image
	Labels []string
}

func isImage(f dataset.Field) bool {
	pixels := f.DType == tensor.Uint8 || f.DType == tensor.Uint16
	return pixels && (len(f.Shape) == 2 || len(f.Shape) == 3 && (f.Shape[2] == 1 || f.Shape[2] == 3)) && f.Shape[0]*f.Shape[1] > 0
}

func sheetOf(ctx context.Context, src *dataset.Source) (sheet []Sample, _ error) {
	if !slices.ContainsFunc(src.Fields(), isImage) {
		return nil, nil
	}
	loader, err := dataset.NewLoader(src, dataset.BatchSize(sheetSamples), dataset.Order(src.Shuffled()), dataset.Workers(0), dataset.SkipBad(sheetSamples-1))
	if err != nil {
		return nil, err
	}
	for batch, err := range loader.Batches(ctx) {
		if err != nil {
			return nil, err
		}
		for i, index := range batch.Indices {
			sample := Sample{Index: index}
			for _, f := range src.Fields() {
				switch t := batch.Field(f.Name).Index(i); {
				case isImage(f):
					sample.Images = append(sample.Images, thumbnail(t))
				case isLabel(src, f):
					number := int64(t.At())
					sample.Labels = append(sample.Labels, Class{Number: number, Name: nameOf(src.Classes[f.Name], number)}.Label())
				}
			}
			sheet = append(sheet, sample)
		}
		break
	}
	return sheet, nil
}

// thumbnail shows 16 bits from black to the image's own brightest, and gives each class of a mask a colour.
func thumbnail(t tensor.Tensor) image.Image {
	height, width := t.Dim(0), t.Dim(1)
	values := tensor.MustValues[uint16](tensor.Must(t.To(tensor.Uint16)))
	channels, brightest := len(values)/(height*width), max(slices.Max(values), 1)
	scale := 1.0
	if t.DType() == tensor.Uint16 {
		scale = math.MaxUint8 / float64(brightest)
	}
	step := (max(height, width) + longestSide - 1) / longestSide
	img := image.NewRGBA(image.Rect(0, 0, max(width/step, 1), max(height/step, 1)))
	for y := range img.Rect.Dy() {
		for x := range img.Rect.Dx() {
			pixel := values[(y*step*width+x*step)*channels:][:channels]
			at := func(channel int) uint8 { return uint8(scale * float64(pixel[channel%channels])) }
			if channels == 1 && brightest < mostMaskClasses {
				img.Set(x, y, palette.WebSafe[int(pixel[0])*47%len(palette.WebSafe)]) // a stride that shares no factor with the palette's size
			} else {
				img.Set(x, y, color.RGBA{at(0), at(1), at(2), math.MaxUint8})
			}
		}
	}
	return img
}
