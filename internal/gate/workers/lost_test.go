package workers

import (
	"maps"
	"math"
	"testing"
	"time"

	"github.com/tensorbench/tensorbench/internal/gate/plan"
)

const ms = time.Millisecond

func TestOnlyTimeWithoutACoreIsLost(t *testing.T) {
	for name, c := range map[string]struct {
		threads []threadUsage // in a turn of 10 ms on two cores
		lost    time.Duration
	}{
		"undisturbed":              {[]threadUsage{{ran: 10 * ms, atWork: true, awake: true}}, 0},
		"a neighbour":              {[]threadUsage{{ran: 4 * ms, queued: 6 * ms, atWork: true, awake: true}}, 6 * ms},
		"the host":                 {[]threadUsage{{ran: 7 * ms, atWork: true, awake: true}}, 3 * ms},
		"one of two cores taken":   {[]threadUsage{{ran: 10 * ms, atWork: true, awake: true}, {ran: 4 * ms, queued: 6 * ms, atWork: true, awake: true}}, 3 * ms},
		"it sleeps":                {[]threadUsage{{ran: 1 * ms, atWork: true}}, 0},
		"busy half the time":       {[]threadUsage{{ran: 4 * ms, queued: 2 * ms}, {queued: 5 * ms}}, 1 * ms},
		"asleep on a busy machine": {[]threadUsage{{ran: ms / 10, queued: 9 * ms}}, 0},
		"fsync beside a collector": {[]threadUsage{{ran: 1 * ms, atWork: true}, {ran: 2 * ms, atWork: true, awake: true}}, 0},
		"more threads than cores": {[]threadUsage{
			{ran: 5 * ms, queued: 5 * ms, atWork: true, awake: true}, {ran: 5 * ms, queued: 5 * ms, atWork: true, awake: true},
			{ran: 5 * ms, queued: 5 * ms, atWork: true, awake: true}, {ran: 5 * ms, queued: 5 * ms, atWork: true, awake: true},
		}, 0},
		"a kernel without the counters": {[]threadUsage{{atWork: true, awake: true}}, 0},
	} {
		if lost := (turn{length: 10 * ms, usage: sumUsage(c.threads, 2)}).lost(0); lost != c.lost {
			t.Errorf("%s: %v lost, want %v", name, lost, c.lost)
		}
	}
}

func TestAMomentOfSleepDoesNotLookLikeASlowdown(t *testing.T) {
	base := []turn{{length: 10 * ms, usage: sumUsage([]threadUsage{{ran: 9 * ms, atWork: true, awake: true}}, 2)}}
	head := []turn{{length: 10 * ms, usage: sumUsage([]threadUsage{{ran: 9 * ms, atWork: true}}, 2)}}
	unseen := unseenLoss(base, head)
	if a, b := lostShare(base, 0, 10*ms, unseen), lostShare(head, 0, 10*ms, unseen); math.Abs(a-0.1) > 1e-9 || math.Abs(a-b) > 0.011 {
		t.Errorf("the base lost %.3f and the head %.3f, want about 0.1 each", a, b)
	}
}

func TestLossCountsWhereTheTimerRan(t *testing.T) {
	turns := []turn{
		{start: 0, length: 10 * ms, usage: usage{needed: 2 * ms}},
		{start: 10 * ms, length: 10 * ms, usage: usage{needed: 10 * ms}},
	}
	for name, c := range map[string]struct {
		start, timed time.Duration
		want         float64
	}{
		"after a disturbed setup": {10 * ms, 10 * ms, 0},
		"across both":             {5 * ms, 10 * ms, 0.4},
		"before a slow teardown":  {0, 10 * ms, 0.8},
		"stopped and started":     {19 * ms, 8 * ms, 0.4},
	} {
		if got := lostShare(turns, c.start, c.timed, 0); math.Abs(got-c.want) > 1e-9 {
			t.Errorf("%s: %.3f lost, want %.3f", name, got, c.want)
		}
	}
}

func TestOnlyTheTimersFiguresAreCorrected(t *testing.T) {
	values := map[string]float64{"sec/op": 0.001, "B/s": 100, "sec/row": 3, "B/op": 8}
	timed := &plan.Result{Iterations: 10, Timed: 10 * ms, Values: maps.Clone(values)}
	if discount(timed, 0.5); !maps.Equal(timed.Values, map[string]float64{"sec/op": 0.0005, "B/s": 200, "sec/row": 3, "B/op": 8}) {
		t.Errorf("with the timer's own time: %v", timed.Values)
	}
	reported := &plan.Result{Iterations: 10, Timed: 30 * ms, Values: maps.Clone(values)}
	if discount(reported, 0.5); !maps.Equal(reported.Values, values) {
		t.Errorf("with a reported time: %v", reported.Values)
	}
}
