package main

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/tensorbench/tensorbench/internal/gate"
	"github.com/tensorbench/tensorbench/internal/view/report"
	"github.com/tensorbench/tensorbench/results"
)

func newCalibrateCommand() *cobra.Command {
	var (
		sampling samplingFlags
		format   report.Format
	)
	cmd := &cobra.Command{
		Use:   "calibrate [packages]",
		Short: "Show the smallest change that this machine can detect",
		Long: `Calibrate compares the working tree with itself, as the gate would, and spends the
whole budget. A benchmark is unstable if it cannot show a change of the threshold's
size. That is no error: only a failed benchmark makes it exit with 2.`,
		Example: `  tensorbench calibrate --budget 30s ./codec`,
		Args:    packageArgs,
		RunE: func(cmd *cobra.Command, args []string) error {
			progress := newProgress(cmd.ErrOrStderr())
			c, err := gate.Calibrate(cmd.Context(), sampling.options(args, progress))
			progress.clear()
			if err != nil {
				return err
			}
			err = report.Calibration(cmd.OutOrStdout(), c, sampling.Thresholds.Other, format)
			if err == nil && c.Verdict == results.Failed {
				return exitCode(exitError)
			}
			return err
		},
	}
	sampling.add(cmd, time.Minute)
	addFormatFlag(cmd, &format)
	return cmd
}
