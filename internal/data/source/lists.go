package source

import (
	"context"
	"slices"

	"github.com/tensorbench/tensorbench/internal/data/format"
)

const mostRowBytes = 1 << 30 // of a padded sequence

// listSurvey is what some blocks of lists have shown.
type listSurvey struct {
	lengths           []int
	shortest, longest int // of the lists that are not null; -1 before the first
	nullLists         int
	nullNumbers       bool
	nesting           []int
}

func (t *Table) surveyLists(ctx context.Context, c *column, blocks int) (*listSurvey, error) {
	s := &listSurvey{lengths: make([]int, t.starts[blocks]), shortest: -1}
	nestedIn := blocks
	return s, t.scan(ctx, c, blocks, func(i int, v *Values) error {
		width := c.parts[t.blocks[i].shard].DType.Size()
		for row := range v.Ends {
			if _, null := slices.BinarySearch(v.NullRows, row); null {
				continue
			}
			length := len(v.Row(row)) / width
			if s.shortest < 0 || length < s.shortest {
				s.shortest = length
			}
			s.lengths[t.starts[i]+row], s.longest = length, max(s.longest, length)
		}
		s.nullLists, s.nullNumbers = s.nullLists+len(v.NullRows), s.nullNumbers || len(v.Nulls) > 0
		if len(v.Nesting) > 0 && i < nestedIn {
			s.nesting, nestedIn = slices.Clone(v.Nesting), i
		}
		return nil
	})
}

// findLengths tells lists of one length, which are a plain tensor, from ragged ones. If the
// counts of all blocks fit one length, it reads only the first, and Read checks the others.
func (t *Table) findLengths(ctx context.Context, c *column, merged Column, ragged, pinned bool, limit int) error {
	s, err := t.surveyLists(ctx, c, min(len(t.blocks), 1))
	mayHaveNulls := merged.HasNulls || merged.Uncounted && !c.DType.IsFloat()
	if err == nil && (ragged || mayHaveNulls || s.shortest != merged.Even || s.longest != merged.Even) {
		s, err = t.surveyLists(ctx, c, len(t.blocks))
	}
	if err != nil {
		return err
	}
	ragged = ragged || s.shortest >= 0 && s.shortest != s.longest
	if missing := s.nullNumbers || s.nullLists > 0 && !ragged; missing && !pinned && !c.DType.IsFloat() {
		t.widenForNulls(c)
	}
	switch {
	case ragged && len(s.nesting) > 1:
		return format.Unsupportedf("it holds lists of lists that differ in length")
	case ragged:
		return t.pad(c, s, limit)
	case len(s.nesting) > 1:
		c.Shape = s.nesting
	case merged.Shape == nil:
		c.Shape = []int{s.longest}
	}
	return nil
}

func (t *Table) pad(c *column, s *listSurvey, limit int) error {
	if limit > 0 {
		s.longest = min(s.longest, limit)
	}
	if s.longest > mostRowBytes/c.DType.Size() {
		return format.Unsupportedf("its longest list, of %d, is past the limit of %d MiB; the option Sequences cuts it short", s.longest, mostRowBytes>>20)
	}
	for i := range s.lengths {
		s.lengths[i] = min(s.lengths[i], s.longest)
	}
	if s.nullLists > 0 {
		t.notef("column %q is missing in %d samples, whose %s is 0", c.Name, s.nullLists, c.Name+LengthSuffix)
	}
	c.ragged, c.Shape, t.Lengths[c.Name] = true, []int{s.longest}, s.lengths
	return nil
}

// spellOutNullLists turns each null list into one of so many nulls, of width bytes each.
func (v *Values) spellOutNullLists(length, width int) {
	if len(v.NullRows) == 0 {
		return
	}
	var spelled Values
	nulls, nullRows, added := v.Nulls, v.NullRows, 0
	for row, end := range v.Ends {
		for ; len(nulls) > 0 && nulls[0]*width < end; nulls = nulls[1:] {
			spelled.Nulls = append(spelled.Nulls, nulls[0]+added)
		}
		spelled.Data = append(spelled.Data, v.Row(row)...)
		if len(nullRows) > 0 && nullRows[0] == row {
			for range length {
				spelled.Nulls = append(spelled.Nulls, len(spelled.Data)/width)
				spelled.Data = append(spelled.Data, make([]byte, width)...)
			}
			nullRows, added = nullRows[1:], added+length
		}
		spelled.Ends = append(spelled.Ends, len(spelled.Data))
	}
	*v = spelled
}
