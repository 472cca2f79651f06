package roofline

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"

	"github.com/tensorbench/tensorbench/internal/verdict/benchtext"
	"github.com/tensorbench/tensorbench/internal/verdict/record"
	"github.com/tensorbench/tensorbench/internal/verdict/rule"
	"github.com/tensorbench/tensorbench/results"
)

// Roofline is the limits and the workloads under them. Its JSON can be saved, and read again for the limits.
type Roofline struct {
	Schema    int        `json:"schema"`
	Warnings  []string   `json:"warnings"`
	Limits    *Limits    `json:"limits"`
	Workloads []Workload `json:"workloads"`
}

// Workload is a benchmark that reports B/s, FLOP/s or both.
type Workload struct {
	Package        string  `json:"package"`
	Name           string  `json:"name"`
	BytesPerSecond float64 `json:"bytes_per_second"`
	FLOPsPerSecond float64 `json:"flops_per_second"`
	// Bound is "compute", "compute, float32", or the smallest level that holds one operation's bytes.
	Bound string `json:"bound"`
	// Share is how much of that limit it reaches.
	Share Rate `json:"share"`
}

// Place puts the head's side of a verdict under the limits.
func (l *Limits) Place(r *record.Record) *Roofline {
	placed := &Roofline{Schema: 1, Warnings: []string{}, Limits: l, Workloads: []Workload{}}
	if r == nil {
		return placed
	}
	if r.Run != nil && r.Run.Machine.CPU != "" && l.CPU != "" && r.Run.Machine.CPU != l.CPU {
		placed.Warnings = append(placed.Warnings, fmt.Sprintf("the benchmarks ran on %s, but the limits are those of %s", r.Run.Machine.CPU, l.CPU))
	}
	values := map[record.Key]float64{}
	for _, row := range r.Benchmarks {
		if row.Head != nil {
			values[record.KeyOf(row)] = max(*row.Head, 0)
		}
	}
	for _, row := range r.Benchmarks {
		value := func(unit string) float64 { return values[record.Key{Package: row.Package, Name: row.Name, Unit: unit}] }
		if row.Unit == rule.Time && value("B/s")+value("FLOP/s") > 0 {
			placed.Workloads = append(placed.Workloads, l.place(row, value))
		}
	}
	return placed
}

// singlePrecision matches a name that says float32, or a smaller float, which is computed as that.
var singlePrecision = regexp.MustCompile(`(?i)(?:float|fp?)(?:32|16)|float8|(?:^Benchmark|[^a-z]|torch)sgem[mv]`)

func (l *Limits) place(row results.Row, value func(unit string) float64) Workload {
	seconds, bytes, flops := value(rule.Time), value("B/s"), value("FLOP/s")
	level := l.Levels[slices.IndexFunc(l.Levels, func(l Level) bool { return l.Bytes == 0 || bytes*seconds <= 1.001*float64(l.Bytes) })]
	if value("cold") > 0 {
		level = l.Levels[len(l.Levels)-1]
	}
	peak, compute := l.FLOPs, "compute"
	if value("float-bits") == 32 || singlePrecision.MatchString(row.Name) {
		peak, compute = l.FLOPs32, "compute, float32"
	}
	w := Workload{Package: row.Package, Name: row.Name, BytesPerSecond: bytes, FLOPsPerSecond: flops, Bound: level.Name}
	if flops/peak.OneCore > bytes/level.Bandwidth.OneCore {
		w.Bound = compute
	}
	w.Share.OneCore = max(flops/peak.OneCore, bytes/level.Bandwidth.OneCore)
	w.Share.AllCores = max(flops/peak.AllCores, bytes/level.Bandwidth.AllCores)
	return w
}

// ReadLimits reads a saved Roofline.
func ReadLimits(name string, r io.Reader) (*Limits, error) {
	var saved struct {
		Schema int
		Limits *Limits
	}
	const maxBytes = 16 << 20
	text, err := benchtext.Clean(r, maxBytes)
	if err == nil {
		err = json.Unmarshal(text, &saved)
	}
	if err == nil && (saved.Schema != 1 || !saved.Limits.usable()) {
		err = errors.New("it has no limits of schema 1")
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w; save the output of tensorbench roofline --format json", name, err)
	}
	if saved.Limits.FLOPs32.OneCore < 1 || saved.Limits.FLOPs32.AllCores < 1 {
		saved.Limits.FLOPs32 = saved.Limits.FLOPs.times(2) // the field is optional
	}
	return saved.Limits, nil
}

func (l *Limits) usable() bool {
	bad := func(r Rate) bool { return r.OneCore < 1 || r.AllCores < 1 }
	return l != nil && len(l.Levels) > 0 && l.Levels[len(l.Levels)-1].Bytes == 0 && !bad(l.FLOPs) &&
		!slices.ContainsFunc(l.Levels, func(l Level) bool { return bad(l.Bandwidth) })
}
