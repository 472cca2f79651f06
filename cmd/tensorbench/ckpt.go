package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/tensorbench/tensorbench/internal/view/report"
)

func newCkptCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "ckpt",
		Short:   "Look into a checkpoint store",
		Long:    "Look into a checkpoint store. These commands change nothing, and may run during training.",
		Example: "  tensorbench ckpt ls runs/mnist\n  tensorbench ckpt verify runs/mnist\n  tensorbench ckpt diff runs/mnist 3 7",
		// Without these two, a mistyped subcommand would print help and exit with 0.
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(newCkptListCommand(), newCkptVerifyCommand(), newCkptDiffCommand())
	return cmd
}

func newCkptListCommand() *cobra.Command {
	return asCkptCommand(&cobra.Command{
		Use:   "ls DIR [ID...]",
		Short: "List the checkpoints, or the tensors of some",
		Long: "List the checkpoints, oldest first. With IDs, list their tensors.\n" +
			"Only headers are read. If one is damaged, the exit code is 2.",
		Example: "  tensorbench ckpt ls runs/mnist\n  tensorbench ckpt ls runs/mnist 7 --format json",
	}, func(cmd *cobra.Command, q *ckptQuery) error {
		infos, err := collect(cmd.Context(), q, q.store.Info)
		if err != nil {
			return err
		}
		return report.Checkpoints(cmd.OutOrStdout(), report.CheckpointList{Dir: q.dir, Checkpoints: infos, Problems: q.problems, Tensors: q.given}, q.format)
	})
}

func newCkptVerifyCommand() *cobra.Command {
	return asCkptCommand(&cobra.Command{
		Use:   "verify DIR [ID...]",
		Short: "Check every byte of the checkpoints",
		Long: "Check every byte of the checkpoints, or of those given, against their checksums.\n" +
			"If any is damaged, or there are none, the exit code is 2.",
		Example: "  tensorbench ckpt verify runs/mnist\n  tensorbench ckpt verify runs/mnist 7",
	}, func(cmd *cobra.Command, q *ckptQuery) error {
		sound, err := collect(cmd.Context(), q, func(ctx context.Context, id int64) (int64, error) { return id, q.store.Verify(ctx, id) })
		if err != nil {
			return err
		}
		if len(sound)+len(q.problems) == 0 {
			return fmt.Errorf("no checkpoints in %s", q.dir)
		}
		return report.Verification(cmd.OutOrStdout(), sound, q.problems, q.format)
	})
}

func newCkptDiffCommand() *cobra.Command {
	return asCkptCommand(&cobra.Command{
		Use:   "diff DIR [FROM TO]",
		Short: "Show the L2 distance between two checkpoints",
		Long: "Show the L2 distance in each layer between two checkpoints, by default the newest two.\n" +
			"A layer on one side only counts with its own norm.",
		Example: "  tensorbench ckpt diff runs/mnist\n  tensorbench ckpt diff runs/mnist 3 7",
	}, func(cmd *cobra.Command, q *ckptQuery) error {
		switch {
		case q.given && len(q.ids) != 2:
			return errors.New("give two checkpoint IDs, or none for the newest two")
		case len(q.ids) < 2:
			return fmt.Errorf("a diff needs two checkpoints, and %s holds %d", q.dir, len(q.ids))
		}
		from, to := q.ids[len(q.ids)-2], q.ids[len(q.ids)-1]
		diff, err := q.store.Diff(cmd.Context(), from, to)
		if err != nil {
			return err
		}
		return report.CheckpointDiff(cmd.OutOrStdout(), from, to, diff, q.format)
	})
}
