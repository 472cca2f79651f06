package main

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"

	"github.com/spf13/cobra"

	"github.com/tensorbench/tensorbench/internal/analysis/shard"
	"github.com/tensorbench/tensorbench/internal/gate"
	"github.com/tensorbench/tensorbench/internal/verdict/record"
)

// shardFlags say which part of a run is this machine's.
type shardFlags struct{ shard, durations string }

func (f *shardFlags) add(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.shard, "shard", "", "run only part `I/N` of the benchmarks, from 1 (default: from Slurm, Kubernetes or GitLab)")
	cmd.Flags().StringVar(&f.durations, "durations", "", "balance the shards by the times in this `file`, the JSON of an earlier run")
}

// apply fills in opts, and returns warnings for the verdict.
func (f *shardFlags) apply(cmd *cobra.Command, opts *gate.Options) (warnings []string, err error) {
	source := ""
	if f.shard == "" {
		opts.Shard, source, err = shard.FromEnvironment(os.Getenv)
	} else if opts.Shard, err = shard.Parse(f.shard); err != nil {
		err = fmt.Errorf("--shard %s: %w", f.shard, err)
	}
	if err != nil || opts.Shard == nil || opts.Shard.Count == 1 {
		opts.Shard = nil
		return nil, err
	}
	if source != "" {
		warnings = append(warnings, shard.Warning(opts.Shard, source))
	}
	if f.durations == "" {
		return warnings, nil
	}
	records, err := readInput(cmd, f.durations, record.Read)
	if errors.Is(err, fs.ErrNotExist) { // as on the first run, before a CI cache has it
		return append(warnings, "there is no "+f.durations+", so the shards are balanced by number"), nil
	}
	opts.Durations = map[string]float64{}
	for _, r := range records {
		if r.Run == nil {
			return nil, fmt.Errorf("--durations %s has no times: use the JSON of gate or merge", f.durations)
		}
		maps.Copy(opts.Durations, r.Run.Seconds)
	}
	return warnings, err
}
