package decide

import (
	"slices"

	"github.com/tensorbench/tensorbench/internal/verdict/stats"
)

// Sample is one pair of a row.
type Sample struct {
	stats.Pair
	// Layout names what it shares with other pairs. Only pairs that differ in it are independent.
	Layout int
	// Long says that it ran for long enough to show the steady state, and Longer that it lies between that and a short one.
	Long, Longer bool

	fresh bool // it is no short one, and was taken after the row had become a suspect
}

type series []Sample

func (s series) where(keep func(Sample) bool) series {
	return slices.DeleteFunc(slices.Clone(s), func(sample Sample) bool { return !keep(sample) })
}

func (s series) short() series {
	return s.where(func(sample Sample) bool { return !sample.Long && !sample.Longer })
}
func (s series) long() series  { return s.where(func(sample Sample) bool { return sample.Long }) }
func (s series) fresh() series { return s.where(func(sample Sample) bool { return sample.fresh }) }

func (s series) groups() (groups []stats.Group) {
	index := map[int]int{}
	for _, sample := range s {
		i, known := index[sample.Layout]
		if !known {
			i, groups = len(groups), append(groups, nil)
			index[sample.Layout] = i
		}
		groups[i] = append(groups[i], sample.Pair)
	}
	return groups
}

func (s series) summary() stats.Summary { return stats.Summarise(s.groups()) }

// median returns that of each side, or zeros.
func (s series) median() stats.Pair {
	if len(s) == 0 {
		return stats.Pair{}
	}
	return slices.Concat(s.groups()...).Median()
}

// withoutStrays takes out of a count what the runtime has allocated by itself, which is up to stray in a run.
// That only adds, so a figure so near to its side's lowest is that one.
func (s series) withoutStrays(stray float64) series {
	base, head := s[0].Base, s[0].Head
	for _, sample := range s {
		base, head = min(base, sample.Base), min(head, sample.Head)
	}
	for i := range s {
		sample := &s[i]
		if (sample.Base-base)*sample.Iterations <= stray {
			sample.Base = base
		}
		if (sample.Head-head)*sample.Iterations <= stray {
			sample.Head = head
		}
	}
	return s
}
