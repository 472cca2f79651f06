package runner

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/tensorbench/tensorbench/internal/verdict/benchtext"
	"github.com/tensorbench/tensorbench/internal/verdict/rule"
)

// text writes both sides in Go's benchmark format. A line is the mean of one
// link layout, since only those are independent; the nth lines of the sides are a pair.
func (g *gate) text() (text [2][]byte) {
	run := g.random.Uint64()
	for side := range text {
		var out bytes.Buffer
		for _, key := range benchtext.MachineKeys {
			if values := g.machine[key]; len(values) > 0 {
				fmt.Fprintf(&out, "%s: %s\n", key, values[0])
			}
		}
		fmt.Fprintf(&out, "%s: %016x\n", benchtext.PairingKey, run)
		for _, p := range g.packages {
			p.writeText(&out, side)
		}
		text[side] = out.Bytes()
	}
	return text
}

func (p *pkg) writeText(out *bytes.Buffer, side int) {
	fmt.Fprintf(out, "pkg: %s\n", p.path)
	for _, name := range slices.Sorted(maps.Keys(p.units)) {
		if better := p.units[name].Better; better != "" {
			fmt.Fprintf(out, "Unit %s better=%s\n", name, better)
		}
	}
	if p.failure != "" {
		fmt.Fprintf(out, "FAIL\t%s [setup failed]\n", p.path)
		return
	}
	for _, b := range p.benchmarks {
		name := printedName(b.name, p.procs)
		switch {
		case b.failure != "":
			fmt.Fprintf(out, "--- FAIL: %s\n    %s\n", name, strings.ReplaceAll(b.failure, "\n", "\n    "))
		case b.short != nil && b.short.Searched() > 0:
			b.writeSamples(out, name, side)
		case p.identical || b.first[side] != nil:
			// Not compared: one sample keeps it from going missing.
			first := cmp.Or(b.glanced, b.first[side], b.first[head])
			if first != nil {
				fmt.Fprintf(out, "%s\t1", name)
				for _, s := range first.Series {
					writeValue(out, value(first, s.Unit), s.Unit)
				}
				out.WriteByte('\n')
			}
		}
		b.memory.writeText(out, name, side)
	}
}

// writeSamples gives a row that was settled early no more lines than it has layouts.
func (b *benchmark) writeSamples(out *bytes.Buffer, name string, side int) {
	for i := 0; ; i++ {
		var values bytes.Buffer
		iterations := 0.0
		for _, row := range b.short.Rows {
			groups := b.decisive(row.Unit).Groups()
			if i >= len(groups) {
				continue
			}
			if values.Len() == 0 {
				for _, pair := range groups[i] {
					iterations += pair.Iterations
				}
			}
			var mean [2]float64
			mean[base], mean[head] = groups[i].Mean()
			writeValue(&values, mean[side], row.Unit)
		}
		if values.Len() == 0 {
			return
		}
		fmt.Fprintf(out, "%s\t%.0f%s\n", name, iterations, &values)
	}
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
