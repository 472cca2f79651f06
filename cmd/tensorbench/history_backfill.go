package main

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/tensorbench/tensorbench/internal/analysis/history"
	"github.com/tensorbench/tensorbench/internal/gate"
	"github.com/tensorbench/tensorbench/internal/gate/plan"
	"github.com/tensorbench/tensorbench/internal/sys/checkout"
	"github.com/tensorbench/tensorbench/internal/verdict/record"
	"github.com/tensorbench/tensorbench/results"
)

func newHistoryBackfillCommand() *cobra.Command {
	var (
		opts    samplingFlags
		where   storeFlags
		machine string
	)
	cmd := &cobra.Command{
		Use:   "backfill RANGE [packages]",
		Short: "Gate past commits against their parents, and record them",
		Long: `Backfill follows the first parents of a range, the newest first, and records each commit as
soon as it is measured. Stop it at any time: the same command goes on with the commits that are left.
Nothing is checked out. It exits with 2 if a commit could not be measured, after trying all others.`,
		Example: `  tensorbench history backfill v1.2.0..main --budget 20s ./codec`,
		Args:    cobra.MatchAll(cobra.MinimumNArgs(1), packageArgs),
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx, progress := cmd.Context(), newProgress(cmd.ErrOrStderr())
			defer progress.clear()
			say := (&plan.Log{Show: progress.show}).Step
			repo, err := checkout.Open(ctx, ".")
			if err != nil {
				return err
			}
			commits, err := repo.Line(ctx, args[0])
			if err != nil {
				return err
			}
			store, err := where.open(cmd)
			if err != nil {
				return err
			}
			known, err := history.Load(ctx, store, func(record.Key) bool { return false })
			if err != nil {
				return err
			}
			opts.leaveToPolicy(cmd)
			options := opts.options(args[1:], progress)
			options.Progress, options.ExactBase, options.Profiles = inPassing(progress.show), true, ""
			var recorded, before, failed int
			for i, commit := range commits {
				info, err := repo.Describe(ctx, commit)
				if err != nil {
					return err
				}
				if len(info.Parents) == 0 || slices.ContainsFunc(known.Runs, func(h history.Header) bool {
					return h.Commit == commit && h.Base == info.Parents[0] && h.MachineName == machine
				}) {
					before++
					continue
				}
				say("%d of %d: %.12s %s", i+1, len(commits), commit, info.Subject)
				run, err := measureCommit(cmd, repo, options, info)
				if ctx.Err() != nil {
					return ctx.Err()
				} else if err != nil {
					failed++
					say("  it is not recorded: %s", plan.FirstLines(err.Error(), 3))
					continue
				}
				run.MachineName = machine
				if err := history.Add(ctx, store, []*history.Run{run}); err != nil {
					return err
				}
				recorded++
			}
			if say("commits in %s: recorded: %d; there before: %d; not measured: %d", store, recorded, before, failed); failed > 0 {
				return exitCode(exitError)
			}
			return nil
		},
	}
	cmd.Flags().StringVar(&machine, "machine", "", machineUsage)
	cmd.Flags().BoolVar(&opts.All, "all", false, allUsage)
	opts.counting.add(cmd)
	cmd.Flags().BoolVar(&opts.Memory, "memory", false, memoryUsage)
	opts.add(cmd, time.Minute)
	where.add(cmd, "")
	return cmd
}

func measureCommit(cmd *cobra.Command, repo *checkout.Repo, opts gate.Options, info checkout.CommitInfo) (*history.Run, error) {
	opts.Base, opts.Head = info.Parents[0], info.Hash
	outcome, err := gate.Run(cmd.Context(), opts)
	if err != nil {
		return nil, err
	}
	run := history.FromRecord(outcome.Record)
	if i := slices.IndexFunc(outcome.Benchmarks, func(row results.Row) bool { return row.Verdict == results.Failed }); i >= 0 && len(run.Rows) == 0 {
		return nil, errors.New(outcome.Benchmarks[i].Note)
	}
	run.Subject, run.Time = info.Subject, info.Time
	if run.Depth, err = repo.Depth(cmd.Context(), info.Hash); err != nil {
		return nil, fmt.Errorf("counting its ancestors: %w", err)
	}
	return run, nil
}
