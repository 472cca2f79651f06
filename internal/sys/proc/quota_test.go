package proc

import (
	"testing"
	"time"
)

func TestThrottledTimeOfBothVersions(t *testing.T) {
	for stat, want := range map[string]time.Duration{
		"usage_usec 9\nnr_throttled 4\nthrottled_usec 1500\n":       1500 * time.Microsecond,
		"nr_periods 9\nnr_throttled 4\nthrottled_time 2000000000\n": 2 * time.Second,
		"usage_usec 9\n": 0,
	} {
		if got := throttledIn(stat); got != want {
			t.Errorf("%q gives %v", stat, got)
		}
	}
}
