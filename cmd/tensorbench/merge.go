package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/tensorbench/tensorbench/internal/analysis/shard"
	"github.com/tensorbench/tensorbench/internal/verdict/record"
	"github.com/tensorbench/tensorbench/internal/verdict/rule"
)

func newMergeCommand() *cobra.Command {
	var verdict verdictFlags
	var demand rule.Demand
	cmd := &cobra.Command{
		Use:   "merge FILE...",
		Short: "Give one verdict from the JSON of all shards",
		Long: `Merge joins what gate --shard I/N --format json printed on each machine, and exits
as the gate does. A missing or repeated shard, or one from another revision, is an error.`,
		Example: `  tensorbench gate --shard 1/2 --format json > ../shard-1.json
  tensorbench gate --shard 2/2 --format json > ../shard-2.json
  tensorbench merge ../shard-*.json`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return errors.New("merge needs the files with the JSON of each shard")
			}
			var parts []shard.Part
			for _, path := range args {
				records, err := readInput(cmd, path, record.Read)
				if err != nil {
					return err
				}
				for _, r := range records {
					parts = append(parts, shard.Part{File: inputName(path), Record: r})
				}
			}
			merged, err := shard.Merge(parts)
			if err != nil {
				return err
			}
			if demand != (rule.Demand{}) {
				merged.Demand(demand)
			}
			return verdict.finish(cmd, merged)
		},
	}
	verdict.add(cmd)
	addTableFlag(cmd, &verdict.table)
	addRuleOutFlag(cmd, &demand, "what the shards were given")
	return cmd
}
