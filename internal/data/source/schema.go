package source

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"sync"

	"github.com/tensorbench/tensorbench/internal/data/fanout"
	"github.com/tensorbench/tensorbench/internal/data/format"
	"github.com/tensorbench/tensorbench/internal/sys/charset"
	"github.com/tensorbench/tensorbench/tensor"
)

// Text is taken for labels unasked only if it has few values. Those that are asked for may be many.
const (
	usualClasses  = 1000
	mostClasses   = 1 << 20
	longestClass  = 1000
	mostRowBytes  = 1 << 30 // of a padded sequence
	repeatsAClass = 2
)

var labelName = regexp.MustCompile(`(?i)label|class|target|categor`)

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
	within []int // its index in each shard
	field  int   // among the table's; a ragged one's lengths follow
	size   int   // bytes of a sample
	ragged bool
	codes  map[string]int64
	decode func(dst, data []byte) error
}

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
	return typed || labelled || ragged || slices.Contains(o.Columns, column)
}

// Len returns the number of samples.
func (t *Table) Len() int { return t.starts[len(t.starts)-1] }

// namesOf returns the columns in the order of their first shard, or as they were asked for.
func (t *Table) namesOf(opts *Options) (names []string, _ error) {
	seen := map[string]bool{}
	for _, s := range t.shards {
		for _, c := range s.Columns {
			if !seen[c.Name] {
				seen[c.Name], names = true, append(names, c.Name)
			}
		}
	}
	for _, name := range slices.Concat(opts.Columns, slices.Sorted(maps.Keys(opts.Types)), slices.Sorted(maps.Keys(opts.Classes)), slices.Sorted(maps.Keys(opts.Sequences))) {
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
	merged, err := t.merge(c, isPinned)
	if err != nil {
		return err
	}
	classes, labelled := opts.Classes[c.Name]
	longest, ragged := opts.Sequences[c.Name]
	c.kind, c.DType, c.Shape = merged.Kind, cmp.Or(pinned, merged.DType), merged.Shape
	switch {
	case labelled && c.kind != Text && c.kind != Bytes, ragged && c.kind != Lists, isPinned && c.kind > Lists:
		return format.Unsupportedf("it holds %v, which that option is not for", c.kind)
	case c.kind == Text || labelled:
		c.kind, c.DType = Text, tensor.Int64
		return t.findClasses(ctx, c, classes, opts.names(c.Name))
	case c.kind == Bytes:
		return t.findDecoder(c, opts.Decoder)
	case c.kind == Lists:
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

// merge describes a column for all shards. Types that differ give way to one that holds both.
func (t *Table) merge(c *column, pinned bool) (merged Column, _ error) {
	var first *Shard
	mixed := ""
	for _, s := range t.shards {
		i := slices.IndexFunc(s.Columns, func(other Column) bool { return other.Name == c.Name })
		if c.within = append(c.within, i); !slices.ContainsFunc(s.Blocks, func(b Block) bool { return b.Rows > 0 }) && len(t.blocks) > 0 {
			continue // an empty shard cannot tell a type
		}
		switch {
		case i < 0:
			return merged, format.Unsupportedf("%s does not have it", s.Path)
		case s.Columns[i].Skipped != "":
			return merged, format.Unsupportedf("%s: %s", s.Path, s.Columns[i].Skipped)
		case first == nil:
			merged, first = s.Columns[i], s
			continue
		}
		own := s.Columns[i]
		if own.Kind != merged.Kind || !slices.Equal(own.Shape, merged.Shape) {
			return merged, format.Unsupportedf("it holds %v%v in %s, but %v%v in %s", merged.Kind, merged.Shape, first.Path, own.Kind, own.Shape, s.Path)
		}
		if own.DType != merged.DType && mixed == "" {
			mixed = fmt.Sprintf("%v in %s and %v in %s", merged.DType, first.Path, own.DType, s.Path)
		}
		merged.DType, merged.Uncounted = commonType(merged.DType, own.DType), merged.Uncounted || own.Uncounted
		if merged.HasNulls = merged.HasNulls || own.HasNulls; own.Even != merged.Even {
			merged.Even = 0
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
	if err := b.Read(c.within[b.shard], v); err != nil {
		return fmt.Errorf("%s: %w", t.shards[b.shard].Path, err)
	}
	return nil
}

// findClasses sorts the labels of all shards, so that every process gives each the same number.
func (t *Table) findClasses(ctx context.Context, c *column, classes []string, asked bool) error {
	most := mostClasses
	if !asked && !labelName.MatchString(c.Name) {
		most = min(usualClasses, t.Len()/repeatsAClass)
	}
	if len(classes) == 0 {
		seen := map[string]bool{}
		err := t.scan(ctx, c, len(t.blocks), func(_ int, v *Values) error {
			for i := range v.Ends {
				if label := v.Row(i); len(label) > longestClass {
					return format.Unsupportedf("it holds text of %d bytes, and a label may have %d", len(label), longestClass)
				} else if len(label) > 0 && !seen[string(label)] {
					seen[string(label)] = true
				}
				if len(seen) > most {
					return format.Unsupportedf("it holds text with more than %d distinct values, which is not taken for labels", most)
				}
			}
			return nil
		})
		if classes = slices.Sorted(maps.Keys(seen)); err != nil {
			return err
		}
	}
	c.codes = make(map[string]int64, len(classes))
	for i, class := range classes {
		if _, repeated := c.codes[class]; repeated {
			return format.Unsupportedf("the class %q is given twice", class)
		}
		c.codes[class] = int64(i)
	}
	t.Classes[c.Name] = classes
	return nil
}

func (t *Table) findDecoder(c *column, decoder Decoder) (err error) {
	const tries = 16 // the first may be a bad sample
	var v Values
	if decoder == nil || len(t.blocks) == 0 {
		return format.Unsupportedf("it holds raw bytes; images.Decode reads them if they are images")
	}
	if err := t.readBlock(t.blocks[0], c, &v); err != nil {
		return err
	}
	for i := range min(tries, len(v.Ends)) {
		var field Field
		if field, c.decode, err = decoder(v.Row(i)); err == nil {
			c.DType, c.Shape = field.DType, field.Shape
			return nil
		}
	}
	return format.Unsupportedf("%v", err)
}

// findLengths tells lists of one length, which are a plain tensor, from ragged ones. If the
// counts of all blocks fit one length, it reads only the first, and Read checks the others.
func (t *Table) findLengths(ctx context.Context, c *column, merged Column, ragged, pinned bool, limit int) error {
	lengths, nulls, nesting := make([]int, t.Len()), false, []int(nil)
	visit := func(i int, v *Values) error {
		width := t.shards[t.blocks[i].shard].Columns[c.within[t.blocks[i].shard]].DType.Size()
		for row := range v.Ends {
			lengths[t.starts[i]+row] = len(v.Row(row)) / width
		}
		if nulls = nulls || len(v.Nulls) > 0; i == 0 {
			nesting = slices.Clone(v.Nesting)
		}
		return nil
	}
	even := func(lengths []int) bool { return len(lengths) == 0 || slices.Min(lengths) == slices.Max(lengths) }
	read := min(len(t.blocks), 1)
	err := t.scan(ctx, c, read, visit)
	if err == nil && read > 0 && (ragged || merged.HasNulls || merged.Uncounted && !c.DType.IsFloat() || merged.Even != lengths[0] || !even(lengths[:t.starts[1]])) {
		read, err = len(t.blocks), t.scan(ctx, c, len(t.blocks), visit)
	}
	if lengths = lengths[:t.starts[read]]; nulls && !pinned && !c.DType.IsFloat() {
		t.widenForNulls(c)
	}
	longest := slices.Max(append(lengths[:len(lengths):len(lengths)], 0))
	switch {
	case err != nil:
		return err
	case even(lengths) && !ragged:
		c.Shape = map[bool][]int{true: nesting, false: {longest}}[len(nesting) > 1]
		return nil
	case len(nesting) > 1:
		return format.Unsupportedf("it holds lists of lists that differ in length")
	case limit > 0:
		longest = min(longest, limit)
	}
	if longest > mostRowBytes/c.DType.Size() {
		return format.Unsupportedf("its longest list, of %d, is past the limit of %d MiB; the option Sequences cuts it short", longest, mostRowBytes>>20)
	}
	for i := range lengths {
		lengths[i] = min(lengths[i], longest)
	}
	c.ragged, c.Shape, t.Lengths[c.Name] = true, []int{longest}, lengths
	return nil
}

// Resident returns the tensors of each shard, if they are the fields as they stand.
func (t *Table) Resident() (shards [][]tensor.Tensor) {
	for _, s := range t.shards {
		var tensors []tensor.Tensor
		for _, c := range t.columns {
			whole, ok := s.Tensors[c.Name]
			if !ok || c.kind != Numbers || whole.DType() != c.DType {
				return nil
			}
			tensors = append(tensors, whole)
		}
		shards = append(shards, tensors)
	}
	return shards
}

func excerpt(text []byte) string {
	return fmt.Sprintf("%.40q", charset.UTF8(bytes.Clone(text[:min(len(text), 160)])))
}
