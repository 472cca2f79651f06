package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/tensorbench/tensorbench/internal/analysis/history"
	"github.com/tensorbench/tensorbench/internal/verdict/record"
	"github.com/tensorbench/tensorbench/internal/verdict/rule"
)

// trendView is one row's history: a line for each environment, with x as the index of the run.
type trendView struct {
	record.Key
	// Relative says that values are the product of paired changes, from 1.
	Relative bool `json:"relative"`
	// A point is a run, its value, and the standard error of that as a share.
	Lines   map[string][][3]float32 `json:"lines"`
	Changes []trendChange           `json:"changes"`
}

type trendChange struct {
	history.Finding
	Runs [2]int `json:"runs"`
}

// trends shows each row of time or instructions, and other rows that changed. Those that changed come first.
func (p Page) trends() map[string]any {
	if p.History == nil {
		return nil
	}
	changes, found := map[record.Key][]trendChange{}, map[record.Key][]history.Finding{}
	for _, f := range p.History.Analyse(p.Thresholds) {
		since, last := f.Runs()
		changes[f.Key], found[f.Key] = append(changes[f.Key], trendChange{f, [2]int{since, last}}), append(found[f.Key], f)
	}
	var commits []string
	for _, run := range p.History.Runs {
		commits = append(commits, strings.TrimSpace(fmt.Sprintf("%.8s %.60s", run.Commit, run.Subject)))
	}
	var views []trendView
	for _, s := range p.History.Series {
		if s.Unit != rule.Time && s.Unit != rule.Instructions && !rule.IsOfProgram(s.Unit) && changes[s.Key] == nil {
			continue
		}
		v := trendView{Key: s.Key, Changes: changes[s.Key], Lines: map[string][][3]float32{}}
		var points []history.CurvePoint
		points, v.Relative = p.History.Curve(s, found[s.Key])
		// All points of 1,000 rows would be tens of megabytes.
		if len(v.Changes) == 0 {
			points = record.Thin(points)
		}
		for _, point := range points {
			if math.Abs(point.Value) < math.MaxFloat32 {
				name := p.History.Runs[point.Run].Environment()
				v.Lines[name] = append(v.Lines[name], [3]float32{float32(point.Run), float32(point.Value), float32(point.Error)})
			}
		}
		views = append(views, v)
	}
	slices.SortStableFunc(views, func(a, b trendView) int { return cmp.Compare(min(len(b.Changes), 1), min(len(a.Changes), 1)) })
	return map[string]any{"commits": commits, "gaps": gaps(p.History.Runs), "rows": views}
}

// gaps returns each run before which commits were not recorded, with their number.
func gaps(runs []history.Header) [][2]int {
	list := [][2]int{}
	for i := 1; i < len(runs); i++ {
		if missing := runs[i].Depth - runs[i-1].Depth - 1; missing > 0 && runs[i-1].Depth > 0 {
			list = append(list, [2]int{i, missing})
		}
	}
	return list
}
