package rule

import (
	"math"
	"testing"

	"github.com/tensorbench/tensorbench/internal/verdict/benchtext"
	"github.com/tensorbench/tensorbench/internal/verdict/stats"
)

func TestJudge(t *testing.T) {
	for _, c := range []struct {
		unit, better       string
		base, head, margin float64
		want               string
	}{
		{Time, "", 100, 110, 5, Regressed},
		{Time, "", 100, 110, 10, Inconclusive},
		{Time, "", 100, 90, 5, Improved},
		{Time, "", 100, 101, 1.5, Unchanged},
		{Time, "", 100, 102, 1.5, Inconclusive},
		{Time, "", 100, 103, 0, Unchanged},
		{Time, "", 100, 100, math.Inf(1), Inconclusive},
		{"rows/s", "", 100, 90, 1, Regressed},
		{Normalise("ns/row"), "", 100, 110, 1, Regressed},
		{"us/row", "", 100, 110, 1, Regressed},
		{"µs/row", "", 100, 110, 1, Regressed},
		{"s/epoch", "", 100, 90, 1, Improved},
		{"ms/s", "", 100, 110, 1, Regressed},
		{"sec/row", "higher", 100, 110, 1, Improved},
		{"items/row", "", 100, 110, 1, Inconclusive},
		{"sec", "", 100, 110, 1, Regressed},
		{"hits/op", "higher", 100, 110, 1, Improved},
		{"score", "lower", -100, -90, 1, Regressed},
		{"score", "", 100, 200, 1, Inconclusive},
		{"B/s", "higher", 100, 50, 1, Inconclusive},
		{"FLOP/s", "higher", 100, 50, 1, Inconclusive},
		{"peak/theoretical", "lower", 1, 2, 0, Inconclusive},
		{"heap-B", "", 100, 110, 0, Regressed},
		{"errors/op", "", 0, 0.5, 0.1, Regressed},
		{"B/op", "", 32, 47, 0, Unchanged},
		{"B/op", "", 32, 48, 0, Regressed},
		{"B/op", "", 0, 15, 0, Unchanged},
		{"B/op", "", 0, 16, math.Inf(1), Regressed},
		{"allocs/op", "", 0, 1, 0, Regressed},
		{"allocs/op", "", 1, 0, 0, Improved},
		{"allocs/op", "", 100, 101, 0, Unchanged},
		{"leaked-B/op", "", 0, 31, 0, Unchanged},
		{"leaked-B/op", "", 0, 32, 0, Regressed},
		{"leaked-goroutines/op", "", 0, 0.009, 0, Unchanged},
		{"leaked-fds/op", "", 0, 0.01, 0, Regressed},
	} {
		diff := c.head - c.base
		e := stats.Estimate{Base: c.base, Head: c.head, Lo: diff - c.margin, Hi: diff + c.margin}
		if got := For(c.unit, benchtext.Unit{Better: c.better}, true, DefaultThreshold).Judge(e); got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func TestRatesAreGatedWhereThereIsNoTime(t *testing.T) {
	if !For("B/s", benchtext.Unit{}, false, DefaultThreshold).Gated {
		t.Error("B/s is not gated")
	}
}
