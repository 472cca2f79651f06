package runner

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/tensorbench/tensorbench/internal/verdict/rule"
	"github.com/tensorbench/tensorbench/internal/verdict/sequential"
)

// series is one benchmark, sampled at one length.
type series struct {
	*benchmark
	sequential.Trial
	plan            plan
	worse, notWorse int // long pairs
	suspicion       sequential.Suspicion
	spent           time.Duration
	visitCost       time.Duration // of the last visit
	starved         bool          // what is left of the budget cannot pay for a visit
}

func (s *series) active() bool { return s.comparable() && !s.Done() && !s.starved }

// sample spends the budget, a visit at a time, until every row is settled.
func (g *gate) sample(ctx context.Context) error {
	queue := g.newSeries()
	total := len(queue)
	if total == 0 {
		return nil
	}
	g.share = g.Budget / time.Duration(total)
	g.random.Shuffle(len(queue), func(i, j int) { queue[i], queue[j] = queue[j], queue[i] })
	for all := slices.Clone(queue); ; {
		g.closeSuspects(queue)
		queue = slices.DeleteFunc(queue, func(s *series) bool { return !s.active() })
		if g.Progress != nil {
			g.Progress(Progress{Settled: settled(all), Total: total, Spent: g.spent, Budget: g.Budget})
		}
		if len(queue) == 0 {
			return nil
		}
		s := slices.MinFunc(queue, g.comparePriority)
		if s.visitCost > g.left() || g.left() <= 0 {
			s.starved = true
			continue
		}
		hadLong := s.long != nil
		if err := g.visit(ctx, s); err != nil {
			return err
		}
		s.suspicion = s.Suspicion()
		if s.long != nil && !hadLong {
			queue = append(queue, s.long)
		}
	}
}

func (g *gate) left() time.Duration { return g.Budget - g.spent }

func settled(all []*series) int {
	n := 0
	for _, s := range all {
		if !s.comparable() || s.Done() && s.suspicion.Size == 0 && (s.long == nil || s.long.Done()) {
			n++
		}
	}
	return n
}

// closeSuspects takes the last look at likely regressions while there is still time to confirm them.
func (g *gate) closeSuspects(queue []*series) {
	var reserve time.Duration
	for _, s := range queue {
		if s.active() && (s.suspicion.Size > 0 || s.Confirming()) {
			reserve += time.Duration(s.VisitsToConfirm()) * s.visitCost
		}
	}
	if g.left() > min(reserve, g.Budget/2) {
		return
	}
	for _, s := range queue {
		if s.suspicion.Size > 0 && !g.calibrating && s.Searched() >= sequential.ConfirmVisits {
			s.Close()
		}
	}
}

// comparePriority puts first the series that should have the next visit.
func (g *gate) comparePriority(a, b *series) int {
	rankA, costA := g.priority(a)
	rankB, costB := g.priority(b)
	return cmp.Or(cmp.Compare(rankA, rankB), cmp.Compare(costA, costB))
}

func (g *gate) priority(s *series) (rank int, order float64) {
	const suspectWeight = 7
	visits := s.Searched()
	toVerdict := time.Duration(sequential.FirstLook-visits) * s.visitCost
	affordable := toVerdict < g.left()/2
	switch {
	case s.Confirming():
		return 0, s.spent.Seconds()
	// Where the budget cannot settle everything, part of it is kept for the largest suspects.
	case visits == 0 && toVerdict < g.left() && g.spent < g.Budget*2/3:
		return 1, s.visitCost.Seconds()
	case s.suspicion.Size > 0 && visits < 2*sequential.FirstLook && affordable:
		return 2, -s.suspicion.Size
	case visits < sequential.FirstLook && affordable:
		return 3, float64(visits)
	}
	return 4, s.spent.Seconds() / (1 + suspectWeight*s.suspicion.Chance)
}

// newSeries makes the rows, and shares the error rate among them. Memory rows
// are many and nearly free of noise, so they need only a small part of it.
func (g *gate) newSeries() []*series {
	const memoryShare = 0.1
	var all []*series
	var gated [2]float64 // other rows, memory rows
	kind := func(r rule.Rule) int {
		if r.Memory {
			return 1
		}
		return 0
	}
	for _, p := range g.packages {
		for _, b := range p.benchmarks {
			if p.identical || !b.comparable() {
				continue
			}
			b.short = &series{benchmark: b, visitCost: b.firstCost()}
			b.short.NoEarlyLooks = g.calibrating
			all = append(all, b.short)
			for _, s := range b.first[head].Series {
				if b.first[base].Find(s.Unit) == nil {
					continue
				}
				row := &sequential.Row{Unit: s.Unit, Rule: g.ruleFor(b, s.Unit)}
				b.short.Rows = append(b.short.Rows, row)
				if row.Rule.Gated {
					gated[kind(row.Rule)]++
				}
			}
		}
	}
	for _, s := range all {
		for _, row := range s.Rows {
			k := kind(row.Rule)
			row.Alpha = g.alpha * [2]float64{1 - memoryShare, memoryShare}[k] / max(gated[k], 1)
		}
	}
	return all
}

func (g *gate) ruleFor(b *benchmark, unit string) rule.Rule {
	hasTime := b.first[base].Find(rule.Time) != nil || b.first[head].Find(rule.Time) != nil
	r := rule.For(unit, b.pkg.units[unit], hasTime, g.policy.Threshold(b.pkg.path, b.name, unit, g.Threshold))
	r.Gated = r.Gated && (g.Unit == "" || unit == g.Unit)
	return r
}

// firstCost is the least that a pair can cost, going by discovery.
func (b *benchmark) firstCost() time.Duration {
	return time.Duration((value(b.first[base], rule.Time) + value(b.first[head], rule.Time)) * float64(time.Second))
}
