package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/tensorbench/tensorbench/dataset"
	"github.com/tensorbench/tensorbench/tensor"
)

// data has samples with a field "x" and a class "y".
type data struct {
	train, test dataset.Dataset
	inputs      int
	scale       float64 // brings x to about unit size
}

func loadData(ctx context.Context, folder string) (d data, err error) {
	if folder == "" {
		return synthetic()
	}
	if d.train, d.inputs, err = readImages(ctx, folder, "train"); err != nil {
		return d, err
	}
	var inputs int
	if d.test, inputs, err = readImages(ctx, folder, "t10k"); err == nil && inputs != d.inputs {
		err = fmt.Errorf("%s: training images have %d pixels, but test images %d", folder, d.inputs, inputs)
	}
	d.scale = 1.0 / 255
	return d, err
}

func synthetic() (data, error) {
	const inputs = 16
	all, err := dataset.Synthetic(seed, 5000, inputs)
	if err != nil {
		return data{}, err
	}
	parts, err := dataset.Split(all, seed, 0.75, 0.25)
	if err != nil {
		return data{}, err
	}
	return data{train: parts[0], test: parts[1], inputs: inputs, scale: 1}, nil
}

func readImages(ctx context.Context, folder, part string) (_ dataset.Dataset, pixels int, _ error) {
	images, imagesErr := readArray(ctx, filepath.Join(folder, part+"-images-idx3-ubyte"))
	labels, labelsErr := readArray(ctx, filepath.Join(folder, part+"-labels-idx1-ubyte"))
	if err := errors.Join(imagesErr, labelsErr); err != nil {
		return nil, 0, err
	}
	if images.Rank() != 3 || labels.Rank() != 1 || images.Len() == 0 || images.Dim(0) != labels.Len() {
		return nil, 0, fmt.Errorf("%s: %s images %v and labels %v do not fit each other", folder, part, images, labels)
	}
	for i := range labels.Len() {
		if label := labels.At(i); !(0 <= label && label < classes) {
			return nil, 0, fmt.Errorf("%s: %s label %d is %v, not from 0 to %d", folder, part, i, label, classes-1)
		}
	}
	ds, err := dataset.FromTensors(dataset.Column{Name: "x", Tensor: images}, dataset.Column{Name: "y", Tensor: labels})
	return ds, images.Len() / images.Dim(0), err
}

// readArray reads path, or else path.gz.
func readArray(ctx context.Context, path string) (tensor.Tensor, error) {
	if _, err := os.Stat(path); err != nil {
		path += ".gz"
	}
	f, err := dataset.Open(ctx, path)
	if err != nil {
		return tensor.Tensor{}, err
	}
	defer f.Close()
	t, err := f.Tensor("data")
	return t.Clone(), err // the original may be mapped from the file
}

func (d data) loader(ds dataset.Dataset, opts ...dataset.Option) (*dataset.Loader, error) {
	return dataset.NewLoader(ds, append(opts,
		dataset.Apply("x", dataset.Convert(tensor.Float64), dataset.Scale(d.scale)),
		dataset.Apply("y", dataset.Convert(tensor.Int64)),
	)...)
}
