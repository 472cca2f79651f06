package main

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/tensorbench/tensorbench/internal/verdict/benchtext"
	"github.com/tensorbench/tensorbench/internal/verdict/record"
	"github.com/tensorbench/tensorbench/internal/verdict/rule"
	"github.com/tensorbench/tensorbench/results"
)

// decidedPercent of its rows of time must be decided for a run to tell of false alarms.
// A gate that decides nothing raises none.
const decidedPercent = 90

// tally counts runs, and the rows of time that the edits reach. A planted slowdown is found
// only by its time, although it also allocates more; a false alarm counts in any row.
type tally struct {
	percent int // of a planted slowdown
	reached func(work string) bool
	counts  bool // the rows of instructions stand in for those of time

	runs, falseAlarms      int // with enough rows decided
	leftOut, leftOutAlarms int // the other runs
	planted, found         int
	rows, inconclusive     int
	skipped                int // wrongly, since the edit reaches them
	intervals, held        int
}

func (t *tally) unit() string {
	if t.counts {
		return rule.Instructions
	}
	return rule.Time
}

// rowsOf words the rows that are tallied.
func (t *tally) rowsOf() string {
	if t.counts {
		return "rows of instructions"
	}
	return "rows of time"
}

// add returns the lines that describe the run.
func (t *tally) add(r *record.Record, planted []string) string {
	var notes []string
	falseAlarm, rows, inconclusive, skipped := false, 0, 0, 0
	for _, row := range r.Benchmarks {
		stem, _ := benchtext.SplitProcs(row.Name)
		work := path.Base(strings.TrimPrefix(stem, "Benchmark"))
		slowed := slices.Contains(planted, work)
		if row.Verdict == results.Regressed && !slowed {
			falseAlarm, notes = true, append(notes, "FALSE ALARM "+describe(row))
		}
		// BenchmarkFloats has a row of its own only if its sub-benchmarks were not run.
		if row.Unit != t.unit() || !t.reached(work) && work != "Floats" {
			continue
		}
		rows++
		inconclusive += count(row.Verdict == results.Inconclusive)
		if record.Skipped(row) {
			skipped, notes = skipped+1, append(notes, "WRONGLY SKIPPED "+row.Name)
		}
		truth := 0.0
		if slowed {
			truth, notes = float64(t.percent)/100, append(notes, "planted "+describe(row))
			t.found += count(row.Verdict == results.Regressed)
		}
		if row.CI != nil {
			t.intervals++
			t.held += count(row.CI[0] <= truth && truth <= row.CI[1])
		}
	}
	line := fmt.Sprintf("%d of %d %s inconclusive", inconclusive, rows, t.rowsOf())
	if rows > 0 && 100*(rows-inconclusive-skipped) >= decidedPercent*rows {
		t.runs++
		t.falseAlarms += count(falseAlarm)
	} else {
		t.leftOut++
		t.leftOutAlarms += count(falseAlarm)
		line += "; left out of the false alarms"
	}
	t.planted += len(planted)
	t.rows += rows
	t.inconclusive += inconclusive
	t.skipped += skipped
	return strings.Join(slices.Insert(notes, 0, line), "\n  ")
}

func describe(row results.Row) string {
	text := fmt.Sprint(row.Name, " ", row.Unit, " ", row.Verdict)
	if row.Change != nil {
		text += fmt.Sprintf(" %+.2f%%", 100**row.Change)
	}
	if row.CI != nil {
		text += fmt.Sprintf(" [%+.2f%%, %+.2f%%] n=%d", 100*row.CI[0], 100*row.CI[1], row.N)
	}
	return text
}

func count(b bool) int {
	if b {
		return 1
	}
	return 0
}

func share(part, whole int) string {
	if whole == 0 {
		return "0 of 0"
	}
	return fmt.Sprintf("%d of %d (%.1f%%)", part, whole, 100*float64(part)/float64(whole))
}

func (t *tally) summary() string {
	lines := []string{
		"runs with a false alarm: " + share(t.falseAlarms, t.runs),
		fmt.Sprintf("runs left out of that, with under %d%% of %s decided: %d, of which %d had one", decidedPercent, t.rowsOf(), t.leftOut, t.leftOutAlarms),
	}
	if t.percent > 0 {
		lines = append(lines, fmt.Sprintf("%d%% slowdowns that were named: %s", t.percent, share(t.found, t.planted)))
	}
	lines = append(lines,
		"inconclusive "+t.rowsOf()+": "+share(t.inconclusive, t.rows),
		"wrongly skipped "+t.rowsOf()+": "+share(t.skipped, t.rows),
		"intervals that held the truth: "+share(t.held, t.intervals))
	return "  " + strings.Join(lines, "\n  ") + "\n"
}
