package sequential

import (
	"math"

	"github.com/tensorbench/tensorbench/internal/verdict/rule"
	"github.com/tensorbench/tensorbench/internal/verdict/stats"
)

// Row is one unit of a benchmark.
type Row struct {
	Unit  string
	Rule  rule.Rule
	Alpha float64 // its part of the whole run's error rate

	samples [len(lengthShare)]samples
}

// Result is where a row stands.
type Result struct {
	// Verdict is empty if no look has given one. It counts only if the row is Settled.
	Verdict  string
	Settled  bool
	Estimate stats.Estimate
	Groups   []stats.Group // the pairs behind Estimate, by layout
	// Exact says that the figures are counts that repeated exactly.
	Exact bool
	// Overruled says that shorter pairs show something else.
	Overruled bool
}

func (r *Row) longest() Length {
	length := Full
	for length > Short && r.samples[length].pairs == 0 {
		length--
	}
	return length
}

// Result returns the verdict of the longest pairs that have one.
func (r *Row) Result() Result {
	longest := r.longest()
	top, overruled := &r.samples[longest], r.contradicted()
	for length := longest; length >= Short; length-- {
		s := &r.samples[length]
		if s.verdict == "" {
			continue
		}
		result := Result{Verdict: s.verdict, Estimate: s.estimate, Groups: s.groups, Exact: s.exact}
		switch {
		case longest == Short:
		case length == longest:
			// Two truncated counts can differ alike by chance, unless shorter pairs do so too.
			result.Settled = !s.exact || s.pairs >= FirstLook || s.verdict == rule.Unchanged || r.samples[Short].verdict == s.verdict && r.samples[Short].pairs >= FirstLook
			result.Overruled = overruled
		case r.Rule.Memory:
			result = r.atLongest(result, top)
		default:
			result.Settled = r.agrees(s, top)
		}
		if result.Settled || !overruled {
			return result
		}
	}
	shown := &r.samples[Short]
	if overruled || shown.pairs == 0 {
		shown = top
	}
	e := shown.estimate
	if e.N == 0 && shown.pairs > 0 {
		e = stats.Total(shown.groups, r.Alpha*lastShare)
	}
	return Result{Estimate: e, Groups: shown.groups, Overruled: overruled}
}

// atLongest gives a count the figures of the longest pairs, which are those that go test prints.
func (r *Row) atLongest(short Result, top *samples) Result {
	e := short.Estimate
	var all stats.Group
	for _, g := range top.groups {
		all = append(all, g...)
	}
	median := all.Median()
	e.Base, e.Head = median.Base, median.Head
	e.Lo, e.Hi = min(e.Lo, e.Head-e.Base), max(e.Hi, e.Head-e.Base)
	if r.Rule.Judge(e) != short.Verdict {
		return short
	}
	short.Exact = short.Exact && e.Lo == e.Hi
	short.Estimate, short.Settled = e, short.Exact || short.Verdict == rule.Unchanged || top.pairs > 1
	return short
}

// shift is the change on a scale where noise is about even on both sides of it.
func shift(e stats.Estimate) float64 {
	if e.Base > 0 && e.Head > 0 {
		return math.Log(e.Head / e.Base)
	}
	if e.Base == e.Head {
		return 0
	}
	return (e.Head - e.Base) / max(math.Abs(e.Base), math.Abs(e.Head))
}

// spread returns how far one layout's shift usually lies from that of all, or 0 if that is not known.
func (s *samples) spread() float64 {
	if !s.rough.Bounded() || s.rough.Base == 0 {
		return 0
	}
	return (s.rough.Hi - s.rough.Lo) / 2 / max(math.Abs(s.rough.Head), math.Abs(s.rough.Base)) * math.Sqrt(float64(len(s.groups)))
}

// agrees reports whether the longest pairs bear out the verdict of shorter ones.
// They are fresh samples, so they are also what confirms a change.
func (r *Row) agrees(s, top *samples) bool {
	short, long, threshold := shift(s.estimate), shift(top.rough), r.Rule.Threshold
	if s.verdict == rule.Unchanged {
		return math.Abs(long) <= max(threshold, 1.5*s.spread()/math.Sqrt(float64(top.pairs)))
	}
	long *= math.Copysign(1, short)
	short = math.Abs(short)
	// A change near the noise needs a second pair. One that is half as large in long runs needs their own figure.
	return long > max(short/2, threshold*2/3) && long < 2*short+threshold && (top.pairs > 1 || long > 2*threshold+2*s.spread())
}

// contradicted reports whether the longest pairs differ from the short ones by more than noise explains.
func (r *Row) contradicted() bool {
	short, top := &r.samples[Short], &r.samples[r.longest()]
	if short == top || short.pairs == 0 {
		return false
	}
	if r.Rule.Memory {
		return short.exact && r.Rule.Judge(top.rough.Point()) != short.verdict
	}
	const least = 0.05
	a, b := shift(short.rough), shift(top.rough)
	return math.Abs(a-b) > max(least, r.Rule.Threshold, 4*short.spread(), min(math.Abs(a), math.Abs(b))/2)
}

// need is that of an open row.
func (r *Row) need() Need {
	// By then a long pair is due even without a verdict, so that the last look can give one.
	const pairsBeforeLong = 6
	n := Need{Open: true, Pairs: FirstLook}
	short, top := &r.samples[Short], &r.samples[r.longest()]
	guide, contradicted := short, r.contradicted()
	if contradicted || short.pairs == 0 {
		guide = top
	}
	if guide.pairs == 0 {
		return n
	}
	e := guide.rough
	if r.Rule.Judge(e.Point()) == rule.Regressed {
		n.Size = math.Abs(shift(e))
	}
	// Before there is an interval, the point speaks.
	if z := r.Rule.Excess(e) / ((e.Hi - e.Lo) / 2); e.Bounded() && !math.IsNaN(z) {
		n.Chance = (1 + math.Erf(z/math.Sqrt2)) / 2
	} else if n.Size > 0 {
		n.Chance = 1
	}
	if e.Bounded() {
		least, size := max(r.Rule.Threshold*math.Abs(e.Base), r.Rule.Floor), math.Abs(e.Head-e.Base)
		room := max(least-size, least/2)
		if size > least {
			room = size
		}
		// An interval reaches about this many standard errors to each side.
		const reach = 3.5
		ratio := reach * (e.Hi - e.Lo) / 2 / max(room, 1e-3*math.Abs(e.Base), math.SmallestNonzeroFloat64)
		n.Pairs = max(float64(guide.pairs)*(min(ratio*ratio, 1e6)-1), FirstLook)
	}

	claim := short.verdict != "" && short.verdict != rule.Unchanged
	switch {
	case contradicted:
		n.Long, n.Doubt = true, true
	case top == short:
		n.Long, n.Doubt = short.verdict != "" || short.pairs >= pairsBeforeLong, claim
	case short.verdict != "":
		// After a few that do not agree, the short pairs may be the ones that are wrong.
		n.Long, n.Doubt = top.pairs < max(4, short.pairs/4), claim
	default:
		n.Long = n.Size > 0 && top.pairs < 2 && short.pairs >= 2*pairsBeforeLong
	}
	if short.verdict != "" {
		n.Pairs = 0
	}
	return n
}
