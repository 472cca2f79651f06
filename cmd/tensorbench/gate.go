package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/tensorbench/tensorbench/internal/gate"
	"github.com/tensorbench/tensorbench/internal/verdict/policy"
)

const precisionUsage = "sample until each row of time is known to within this `percent` each way"

func newGateCommand() *cobra.Command {
	var (
		opts    samplingFlags
		verdict verdictFlags
		part    shardFlags
		save    string
	)
	cmd := &cobra.Command{
		Use:   "gate [packages]",
		Short: "Say whether the working tree is slower than its merge base",
		Long: `Gate builds the working tree and its merge base in a scratch folder, finds the
benchmarks that the change reaches, and runs both sides of those in turns until each
is settled or the budget is spent. With no packages named, it gates every module.

It exits with 0 for a pass, 1 for a regression, 2 for an error or a benchmark
that failed or vanished, and 3 for a row that has not ruled out a slowdown of 20%.
Unless --budget is given, such rows are sampled further, within --max-time.`,
		Example: `  tensorbench gate
  tensorbench gate --base v1.2.0 --threshold 5% --budget 2m --bench Encode ./codec
  tensorbench gate --base HEAD --want-improvement 5% --precision 1%
  tensorbench gate --base v1.1.0 --head v1.2.0
  tensorbench gate --base HEAD --head-build-flag=-pgo=cpu.pprof`,
		Args: packageArgs,
		RunE: func(cmd *cobra.Command, args []string) error {
			if save != "" {
				if err := os.MkdirAll(save, 0o755); err != nil {
					return fmt.Errorf("--save needs a folder: %w", err)
				}
			}
			progress := newProgress(cmd.ErrOrStderr())
			opts.Profiles = cmp.Or(opts.Profiles, save)
			warnings, err := part.apply(cmd, &opts.Options)
			if err != nil {
				return err
			}
			opts.leaveToPolicy(cmd)
			opts.Overtime, opts.Demand.Strict = !cmd.Flags().Changed("budget"), verdict.strict
			outcome, err := gate.Run(cmd.Context(), opts.options(args, progress))
			progress.clear()
			if err != nil {
				return err
			}
			outcome.Warnings = append(outcome.Warnings, warnings...)
			// The verdict is printed even if the samples cannot be saved.
			status := verdict.finish(cmd, outcome.Record)
			if save != "" {
				err = errors.Join(
					os.WriteFile(filepath.Join(save, "base.txt"), outcome.Text[0], 0o644),
					os.WriteFile(filepath.Join(save, "head.txt"), outcome.Text[1], 0o644))
			}
			if err != nil {
				printError(cmd, err)
				return exitCode(exitError)
			}
			return status
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&opts.Base, "base", "", "compare with the merge base with this `revision` (default: the pull request's target, or the main branch)")
	flags.StringVar(&save, "save", "", "write base.txt and head.txt, as benchmark text, and the profiles to this `folder`")
	flags.StringVar(&opts.PolicyFile, "policy", "", "the policy `file` (default: "+policy.FileName+", here or above)")
	flags.BoolVar(&opts.All, "all", false, allUsage)
	flags.BoolVar(&opts.Tests, "tests", false, "also compare the tests that execute edited functions without a benchmark")
	flags.StringVar(&opts.Head, "head", "", "measure this `revision` instead of the working tree")
	flags.BoolVar(&opts.ExactBase, "exact-base", false, "compare with --base itself, and not with the merge base")
	flags.BoolVar(&opts.AsWritten, "as-written", false, "where the change edits a benchmark, let each side run its own version")
	for side, name := range []string{"base", "head"} {
		flags.StringArrayVar(&opts.Sides[side].Flags, name+"-build-flag", nil, "a `flag` of go build for the "+name+" alone; may be repeated")
		flags.Var((*variables)(&opts.Sides[side].Env), name+"-env", "a `NAME=value` for the build and the benchmarks of the "+name+" alone; may be repeated")
	}
	opts.MaxTime = 10 * time.Minute
	flags.Var((*duration)(&opts.MaxTime), "max-time", "the most time for the whole run, from building to explaining")
	addRuleOutFlag(cmd, &opts.Demand, "20%, or twice the row's threshold if that is more")
	flags.Var((*share)(&opts.Gain), "want-improvement", "exit with 1 unless some row has surely improved by this `percent`")
	flags.Var((*share)(&opts.Precision), "precision", precisionUsage)
	flags.StringVar(&opts.Production, "profile", "", "say what each finding means in this CPU profile `file` from production (default: default.pgo)")
	completeRevisions(cmd, "base", "head")
	addAllowRemovedFlag(cmd, &opts.AllowRemoved)
	addCPUFlag(cmd, &opts.CPU)
	opts.addInstruments(cmd)
	opts.add(cmd, time.Minute)
	part.add(cmd)
	verdict.add(cmd)
	addTableFlag(cmd, &verdict.table)
	return cmd
}
