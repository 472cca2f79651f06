package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/tensorbench/tensorbench/internal/gate/gotest"
	"github.com/tensorbench/tensorbench/internal/view/report"
)

func newRunCommand() *cobra.Command {
	var (
		opts      = gotest.Options{Timeout: 10 * time.Minute}
		selection selectionFlags
		format    report.Format
		save      string
	)
	cmd := &cobra.Command{
		Use:   "run [packages]",
		Short: "Run benchmarks and show a table",
		Long: `Run calls go test -bench and shows the median of each benchmark. Unlike go test,
it exits with 2 if any benchmark fails or none matches.`,
		Example: `  tensorbench run --bench MatMul ./...
  tensorbench run --count 10 --save new.txt`,
		Args: packageArgs,
		RunE: func(cmd *cobra.Command, args []string) error {
			if opts.Count < 1 {
				return fmt.Errorf("--count is %d: use 1 or more", opts.Count)
			}
			if info, err := os.Stat(filepath.Dir(save)); err != nil || !info.IsDir() {
				return fmt.Errorf("--save %s: there is no folder %s", save, filepath.Dir(save))
			}
			progress := newProgress(cmd.ErrOrStderr())
			opts.Packages, opts.Progress, opts.Stderr = args, progress.show, cmd.ErrOrStderr()
			opts.Bench, opts.Short, opts.BuildFlags = selection.bench, selection.short, selection.buildFlags()
			out, text, err := gotest.Run(cmd.Context(), opts)
			progress.clear()
			if err != nil {
				return err
			}
			err = report.Run(cmd.OutOrStdout(), out, format)
			if save != "" {
				err = errors.Join(err, os.WriteFile(save, text, 0o644))
			}
			if err == nil && len(out.Failures) > 0 {
				return exitCode(exitError)
			}
			return err
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&opts.BenchTime, "benchtime", "100ms", "the length of a sample: a `time`, or iterations such as 100x")
	flags.IntVar(&opts.Count, "count", 6, "the samples of each benchmark")
	flags.Var((*duration)(&opts.Timeout), "timeout", "give up after this long without output")
	flags.StringVar(&save, "save", "", "write the benchmark text to this `file`")
	selection.add(cmd)
	addFormatFlag(cmd, &format)
	return cmd
}
