package timing

import (
	"cmp"
	"slices"
	"time"

	"github.com/tensorbench/tensorbench/internal/gate/plan"
	"github.com/tensorbench/tensorbench/internal/verdict/sequential"
)

// likely is the chance of a regression from which a series is a suspect.
// Once it has spent its share of the budget, that takes nearlySure.
const likely, nearlySure = 0.85, 0.97

// pastAll, added to an order or taken from it, moves a wish behind or before the others of its rank.
const pastAll = 1e6

// The ranks of a series, from the most urgent.
const (
	unscreened = iota
	suspected  // the largest regression first
	opening    // too few pairs to tell how noisy it is
	open       // the nearest to a verdict first, and likely regressions sooner
	shortened  // settled, but never run at full length
	screened   // only its setup is reached, and it looks unchanged
	finished
)

// A wish is the next pair of a series, and its place in the queue.
type wish struct {
	*series
	length sequential.Length
	rank   int
	order  float64
	price  time.Duration
}

func compareWishes(a, b wish) int {
	return cmp.Or(cmp.Compare(a.rank, b.rank), cmp.Compare(a.order, b.order))
}

// pick chooses the next round, or returns nil if nothing is left that the budget can pay for.
// The round's wishes are of one function and one length, and the most urgent is first.
func pick(all []*series, left, total time.Duration) []wish {
	var doubts, unsettled int
	var onSetup time.Duration
	for _, s := range all {
		if s.need.Size > 0 || s.need.Doubt || s.trial.Rounds(sequential.Full) > 0 && s.lengths[sequential.Long] < s.lengths[sequential.Full] {
			doubts++
		}
		if s.need.Open && !s.cleared() {
			unsettled++
		}
		if s.cleared() || !s.screened && s.Reach == plan.Setup {
			onSetup += s.spent
		}
	}
	doubts = max(doubts, unsettled/3) // a full pair must not starve the rows that are still open
	var wishes []wish
	for _, s := range all {
		w := s.wish(left, doubts)
		if w.rank == unscreened && s.Reach == plan.Setup && onSetup+w.price+s.toll() > total/4 {
			w.rank = open
		} else if w.rank == unscreened && left < total/3 {
			w.rank = opening // the rest is kept for the suspects so far
		} else if w.rank < shortened && s.isDearHunch(total) {
			w.rank, w.order = open, pastAll+w.price.Seconds()
		}
		if w.rank != finished && w.price+s.overhead() <= left && (w.rank != screened || onSetup+w.price < total/4) {
			wishes = append(wishes, w)
		}
	}
	if len(wishes) == 0 {
		return nil
	}
	return fill(slices.MinFunc(wishes, compareWishes), wishes, left, total)
}

// fill adds wishes to the first until the start of the processes is a small part of the round.
func fill(first wish, wishes []wish, left, total time.Duration) []wish {
	wishes = slices.DeleteFunc(wishes, func(w wish) bool {
		return w.series == first.series || w.function != first.function || w.length != first.length || first.function.unordered || w.lead > 0 && first.lead == 0
	})
	slices.SortStableFunc(wishes, compareWishes)
	overhead := first.overhead()
	batch, price, room := []wish{first}, first.price, min(10*overhead, left/4)
	if first.rank == unscreened {
		room = left / 2 // another round would run these again, as siblings
	}
	if first.Reach == plan.Setup {
		room = min(room, total/8) // screens get a quarter in all, and a first price can be half the truth
	}
	for _, w := range wishes {
		// One that is less urgent joins only while the start is most of the round.
		lessUrgent := w.rank != first.rank || w.rank == suspected && w.order > first.order/2 || w.rank == open && w.order > 2*first.order
		// A later one brings more siblings with it.
		if price += w.price; price+max(w.toll()-first.toll(), 0) > min(room, left-overhead) || lessUrgent && (price > overhead || first.rank == unscreened) {
			break
		}
		batch = append(batch, w)
	}
	return batch
}

// isSuspect reports whether it looks regressed, and still deserves to go first.
func (s *series) isSuspect(left time.Duration) bool {
	const mostPairs = 12
	pairs, chance := s.trial.Rounds(sequential.Short), likely
	if s.spent > s.share {
		chance = nearlySure
	}
	return s.need.Size > 0 && (pairs < 2 || s.need.Chance >= chance && (pairs < mostPairs || s.need.Long)) && s.spent < left
}

// isDearHunch reports whether only its setup is reached, its screen shows little, and another pair costs much.
// That is nearly always noise, so it waits for the benchmarks that time the change.
func (s *series) isDearHunch(total time.Duration) bool {
	const little = 0.25
	return s.Reach == plan.Setup && s.screened && s.need.Size < little && s.cost(sequential.Short)+s.overhead() > total/60
}

func (s *series) wish(left time.Duration, doubts int) wish {
	const openingPairs, suspectWeight, mostGrowth = 4, 50, 8
	w, pairs := wish{series: s, length: s.nextLength(left, doubts)}, s.trial.Rounds(sequential.Short)
	w.price = s.cost(w.length)
	toVerdict := s.toVerdict()
	switch {
	case s.failure != "":
		w.rank = finished
	case !s.screened && !s.cleared() && s.lead == 0:
		w.rank, w.order = unscreened, (w.price + s.toll()).Seconds()
		if s.Reach == plan.Setup {
			w.order += pastAll
		}
	case s.exhaustive:
		w.rank, w.order = open, s.spent.Seconds()
	case !s.need.Open:
		w.rank, w.order, w.length, w.price = shortened, w.price.Seconds(), sequential.Full, s.cost(sequential.Full)
		if s.trial.Changed() {
			w.order -= pastAll
		}
		// There must be time for more, should this pair disagree.
		if s.trial.Rounds(sequential.Full) > 0 || 3*w.price > left || s.Reach == plan.Setup && !s.trial.Changed() {
			w.rank = finished
		}
	case s.cleared():
		w.rank, w.length, w.price = screened, sequential.Short, s.cost(sequential.Short)
		w.order = (s.spent + w.price).Seconds()
		if pairs >= 2*openingPairs {
			w.rank = finished
		}
	case s.isSuspect(left):
		w.rank, w.order = suspected, -s.need.Size/(1+max(s.lead, s.toll()).Seconds())
	case pairs < openingPairs && s.spent+w.price+s.lead < s.share/2, s.Reach == plan.Setup && pairs < 2*sequential.FirstLook:
		w.rank, w.order = opening, float64(pairs)
	default:
		// An estimate from few pairs can stay hopeful or hopeless for long, so what it has had counts too.
		w.rank, w.order = open, (min(toVerdict, mostGrowth*s.spent)+s.spent).Seconds()/(1+suspectWeight*s.need.Chance*s.need.Chance)
	}
	return w
}

func (s *series) nextLength(left time.Duration, doubts int) sequential.Length {
	switch {
	case !s.need.Long || s.exhaustive && s.trial.Rounds(sequential.Long)+s.trial.Rounds(sequential.Full) > 0:
		return sequential.Short
	case s.trial.Rounds(sequential.Full) > 0 || s.lengths[sequential.Long] == s.lengths[sequential.Full]:
		return sequential.Full
	case s.need.Doubt && s.cost(sequential.Full)*time.Duration(doubts) < left/6:
		return sequential.Full
	}
	return sequential.Long
}

// overhead returns what a round of it costs beside the pairs.
func (s *series) overhead() time.Duration {
	if s.lead > 0 {
		return max(s.function.overhead, s.lead)
	}
	return s.function.overhead + s.toll()
}

// toVerdict returns about how much more time it would take to settle one of its open rows.
func (s *series) toVerdict() time.Duration {
	cost := plan.Seconds(s.need.Pairs * (s.cost(sequential.Short) + s.overhead()/2).Seconds())
	if s.need.Long || s.trial.Rounds(sequential.Long)+s.trial.Rounds(sequential.Full) == 0 {
		cost += s.cost(sequential.Long)
	}
	return cost
}
