package benchmarks

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

func TestFirstDifference(t *testing.T) {
	for got, want := range map[string]string{"a\nc\n": `line 2 of its output is "c\n", and should be "b\n"`, "a\nb": `"b", and`, "a\nb\nc": `line 3 of its output is "c", and should be ""`} {
		if err := firstDifference(got, "a\nb\n"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v", got, err)
		}
	}
}

func sendWindow(t *testing.T, traffic Traffic, request func(context.Context) error) *generator {
	traffic.Timeout = time.Minute
	g := newGenerator(t.Context(), traffic, request)
	t.Cleanup(g.stop)
	g.window(100 * time.Millisecond)
	return g
}

// One client is held up once, for as long as the whole window. A client that waited for each answer would see one slow request.
func TestAStallCountsForEveryRequestThatItDelays(t *testing.T) {
	var calls atomic.Int64
	g := sendWindow(t, Traffic{Rate: 1000, Clients: 1}, func(context.Context) error {
		if calls.Add(1) == 1 {
			time.Sleep(100 * time.Millisecond)
		}
		return nil
	})
	if median := time.Duration(g.latency.ValueAtPercentile(50)); calls.Load() != 100 || median < 45*time.Millisecond {
		t.Errorf("%d requests have a median of %v", calls.Load(), median)
	}
}

func TestLoadGivesNoLatencyThatItCannotStandBy(t *testing.T) {
	var calls atomic.Int64
	failing := sendWindow(t, Traffic{Rate: 1000, Clients: 8}, func(context.Context) error {
		return map[bool]error{true: errors.New("no room")}[calls.Add(1)%25 == 0]
	})
	if err := failing.failure(); err == nil || err.Error() != "4 of 100 requests failed; the first: no room" {
		t.Errorf("got %v", err)
	}
	hurried := sendWindow(t, Traffic{Rate: 1e9, Clients: 1e6}, func(context.Context) error { return nil })
	if err := hurried.failure(); err == nil || !strings.Contains(err.Error(), "could not keep the rate") {
		t.Errorf("got %v", err)
	}
}
