package main

import (
	"fmt"
	"path"
	"strings"

	"github.com/tensorbench/tensorbench/internal/benchtext"
	"github.com/tensorbench/tensorbench/results"
)

// tally counts runs, and rows of time. A planted slowdown is found only by its
// time, although it also allocates more; a false alarm counts in any unit.
type tally struct {
	runs, found, exact, falseAlarms int
	blamed                          int // runs with the planted function among the first three
	rows, inconclusive              int
	intervals, held                 int
}

// add returns a line that describes the run.
func (t *tally) add(rows []results.Row, planted string, percent int) string {
	var notes []string
	found, falseAlarm, inconclusive := false, false, 0
	for _, row := range rows {
		stem, _ := benchtext.SplitProcs(row.Name)
		name := path.Base(strings.TrimPrefix(stem, "Benchmark"))
		if row.Verdict == results.Regressed && name != planted {
			falseAlarm, notes = true, append(notes, "FALSE ALARM "+describe(row))
		}
		if row.Unit != "sec/op" {
			continue
		}
		truth := 0.0
		if name == planted {
			truth, found, notes = float64(percent)/100, row.Verdict == results.Regressed, append(notes, "planted "+describe(row))
			_, causes, _ := strings.Cut(row.Note, "\n  ")
			lines := strings.Split(causes, "\n")
			t.blamed += count(strings.Contains(strings.Join(lines[:min(len(lines), 3)], "\n"), "subject."+planted+" "))
		}
		t.rows++
		inconclusive += count(row.Verdict == results.Inconclusive)
		if row.CI != nil {
			t.intervals++
			t.held += count(row.CI[0] <= truth && truth <= row.CI[1])
		}
	}
	t.runs++
	t.found += count(found)
	t.exact += count(found && !falseAlarm)
	t.falseAlarms += count(falseAlarm)
	t.inconclusive += inconclusive
	return strings.Join(append(notes, fmt.Sprintf("%d inconclusive", inconclusive)), "; ")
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
		text += fmt.Sprintf("runs that named the %d%% slowdown: %d of %d; and nothing else: %d\n", percent, t.found, t.runs, t.exact)
		text += fmt.Sprintf("its function was among the first three: %d of %d\n", t.blamed, t.found)
	}
	return text + fmt.Sprintf("inconclusive rows of time: %d of %d\nintervals that held the truth: %d of %d\n", t.inconclusive, t.rows, t.held, t.intervals)
}
