package shard

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tensorbench/tensorbench/internal/verdict/record"
	"github.com/tensorbench/tensorbench/results"
)

// Part is one shard's verdict, and the file that it came from.
type Part struct {
	File string
	*record.Record
}

func (p Part) shard() record.Shard {
	if p.Run.Shard == nil {
		return record.Shard{Index: 1, Count: 1}
	}
	return *p.Run.Shard
}

// Merge gives the verdict of a whole run. It refuses parts that are not exactly the shards of one.
func Merge(parts []Part) (*record.Record, error) {
	if err := checkParts(parts); err != nil {
		return nil, err
	}
	parts = slices.SortedFunc(slices.Values(parts), func(a, b Part) int { return cmp.Compare(a.shard().Index, b.shard().Index) })
	run := *parts[0].Run
	run.Shard, run.Seconds, run.Better = nil, map[string]float64{}, map[string]string{}
	merged := &record.Record{Run: &run}
	var (
		rows     []results.Row
		warnings []string
		cpus     []string
		seenRow  = map[record.Key]bool{}
		seenText = map[string]bool{}
	)
	for _, p := range parts {
		for _, row := range p.Benchmarks {
			// A package that does not build fails in each shard that has a part of it.
			if key := record.KeyOf(row); row.Name != "" || !seenRow[key] {
				rows, seenRow[key] = append(rows, row), true
			}
		}
		for _, warning := range p.Warnings {
			if !seenText[warning] && !strings.HasPrefix(warning, partialWarning) {
				warnings, seenText[warning] = append(warnings, warning), true
			}
		}
		merged.Details = append(merged.Details, p.Details...)
		maps.Copy(run.Seconds, p.Run.Seconds)
		maps.Copy(run.Better, p.Run.Better)
		run.Dirty = run.Dirty || p.Run.Dirty
		if p.Run.Machine != (record.Machine{}) { // a shard without benchmarks knows none
			run.Machine, cpus = p.Run.Machine, append(cpus, p.Run.Machine.CPU)
		}
	}
	if len(rows) == 0 {
		return nil, fmt.Errorf("no shard ran a benchmark: none matches %s, or all that do were skipped", run.Settings)
	}
	slices.Sort(cpus)
	run.Machine.CPU = strings.Join(slices.Compact(cpus), ", ")
	slices.SortStableFunc(rows, func(a, b results.Row) int { return cmp.Compare(a.Package, b.Package) })
	merged.Comparison = record.Sum(rows, warnings)
	return merged, nil
}

func checkParts(parts []Part) error {
	if len(parts) == 0 {
		return errors.New("there is no shard to merge")
	}
	files := map[int]string{}
	for _, p := range parts {
		if p.Run == nil {
			return fmt.Errorf("%s is not from gate --shard: it does not say what was compared", p.File)
		}
		if err := checkSameRun(parts[0], p); err != nil {
			return err
		}
		if other, repeated := files[p.shard().Index]; repeated {
			return fmt.Errorf("shard %d of %d is repeated: it is in %s and in %s", p.shard().Index, p.shard().Count, other, p.File)
		}
		files[p.shard().Index] = p.File
	}
	const mostNamed = 20
	count := parts[0].shard().Count
	var missing []string
	for index := 1; index <= count && len(missing) < mostNamed; index++ {
		if _, ok := files[index]; !ok {
			missing = append(missing, fmt.Sprint(index))
		}
	}
	if len(missing) > 0 {
		return fmt.Errorf("only %d of %d shards are here; missing: %s. Without all of them there is no verdict: look at their jobs' logs",
			len(files), count, strings.Join(missing, ", "))
	}
	return nil
}

func checkSameRun(a, b Part) error {
	for _, field := range []struct{ what, a, b, cure string }{
		{"is from another revision: its head is", a.Run.Head, b.Run.Head, "check out one commit on all machines"},
		{"is from another revision: its base is", a.Run.Base, b.Run.Base, "give all shards one commit as --base"},
		{"is from another revision: the digest of its edits is", a.Run.Source, b.Run.Source, "give all machines the same uncommitted files, or none"},
		{"is from another run: its number of shards is", fmt.Sprint(a.shard().Count), fmt.Sprint(b.shard().Count), "leave out old files"},
		{"is from another run: its flags are", a.Run.Settings, b.Run.Settings, "give all shards the same flags"},
		{"splits the benchmarks in another way: its plan is", a.shard().Plan, b.shard().Plan, "give all shards the same --durations file and platform"},
	} {
		if field.a != field.b {
			return fmt.Errorf("%s %s %s, and that of %s is %s; %s", b.File, field.what, field.b, a.File, field.a, field.cure)
		}
	}
	return nil
}
