package main

import (
	"context"
	"errors"
	"os"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/tensorbench/tensorbench/dataset"
	"github.com/tensorbench/tensorbench/internal/analysis/census"
	"github.com/tensorbench/tensorbench/internal/sys/vfs"
	"github.com/tensorbench/tensorbench/internal/view/report"
)

func newDataInspectCommand() *cobra.Command {
	var flags sourceFlags
	var format report.Format
	var noStats bool
	var page string
	cmd := &cobra.Command{
		Use:   "inspect PATH",
		Short: "Show the splits, fields and classes of a data set, or the tensors of a file",
		Long: `Inspect opens a file, a glob or a folder as a training program would. It shows the splits,
the fields, each class with its count, and the choices that were made in reading.`,
		Example: "  tensorbench data inspect --html sheet.html photos\n  tensorbench data inspect --decimal , --format json prices.csv",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			data, err := flags.inspect(cmd.Context(), args[0], !noStats, page != "")
			if err != nil {
				return err
			}
			if err = data.Write(cmd.OutOrStdout(), format); page != "" {
				err = errors.Join(err, vfs.Replace(page, data.HTML))
			}
			return err
		},
	}
	flags.add(cmd)
	addFormatFlag(cmd, &format)
	cmd.Flags().BoolVar(&noStats, "no-stats", false, "leave out the statistics and the counts, which read every element")
	cmd.Flags().StringVar(&page, "html", "", "also write a page, with the images of the first shuffled batch, to this `file`")
	return cmd
}

// inspect shows one file, or a model's folder, as its tensors. A file that is also a data set with more to it is shown both ways.
func (f *sourceFlags) inspect(ctx context.Context, path string, withStats, withSheet bool) (*report.Data, error) {
	if _, err := f.options(); err != nil {
		return nil, err
	}
	c := census.Census{Counts: withStats, Sheet: withSheet, Open: func(ctx context.Context, split string, columns []string) (*dataset.Source, error) {
		return f.narrowed(split, columns).openSource(ctx, path)
	}}
	data := report.NewData(path)
	var file *dataset.File
	err := dataset.ErrUnsupported
	if f.tokens == "" && f.split == "" && len(f.columns) == 0 {
		file, err = f.open(ctx, path)
	}
	if errors.Is(err, dataset.ErrUnsupported) || errors.Is(err, os.ErrNotExist) {
		data.Splits, err = c.Take(ctx)
		return data, err
	}
	if err != nil {
		return nil, err
	}
	const mostShownTwice = 10_000 // columns
	wide := len(file.Columns)+len(file.Skipped) > mostShownTwice
	if err := errors.Join(data.AddFile(ctx, file, withStats), file.Close()); err != nil {
		return nil, err
	}
	// A pipe cannot be read again, and a model is no data set.
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && !wide {
		runtime.GC() // or the file's values would be in memory twice
		if splits, err := c.Take(ctx); err == nil {
			data.Splits = splits
		}
	}
	return data, ctx.Err()
}
