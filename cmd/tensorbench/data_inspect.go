package main

import (
	"github.com/spf13/cobra"

	"github.com/tensorbench/tensorbench/internal/view/report"
)

func newDataInspectCommand() *cobra.Command {
	var flags dataFlags
	var format report.Format
	var noStats bool
	cmd := &cobra.Command{
		Use:     "inspect FILE",
		Short:   "List a file's tensors, and the columns that cannot be tensors",
		Example: "  tensorbench data inspect train-images-idx3-ubyte.gz\n  tensorbench data inspect --decimal , --format json prices.csv",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			file, err := flags.open(cmd.Context(), args[0])
			if err != nil {
				return err
			}
			defer file.Close()
			return report.Data(cmd.Context(), cmd.OutOrStdout(), file, !noStats, format)
		},
	}
	flags.add(cmd)
	addFormatFlag(cmd, &format)
	cmd.Flags().BoolVar(&noStats, "no-stats", false, "leave out the statistics, which read every element")
	return cmd
}
