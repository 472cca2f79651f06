package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tensorbench/tensorbench/dataset"
)

func newDataCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "data",
		Short: "Look into data files, convert them, and measure how fast they load",
		Long: `Reads .npy, .npz, .safetensors, IDX, CSV, TSV and Parquet files. A file with one
unnamed array gives the tensor "data"; a table gives one tensor a numeric column.`,
		Example: "  tensorbench data inspect train.csv\n  tensorbench data convert train.csv train.safetensors",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(newDataInspectCommand(), newDataConvertCommand(), newDataBenchCommand())
	return cmd
}

// dataFlags say how to read a CSV file where its text leaves a doubt.
type dataFlags struct {
	delimiter, decimal, header, blankRows string
	skipLines                             int
}

func (f *dataFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.delimiter, "delimiter", "auto", "CSV: the character between cells, or tab, or space")
	flags.StringVar(&f.decimal, "decimal", "auto", "CSV: the decimal mark, . or ,")
	flags.StringVar(&f.header, "header", "auto", "CSV: whether the first row holds names, yes or no")
	flags.IntVar(&f.skipLines, "skip-lines", 0, "CSV: lines to pass over at the top")
	flags.StringVar(&f.blankRows, "blank-rows", "auto", "CSV: keep a row of empty cells as missing values, or skip it")
	completeFlag(cmd, "blank-rows", "auto", "keep", "skip")
	completeFlag(cmd, "header", "auto", "yes", "no")
}

func (f *dataFlags) options() ([]dataset.FileOption, error) {
	opts := []dataset.FileOption{dataset.CSVSkipLines(f.skipLines)}
	for _, flag := range []struct {
		name, value string
		option      func(rune) dataset.FileOption
	}{{"delimiter", f.delimiter, dataset.CSVDelimiter}, {"decimal", f.decimal, dataset.CSVDecimal}} {
		switch runes := []rune(flag.value); {
		case flag.value == "auto":
		case flag.value == "tab" || flag.value == `\t`:
			opts = append(opts, flag.option('\t'))
		case flag.value == "space":
			opts = append(opts, flag.option(' '))
		case len(runes) == 1:
			opts = append(opts, flag.option(runes[0]))
		default:
			return nil, fmt.Errorf("--%s takes one character, not %q", flag.name, flag.value)
		}
	}
	switch f.blankRows {
	case "auto":
	case "keep", "skip":
		opts = append(opts, dataset.CSVBlankRows(f.blankRows == "keep"))
	default:
		return nil, fmt.Errorf("--blank-rows takes keep or skip, not %q", f.blankRows)
	}
	switch f.header {
	case "auto":
	case "yes", "no":
		opts = append(opts, dataset.CSVHeader(f.header == "yes"))
	default:
		return nil, fmt.Errorf("--header takes yes or no, not %q", f.header)
	}
	return opts, nil
}

func (f *dataFlags) open(ctx context.Context, path string) (*dataset.File, error) {
	opts, err := f.options()
	if err != nil {
		return nil, err
	}
	if isParquetFile(path) {
		return openParquet(ctx, path)
	}
	return dataset.Open(ctx, path, opts...)
}

func isParquetFile(path string) bool {
	info, err := os.Stat(path)
	switch strings.ToLower(filepath.Ext(path)) {
	case ".parquet":
		return err != nil || !info.IsDir() // Spark names its folders so
	case ".csv", ".tsv":
		return false
	}
	if err != nil || !info.Mode().IsRegular() {
		return false // a look into a pipe would use up its first bytes
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	var magic [4]byte
	_, err = io.ReadFull(file, magic[:])
	return err == nil && string(magic[:]) == "PAR1"
}
