package gate

import (
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestSplit(t *testing.T) {
	for _, c := range []struct {
		seconds map[string]float64
		shards  int
		want    map[string]int
	}{
		{map[string]float64{"a": 0, "b": 0, "c": 0}, 2, map[string]int{"a": 1, "b": 2, "c": 1}},
		{map[string]float64{"a": 1, "b": 2, "c": 7, "d": 3, "new": 0}, 2, map[string]int{"c": 1, "d": 2, "new": 2, "b": 2, "a": 1}},
		{map[string]float64{"a": -1}, 1 << 30, map[string]int{"a": 1}},
	} {
		if diff := cmp.Diff(c.want, split(c.seconds, c.shards)); diff != "" {
			t.Errorf("%v:\n%s", c.seconds, diff)
		}
	}
}
