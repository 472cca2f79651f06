package gate

import (
	"bytes"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"github.com/tensorbench/tensorbench/internal/gate/plan"
	"github.com/tensorbench/tensorbench/internal/verdict/benchtext"
	"github.com/tensorbench/tensorbench/internal/verdict/rule"
)

// text writes both sides in Go's benchmark format. A line is the mean of one
// link layout, since only those are independent; the nth lines of the sides are a pair.
func (g *gate) text(findings []*finding) (text [2][]byte) {
	run := rand.Uint64()
	for side := range text {
		var out bytes.Buffer
		for _, key := range benchtext.MachineKeys {
			if values := g.machine()[key]; len(values) > 0 {
				fmt.Fprintf(&out, "%s: %s\n", key, values[0])
			}
		}
		fmt.Fprintf(&out, "%s: %016x\n", benchtext.PairingKey, run)
		if g.Counter != "" {
			fmt.Fprintf(&out, "%s: %s\n", benchtext.CounterKey, g.Counter)
		}
		for i, f := range findings {
			if i == 0 || f.Package != findings[i-1].Package {
				fmt.Fprintf(&out, "pkg: %s\n", f.Package.Path)
				units := g.pool.Units(f.Package)
				for _, name := range slices.Sorted(maps.Keys(units)) {
					if better := units[name].Better; better != "" {
						fmt.Fprintf(&out, "Unit %s better=%s\n", name, better)
					}
				}
			}
			f.writeText(&out, side)
		}
		text[side] = out.Bytes()
	}
	return text
}

func (f *finding) writeText(out *bytes.Buffer, side int) {
	switch {
	case f.Name() == "":
		fmt.Fprintf(out, "FAIL\t%s [setup failed]\n", f.Package.Path)
		return
	case f.failure != "":
		writeFailure(out, f.printed, f.failure)
		return
	case !slices.ContainsFunc(f.readings, func(r plan.Reading) bool { return !r.Skipped }):
		fmt.Fprintf(out, "%s%s\n", benchtext.UnreachedMark, f.printed)
		return
	}
	lines := 0
	for _, r := range f.readings {
		lines = max(lines, len(r.Groups))
	}
	for i := range lines {
		f.writeSample(out, side, i)
	}
	var values bytes.Buffer
	for _, r := range f.readings {
		figure := [2]float64{r.Estimate.Base, r.Estimate.Head}[side]
		switch {
		case r.Added && side == plan.Base, r.Removed && side == plan.Head, len(r.Groups) > 0:
		case r.Exact:
			// The statistics of compare would need far more counts, or rounds of the memory pass, to come to the gate's verdict.
			fmt.Fprintf(out, "Unit %s assume=exact\n", r.Unit)
			if writeValue(&values, figure, r.Unit); r.Unit == rule.Peak {
				writeValue(&values, r.Rule.Floor, rule.PeakResolution)
			}
		case r.Added && r.Estimate.N > 0:
			writeValue(&values, figure, r.Unit)
		case f.First[side] != nil && !r.Skipped:
			// It was not compared. Its one iteration keeps it from going missing.
			if value, ok := f.First[side].Values[r.Unit]; ok {
				writeValue(&values, value, r.Unit)
			}
		}
	}
	if values.Len() > 0 {
		fmt.Fprintf(out, "%s\t1%s\n", f.printed, &values)
	}
}

func writeFailure(out *bytes.Buffer, name, message string) {
	fmt.Fprintf(out, "--- FAIL: %s\n    %s\n", name, strings.ReplaceAll(message, "\n", "\n    "))
}

// writeSample writes the line of one layout. A count that repeated exactly stands in every line.
func (f *finding) writeSample(out *bytes.Buffer, side, layout int) {
	var values bytes.Buffer
	iterations := 0.0
	for _, r := range f.readings {
		mean := [2]float64{r.Estimate.Base, r.Estimate.Head}
		switch {
		case len(r.Groups) > 0 && r.Exact:
		case layout >= len(r.Groups):
			continue
		default:
			mean[plan.Base], mean[plan.Head] = r.Groups[layout].Mean()
		}
		for i := 0; values.Len() == 0 && layout < len(r.Groups) && i < len(r.Groups[layout]); i++ {
			iterations += r.Groups[layout][i].Iterations
		}
		writeValue(&values, mean[side], r.Unit)
	}
	fmt.Fprintf(out, "%s\t%.0f%s\n", f.printed, max(iterations, 1), &values)
}

// writeValue goes back to Go's own units, which every reader knows.
func writeValue(out *bytes.Buffer, value float64, unit string) {
	switch unit {
	case rule.Time:
		value, unit = value*1e9, "ns/op"
	case "B/s":
		value, unit = value/1e6, "MB/s"
	}
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(value, 'g', 9, 64), 64)
	fmt.Fprintf(out, "\t%s %s", strconv.FormatFloat(rounded, 'f', -1, 64), unit)
}
