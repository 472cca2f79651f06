package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tensorbench/tensorbench/internal/gate"
	"github.com/tensorbench/tensorbench/internal/gate/gotest"
	"github.com/tensorbench/tensorbench/internal/gate/plan"
	"github.com/tensorbench/tensorbench/internal/verdict/benchtext"
	"github.com/tensorbench/tensorbench/internal/verdict/record"
	"github.com/tensorbench/tensorbench/internal/verdict/rule"
	"github.com/tensorbench/tensorbench/internal/view/report"
	"github.com/tensorbench/tensorbench/results"
)

func newRunCommand() *cobra.Command {
	var (
		opts      = gotest.Options{Timeout: 10 * time.Minute}
		selection selectionFlags
		counting  countingFlags
		format    report.Format
		save      string
		versus    string
		budget    = 10 * time.Second
	)
	cmd := &cobra.Command{
		Use:   "run [packages]",
		Short: "Run benchmarks and show a table",
		Long: `Run calls go test -bench and shows the median of each benchmark. Unlike go test,
it exits with 2 if any benchmark fails or none matches.

With --versus it runs sub-benchmarks such as impl=a and impl=b in pairs, as the gate
runs two revisions, and shows each as a ratio to the first.`,
		Example: `  tensorbench run --bench MatMul ./...
  tensorbench run --count 10 --save new.txt
  tensorbench run --versus impl --bench Sort`,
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
			if versus != "" {
				return runVersus(cmd, opts, strings.TrimSuffix(versus, "="), budget, format, progress)
			} else if cmd.Flags().Changed("budget") {
				return errors.New("--budget is for --versus; a plain run takes --benchtime and --count")
			}
			out, text, err := runAndCount(cmd.Context(), opts, counting.counter())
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
	flags.StringVar(&versus, "versus", "", "compare the sub-benchmarks whose names differ in the value of this `key`")
	flags.Var((*duration)(&budget), "budget", "the time that --versus spends on sampling")
	addCPUFlag(cmd, &opts.CPU)
	selection.add(cmd)
	counting.add(cmd)
	for _, other := range []string{"benchtime", "count", "save", "instructions", "counter"} {
		cmd.MarkFlagsMutuallyExclusive("versus", other)
	}
	addFormatFlag(cmd, &format)
	return cmd
}

func requestOf(opts gotest.Options) plan.Request {
	request := plan.Request{Dir: ".", Packages: opts.Packages, Bench: opts.Bench, Short: opts.Short, CPU: opts.CPU, BuildFlags: opts.BuildFlags, Timeout: opts.Timeout}
	if len(request.Packages) == 0 {
		request.Packages = []string{"./..."} // as for go test, which stays in one module
	}
	return request
}

func runVersus(cmd *cobra.Command, opts gotest.Options, key string, budget time.Duration, format report.Format, progress *progress) error {
	v, err := gate.Versus(cmd.Context(), gate.Options{Request: requestOf(opts), Thresholds: rule.DefaultThresholds(), Budget: budget, Progress: opts.Progress}, key)
	if progress.clear(); err != nil {
		return err
	}
	err = report.Versus(cmd.OutOrStdout(), v, format)
	if err == nil && slices.ContainsFunc(v.Rows, func(row record.VersusRow) bool { return row.Verdict == results.Failed }) {
		return exitCode(exitError)
	}
	return err
}

// runAndCount counts first, so that a missing counter is an error at once.
func runAndCount(ctx context.Context, opts gotest.Options, counter string) (*benchtext.Output, []byte, error) {
	if counter == "" {
		return gotest.Run(ctx, opts)
	}
	counts, err := gate.Count(ctx, gate.Options{Request: requestOf(opts), Counter: counter, Budget: opts.Timeout, Progress: opts.Progress}, opts.Count)
	if err != nil {
		return nil, nil, err
	}
	_, text, err := gotest.Run(ctx, opts)
	if err != nil {
		return nil, nil, err
	}
	text = append(text, counts...)
	out, err := benchtext.Read("the output of go test", bytes.NewReader(text))
	return out, text, err
}
