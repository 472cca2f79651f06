package footprint

import (
	"math"
	"testing"
	"time"
)

func TestTrend(t *testing.T) {
	const mib = 1 << 20
	garbage := func(s float64) float64 { return math.Mod(s, 0.7) * 100 * mib }
	for name, c := range map[string]struct {
		bytes   func(seconds float64) float64
		trend   float64
		growing bool
	}{
		"garbage":          {func(s float64) float64 { return 50*mib + garbage(s) }, 0, false},
		"a leak beside it": {func(s float64) float64 { return 50*mib + garbage(s) + s*mib }, mib, true},
		"a warm-up":        {func(s float64) float64 { return min(s, 35) * 10 * mib }, 0, false},
	} {
		var r recorder
		var result Result
		for at := time.Duration(0); at < 100*time.Second; at += 10 * time.Millisecond {
			r.add(at, int64(c.bytes(at.Seconds())))
		}
		if r.finish(&result); math.Abs(*result.Trend-c.trend) > mib/20 || result.Growing != c.growing || len(result.Curve) > mostPoints {
			t.Errorf("%s: trend %v, growing %t, %d points", name, *result.Trend, result.Growing, len(result.Curve))
		}
	}
}
