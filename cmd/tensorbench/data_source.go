package main

import (
	"cmp"
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/tensorbench/tensorbench/dataset"
	"github.com/tensorbench/tensorbench/dataset/images"
	"github.com/tensorbench/tensorbench/internal/verdict/policy"
	"github.com/tensorbench/tensorbench/tensor"
)

// sourceFlags say how a data set is opened.
type sourceFlags struct {
	dataFlags
	columns                    []string
	split, size, tokens, cache string
	window                     int
}

func (f *sourceFlags) options() ([]dataset.SourceOption, error) {
	tables, err := f.dataFlags.options()
	if err != nil {
		return nil, err
	}
	var height, width int
	if n, _ := fmt.Sscanf(f.size, "%dx%d", &height, &width); f.size != "" && (n == 0 || height < 1) {
		return nil, fmt.Errorf("--image-size %s: write the height and the width, as in 224x224", f.size)
	} else if n == 1 {
		width = height
	}
	opts := []dataset.SourceOption{dataset.CSV(tables...), dataset.FromSplit(f.split), dataset.Columns(f.columns...), parquetShards(), images.Decode(height, width, 3)}
	if f.cache != "" {
		bytes, ok := policy.ParseQuantity(f.cache)
		if opts = append(opts, dataset.CacheBytes(int(min(bytes, 1<<50)))); !ok {
			return nil, fmt.Errorf("--cache %s: write a size such as 2GiB", f.cache)
		}
	}
	if f.tokens != "" {
		dtype, err := tensor.ParseDType(f.tokens)
		if opts = append(opts, dataset.TokenWindows(dtype, f.window, f.window)); err != nil {
			return nil, fmt.Errorf("--tokens: %w", err)
		}
	}
	return opts, nil
}

func (f *sourceFlags) add(cmd *cobra.Command) {
	f.dataFlags.add(cmd)
	set := cmd.Flags()
	set.StringVar(&f.split, "split", "", "read only the split of this `name`, such as train")
	set.StringSliceVar(&f.columns, "columns", nil, "load only these, and fail if one cannot be read")
	set.StringVar(&f.size, "image-size", "", "resize images to this `HEIGHTxWIDTH` (default: that of the first)")
	set.StringVar(&f.tokens, "tokens", "", "read the files as raw tokens of this `type`, such as uint16")
	set.IntVar(&f.window, "window", 1024, "the tokens of a sample")
	set.StringVar(&f.cache, "cache", "", "the `size` of the decoded Parquet row groups that are kept (default: 512MiB)")
}

func (f *sourceFlags) openSource(ctx context.Context, path string) (*dataset.Source, error) {
	opts, err := f.options()
	if err != nil {
		return nil, err
	}
	return dataset.OpenSource(ctx, path, opts...)
}

// narrowed returns the flags for one split, or for some columns.
func (f *sourceFlags) narrowed(split string, columns []string) *sourceFlags {
	narrow := *f
	if narrow.split = cmp.Or(split, f.split); columns != nil {
		narrow.columns = columns
	}
	return &narrow
}
