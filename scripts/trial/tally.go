package main

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/tensorbench/tensorbench/internal/verdict/benchtext"
	"github.com/tensorbench/tensorbench/results"
)

// tally counts runs, and rows of time. A planted slowdown is found only by its
// time, although it also allocates more; a false alarm counts in any unit.
type tally struct {
	runs, falseAlarms  int
	planted, found     int
	blamed             int // found, with the planted function among the first three
	rows, inconclusive int
	intervals, held    int
}

// add returns the lines that describe the run.
func (t *tally) add(rows []results.Row, planted []string, percent int) string {
	var notes []string
	falseAlarm, inconclusive := false, 0
	for _, row := range rows {
		stem, _ := benchtext.SplitProcs(row.Name)
		name := path.Base(strings.TrimPrefix(stem, "Benchmark"))
		slowed := slices.Contains(planted, name)
		if row.Verdict == results.Regressed && !slowed {
			falseAlarm, notes = true, append(notes, "FALSE ALARM "+describe(row))
		}
		if row.Unit != "sec/op" {
			continue
		}
		truth := 0.0
		if slowed {
			truth, notes = float64(percent)/100, append(notes, "planted "+describe(row))
			t.found += count(row.Verdict == results.Regressed)
			_, causes, _ := strings.Cut(row.Note, "\n  ")
			lines := strings.Split(causes, "\n")
			t.blamed += count(strings.Contains(strings.Join(lines[:min(len(lines), 3)], "\n"), "subject."+name+" "))
		}
		t.rows++
		inconclusive += count(row.Verdict == results.Inconclusive)
		if row.CI != nil {
			t.intervals++
			t.held += count(row.CI[0] <= truth && truth <= row.CI[1])
		}
	}
	t.runs++
	t.planted += len(planted)
	t.falseAlarms += count(falseAlarm)
	t.inconclusive += inconclusive
	return strings.Join(slices.Insert(notes, 0, fmt.Sprintf("%d inconclusive", inconclusive)), "\n  ")
}

func describe(row results.Row) string {
	text := fmt.Sprint(row.Name, " ", row.Unit, " ", row.Verdict)
	if row.Change != nil {
		text += fmt.Sprintf(" %+.1f%%", 100**row.Change)
	}
	if row.CI != nil {
		text += fmt.Sprintf(" [%+.1f%%, %+.1f%%] n=%d", 100*row.CI[0], 100*row.CI[1], row.N)
	}
	return text
}

func count(b bool) int {
	if b {
		return 1
	}
	return 0
}

func (t *tally) summary(percent int) string {
	text := fmt.Sprintf("runs with a false alarm: %d of %d\n", t.falseAlarms, t.runs)
	if percent > 0 {
		text += fmt.Sprintf("%d%% slowdowns that were named: %d of %d\n", percent, t.found, t.planted)
		text += fmt.Sprintf("their function was among the first three: %d of %d\n", t.blamed, t.found)
	}
	return text + fmt.Sprintf("inconclusive rows of time: %d of %d\nintervals that held the truth: %d of %d\n", t.inconclusive, t.rows, t.held, t.intervals)
}
