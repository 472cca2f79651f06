package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/tensorbench/tensorbench/internal/analysis/bisect"
	"github.com/tensorbench/tensorbench/internal/gate"
	"github.com/tensorbench/tensorbench/internal/gate/plan"
	"github.com/tensorbench/tensorbench/internal/sys/checkout"
	"github.com/tensorbench/tensorbench/internal/verdict/rule"
	"github.com/tensorbench/tensorbench/internal/view/report"
	"github.com/tensorbench/tensorbench/results"
)

func newBisectCommand() *cobra.Command {
	var (
		opts      samplingFlags
		good, bad string
		format    report.Format
	)
	cmd := &cobra.Command{
		Use:   "bisect --good REV [--bad REV] --bench RE [packages]",
		Short: "Name the first commit at which a benchmark got worse",
		Long: `Bisect follows the row that regressed most between the two ends. It compares each
commit with the good one in pairs, measures again when unsure, skips commits that do
not build, and at last checks the culprit against its parent. The budget is for one
comparison. Your tree, index and branches are only read.

It exits with 0 if it names a commit, and with 2 if it cannot.`,
		Example: `  tensorbench bisect --good v1.2.0 --bad main --bench Encode ./codec
  tensorbench bisect --good v1.2.0 --bench Load --unit peak-B`,
		Args: packageArgs,
		RunE: func(cmd *cobra.Command, args []string) error {
			if good == "" {
				return errors.New("bisect needs --good, a revision from before the regression")
			}
			ctx, progress := cmd.Context(), newProgress(cmd.ErrOrStderr())
			defer progress.clear()
			repo, err := checkout.Open(ctx, ".")
			if err != nil {
				return err
			}
			search, err := newSearch(ctx, repo, good, bad, opts.options(args, progress))
			if err != nil {
				return err
			}
			result, err := search.Run(ctx)
			if err != nil {
				return err
			}
			subjects := map[string]string{}
			for _, commit := range result.Candidates {
				info, err := repo.Describe(ctx, commit)
				if err != nil {
					return err
				}
				subjects[commit] = info.Subject
			}
			progress.clear()
			err = report.Bisection(cmd.OutOrStdout(), result, subjects, format)
			if err == nil && result.Commit == "" {
				return exitCode(exitError)
			}
			return err
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&good, "good", "", "a `revision` from before the regression")
	flags.StringVar(&bad, "bad", "HEAD", "a `revision` that has it")
	flags.StringVar(&opts.Unit, "unit", "", "follow this `unit`, such as sec/op, allocs/op or peak-B (default: instructions/op with --instructions, else whichever regressed most)")
	completeRevisions(cmd, "good", "bad")
	completeFlag(cmd, "unit", append([]string{rule.Time, rule.Instructions, "B/op", "allocs/op", rule.Size, rule.InitTime, rule.InitBytes}, rule.MemoryPassUnits()...)...)
	opts.addInstruments(cmd)
	opts.add(cmd, 15*time.Second)
	addFormatFlag(cmd, &format)
	return cmd
}

func newSearch(ctx context.Context, repo *checkout.Repo, good, bad string, opts gate.Options) (s bisect.Search, err error) {
	if s.Good, err = repo.Commit(ctx, good); err != nil {
		return s, fmt.Errorf("--good: %w", err)
	}
	if s.Bad, err = repo.Commit(ctx, bad); err != nil {
		return s, fmt.Errorf("--bad: %w", err)
	}
	if err := repo.CheckAncestor(ctx, s.Good, s.Bad); err != nil {
		return s, fmt.Errorf("--good must be an ancestor of --bad: %w", err)
	}
	// A count is the surest thing to follow, so it is followed unless another unit is named.
	if opts.Counter != "" {
		opts.Unit = cmp.Or(opts.Unit, rule.Instructions)
	}
	s.Threshold, s.Between = opts.Thresholds.Of(opts.Unit, opts.Counter != ""), repo.Between
	s.Parents = func(ctx context.Context, commit string) ([]string, error) {
		info, err := repo.Describe(ctx, commit)
		return info.Parents, err
	}
	s.Report = func(step bisect.Step) { opts.Progress(plan.Progress{Step: report.BisectionStep(step)}) }
	s.Measure = (&oracle{opts: opts}).answer
	return s, nil
}

// oracle runs the gate between two commits.
type oracle struct {
	opts  gate.Options
	procs int // the suffix of the names in the first answer
}

func (o *oracle) answer(ctx context.Context, q bisect.Question) ([]results.Row, error) {
	opts, show := o.opts, o.opts.Progress
	show(plan.Progress{Step: fmt.Sprintf("comparing %.12s with %.12s", q.Head, q.Base)})
	opts.Progress = inPassing(show)
	opts.Base, opts.Head, opts.Thresholds = q.Base, q.Head, rule.Thresholds{Other: q.Threshold, Counts: q.Threshold}
	opts.ExactBase, opts.NoPolicy = true, true
	opts.Budget *= time.Duration(q.Effort)
	opts.Unit = rule.Normalise(opts.Unit)
	if q.Row != nil {
		opts.Packages, opts.Bench, opts.Unit = []string{q.Row.Package}, plan.PatternFor(q.Row.Name, o.procs), q.Row.Unit
	}
	if opts.Unit != "" {
		opts.Memory = slices.Contains(rule.MemoryPassUnits(), opts.Unit)
	}
	if opts.Unit != rule.Instructions {
		opts.Counter = ""
	}
	if !q.Final {
		opts.Profiles = ""
	}
	outcome, err := gate.Run(ctx, opts)
	switch {
	case err == nil:
		o.procs = cmp.Or(o.procs, outcome.Run.Machine.Procs)
		return outcome.Benchmarks, nil
	case q.Row == nil || ctx.Err() != nil:
		return nil, err
	}
	// Both ends work, so this is the commit's own fault, such as a broken go.mod.
	return []results.Row{{Verdict: results.Failed, Note: err.Error()}}, nil
}
