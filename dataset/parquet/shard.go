package parquet

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"

	pq "github.com/parquet-go/parquet-go"
	pqformat "github.com/parquet-go/parquet-go/format"

	"github.com/tensorbench/tensorbench/dataset"
	"github.com/tensorbench/tensorbench/internal/data/format"
	"github.com/tensorbench/tensorbench/internal/data/source"
	"github.com/tensorbench/tensorbench/internal/sys/mmap"
)

// Shards lets [dataset.OpenSource] read Parquet. It reads a row group when that is
// needed, and keeps no file open. Shuffle such a source with its method Shuffled.
//
// A struct with the field "bytes", as Hugging Face stores an image, goes by the struct's name.
func Shards() dataset.SourceOption {
	return source.NewOption(func(o *source.Options) error {
		o.Formats[".parquet"], o.Formats[".parq"], o.Formats[".pq"] = openShard, openShard, openShard
		return nil
	})
}

// shard is the little that is kept of a file's footer.
type shard struct {
	path   string
	size   int64
	leaves []leaf
	chunks [][]chunk // by row group and leaf
}

type leaf struct {
	kind                         source.Kind
	size, width                  int // of an element, and of that as it is stored
	maxRepetition, maxDefinition int
	inList, outerList            int
	transposition                transposition
}

type chunk struct {
	start, length, values, unpacked int64
	codec                           pqformat.CompressionCodec
}

func openShard(_ context.Context, path string) (described *source.Shard, err error) {
	region, err := mmap.Open(path)
	if err != nil {
		return nil, err
	}
	defer region.Close()
	err = guarded(func() error {
		file, err := readFooter(region.Data)
		if err == nil {
			described, err = (&shard{path: path, size: int64(len(region.Data))}).describe(file)
		}
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return described, nil
}

func (s *shard) describe(file *pq.File) (*source.Shard, error) {
	all, err := leaves(file)
	if err != nil {
		return nil, err
	}
	all, _ = choose(all, nil)
	groups, described := file.Metadata().RowGroups, &source.Shard{}
	s.chunks = make([][]chunk, len(groups))
	for _, c := range all {
		if parent, ok := strings.CutSuffix(c.name, ".path"); ok && slices.ContainsFunc(all, func(other *column) bool { return other.name == parent+".bytes" }) {
			continue
		}
		own, l := c.describe()
		for i, group := range groups {
			var where chunk
			if own.Skipped == "" {
				var err error
				if where, err = s.locate(&group.Columns[c.leaf.Index()], group.NumRows, &own, i == 0); err != nil {
					return nil, fmt.Errorf("column %q: %w", c.name, err)
				}
			}
			s.chunks[i] = append(s.chunks[i], where)
		}
		own.Uncounted = own.Uncounted && l.maxDefinition > 0
		own.OnlyNulls = c.onlyNulls || own.Kind != source.Lists && c.countsOnlyNulls(groups)
		if c.ordered && own.Classes == nil && own.Kind == source.Text && own.Skipped == "" {
			if own.Classes, err = s.categories(l, len(s.leaves)); err != nil {
				return nil, fmt.Errorf("column %q: %w", c.name, err)
			}
		}
		described.Columns, s.leaves = append(described.Columns, own), append(s.leaves, l)
	}
	for i, group := range groups {
		rows := int(group.NumRows)
		if rows < 0 || rows > mostGroupRows {
			return nil, format.Corruptf("row group %d claims %d rows", i, group.NumRows)
		}
		described.Blocks = append(described.Blocks, source.Block{
			Rows: rows,
			Size: func(column int) int { return s.leaves[column].decodedSize(s.chunks[i][column], rows) },
			Read: func(column int, v *source.Values) error {
				return guarded(func() error { return s.read(s.leaves[column], s.chunks[i][column], rows, v) })
			},
		})
	}
	return described, nil
}

// A row group is held whole, so one past these could not be.
const (
	mostGroupRows   = 1 << 28
	mostGroupValues = 1 << 31
)

func (c *column) describe() (source.Column, leaf) {
	own := source.Column{Name: c.name, DType: c.dtype, Skipped: c.skipped}
	if c.isIndex {
		own.Aside = format.RowIndex
	}
	switch {
	case c.binary && c.inList == 0 && c.isText:
		own.Kind, own.Skipped = source.Text, ""
	case c.binary && c.inList == 0:
		own.Kind, own.Skipped, own.Name = source.Bytes, "", strings.TrimSuffix(c.name, ".bytes")
	case c.skipped != "":
		return own, leaf{}
	case c.inList > 0:
		own.Kind, own.Shape = source.Lists, c.shape
	}
	l := leaf{kind: own.Kind, maxRepetition: c.leaf.MaxRepetitionLevel(), maxDefinition: c.leaf.MaxDefinitionLevel(), inList: c.inList}
	l.outerList, l.transposition = c.outerList, c.transposition
	if own.Classes = c.classes; own.Classes != nil && own.Kind == source.Numbers {
		own.Kind, own.Coded = source.Text, true
	}
	if !c.binary {
		l.size, l.width = c.dtype.Size(), storedWidth(c.leaf)
	}
	return own, l
}

func (c *column) countsOnlyNulls(groups []pqformat.RowGroup) bool {
	return c.leaf != nil && !slices.ContainsFunc(groups, func(group pqformat.RowGroup) bool {
		m := &group.Columns[c.leaf.Index()].MetaData
		return m.Statistics.NullCount != m.NumValues
	})
}

// categories returns the dictionary of a column's first values. Arrow writes all categories there, in their order.
func (s *shard) categories(l leaf, column int) (classes []string, _ error) {
	first := slices.IndexFunc(s.chunks, func(group []chunk) bool { return group[column].values > 0 })
	if first < 0 {
		return nil, nil
	}
	c := s.chunks[first][column]
	err := s.withPages(l, c, int(c.values), func(d *pageDecoder, pages []page) error {
		err := l.decode(d, pages, c, int(c.values), new(source.Values))
		for _, class := range d.strings.dictionary {
			classes = append(classes, string(class))
		}
		return err
	})
	return classes, err
}

// locate also adds what the footer says of the values to the column.
func (s *shard) locate(c *pqformat.ColumnChunk, rows int64, own *source.Column, first bool) (chunk, error) {
	m := &c.MetaData
	if c.FilePath != "" || len(c.EncryptedColumnMetadata) > 0 {
		own.Skipped = "it is encrypted, or its values are in another file"
		return chunk{}, nil
	}
	start := m.DataPageOffset
	if 0 < m.DictionaryPageOffset && m.DictionaryPageOffset < start {
		start = m.DictionaryPageOffset
	}
	if start < 0 || start > s.size || m.TotalCompressedSize < 0 || m.TotalCompressedSize > s.size || m.NumValues < rows || m.NumValues > mostGroupValues ||
		m.TotalUncompressedSize < 0 || m.TotalUncompressedSize > 1<<40 {
		return chunk{}, format.Corruptf("the footer gives it %d values in %d bytes at offset %d, which cannot be", m.NumValues, m.TotalCompressedSize, start)
	}
	own.HasNulls = own.HasNulls || m.Statistics.NullCount > 0
	own.Uncounted = own.Uncounted || len(m.Statistics.Max)+len(m.Statistics.MaxValue) == 0
	if each := int(m.NumValues / max(rows, 1)); rows > 0 && m.NumValues%rows == 0 && (first || each == own.Even) {
		own.Even = each
	} else if rows > 0 {
		own.Even = 0
	}
	const slack = 100 // some writers leave the dictionary's header out of the size
	return chunk{start, min(m.TotalCompressedSize+slack, s.size-start), m.NumValues, m.TotalUncompressedSize, m.Codec}, nil
}

func (l leaf) decodedSize(c chunk, rows int) int {
	switch l.kind {
	case source.Numbers:
		return int(c.values) * l.size
	case source.Lists:
		return int(c.values)*l.size + 8*rows
	}
	return int(c.unpacked) + 8*rows
}

// scratch is what one decoding after another reuses.
type scratch struct {
	pageDecoder
	packed []byte
}

var scratches = sync.Pool{New: func() any { return new(scratch) }}

func (s *shard) read(l leaf, c chunk, rows int, v *source.Values) error {
	return s.withPages(l, c, rows, func(d *pageDecoder, pages []page) error { return l.decode(d, pages, c, rows, v) })
}

func (s *shard) withPages(l leaf, c chunk, rows int, use func(*pageDecoder, []page) error) error {
	if err := format.CheckFits(context.Background(), float64(c.length)+float64(l.decodedSize(c, rows))); err != nil {
		return err
	}
	d := scratches.Get().(*scratch)
	defer scratches.Put(d)
	file, err := os.Open(s.path)
	if err != nil {
		return err
	}
	defer file.Close()
	d.packed = resize(d.packed, int(c.length))
	if info, err := file.Stat(); err != nil || info.Size() != s.size {
		return format.Corruptf("the file has changed since it was opened")
	}
	if _, err := file.ReadAt(d.packed, c.start); err != nil {
		return err
	}
	pages, err := listPages(d.packed, &pqformat.ColumnMetaData{NumValues: c.values, TotalUncompressedSize: c.unpacked, Codec: c.codec}, l.width == 0)
	if err != nil {
		return fmt.Errorf("from offset %d: %w", c.start, err)
	}
	return use(&d.pageDecoder, pages)
}
