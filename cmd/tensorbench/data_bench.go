package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/tensorbench/tensorbench/dataset"
	"github.com/tensorbench/tensorbench/internal/analysis/loading"
	"github.com/tensorbench/tensorbench/internal/gate/plan"
	"github.com/tensorbench/tensorbench/internal/sys/vfs"
	"github.com/tensorbench/tensorbench/internal/view/report"
)

func newDataBenchCommand() *cobra.Command {
	var (
		flags            sourceFlags
		format           report.Format
		save             string
		batches, workers []int
		budget           = 15 * time.Second
	)
	cmd := &cobra.Command{
		Use:   "bench PATH",
		Short: "Measure how fast your data loads, and find the best setting",
		Long: `Bench loads a file, a glob, a folder of shards or a folder of image classes in shuffled
batches, at several batch sizes and worker counts. It says which is best, and whether
reading, decoding or transforming is the limit. Images are scaled to float32.`,
		Example: `  tensorbench data bench --split train download
  tensorbench data bench --image-size 224x224 photos
  tensorbench data bench --tokens uint16 --window 1024 train.bin`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			opts, err := flags.options()
			if err != nil {
				return err
			}
			if info, err := os.Stat(filepath.Dir(save)); err != nil || !info.IsDir() {
				return fmt.Errorf("--save %s: there is no folder %s", save, filepath.Dir(save))
			}
			if len(batches) == 0 || len(workers) == 0 || slices.Min(batches) < 1 || slices.Min(workers) < 0 {
				return errors.New("--batch takes sizes of 1 or more, and --workers counts of 0 or more")
			}
			progress := newProgress(cmd.ErrOrStderr())
			bench := &loading.Bench{Path: args[0], Budget: budget, Progress: (&plan.Log{Show: progress.show}).Tick}
			bench.Open = func(ctx context.Context) (*dataset.Source, error) { return dataset.OpenSource(ctx, args[0], opts...) }
			for _, size := range batches {
				for _, n := range workers {
					bench.Settings = append(bench.Settings, loading.Setting{BatchSize: size, Workers: n})
				}
			}
			bench.Progress("opening %s", args[0])
			r, err := bench.Measure(cmd.Context())
			if progress.clear(); err != nil {
				return err
			}
			if err = report.Loading(cmd.OutOrStdout(), r, format); save != "" {
				err = errors.Join(err, vfs.Replace(save, func(w io.Writer) error { return report.LoadingText(w, r) }))
			}
			return err
		},
	}
	cores := runtime.GOMAXPROCS(0)
	set := cmd.Flags()
	set.IntSliceVar(&batches, "batch", []int{32, 128, 512}, "the batch `sizes` to try")
	set.IntSliceVar(&workers, "workers", slices.Compact([]int{0, 1, max(cores/2, 1), cores}), "the `counts` of workers to try")
	set.Var((*duration)(&budget), "budget", "the time to spend on all settings, after opening")
	set.StringVar(&save, "save", "", "write benchmark text, for compare and history, to this `file`")
	flags.add(cmd)
	addFormatFlag(cmd, &format)
	return cmd
}
