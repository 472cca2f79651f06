package main

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/tensorbench/tensorbench/internal/gate"
	"github.com/tensorbench/tensorbench/internal/view/report"
)

func newAuditCommand() *cobra.Command {
	var (
		sampling samplingFlags
		format   report.Format
		plants   int
		seed     uint64
	)
	cmd := &cobra.Command{
		Use:   "audit [packages]",
		Short: "Say whether the benchmarks can catch anything",
		Long: `Audit runs the benchmarks in a copy of the working tree. It finds those that measure
nothing or the wrong thing, and the share of each package's functions that they execute.
With --plant it also slows functions, one at a time, and runs the gate on each.

It exits with 1 if a benchmark has a flaw, and with 2 for an error.`,
		Example: `  tensorbench audit
  tensorbench audit --plant 5 ./codec`,
		Args: packageArgs,
		RunE: func(cmd *cobra.Command, args []string) error {
			if plants < 0 {
				return fmt.Errorf("--plant %d: give the number of functions to slow", plants)
			}
			progress := newProgress(cmd.ErrOrStderr())
			found, err := gate.Audit(cmd.Context(), sampling.options(args, progress), plants, seed)
			if progress.clear(); err != nil {
				return err
			}
			if err = report.Audit(cmd.OutOrStdout(), found, format); err == nil && len(found.Flaws) > 0 {
				return exitCode(exitRegressed)
			}
			return err
		},
	}
	cmd.Flags().IntVar(&plants, "plant", 0, "slow this `number` of functions, one at a time, and see whether the gate names each")
	cmd.Flags().Uint64Var(&seed, "seed", 1, "chooses the functions to slow")
	sampling.add(cmd, time.Minute)
	addFormatFlag(cmd, &format)
	return cmd
}
