package shard

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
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
	run.Shard, run.Seconds, run.Better, run.Unfinished = nil, map[string]float64{}, map[string]string{}, mergeUnfinished(parts)
	rows, details := mergeRows(parts)
	merged := &record.Record{Run: &run, Details: details, ChangedFunctions: parts[0].ChangedFunctions, Unmeasured: mergeUnmeasured(parts)}
	merged.Dependencies = mergeDependencies(parts)
	var (
		warnings []string
		cpus     []string
		seenText = map[string]bool{}
	)
	for _, p := range parts {
		for _, warning := range p.Warnings {
			if !seenText[warning] && !isWarningOf(p.shard(), warning) {
				warnings, seenText[warning] = append(warnings, warning), true
			}
		}
		// The sub-benchmarks of one function may be in several shards.
		for function, seconds := range p.Run.Seconds {
			run.Seconds[function] = math.Round(1000*(run.Seconds[function]+seconds)) / 1000
		}
		maps.Copy(run.Better, p.Run.Better)
		if !strings.Contains(run.Counter, p.Run.Counter) {
			run.Counter += ", " + p.Run.Counter
		}
		run.Dirty = run.Dirty || p.Run.Dirty
		if p.Run.Machine != (record.Machine{}) { // a shard without benchmarks knows none
			run.Machine, cpus = p.Run.Machine, append(cpus, p.Run.Machine.CPU)
		}
	}
	if len(rows) == 0 && !slices.Contains(strings.Fields(run.Settings), "--tests") {
		return nil, fmt.Errorf("no shard ran a benchmark: none matches %s, or all that do were skipped", run.Settings)
	}
	slices.Sort(cpus)
	run.Machine.CPU = strings.Join(slices.Compact(cpus), ", ")
	slices.SortStableFunc(rows, func(a, b results.Row) int { return cmp.Compare(a.Package, b.Package) })
	merged.Comparison = record.Sum(rows, warnings)
	return merged, nil
}

// mergeRows keeps the worst row of each key, and the details of the shard that gave it.
// A row is repeated where shards share its package or its top-level benchmark.
func mergeRows(parts []Part) (rows []results.Row, details []record.Detail) {
	type origin struct{ row, part int }
	kept := map[record.Key]origin{}
	for i, p := range parts {
		for _, row := range p.Benchmarks {
			key := record.KeyOf(row)
			if at, seen := kept[key]; !seen {
				kept[key], rows = origin{len(rows), i}, append(rows, row)
			} else if severity(row) > severity(rows[at.row]) {
				kept[key], rows[at.row] = origin{at.row, i}, row
			}
		}
	}
	for i, p := range parts {
		for _, d := range p.Details {
			if at, seen := kept[d.Key]; !seen || at.part == i {
				details = append(details, d)
			}
		}
	}
	return rows, details
}

// severity is least for a row that was not measured, and most for those that keep the gate from passing.
func severity(row results.Row) int {
	order := []results.Verdict{results.Improved, results.Added, results.Unchanged, results.Inconclusive, results.Regressed, results.Removed, results.Failed}
	rank := slices.Index(order, row.Verdict)
	switch {
	case record.Skipped(row) && row.Verdict == results.Unchanged:
		return -1
	case row.Gated && rank > slices.Index(order, results.Unchanged):
		return len(order) + rank
	}
	return rank
}

// mergeUnmeasured keeps what no shard has measured. The first one knows the tests.
func mergeUnmeasured(parts []Part) []record.Unmeasured {
	return slices.DeleteFunc(slices.Clone(parts[0].Unmeasured), func(u record.Unmeasured) bool {
		return slices.ContainsFunc(parts, func(p Part) bool {
			return !slices.ContainsFunc(p.Unmeasured, func(other record.Unmeasured) bool { return other.Place == u.Place })
		})
	})
}

// mergeDependencies counts a module as measured if any shard has measured it. All shards list the same ones.
func mergeDependencies(parts []Part) []record.Module {
	merged := slices.Clone(parts[0].Dependencies)
	for i := range merged {
		d := &merged[i]
		for _, p := range parts {
			if i < len(p.Dependencies) {
				d.MeasuredBy = slices.Compact(slices.Sorted(slices.Values(slices.Concat(d.MeasuredBy, p.Dependencies[i].MeasuredBy))))
			}
		}
		d.Measured = len(d.MeasuredBy) > 0
	}
	return merged
}

// mergeUnfinished returns nil if all shards finished.
func mergeUnfinished(parts []Part) *record.Unfinished {
	var commands []string
	benchmarks := 0
	for _, p := range parts {
		if left := p.Run.Unfinished; left != nil {
			benchmarks += left.Benchmarks
			if left.Command != "" && !slices.Contains(commands, left.Command) {
				commands = append(commands, left.Command)
			}
		}
	}
	if benchmarks == 0 {
		return nil
	}
	return &record.Unfinished{Benchmarks: benchmarks, Command: strings.Join(commands, "; ")}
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
		{"is from another run: the improvement that it wants is", fmt.Sprint(a.Run.WantImprovement), fmt.Sprint(b.Run.WantImprovement), "give all shards the same flags"},
		{"splits the benchmarks in another way: its plan is", a.shard().Plan, b.shard().Plan, "give all shards the same --durations file and platform"},
	} {
		if field.a != field.b {
			return fmt.Errorf("%s %s %s, and that of %s is %s; %s", b.File, field.what, field.b, a.File, field.a, field.cure)
		}
	}
	return nil
}
