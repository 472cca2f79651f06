package sample

import (
	"cmp"
	"slices"
	"time"

	"github.com/tensorbench/tensorbench/internal/gate/plan"
	"github.com/tensorbench/tensorbench/internal/verdict/decide"
)

// lengths are how long each side of a pair runs.
type lengths struct{ short, longer, long time.Duration }

// lengthsFor divides a budget among so many benchmarks.
//
// Most of a pair's noise is the luck of its processes, so past 20 ms another pair tells more than more time.
// The long pairs of all benchmarks take a quarter of the budget.
func lengthsFor(budget time.Duration, benchmarks int, timeout time.Duration) lengths {
	const leastShort, mostShort, leastLong = 500 * time.Microsecond, 20 * time.Millisecond, 100 * time.Millisecond
	share, full := budget/time.Duration(max(benchmarks, 1)), min(plan.FullLength, timeout/4)
	short, long := min(max(share/100, leastShort), mostShort, full), min(max(share/8, leastLong), full)
	return lengths{short: short, longer: min(4*short, long), long: long}
}

// order is a request with its price.
type order struct {
	Request
	*subject
	price time.Duration
}

// nextWave returns the next pair of each benchmark that gets one, the most urgent first.
func (r *run) nextWave() []order {
	if r.late && !r.Precise && r.fails() {
		return nil
	}
	var wave []order
	for _, s := range r.subjects {
		if !r.wanted(s) {
			continue
		}
		request := r.request(s)
		if price := max(r.Meter.Price(request), 1); price <= r.Budget.Left() {
			wave = append(wave, order{request, s, price})
		}
	}
	if i := slices.IndexFunc(wave, func(o order) bool { return r.mayFailTheGate(o.subject) }); i >= 0 {
		return wave[i : i+1]
	}
	wave = r.withoutDear(wave)
	if urgent := mostUrgent(wave); len(urgent) > 0 {
		return urgent
	}
	slices.SortStableFunc(wave, func(a, b order) int {
		return cmp.Or(cmp.Compare(a.subject.Reach, b.subject.Reach), cmp.Compare(a.spent+a.price, b.spent+b.price))
	})
	return wave
}

// mostUrgent returns those that look at least half as much slower as the worst. They go on by themselves
// until their first test, so that a budget which ends early has named them.
func mostUrgent(wave []order) []order {
	var worst float64
	for _, o := range wave {
		worst = max(worst, o.urgency())
	}
	urgent := slices.DeleteFunc(slices.Clone(wave), func(o order) bool { return o.urgency() <= worst/2 })
	slices.SortStableFunc(urgent, func(a, b order) int { return cmp.Compare(b.urgency(), a.urgency()) })
	return urgent
}

// withoutDear lets a benchmark wait while its pair would take it far past its share of the budget, and others are still far below that.
func (r *run) withoutDear(wave []order) []order {
	const far = 8
	if len(wave) == 0 {
		return nil
	}
	total := func(o order) time.Duration { return o.spent + o.price }
	least := total(slices.MinFunc(wave, func(a, b order) int { return cmp.Compare(total(a), total(b)) }))
	share := r.Budget.Total / time.Duration(len(r.subjects))
	return slices.DeleteFunc(wave, func(o order) bool {
		allowed := max(far*least, share)
		if o.urgency() > 0 {
			allowed = max(allowed, r.Budget.Total/4)
		}
		return total(o) > allowed
	})
}

func (r *run) request(s *subject) Request {
	request := Request{Benchmark: s.Benchmark, Length: r.lengths.short, Open: s.openUnits()}
	switch s.need() {
	case decide.Check:
		request.Length, request.Long = r.lengths.long, true
	case decide.Confirm:
		request.Length = r.lengths.longer
	case decide.Verify:
		request.Length, request.Long = r.verifyingLength(s), true
	}
	return request
}

// mayFailTheGate reports whether its next pair could give the first regression. That one gets the time to be sure.
func (r *run) mayFailTheGate(s *subject) bool {
	return s.need() == decide.Verify && s.urgency() > 0 && !r.fails()
}

// verifyingLength is that of go test, if a quarter of what is left pays for such a pair of each suspect.
func (r *run) verifyingLength(s *subject) time.Duration {
	if r.mayFailTheGate(s) {
		return lengthsFor(max(r.Budget.Left(), min(r.Overtime, suspectsOvertime)), 1, r.Suite.Timeout).long
	}
	suspects := slices.DeleteFunc(slices.Clone(r.subjects), func(s *subject) bool { return s.need() < decide.Confirm })
	return lengthsFor(r.Budget.Left(), len(suspects), r.Suite.Timeout).long
}

// nextBatch returns the first order that the budget still pays for with those that can share its processes, and the rest.
func (r *run) nextBatch(wave []order) (batch, rest []order) {
	first, left := wave[0], r.Budget.Left()
	if first.price > left {
		return nil, wave[1:]
	}
	batch, price := wave[:1:1], first.price
	for _, o := range wave[1:] {
		if len(batch) < r.Batch && price+o.price <= left && r.canShare(first, o) {
			batch, price = append(batch, o), price+o.price
		} else {
			rest = append(rest, o)
		}
	}
	return batch, rest
}

func (r *run) canShare(a, b order) bool {
	x, y := a.subject, b.subject
	switch {
	case x.Package != y.Package || x.Added() != y.Added():
		return false
	case x.Needs != y.Needs || x.Needs.OwnProcess:
		return false
	case r.OneFunction && !x.IsSiblingOf(y.Benchmark):
		return false
	}
	return r.layoutOf(x) == r.layoutOf(y)
}
