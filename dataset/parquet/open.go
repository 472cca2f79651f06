package parquet

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"runtime"
	"runtime/debug"

	pq "github.com/parquet-go/parquet-go"
	"golang.org/x/sync/errgroup"

	"github.com/tensorbench/tensorbench/dataset"
	"github.com/tensorbench/tensorbench/internal/format"
	"github.com/tensorbench/tensorbench/internal/mmap"
)

// Open reads the named columns of a Parquet file into memory, or all of them
// if none is named.
//
// A column of lists that all have the same length gains a dimension. The
// fields of a struct are named "struct.field". A null becomes NaN, which turns
// an integer or bool column into float64. Every other column is listed in the
// result's Skipped, with the reason.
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
	if err := checkFooter(data); err != nil {
		return err
	}
	file, err := pq.OpenFile(bytes.NewReader(data), int64(len(data)), pq.SkipPageIndex(true), pq.SkipBloomFilters(true))
	if err != nil {
		return format.Corruptf("%v", err)
	}
	columns, err := choose(leaves(file), names)
	if err != nil {
		return err
	}

	errs := make([]error, len(columns))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, c := range columns {
		if c.skipped != "" {
			continue
		}
		group.Go(func() error {
			if err := guarded(func() error { return c.read(ctx, file, data) }); err != nil {
				errs[i] = fmt.Errorf("column %q: %w", c.name, err)
			}
			return errs[i]
		})
	}
	if group.Wait() != nil {
		return cmp.Or(errs...) // the first in the file, not in time
	}

	for _, c := range columns {
		if c.skipped != "" {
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
