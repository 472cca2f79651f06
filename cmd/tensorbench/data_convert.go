package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tensorbench/tensorbench/dataset"
	"github.com/tensorbench/tensorbench/internal/data/format"
	"github.com/tensorbench/tensorbench/internal/data/safetensors"
	"github.com/tensorbench/tensorbench/internal/sys/vfs"
	"github.com/tensorbench/tensorbench/internal/view/table"
	"github.com/tensorbench/tensorbench/tensor"
)

func newDataConvertCommand() *cobra.Command {
	var flags dataFlags
	var columns []string
	cmd := &cobra.Command{
		Use:   "convert IN OUT.safetensors",
		Short: "Write a file's tensors as safetensors, which opens without parsing",
		Long: `Writes the tensors of IN to OUT, which is replaced only once it is complete.
Columns that cannot be tensors are left out and named on standard error. What is
decoded goes through scratch files beside OUT, so IN may be larger than memory.`,
		Example: "  tensorbench data convert train.npz train.safetensors\n  tensorbench data convert --columns mass,year penguins.csv penguins.safetensors",
		Args:    cobra.ExactArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			in, out := args[0], args[1]
			if err := checkConvertTarget(in, out); err != nil {
				return err
			}
			ctx, spill := format.WithSpill(cmd.Context(), filepath.Dir(out))
			defer spill.Close()
			file, err := flags.open(ctx, in)
			if err != nil {
				return err
			}
			defer file.Close()
			tensors, err := tensorsToConvert(cmd.ErrOrStderr(), file, columns)
			if err != nil {
				return err
			}
			err = vfs.Replace(out, func(w io.Writer) error {
				return safetensors.Write(interruptibleWriter{cmd.Context(), w}, tensors, file.Metadata)
			})
			if err != nil {
				return err
			}
			_, err = fmt.Fprintf(cmd.OutOrStdout(), "tensors written to %s: %d\n", table.Plain(out), len(tensors))
			return err
		},
	}
	flags.add(cmd)
	cmd.Flags().StringSliceVar(&columns, "columns", nil, "write only these, and fail if one cannot be a tensor")
	return cmd
}

// checkConvertTarget keeps swapped or repeated arguments from destroying IN.
func checkConvertTarget(in, out string) error {
	if !strings.EqualFold(filepath.Ext(out), ".safetensors") {
		return fmt.Errorf("%s: the output's name must end in .safetensors", out)
	}
	inInfo, inErr := os.Stat(in)
	outInfo, outErr := os.Stat(out)
	if inErr == nil && outErr == nil && os.SameFile(inInfo, outInfo) {
		return fmt.Errorf("%s is both the input and the output", out)
	}
	return nil
}

func tensorsToConvert(warnings io.Writer, file *dataset.File, names []string) (map[string]tensor.Tensor, error) {
	for _, note := range file.Notes {
		fmt.Fprintln(warnings, "note:", table.Plain(note))
	}
	tensors := map[string]tensor.Tensor{}
	for _, name := range names {
		var err error
		if tensors[name], err = file.Tensor(name); err != nil {
			return nil, err
		}
	}
	if len(names) > 0 {
		return tensors, nil
	}
	for _, s := range file.Skipped {
		fmt.Fprintf(warnings, "left out %q: %s\n", s.Name, table.Plain(s.Reason))
	}
	if len(file.Columns) == 0 && len(file.Skipped) > 0 {
		return nil, fmt.Errorf("%s: no column can be a tensor", file.Path)
	}
	for _, c := range file.Columns {
		tensors[c.Name] = c.Tensor
	}
	return tensors, nil
}

// interruptibleWriter lets Ctrl-C stop the writing of one huge tensor.
type interruptibleWriter struct {
	ctx context.Context
	w   io.Writer
}

func (w interruptibleWriter) Write(p []byte) (written int, err error) {
	for piece := range slices.Chunk(p, 8<<20) {
		if err := w.ctx.Err(); err != nil {
			return written, err
		}
		n, err := w.w.Write(piece)
		if written += n; err != nil {
			return written, err
		}
	}
	return written, nil
}
