package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/tensorbench/tensorbench/internal/policy"
	"github.com/tensorbench/tensorbench/internal/runner"
)

func newGateCommand() *cobra.Command {
	var (
		opts    samplingFlags
		verdict verdictFlags
		save    string
	)
	cmd := &cobra.Command{
		Use:   "gate [packages]",
		Short: "Say whether the working tree is slower than its merge base",
		Long: `Gate builds the working tree and its merge base in a scratch folder, and runs
their benchmarks in short pairs until each is settled or the budget is spent.

It exits with 0 for a pass, 1 for a regression, 2 for an error or a benchmark
that failed or vanished, and, under --strict, 3 for an inconclusive row.`,
		Example: `  tensorbench gate
  tensorbench gate --base v1.2.0 --threshold 5% --budget 2m --bench Encode ./codec`,
		Args: packageArgs,
		RunE: func(cmd *cobra.Command, args []string) error {
			if save != "" {
				if err := os.MkdirAll(save, 0o755); err != nil {
					return fmt.Errorf("--save needs a folder: %w", err)
				}
			}
			progress := newProgress(cmd.ErrOrStderr())
			opts.Profiles, _ = filepath.Abs(cmp.Or(opts.Profiles, save, defaultProfiles()))
			outcome, err := runner.Gate(cmd.Context(), opts.options(args, progress))
			progress.clear()
			if err != nil {
				return err
			}
			// The verdict is printed even if the samples cannot be saved.
			status := verdict.finish(cmd, outcome.Record)
			if save != "" {
				err = errors.Join(
					os.WriteFile(filepath.Join(save, "base.txt"), outcome.Text[0], 0o644),
					os.WriteFile(filepath.Join(save, "head.txt"), outcome.Text[1], 0o644))
			}
			if err != nil {
				return err
			}
			return status
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&opts.Base, "base", "", "compare with the merge base with this `revision` (default: the pull request's target, or the main branch)")
	flags.StringVar(&save, "save", "", "write base.txt and head.txt, as benchmark text, to this `folder`")
	flags.BoolVar(&opts.Memory, "memory", false, "also gate the peak of live memory, and leaked bytes, goroutines and files")
	flags.StringVar(&opts.PolicyFile, "policy", "", "the policy `file` (default: "+policy.FileName+", here or above)")
	flags.StringVar(&opts.Profiles, "profiles", "", "the `folder` for the profiles of regressions (default: that of --save, or the user's cache)")
	addAllowRemovedFlag(cmd, &opts.AllowRemoved)
	opts.add(cmd)
	verdict.add(cmd)
	return cmd
}

// defaultProfiles is outside the user's tree. A benchmark's newer profiles replace its older ones there.
func defaultProfiles() string {
	cache, err := os.UserCacheDir()
	if err != nil {
		cache = os.TempDir()
	}
	return filepath.Join(cache, "tensorbench", "profiles")
}
