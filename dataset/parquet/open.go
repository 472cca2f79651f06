package parquet

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"

	"github.com/tensorbench/tensorbench/dataset"
	"github.com/tensorbench/tensorbench/internal/data/fanout"
	"github.com/tensorbench/tensorbench/internal/data/format"
	"github.com/tensorbench/tensorbench/internal/sys/mmap"
)

// Open reads the named columns of a Parquet file into memory, or all of them
// if none is named.
//
// A column of lists that all have the same length gains a dimension. The
// fields of a struct are named "struct.field". A null becomes NaN, which turns
// an integer or bool column into float64. Every other column is listed in the
// result's Skipped, with the reason, or is an error if it was named. For those,
// and for files larger than memory, see [Shards].
func Open(ctx context.Context, path string, columns ...string) (*dataset.File, error) {
	region, err := mmap.Open(path)
	if err != nil {
		return nil, err
	}
	defer region.Close()
	f := &dataset.File{Path: path, Format: "parquet"}
	if err := guarded(func() error { return read(ctx, f, region.Data, columns) }); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return f, nil
}

// guarded turns the panics of a decoder that meets damaged data into errors.
func guarded(read func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = format.Corruptf("damaged data: %v", cause)
		}
	}()
	return read()
}

func read(ctx context.Context, f *dataset.File, data []byte, names []string) error {
	file, err := readFooter(data)
	if err != nil {
		return err
	}
	all, err := leaves(file)
	if err != nil {
		return err
	}
	columns, err := choose(all, names)
	if err != nil {
		return err
	}
	columns = slices.DeleteFunc(columns, func(c *column) bool {
		aside := c.isIndex && len(names) == 0
		if aside {
			f.Notes = append(f.Notes, format.AsideNote(c.name, format.RowIndex))
		}
		return aside
	})

	if err := eachColumn(ctx, columns, func(c *column) error { return c.findPages(file, data) }); err != nil {
		return err
	}
	needed := 0.0
	for _, c := range columns {
		if c.skipped == "" {
			needed += c.promised(file) * float64(c.dtype.Size())
		}
	}
	if err := format.CheckFits(ctx, needed); err != nil {
		return err
	}
	if err := eachColumn(ctx, columns, func(c *column) error { return c.read(ctx, file) }); err != nil {
		return err
	}

	for _, c := range columns {
		if c.skipped != "" && len(names) > 0 {
			return format.Unsupportedf("column %q: %s; dataset.OpenSource reads text as labels, ragged lists and images", c.name, c.skipped)
		} else if c.skipped != "" {
			f.Skipped = append(f.Skipped, dataset.Skipped{Name: c.name, Reason: c.skipped})
			continue
		}
		f.Columns = append(f.Columns, dataset.Column{Name: c.name, Tensor: c.result})
		if c.nulls > 0 {
			f.Notes = append(f.Notes, fmt.Sprintf("nulls in column %q read as NaN: %d", c.name, c.nulls))
		}
	}
	return nil
}

// eachColumn works on those that are not skipped, and skips one that turns out to be unsupported.
func eachColumn(ctx context.Context, columns []*column, work func(*column) error) error {
	return fanout.Each(ctx, fanout.Workers(len(columns)), len(columns), func(_, i int) error {
		c := columns[i]
		if c.skipped != "" {
			return nil
		}
		switch err := guarded(func() error { return work(c) }); {
		case errors.Is(err, format.ErrUnsupported):
			c.skipped = err.Error()
		case err != nil:
			return fmt.Errorf("column %q: %w", c.name, err)
		}
		return nil
	})
}

func choose(all []*column, names []string) ([]*column, error) {
	byName := map[string]*column{}
	for _, c := range all {
		if byName[c.name] != nil {
			c.skipped = "an earlier column has the same name"
			continue
		}
		byName[c.name] = c
	}
	if len(names) == 0 {
		return all, nil
	}
	var chosen []*column
	for _, name := range names {
		if byName[name] == nil {
			return nil, fmt.Errorf("%w: column %q, or it was asked for twice", dataset.ErrNotFound, name)
		}
		chosen = append(chosen, byName[name])
		delete(byName, name)
	}
	return chosen, nil
}
