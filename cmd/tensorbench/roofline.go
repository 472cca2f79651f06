package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/tensorbench/tensorbench/internal/analysis/roofline"
	"github.com/tensorbench/tensorbench/internal/verdict/record"
	"github.com/tensorbench/tensorbench/internal/view/report"
)

func newRooflineCommand() *cobra.Command {
	var (
		format report.Format
		saved  string
	)
	cmd := &cobra.Command{
		Use:   "roofline [FILE]",
		Short: "Measure this machine's limits, and how close benchmarks come",
		Long: `Roofline measures the bandwidth of each cache level and of memory, and the peak
FLOP/s. FILE is the JSON of the gate, or the output of go test -bench: each benchmark
in it that reports B/s or FLOP/s is shown as a share of the limit that binds it.`,
		Example: `  tensorbench run --save new.txt && tensorbench roofline new.txt
  tensorbench roofline --format json > limits.json`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			var r *record.Record
			if len(args) > 0 {
				if r, err = readVerdict(cmd, args[0]); err != nil {
					return err
				}
			}
			limits, err := findLimits(cmd, saved)
			if err != nil {
				return err
			}
			placed := limits.Place(r)
			if r != nil && len(placed.Workloads) == 0 {
				return fmt.Errorf("no benchmark in %s reports B/s or FLOP/s: call b.SetBytes, or use package benchmarks", inputName(args[0]))
			}
			return report.Roofline(cmd.OutOrStdout(), placed, format)
		},
	}
	addLimitsFlag(cmd, &saved)
	addFormatFlag(cmd, &format)
	return cmd
}

func addLimitsFlag(cmd *cobra.Command, path *string) {
	cmd.Flags().StringVar(path, "limits", "", "take the machine's limits from this `file`, the JSON of roofline, instead of measuring them")
}

func findLimits(cmd *cobra.Command, saved string) (*roofline.Limits, error) {
	if saved == "" {
		fmt.Fprintln(cmd.ErrOrStderr(), "measuring this machine's limits")
		return roofline.Measure(cmd.Context())
	}
	return readInput(cmd, saved, roofline.ReadLimits)
}
