// Package record is the JSON that the gate prints: the verdict, and what merge,
// history and report need beside it.
//
// The gate's stages fill a Record, and each view is a function of one. It is a released format:
// fields are only added, and testdata/v1.json must always open.
package record

import (
	"fmt"
	"strings"
	"time"

	"github.com/tensorbench/tensorbench/internal/verdict/rule"
	"github.com/tensorbench/tensorbench/results"
)

// Record is a verdict. One from compare has no Run.
type Record struct {
	results.Comparison
	// Unmeasured is those of the ChangedFunctions that no benchmark's timed part executes. It is nil unless the gate has run.
	Unmeasured       []Unmeasured `json:"unmeasured,omitzero"`
	ChangedFunctions int          `json:"changed_functions,omitempty"`
	// Dependencies are the modules whose version has changed.
	Dependencies []Module `json:"dependencies,omitempty"`
	// Scaling follows from the rows; whoever prints the record fills it in.
	Scaling []Sweep  `json:"scaling,omitempty"`
	Run     *Run     `json:"run,omitempty"`
	Details []Detail `json:"details,omitempty"`
}

// Module is a dependency on both sides. A version is empty on a side that lacks it.
type Module struct {
	Module string `json:"module"`
	From   string `json:"from"`
	To     string `json:"to"`
	// Measured says that something measured executes it, and MeasuredBy says what.
	Measured   bool     `json:"measured"`
	MeasuredBy []string `json:"measured_by,omitempty"`
	// UsedBy are the repository's packages that import it, also through other modules.
	UsedBy []string `json:"used_by,omitempty"`
}

// What can execute a dependency.
const (
	ByBenchmarks = "benchmarks"
	ByStartup    = "start-up"
)

// Unmeasured is an edited function.
type Unmeasured struct {
	Function string `json:"function"`
	Place
	// Tests were compared in place of a benchmark.
	Tests []string `json:"tests,omitempty"`
	// Share is how much of a production profile is spent in it and in what it calls, if there is one.
	Share *float64 `json:"profile_share,omitempty"`
}

// Sum returns the comparison that rows add up to.
func Sum(rows []results.Row, warnings []string) results.Comparison {
	var gated []results.Verdict
	for _, row := range rows {
		if row.Gated {
			gated = append(gated, row.Verdict)
		}
	}
	if rows == nil {
		rows = []results.Row{} // JSON has a list there, never null
	}
	return results.Comparison{Schema: 1, Verdict: rule.Overall(gated), Warnings: append([]string{}, warnings...), Benchmarks: rows}
}

// Run says what was compared, where and how.
type Run struct {
	Base string `json:"base"`
	Head string `json:"head"`
	// Dirty says that the working tree was not Head alone.
	Dirty bool `json:"dirty"`
	// Source is a digest of the source and test data that differ from Base.
	Source        string    `json:"source"`
	Time          time.Time `json:"time"`
	Machine       Machine   `json:"machine"`
	Toolchain     string    `json:"toolchain"`
	BaseToolchain string    `json:"base_toolchain"`
	// Counter is "perf" or "callgrind" if instructions were counted.
	Counter string `json:"counter,omitempty"`
	// Settings are the flags that select and judge rows.
	Settings string `json:"settings"`
	// RuleOut is "off", "strict" or a percentage, unless it was left at its default.
	RuleOut string `json:"rule_out,omitempty"`
	// WantImprovement is the share by which some row must have improved.
	WantImprovement float64 `json:"want_improvement,omitempty"`
	// Improved says whether one has. It follows from the rows; whoever prints the record fills it in.
	Improved *bool `json:"improved,omitempty"`
	// Narrowed holds the arguments by which the user has left out benchmarks.
	Narrowed string `json:"narrowed,omitempty"`
	Shard    *Shard `json:"shard,omitempty"`
	// Better holds "higher" or "lower" for the units that declare it.
	Better map[string]string `json:"better,omitempty"`
	// Seconds is the sampling time of each top-level benchmark, by package.Function.
	Seconds map[string]float64 `json:"seconds"`
	// Unfinished is set if the budget ended before the gate had a verdict on all that the change reaches.
	Unfinished *Unfinished `json:"unfinished,omitempty"`
}

// Unfinished counts the reached benchmarks that have no verdict.
type Unfinished struct {
	Benchmarks int `json:"benchmarks"`
	// Command measures those, with a budget that should be enough.
	Command string `json:"command"`
}

// Machine is what benchmark text tells of a computer.
type Machine struct {
	OS    string `json:"goos,omitempty"`
	Arch  string `json:"goarch,omitempty"`
	CPU   string `json:"cpu,omitempty"`
	Procs int    `json:"procs,omitempty"`
}

// MachineOf reads the configuration lines of benchmark text.
func MachineOf(config map[string][]string, procs int) Machine {
	line := func(key string) string { return strings.Join(config[key], ", ") }
	return Machine{line("goos"), line("goarch"), line("cpu"), procs}
}

func (m Machine) String() string {
	text := strings.TrimSpace(m.CPU + " " + strings.Trim(m.OS+"/"+m.Arch, "/"))
	if m.Procs > 0 {
		text += fmt.Sprintf(" x%d", m.Procs)
	}
	return strings.TrimSpace(text)
}

// Shard is one part of a run. Index counts from 1.
type Shard struct {
	Index int `json:"index"`
	Count int `json:"count"`
	// Plan is a digest of the whole split, which all shards must agree on.
	Plan string `json:"plan"`
}

// Check refuses a shard that is not one of its run's.
func (s *Shard) Check() error {
	if s.Index < 1 || s.Index > s.Count {
		return fmt.Errorf("there is no shard %d of %d: shards count from 1 to their number", s.Index, s.Count)
	}
	return nil
}

// Key names a row.
type Key struct {
	Package string `json:"package"`
	Name    string `json:"name"`
	Unit    string `json:"unit"`
}

// KeyOf returns the row's key.
func KeyOf(row results.Row) Key { return Key{row.Package, row.Name, row.Unit} }

// Detail is the evidence behind a row.
type Detail struct {
	Key
	// Samples are at most MaxSamples a side, evenly picked.
	Samples *Sides[float32] `json:"samples,omitempty"`
	// Heap is the live heap as the memory pass saw it: [collection, bytes] within
	// one operation for peak-B, and [operations, bytes] for leaked-B/op.
	Heap *Sides[[2]float64] `json:"heap,omitempty"`
	// Latency is [percentile, seconds] under load.
	Latency *Sides[[2]float64] `json:"latency,omitempty"`
	Explanation
	// Production is what its change of time would mean there.
	Production *Effect `json:"production,omitempty"`
	// Remark is what a regressed row's note holds beside its explanation, such as the stack of a leak.
	Remark string `json:"remark,omitempty"`
	// Accept is the name and the size for a trailer that would accept the row.
	Accept string `json:"accept,omitempty"`
	// Declared is where the benchmark of a regressed or failed row stands.
	Declared *Place `json:"declared,omitempty"`
}

// Sides holds a list for the base and one for the head.
type Sides[T any] struct {
	Base []T `json:"base"`
	Head []T `json:"head"`
}

// MaxSamples is enough to draw a distribution or a curve.
const MaxSamples = 48

// Thin picks at most MaxSamples items evenly, the first and last among them.
func Thin[T any](items []T) []T {
	if len(items) <= MaxSamples {
		return items
	}
	picked := make([]T, MaxSamples)
	for i := range picked {
		picked[i] = items[i*(len(items)-1)/(MaxSamples-1)]
	}
	return picked
}

// SamplesOf returns the samples of a row, or nil if they are all one value.
func SamplesOf(base, head []float64) *Sides[float32] {
	var lists [2][]float32
	seen := map[float32]bool{}
	for side, values := range [2][]float64{base, head} {
		for _, v := range Thin(values) {
			const largest = 1e38 // that a float32 holds
			sample := float32(min(max(v, -largest), largest))
			lists[side], seen[sample] = append(lists[side], sample), true
		}
	}
	if len(seen) < 2 {
		return nil
	}
	return &Sides[float32]{lists[0], lists[1]}
}
