package main

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/tensorbench/tensorbench/internal/gate"
	"github.com/tensorbench/tensorbench/internal/gate/plan"
	"github.com/tensorbench/tensorbench/internal/view/report"
)

func newWatchCommand() *cobra.Command {
	var opts samplingFlags
	cmd := &cobra.Command{
		Use:   "watch [packages]",
		Short: "Measure each saved edit against the one before, and against the start",
		Long: `Watch waits for you to save a file, and then runs a short gate between the working tree
as it was and as it is. It needs no commit. A newer edit cuts a running comparison short.
It runs until you interrupt it, and then exits with 0.`,
		Example: `  tensorbench watch --bench Encode ./codec`,
		Args:    packageArgs,
		RunE: func(cmd *cobra.Command, args []string) error {
			progress := newProgress(cmd.ErrOrStderr())
			defer progress.clear()
			options := opts.options(args, progress)
			options.Progress = inPassing(progress.show)
			waiting := func() {
				progress.show(plan.Progress{Step: time.Now().Format(time.TimeOnly) + " waiting for an edit; Ctrl-C ends"})
			}
			err := gate.Watch(cmd.Context(), options, waiting, func(turn gate.Turn) error {
				progress.clear()
				title := fmt.Sprintf("edit %d against edit %d", turn.Head, turn.Base)
				if turn.Base == 0 {
					title = fmt.Sprintf("edit %d against the start", turn.Head)
				}
				if turn.Err != nil {
					_, err := fmt.Fprintf(cmd.OutOrStdout(), "%s: %v\n\n", title, turn.Err)
					return err
				}
				return report.Turn(cmd.OutOrStdout(), title, turn.Record)
			})
			if cmd.Context().Err() != nil {
				return nil
			}
			return err
		},
	}
	opts.counting.add(cmd)
	cmd.Flags().BoolVar(&opts.Memory, "memory", false, memoryUsage)
	opts.add(cmd, 3*time.Second)
	return cmd
}
