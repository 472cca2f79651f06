package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/tensorbench/tensorbench/internal/verdict/record"
	"github.com/tensorbench/tensorbench/internal/verdict/rule"
	"github.com/tensorbench/tensorbench/results"
)

func newCompareCommand() *cobra.Command {
	var (
		verdict      verdictFlags
		thresholds   rule.Thresholds
		allowRemoved bool
	)
	cmd := &cobra.Command{
		Use:   "compare OLD NEW",
		Short: "Give a verdict on two saved outputs of go test -bench",
		Long: `Compare reads plain, -v and -json output of go test -bench. One of the files
may be -, for standard input.`,
		Example: `  go test -run '^$' -bench . -benchmem -count 10 > new.txt
  tensorbench compare old.txt new.txt`,
		Args: func(_ *cobra.Command, args []string) error {
			switch {
			case len(args) != 2:
				return errors.New("compare needs two files: tensorbench compare OLD NEW")
			case args[0] == "-" && args[1] == "-":
				return errors.New("only one of OLD and NEW can be standard input")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			base, err := readInput(cmd, args[0], results.Read)
			if err != nil {
				return err
			}
			head, err := readInput(cmd, args[1], results.Read)
			if err != nil {
				return err
			}
			opts := compareOptions(thresholds)
			if allowRemoved {
				opts = append(opts, results.AllowRemoved())
			}
			comparison, err := results.Compare(base, head, opts...)
			if err != nil {
				return err
			}
			return verdict.finish(cmd, &record.Record{Comparison: *comparison})
		},
	}
	verdict.add(cmd)
	addThresholdFlag(cmd, &thresholds)
	addAllowRemovedFlag(cmd, &allowRemoved)
	return cmd
}
