// Package scaling fits how a benchmark's cost grows over a sweep of sizes, such as n^2.
//
// It works on finished rows, and finds the sizes in their names. Its fits go into the record
// and the reports, and never change a verdict.
package scaling

import (
	"cmp"
	"fmt"
	"iter"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/gonum/stat"

	"github.com/tensorbench/tensorbench/internal/verdict/benchtext"
	"github.com/tensorbench/tensorbench/internal/verdict/record"
	"github.com/tensorbench/tensorbench/internal/verdict/rule"
	"github.com/tensorbench/tensorbench/results"
)

const (
	minSizes = 3
	minSpan  = 4 // the largest size over the smallest
	// minChange is more than a factor of log n adds to the exponent, and less than a square root does.
	minChange = 0.35
)

// Sweeps finds the sweeps among rows, in the units that measure a cost.
func Sweeps(rows []results.Row) []record.Sweep {
	type point struct {
		size float64
		row  results.Row
	}
	type key struct{ pkg, name, unit string }
	var order []key
	points := map[key][]point{}
	for _, row := range rows {
		if row.Head == nil || !slices.Contains([]string{rule.Time, "B/op", "allocs/op", rule.Peak}, row.Unit) {
			continue
		}
		for name, size := range axes(row.Name) {
			k := key{row.Package, name, row.Unit}
			if points[k] == nil {
				order = append(order, k)
			}
			points[k] = append(points[k], point{size, row})
		}
	}

	var sweeps []record.Sweep
	for _, k := range order {
		slices.SortStableFunc(points[k], func(a, b point) int { return cmp.Compare(a.size, b.size) })
		list := slices.CompactFunc(points[k], func(a, b point) bool { return a.size == b.size })
		largest := list[len(list)-1]
		if len(list) < minSizes || largest.size < minSpan*list[0].size {
			continue
		}
		s := record.Sweep{Package: k.pkg, Name: k.name, Unit: k.unit}
		var base, head []*float64
		for _, p := range list {
			s.Sizes, base, head = append(s.Sizes, p.size), append(base, p.row.Base), append(head, p.row.Head)
		}
		if s.Base, s.Head = fit(s.Sizes, base), fit(s.Sizes, head); s.Head == nil {
			continue
		}
		s.Changed = s.Base != nil && differs(s, largest.row.Verdict)
		sweeps = append(sweeps, s)
	}
	return sweeps
}

// differs wants a verdict at the largest size, and a ratio of the sides that
// keeps moving one way. A step in it, as where one size leaves a cache, is no new complexity.
func differs(s record.Sweep, atLargest results.Verdict) bool {
	change := s.Head.Exponent - s.Base.Exponent
	if math.Abs(change) < minChange || atLargest != results.Regressed && atLargest != results.Improved || change > 0 != (atLargest == results.Regressed) {
		return false
	}
	for i := len(s.Sizes) - 2; i < len(s.Sizes); i++ {
		ratio := func(i int) float64 { return s.Head.Values[i] / s.Base.Values[i] }
		local := math.Log(ratio(i)/ratio(i-1)) / math.Log(s.Sizes[i]/s.Sizes[i-1])
		if local/change < 0.2 {
			return false
		}
	}
	return true
}

func fit(sizes []float64, values []*float64) *record.Fit {
	f := &record.Fit{}
	var x, y []float64
	for i, v := range values {
		if v == nil || *v <= 0 {
			return nil
		}
		f.Values, x, y = append(f.Values, *v), append(x, math.Log(sizes[i])), append(y, math.Log(*v))
	}
	intercept, slope := stat.LinearRegression(x, y, nil, false)
	var squares float64
	for i := range x {
		off := y[i] - intercept - slope*x[i]
		squares += off * off
	}
	f.Factor, f.Exponent, f.Residual = math.Exp(intercept), slope, math.Expm1(math.Sqrt(squares/float64(len(x))))
	if sum := f.Factor + f.Exponent + f.Residual; math.IsNaN(sum) || math.IsInf(sum, 0) {
		return nil
	}
	return f
}

// Growth returns the fit in words, such as "n^1.98 (quadratic)".
func Growth(f *record.Fit) string {
	text := strings.Replace(fmt.Sprintf("n^%.2f", f.Exponent), "-0.00", "0.00", 1)
	for exponent, word := range []string{"constant", "linear", "quadratic", "cubic"} {
		if math.Abs(f.Exponent-float64(exponent)) <= 0.2 {
			return text + " (" + word + ")"
		}
	}
	return text
}

// numberLevel is a level of a name such as seq=1024, n_10, 4KiB or 1e6.
var numberLevel = regexp.MustCompile(`^(?i)([^=]+=|(?:size|n|len|length|count|items|elements|bytes|rows)[-_:]?)?(\d+(?:\.\d+)?(?:e\+?\d+)?)([kmg]?)(i?b?)$`)

// axes yields the name with * for each of its numbers in turn, and that number.
// Levels with the same number also move together, as the sides of a square do.
func axes(name string) iter.Seq2[string, float64] {
	return func(yield func(string, float64) bool) {
		stem, procs := benchtext.SplitProcs(name)
		levels := strings.Split(stem, "/")
		sizes := make([]float64, len(levels))
		for i := 1; i < len(levels); i++ {
			sizes[i] = numberIn(levels[i])
		}
		for i, size := range sizes {
			if size == 0 {
				continue
			}
			one, all := slices.Clone(levels), slices.Clone(levels)
			for j := range levels {
				if sizes[j] == size {
					all[j] = numberLevel.FindStringSubmatch(levels[j])[1] + "*"
				}
			}
			if one[i] = all[i]; !yield(strings.Join(one, "/")+procs, size) || !yield(strings.Join(all, "/")+procs, size) {
				return
			}
		}
	}
}

// numberIn returns 0 for a level without a number that could be a size.
func numberIn(level string) float64 {
	match := numberLevel.FindStringSubmatch(level)
	if match == nil {
		return 0
	}
	size, err := strconv.ParseFloat(match[2], 64)
	if prefix := strings.ToLower(match[3]); prefix != "" {
		step := 1000.0
		if match[4] != "" {
			step = 1024
		}
		size *= math.Pow(step, float64(strings.Index("kmg", prefix)+1))
	}
	if err != nil || size >= 1e30 {
		return 0
	}
	return size
}
