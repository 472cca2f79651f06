// Package history keeps runs as plain files, in a folder or on a git branch,
// and finds the commits at which a benchmark changed.
//
// Add stores what the gate or go test measured, Load makes a series of each row, and Analyse
// asks package trend where each changed. Files are only ever added, so two jobs cannot conflict.
// Runs from different machines or toolchains never share a series.
package history

import (
	"math"
	"strconv"
	"strings"
	"time"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/tensorbench/tensorbench/internal/analysis/trend"
	"github.com/tensorbench/tensorbench/internal/verdict/benchtext"
	"github.com/tensorbench/tensorbench/internal/verdict/record"
	"github.com/tensorbench/tensorbench/results"
)

// Header says where a run belongs.
type Header struct {
	Commit  string `json:"commit"`
	Subject string `json:"subject,omitempty"`
	// Time and then Depth, the number of the commit's ancestors, put commits in order.
	Time  time.Time `json:"time"`
	Depth int       `json:"depth,omitempty"`
	// MachineName is the user's name for a machine, where two have one kind of CPU.
	MachineName string         `json:"machine_name,omitempty"`
	Machine     record.Machine `json:"machine"`
	Toolchain   string         `json:"toolchain,omitempty"`
	// Base is the commit that a paired run compared with.
	Base          string `json:"base,omitempty"`
	BaseToolchain string `json:"base_toolchain,omitempty"`
	// Counter is what has counted the instructions, if tensorbench has. Two counters' values are never compared.
	Counter string `json:"counter,omitempty"`
	// Better holds "higher" or "lower" for the units that declare it.
	Better map[string]string `json:"better,omitempty"`
}

// Run is the results of one commit on one machine.
type Run struct {
	Header
	Rows []Row
}

// Row is one benchmark in one unit. Its name has no -N suffix.
type Row struct {
	record.Key
	// Value is NaN where nothing was sampled, because the change could not affect it.
	Value float64
	// Paired says that Increment holds the logarithm of head over base.
	Paired bool
	trend.Increment
}

// FromRecord takes the head's side of a verdict and, from the gate, each row's change.
// The caller fills in the commit.
func FromRecord(r *record.Record) *Run {
	run := &Run{}
	if r.Run != nil {
		run.Header = Header{Commit: r.Run.Head, Machine: r.Run.Machine, Toolchain: r.Run.Toolchain, Base: r.Run.Base, BaseToolchain: r.Run.BaseToolchain, Counter: r.Run.Counter, Better: r.Run.Better}
	} else {
		run.Machine.Procs = commonProcs(r.Benchmarks)
	}
	for _, from := range r.Benchmarks {
		row := Row{Key: record.KeyOf(from), Value: math.NaN()}
		if run.Machine.Procs > 1 {
			row.Name, _ = benchtext.SplitProcs(row.Name)
		}
		// A skipped row has at most a spot sample, which is too rough to keep.
		measured := !skipped(from)
		if from.Head != nil && measured {
			row.Value = *from.Head
		}
		if row.Paired = run.Base != "" && from.Change != nil && *from.Change > -1; row.Paired && measured {
			row.Increment = incrementOf(from)
		}
		if row.Paired || !math.IsNaN(row.Value) {
			run.Rows = append(run.Rows, row)
		}
	}
	return run
}

// skipped also knows JSON from before rows had evidence, where a note stands in place of the p-value.
func skipped(row results.Row) bool {
	if row.Evidence == "" {
		return row.Verdict == results.Unchanged && row.P == nil && row.Note != ""
	}
	return record.Skipped(row)
}

// FromText takes the medians of benchmark text.
func FromText(out *benchtext.Output) *Run {
	run := FromRecord(record.OfRun(out))
	run.Machine = record.MachineOf(out.Config, run.Machine.Procs)
	run.Better, run.Counter = benchtext.Directions(out.Units), strings.Join(out.Config[benchtext.CounterKey], ", ")
	return run
}

// commonProcs returns the -N suffix that all names share, or else 0: names then stay as they are.
func commonProcs(rows []results.Row) int {
	common := ""
	for _, row := range rows {
		_, suffix := benchtext.SplitProcs(row.Name)
		if row.Head == nil {
			continue
		}
		if suffix == "" || common != "" && suffix != common {
			return 0
		}
		common = suffix
	}
	procs, _ := strconv.Atoi(strings.TrimPrefix(common, "-"))
	return procs
}

// incrementOf gets the standard error from the p-value, which unlike the interval is not corrected.
func incrementOf(row results.Row) trend.Increment {
	inc := trend.Increment{Size: math.Log1p(*row.Change), Error: math.Inf(1)}
	inc.Confirmed = row.Verdict == results.Regressed || row.Verdict == results.Improved
	switch {
	case row.CI != nil && row.CI[0] == row.CI[1]:
		inc.Error = 0
	case row.CI != nil && row.P != nil && *row.P >= 0 && *row.P < 1:
		inc.Error = math.Abs(inc.Size / distuv.UnitNormal.Quantile(max(*row.P, 1e-300)/2))
	}
	return inc
}
