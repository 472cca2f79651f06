package main

import (
	"errors"
	"fmt"
	"regexp"

	"github.com/spf13/cobra"

	"github.com/tensorbench/tensorbench/internal/analysis/history"
	"github.com/tensorbench/tensorbench/internal/sys/checkout"
	"github.com/tensorbench/tensorbench/internal/verdict/record"
	"github.com/tensorbench/tensorbench/internal/verdict/rule"
	"github.com/tensorbench/tensorbench/internal/view/report"
)

// storeFlags say where the history is.
type storeFlags struct{ dir, branch, remote string }

// add puts prefix before each flag's name.
func (f *storeFlags) add(cmd *cobra.Command, prefix string) {
	cmd.Flags().StringVar(&f.dir, prefix+"dir", "", "the history is in this `folder`")
	cmd.Flags().StringVar(&f.branch, prefix+"branch", "", "the history is on this git `branch` (default: "+history.DefaultBranch+")")
	cmd.Flags().StringVar(&f.remote, prefix+"remote", "", "the branch is that of this git `remote`, such as origin")
	cmd.MarkFlagsMutuallyExclusive(prefix+"dir", prefix+"branch")
	cmd.MarkFlagsMutuallyExclusive(prefix+"dir", prefix+"remote")
}

func (f *storeFlags) open(cmd *cobra.Command) (history.Store, error) {
	if f.dir != "" {
		return history.Folder(f.dir), nil
	}
	repo, err := checkout.Open(cmd.Context(), ".")
	if err != nil {
		return nil, errors.New("a history on a branch needs git and a working tree: run this in one, or name a folder for it")
	}
	if f.branch == "" {
		f.branch = history.DefaultBranch
	}
	return history.OnBranch(repo, f.branch, f.remote), nil
}

func (f *storeFlags) load(cmd *cobra.Command, keep func(record.Key) bool) (*history.History, error) {
	store, err := f.open(cmd)
	if err != nil {
		return nil, err
	}
	h, err := history.Load(cmd.Context(), store, keep)
	if err == nil && len(h.Runs) == 0 {
		err = fmt.Errorf("no run is recorded in %s: add one with tensorbench history record, or name the folder or remote that has them", store)
	}
	return h, err
}

func newHistoryCommand() *cobra.Command {
	var (
		store      storeFlags
		format     report.Format
		thresholds rule.Thresholds
		counts     bool
		bench      string
	)
	cmd := &cobra.Command{
		Use:   "history",
		Short: "Find steps and slow drift in recorded runs",
		Long: `History lists the commits at which a benchmark changed, and stretches in which it
drifted. Runs from different machines or toolchains are never compared with each other.`,
		Example: `  tensorbench gate --base HEAD~1 --format json | tensorbench history record -
  tensorbench history
  tensorbench history --dir ../results --bench Encode`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			pattern, err := regexp.Compile(bench)
			if err != nil {
				return fmt.Errorf("--bench %q: %w", bench, err)
			}
			h, err := store.load(cmd, func(key record.Key) bool {
				return pattern.MatchString(key.Name) && (!counts || key.Unit == rule.Instructions)
			})
			if err != nil {
				return err
			}
			if len(h.Series) == 0 && counts {
				return fmt.Errorf("no recorded benchmark that matches --bench %q has a count: record the output of gate --instructions or run --instructions", bench)
			}
			if len(h.Series) == 0 {
				return fmt.Errorf("no recorded benchmark matches --bench %q", bench)
			}
			return report.History(cmd.OutOrStdout(), h, h.Analyse(thresholds), format)
		},
	}
	cmd.Flags().StringVar(&bench, "bench", ".", "only the benchmarks whose names match this `pattern`")
	cmd.Flags().BoolVar(&counts, "instructions", false, "only the rows of instructions/op")
	store.add(cmd, "")
	addThresholdFlag(cmd, &thresholds)
	addFormatFlag(cmd, &format)
	cmd.AddCommand(newHistoryRecordCommand(), newHistoryImportCommand(), newHistoryBackfillCommand())
	return cmd
}
