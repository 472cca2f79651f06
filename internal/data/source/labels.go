package source

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"golang.org/x/text/unicode/norm"

	"github.com/tensorbench/tensorbench/internal/data/fanout"
	"github.com/tensorbench/tensorbench/internal/data/format"
	"github.com/tensorbench/tensorbench/tensor"
)

// Text is taken for labels unasked only if it has few values. Those that are asked for may be many.
const (
	usualClasses  = 1000
	mostClasses   = 1 << 20
	longestClass  = 1000
	repeatsAClass = 2
)

// LabelName matches the usual names of a column of labels.
var LabelName = regexp.MustCompile(`(?i)label|class|target|categor`)

// canonical makes labels equal that differ only in the space around them, or in how their accents are encoded.
func canonical(label string) string { return norm.NFC.String(strings.TrimSpace(label)) }

// findClasses numbers the labels of all shards of all splits, so that every process and every split agrees.
func (t *Table) findClasses(ctx context.Context, c *column, opts *Options) error {
	classes, labelled := opts.Classes[c.Name]
	if len(classes) == 0 {
		var stated bool
		var err error
		if classes, stated, err = t.collectClasses(ctx, c.Name, opts); err != nil {
			return err
		}
		if !labelled && !stated {
			t.notef("column %q holds text, and is taken for labels of %d classes", c.Name, len(classes))
		}
	}
	c.codes = make(map[string]int64, len(classes))
	folded := map[string]string{}
	for i, class := range classes {
		if _, repeated := c.codes[class]; repeated {
			return format.Unsupportedf("the class %q is given twice", class)
		}
		if twin, ok := folded[strings.ToLower(class)]; ok && len(classes) <= usualClasses {
			t.notef("column %q has both %q and %q, which are two classes", c.Name, twin, class)
		}
		c.codes[class], folded[strings.ToLower(class)] = int64(i), class
	}
	t.Classes[c.Name] = classes
	return t.noteUnlabelled(ctx, c)
}

// collectClasses returns the classes that the shards state, in their order, and then the other labels, sorted.
func (t *Table) collectClasses(ctx context.Context, name string, opts *Options) (classes []string, stated bool, _ error) {
	most, seen := mostClasses, map[string]bool{}
	guessed := !opts.names(name) && !LabelName.MatchString(name) && len(statedClasses(t.shards, name)) == 0
	if guessed {
		most = usualClasses
	}
	tooMany := func() error {
		return format.Unsupportedf("it holds text with more than %d distinct values, which is not taken for labels", most)
	}
	shards, err := t.eachLabel(ctx, name, opts, func(label []byte) error {
		if len(label) > longestClass {
			return format.Unsupportedf("it holds text of %d bytes, and a label may have %d", len(label), longestClass)
		}
		if len(label) > 0 && !seen[string(label)] {
			seen[string(label)] = true
		}
		if len(seen) > most {
			return tooMany()
		}
		return nil
	})
	if err != nil {
		return nil, false, err
	}
	rest, rows := map[string]bool{}, 0
	for label := range seen {
		rest[canonical(label)] = true
	}
	for _, s := range shards {
		rows += s.Rows()
	}
	if most = rows / repeatsAClass; guessed && len(rest) > most {
		return nil, false, tooMany()
	}
	classes = statedClasses(shards, name)
	for _, class := range append(classes, "") {
		delete(rest, canonical(class))
	}
	return append(classes, slices.Sorted(maps.Keys(rest))...), len(classes) > 0, nil
}

// statedClasses starts from the longest list, since the others may only lack some of its classes.
func statedClasses(shards []*Shard, name string) (classes []string) {
	shards = slices.DeleteFunc(slices.Clone(shards), func(s *Shard) bool { return s.Index(name) < 0 })
	listOf := func(s *Shard) []string { return s.Columns[s.Index(name)].Classes }
	slices.SortFunc(shards, func(a, b *Shard) int {
		return cmp.Or(cmp.Compare(len(listOf(b)), len(listOf(a))), slices.Compare(listOf(a), listOf(b)))
	})
	known := map[string]bool{}
	for _, s := range shards {
		for _, class := range listOf(s) {
			if !known[class] {
				known[class], classes = true, append(classes, class)
			}
		}
	}
	return classes
}

// eachLabel visits the text of a column in this split, and then in the others. It returns the shards of all.
func (t *Table) eachLabel(ctx context.Context, name string, opts *Options, visit func(label []byte) error) ([]*Shard, error) {
	if err := eachText(ctx, t.shards, name, visit); err != nil || opts.OtherSplits == nil {
		return t.shards, err
	}
	others, err := opts.OtherSplits()
	if err != nil {
		return nil, fmt.Errorf("reading the classes of the other splits: %w", err)
	}
	return slices.Concat(t.shards, others), eachText(ctx, others, name, visit)
}

// eachText reads on all cores, and visits one value at a time.
func eachText(ctx context.Context, shards []*Shard, name string, visit func(text []byte) error) error {
	type place struct {
		*Shard
		block Block
	}
	var places []place
	for _, s := range shards {
		i := s.Index(name)
		if i < 0 || s.Columns[i].Kind < Text || s.Columns[i].Coded || s.Columns[i].Skipped != "" {
			continue
		}
		for _, b := range s.Blocks {
			if b.Rows > 0 {
				places = append(places, place{s, b})
			}
		}
	}
	var mu sync.Mutex
	values := make([]Values, fanout.Workers(len(places)))
	return fanout.Each(ctx, len(values), len(places), func(worker, i int) (err error) {
		v := &values[worker]
		v.Reset()
		if err := places[i].block.Read(places[i].Index(name), v); err != nil {
			return fmt.Errorf("%s: %w", places[i].Path, err)
		}
		mu.Lock()
		defer mu.Unlock()
		for row := 0; err == nil && row < len(v.Ends); row++ {
			err = visit(v.Row(row))
		}
		return err
	})
}

func (t *Table) noteUnlabelled(ctx context.Context, c *column) error {
	if !slices.ContainsFunc(c.parts, func(p part) bool { return p.Coded }) {
		return nil
	}
	count := 0
	err := t.scan(ctx, c, len(t.blocks), func(i int, v *Values) error {
		p := &c.parts[t.blocks[i].shard]
		if !p.Coded {
			return nil
		}
		codes := make([]int64, t.blocks[i].Rows)
		err := v.readCodes(p.DType, codes)
		for _, code := range codes {
			if code == Unlabelled {
				count++
			}
		}
		return err
	})
	if count > 0 {
		t.notef("column %q is %d, which means unlabelled, in %d of %d samples", c.Name, Unlabelled, count, t.Len())
	}
	return err
}

func (v *Values) readCodes(dtype tensor.DType, codes []int64) error {
	stored, err := tensor.FromBytes(dtype, v.Data, len(codes))
	if err != nil {
		return err
	}
	err = tensor.Copy(tensor.Vector(codes), stored)
	for _, row := range v.Nulls {
		codes[row] = Unlabelled
	}
	return err
}

// numberLabels gives each row the number of its class.
func (k *cooked) numberLabels(c *column, p *part, rows int) error {
	k.own = slices.Grow(k.own[:0], 8*rows)[:8*rows]
	codes := tensor.MustValues[int64](tensor.Must(tensor.FromBytes(tensor.Int64, k.own, rows)))
	if p.Coded {
		if err := k.raw.readCodes(p.DType, codes); err != nil {
			return err
		}
	}
	for row, code := range codes {
		switch {
		case !p.Coded:
			var known bool
			if codes[row], known = c.codes[string(k.raw.Row(row))]; !known {
				codes[row] = k.lookUp(c, row, string(k.raw.Row(row)))
			}
		case code == Unlabelled:
		case code < 0 || code >= int64(len(p.Classes)):
			k.spoil(row, "its label is %d, and there are %d classes", code, len(p.Classes))
		default:
			codes[row] = k.lookUp(c, row, p.Classes[code])
		}
	}
	if k.data = k.own; c.DType == tensor.Int64 {
		return nil
	}
	k.raw, k.own = Values{Data: k.own}, nil
	return k.convert(c, tensor.Int64)
}

func (k *cooked) lookUp(c *column, row int, label string) int64 {
	code, known := c.codes[label]
	if !known {
		code, known = c.codes[canonical(label)]
	}
	switch {
	case known:
	case canonical(label) == "":
		k.spoil(row, "it has no label")
	default:
		k.spoil(row, "the label %.40q is none of the classes", label)
	}
	return code
}
