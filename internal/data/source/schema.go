package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/tensorbench/tensorbench/internal/data/fanout"
	"github.com/tensorbench/tensorbench/internal/data/format"
	"github.com/tensorbench/tensorbench/tensor"
)

// ErrNoColumn is wrapped by the error for a name that no shard has.
var ErrNoColumn = errors.New("no such column")

// Table is the shards as one data set.
type Table struct {
	Fields  []Field
	Classes map[string][]string
	Lengths map[string][]int
	Skipped []format.Skipped
	Notes   []string

	shards  []*Shard
	columns []*column
	bundles []bundle
	blocks  []*block
	starts  []int // of each block, then the total
	cache
}

// column is one column of all shards, and the field that it gives.
type column struct {
	Field
	kind   Kind
	parts  []part // one for each shard
	field  int    // among the table's; a ragged one's lengths follow
	size   int    // bytes of a sample
	ragged bool
	codes  map[string]int64
	decode func(dst, data []byte) error
}

// part is a column in one shard.
type part struct {
	Column
	index  int  // among the shard's columns, or allNull
	quoted bool // its text is read as numbers
}

const allNull = -1

// Open settles the fields. It reads all of a column of labels or of ragged lists, and little else.
func Open(ctx context.Context, shards []*Shard, opts *Options) (*Table, error) {
	t := &Table{shards: shards, starts: []int{0}, Classes: map[string][]string{}, Lengths: map[string][]int{}}
	for i, s := range shards {
		row := 0
		for _, b := range s.Blocks {
			if b.Rows > 0 {
				t.blocks, t.starts = append(t.blocks, &block{Block: b, shard: i, firstRow: row}), append(t.starts, t.Len()+b.Rows)
			}
			row += b.Rows
		}
	}
	names, err := t.namesOf(opts)
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		c := &column{Field: Field{Name: name}, field: len(t.Fields)}
		switch err := t.settle(ctx, c, opts); {
		case errors.Is(err, format.ErrUnsupported) && !opts.names(name):
			t.Skipped = append(t.Skipped, format.Skipped{Name: name, Reason: err.Error()})
			continue
		case err != nil:
			return nil, fmt.Errorf("column %q: %w", name, err)
		}
		if c.size, err = tensor.ByteSize(c.DType, c.Shape...); err != nil {
			return nil, fmt.Errorf("column %q: %w", name, err)
		}
		if t.columns, t.Fields = append(t.columns, c), append(t.Fields, c.Field); c.ragged {
			t.Fields = append(t.Fields, Field{Name: name + LengthSuffix, DType: tensor.Int64})
		}
	}
	if len(t.columns) == 0 && len(t.Skipped) > 0 {
		return nil, format.Unsupportedf("no column can be a tensor (%q: %s)", t.Skipped[0].Name, t.Skipped[0].Reason)
	}
	t.bundleColumns()
	return t, t.size(opts.CacheBytes)
}

// names reports whether the user has asked for the column in any way.
func (o *Options) names(column string) bool {
	_, typed := o.Types[column]
	_, labelled := o.Classes[column]
	_, ragged := o.Sequences[column]
	return typed || labelled || ragged || slices.Contains(o.Columns, column) || slices.Contains(o.Decoded, column)
}

// Len returns the number of samples.
func (t *Table) Len() int { return t.starts[len(t.starts)-1] }

// namesOf returns the columns in the order of their first shard, or as they were asked for.
func (t *Table) namesOf(opts *Options) (names []string, _ error) {
	seen := map[string]bool{}
	for _, s := range t.shards {
		for _, c := range s.Columns {
			switch {
			case seen[c.Name]:
			case c.Aside == "" || opts.names(c.Name):
				names = append(names, c.Name)
			case len(opts.Columns) == 0:
				t.notef("%s", format.AsideNote(c.Name, c.Aside))
			}
			seen[c.Name] = true
		}
	}
	for _, name := range slices.Concat(opts.Columns, opts.Decoded, slices.Sorted(maps.Keys(opts.Types)), slices.Sorted(maps.Keys(opts.Classes)), slices.Sorted(maps.Keys(opts.Sequences))) {
		if !seen[name] {
			return nil, fmt.Errorf("%w: %q; there are %.300s", ErrNoColumn, name, fmt.Sprintf("%q", names))
		}
	}
	if len(opts.Columns) > 0 {
		return opts.Columns, nil
	}
	return names, nil
}

func (t *Table) settle(ctx context.Context, c *column, opts *Options) error {
	pinned, isPinned := opts.Types[c.Name]
	_, labelled := opts.Classes[c.Name]
	longest, ragged := opts.Sequences[c.Name]
	if err := t.findParts(c); err != nil {
		return err
	}
	if !labelled {
		if err := t.unquote(ctx, c, opts); err != nil {
			return err
		}
	}
	merged, err := t.merge(c, isPinned)
	if err != nil {
		return err
	}
	c.kind, c.DType, c.Shape = merged.Kind, cmp.Or(pinned, merged.DType), merged.Shape
	switch {
	case labelled && c.kind < Text, ragged && c.kind != Lists, isPinned && c.kind > Lists && !merged.Coded:
		return format.Unsupportedf("it holds %v, which that option is not for", c.kind)
	case c.kind == Text || labelled:
		c.kind, c.DType = Text, cmp.Or(pinned, tensor.Int64)
		return t.findClasses(ctx, c, opts)
	case c.kind == Bytes:
		return t.findDecoder(c, merged.InFiles, opts.Decoder)
	case c.kind == Lists:
		if merged.Classes != nil {
			t.Classes[c.Name] = merged.Classes
		}
		return t.findLengths(ctx, c, merged, ragged, isPinned, longest)
	case isPinned || c.DType.IsFloat():
		return nil
	case merged.Uncounted && !merged.HasNulls:
		err = t.scan(ctx, c, len(t.blocks), func(_ int, v *Values) error { merged.HasNulls = merged.HasNulls || len(v.Nulls) > 0; return nil })
	}
	if merged.HasNulls {
		t.widenForNulls(c)
	}
	return err
}

func (t *Table) widenForNulls(c *column) {
	c.DType = tensor.Float64
	t.notef("column %q has nulls, which are read as NaN, so it is float64 in all shards", c.Name)
}

func (t *Table) notef(message string, args ...any) {
	t.Notes = append(t.Notes, fmt.Sprintf(message, args...))
}

// findParts looks the column up in each shard. One that is empty, or has only nulls, leaves the type to the others.
func (t *Table) findParts(c *column) error {
	typed := slices.ContainsFunc(t.shards, func(s *Shard) bool {
		i := s.Index(c.Name)
		return i >= 0 && s.Rows() > 0 && !s.Columns[i].OnlyNulls
	})
	for _, s := range t.shards {
		p := part{index: s.Index(c.Name)}
		switch {
		case s.Rows() == 0 && (len(t.blocks) > 0 || p.index < 0):
			p.index = allNull
		case p.index < 0 && s.Sparse, p.index >= 0 && s.Columns[p.index].OnlyNulls && typed:
			p.index, p.HasNulls = allNull, true
		case p.index < 0:
			return format.Unsupportedf("%s does not have it", s.Path)
		case s.Columns[p.index].Skipped != "":
			return format.Unsupportedf("%s: %s", s.Path, s.Columns[p.index].Skipped)
		default:
			p.Column = s.Columns[p.index]
		}
		c.parts = append(c.parts, p)
	}
	return nil
}

// merge describes a column for all shards. Types that differ give way to one that holds both.
func (t *Table) merge(c *column, pinned bool) (Column, error) {
	first := slices.IndexFunc(c.parts, func(p part) bool { return p.index != allNull })
	if first < 0 {
		return Column{}, format.Unsupportedf("only an empty shard has it")
	}
	merged, mixed := c.parts[first].Column, ""
	for i, own := range c.parts {
		merged.HasNulls = merged.HasNulls || own.HasNulls
		if own.index == allNull {
			continue
		}
		here, there := t.shards[first].Path, t.shards[i].Path
		if own.Kind != merged.Kind || !slices.Equal(own.Shape, merged.Shape) {
			return merged, format.Unsupportedf("it holds %v%v in %s, but %v%v in %s", merged.Kind, merged.Shape, here, own.Kind, own.Shape, there)
		}
		if own.DType != merged.DType && mixed == "" && own.Kind < Text {
			mixed = fmt.Sprintf("%v in %s and %v in %s", merged.DType, here, own.DType, there)
		}
		merged.DType, merged.Uncounted = commonType(merged.DType, own.DType), merged.Uncounted || own.Uncounted
		if own.Even != merged.Even {
			merged.Even = 0
		}
	}
	for i := range c.parts {
		if c.parts[i].index == allNull {
			c.parts[i].Column = Column{Kind: merged.Kind, DType: merged.DType, Shape: merged.Shape}
		}
	}
	if mixed != "" && !pinned {
		t.notef("column %q is %s, so it is %v in all", c.Name, mixed, merged.DType)
	}
	return merged, nil
}

func commonType(a, b tensor.DType) tensor.DType {
	switch {
	case a == b:
		return a
	case a.IsFloat() || b.IsFloat() || a == tensor.Uint64 || b == tensor.Uint64:
		return tensor.Float64
	}
	return tensor.Int64
}

// scan reads a column of some blocks on all cores, and visits them one at a time.
func (t *Table) scan(ctx context.Context, c *column, blocks int, visit func(i int, v *Values) error) error {
	var mu sync.Mutex
	values := make([]Values, fanout.Workers(blocks))
	return fanout.Each(ctx, len(values), blocks, func(worker, i int) error {
		if err := t.readBlock(t.blocks[i], c, &values[worker]); err != nil {
			return err
		}
		mu.Lock()
		defer mu.Unlock()
		return visit(i, &values[worker])
	})
}

func (t *Table) readBlock(b *block, c *column, v *Values) error {
	v.Reset()
	p := &c.parts[b.shard]
	if p.index == allNull {
		v.fillWithNulls(p.Column, b.Rows)
		return nil
	}
	if err := b.Read(p.index, v); err != nil {
		return fmt.Errorf("%s: %w", t.shards[b.shard].Path, err)
	}
	if p.quoted {
		*v = v.asNumbers(p.DType)
	}
	return nil
}

// sizeOf returns about the bytes that reading a column takes, or 0 if it is in memory.
func (b *block) sizeOf(c *column) int {
	if p := &c.parts[b.shard]; p.index != allNull {
		return b.Size(p.index)
	}
	return 0
}

// Resident returns the tensors of each shard, if they are the fields as they stand.
func (t *Table) Resident() (shards [][]tensor.Tensor) {
	for _, s := range t.shards {
		if s.Rows() == 0 {
			continue
		}
		var tensors []tensor.Tensor
		for _, c := range t.columns {
			whole, ok := s.Tensors[c.Name]
			if !ok || c.kind != Numbers || whole.DType() != c.DType || !slices.Equal(whole.Shape()[1:], c.Shape) {
				return nil
			}
			tensors = append(tensors, whole)
		}
		shards = append(shards, tensors)
	}
	return shards
}
