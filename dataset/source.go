package dataset

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/tensorbench/tensorbench/internal/data/source"
	"github.com/tensorbench/tensorbench/tensor"
)

// Unlabelled is the label of a sample that has no class, as in a test split whose answers are withheld.
const Unlabelled = source.Unlabelled

// Source is a [Dataset] on disk: one file, many shards, or a folder of images.
type Source struct {
	Files []string // the shards, in the order of their samples
	// Splits are those that the files' names give, if any, and Split is the one that is read.
	Splits []string
	Split  string
	// Classes holds the labels of each column that has them. A sample has the index of its label.
	Classes map[string][]string
	Skipped []Skipped // columns that are no fields
	Notes   []string  // choices made while reading

	fields   []Field
	table    *source.Table // nil if the samples are resident
	resident Dataset
	shards   []*source.Shard
	closed   closedFlag
}

// OpenSource opens a file, a glob, or a folder and all below it, as one dataset. Shards are taken in
// the order of their names. It reads what [Open] does and JSONL; options of the packages parquet and images add those.
// Files of several splits give a [*SplitsError], unless [FromSplit] chooses one.
//
// Each column has one type in all shards. Text with few values, or that is asked for, becomes class
// numbers. Lists that differ in length become a field that is padded with zeros, and a field of
// their lengths whose name ends in "_length". A loader trims the padding to each batch's longest.
func OpenSource(ctx context.Context, pattern string, opts ...SourceOption) (_ *Source, err error) {
	settings, err := sourceSettingsOf(opts)
	if err != nil {
		return nil, err
	}
	s := &Source{}
	if err = s.open(ctx, pattern, settings); err != nil {
		_ = s.Close()
		return nil, err
	}
	return s, nil
}

func (s *Source) open(ctx context.Context, pattern string, settings *sourceSettings) (err error) {
	l, err := findLayout(ctx, pattern, settings)
	if err != nil {
		return err
	}
	if s.Notes = l.notes; l.named {
		s.Splits, s.Split = l.splits.Names, l.split
	}
	if s.shards, err = l.open(ctx, settings, l.inSplit); err != nil {
		return err
	}
	if l.images && len(settings.Columns) == 0 && s.shards[0].Index(imageField) >= 0 {
		settings.Decoded = append(settings.Decoded, imageField) // so that it cannot be left out in silence
	}
	var others []*source.Shard
	defer func() { _ = closeShards(others) }() // they were only read
	if len(s.Splits) > 1 {
		settings.OtherSplits = sync.OnceValues(func() (_ []*source.Shard, err error) {
			others, err = l.open(ctx, settings, l.inOtherSplit)
			return others, err
		})
	}
	if s.table, err = source.Open(ctx, s.shards, &settings.Options); errors.Is(err, source.ErrNoColumn) {
		return fmt.Errorf("%s: %w: %w", pattern, ErrNotFound, err)
	} else if err != nil {
		return fmt.Errorf("%s: %w", pattern, err)
	}
	for _, shard := range s.shards {
		s.Files = append(s.Files, shard.Path)
		for _, note := range shard.Notes {
			s.Notes = append(s.Notes, shard.Path+": "+note)
		}
	}
	for _, skipped := range s.table.Skipped {
		s.Skipped = append(s.Skipped, Skipped(skipped))
	}
	for _, f := range s.table.Fields {
		s.fields = append(s.fields, Field(f))
	}
	s.Classes, s.Notes = s.table.Classes, append(s.Notes, s.table.Notes...)
	if err := checkFields(s.fields); err != nil {
		return fmt.Errorf("%s: %w", pattern, err)
	}
	if settings.window > 0 {
		return s.cutWindows(settings)
	}
	return s.stayResident()
}

// stayResident lets the loader gather straight from the files' memory, where no column needs more.
func (s *Source) stayResident() (err error) {
	var parts []Dataset
	for _, shard := range s.table.Resident() {
		part := &tensors{}
		for i, t := range shard {
			part.columns = append(part.columns, Column{s.fields[i].Name, t})
		}
		parts = append(parts, part)
	}
	return s.join(parts)
}

func (s *Source) join(parts []Dataset) (err error) {
	if len(parts) == 1 {
		s.resident, s.table = parts[0], nil
	} else if len(parts) > 1 {
		s.table = nil
		s.resident, err = Concat(parts...)
	}
	return err
}

// Len returns the number of samples.
func (s *Source) Len() int {
	if s.resident != nil {
		return s.resident.Len()
	}
	return s.table.Len()
}

// Fields describes the tensors of one sample.
func (s *Source) Fields() []Field {
	fields := slices.Clone(s.fields)
	for i := range fields {
		fields[i].Shape = slices.Clone(fields[i].Shape)
	}
	return fields
}

// Read implements [Dataset].
func (s *Source) Read(ctx context.Context, index int, dst []tensor.Tensor) error {
	if s.closed.Closed() {
		return errClosed
	}
	if s.resident != nil {
		return s.resident.Read(ctx, index, dst)
	}
	if len(dst) != len(s.fields) {
		return invalidf("%d tensors for %d fields", len(dst), len(s.fields))
	}
	for i, f := range s.fields {
		if dst[i].DType() != f.DType || dst[i].Len() != product(f.Shape) {
			return invalidf("dst[%d] is %v, for the field %v", i, dst[i], f)
		}
	}
	if err := checkIndex(index, s.Len()); err != nil {
		return err
	}
	_, err := s.table.Read(ctx, []int{index}, dst)
	return err
}

func (s *Source) rows(field int) rowFunc {
	if s.resident == nil {
		return nil
	}
	return residentRows(s.resident, field)
}

// Shuffled returns the widest shuffle that the source's cache allows. That is a full one, unless the row groups
// of Parquet are more than [CacheBytes]. It then mixes as many as fit, which it takes from all over the dataset.
func (s *Source) Shuffled() Sampler {
	if s.table == nil {
		return Shuffled()
	}
	return shuffleOfBlocks(s.table.Blocks(), s.table.Widen())
}

// Close releases the files. Reading then gives errors that wrap [io/fs.ErrClosed].
func (s *Source) Close() error {
	s.closed.set()
	return closeShards(s.shards)
}
